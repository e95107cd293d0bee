"""The light parts of the package stay light. import-linter checks the layers."""

import subprocess
import sys


def test_asking_a_question_loads_no_plotting_or_widget_library():
    program = (
        "import sys; from ordersupport import *; import ordersupport_classroom.cli;"
        "Assistant(connect()).ask('Where is 1042?'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "ordersupport.loop" in loaded
    assert not {"matplotlib", "IPython", "ipywidgets"} & set(loaded)
