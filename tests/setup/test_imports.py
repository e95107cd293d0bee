"""The light parts of the package stay light. import-linter checks the layers."""

import subprocess
import sys


def loaded_by(program):
    command = [sys.executable, "-c", f"import sys; {program}; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


def test_the_shared_package_loads_neither_of_the_other_two():
    loaded = loaded_by(
        "from ordersupport import *; import ordersupport.course, ordersupport.display"
    )
    assert "ordersupport.course.checking" in loaded
    assert not {"ordersupport_checks", "ordersupport_classroom"} & loaded


def test_asking_a_question_loads_no_plotting_or_widget_library():
    loaded = loaded_by(
        "from ordersupport import *; import ordersupport_classroom.cli;"
        "Assistant(connect()).ask('Where is 1042?')"
    )
    assert "ordersupport.loop" in loaded
    assert not {"matplotlib", "IPython", "ipywidgets"} & loaded
