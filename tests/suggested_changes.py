"""After nbval has run a lesson, its kernel tries each change that the experiment suggests.

That is what a student does, and it needs no second run of the lesson.
"""

import runpy
from collections import defaultdict
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

ROOT = Path(__file__).parents[1]
SCRIPT = runpy.run_path(str(ROOT / "scripts" / "record_experiments.py"))
versions_of = SCRIPT["versions_of"]


class SuggestedChange(IPyNbCell):
    """It must give a recorded result, with no model."""

    def runtest(self):
        super().runtest()
        output = SCRIPT["text_of"](self.test_outputs)
        assert "recorded" in output.lower(), self.cell.source
        assert "no_recording" not in output and "None" not in output.split(), self.cell.source


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if isinstance(collector, IPyNbFile) and collector.path.parent == ROOT / "notebooks":
        report.result += [change for item in report.result for change in changes_to(item)]
    return report


def changes_to(item):
    if SCRIPT["TAG"] in item.cell.metadata.get("tags", []):
        for number, (_, source) in enumerate(versions_of(item.cell.source)):
            change = SuggestedChange.from_parent(
                item.parent,
                name=f"{item.name}, version {number}",
                cell_num=item.cell_num,
                cell=new_code_cell(source),
                options=defaultdict(bool),  # there is no saved output to compare with
            )
            change.add_marker("slow")
            yield change
