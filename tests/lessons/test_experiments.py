"""Every lesson has an experiment, and each change that it suggests replays with no model."""

import runpy

import pytest
from lesson_text import ALL, LESSONS, NOTEBOOKS, cells, prose

from ordersupport.storage.folders import COURSE_ROOT

SCRIPT = runpy.run_path(str(COURSE_ROOT / "scripts" / "record_experiments.py"))


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_has_an_experiment_that_suggests_changes_to_one_variable(name):
    experiments = [cell for cell in cells(name) if "experiment" in cell.metadata.get("tags", [])]
    assert experiments
    for cell in experiments:
        suggestions = SCRIPT["SUGGESTION"].findall(cell.source)
        assert len(suggestions) >= 2
        assert len({each.partition(" = ")[0] for each in suggestions}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", LESSONS)
def test_each_suggested_change_gives_a_recorded_result(name):
    outputs = dict(SCRIPT["try_experiments"](NOTEBOOKS / name))
    assert len(outputs) >= 3
    for change, output in outputs.items():
        assert "recorded" in output.lower(), change
        assert "no_recording" not in output and "None" not in output.split(), change


@pytest.mark.parametrize("name", ALL)
def test_a_reader_is_told_to_remove_the_space_with_the_hash(name):
    """A space that is left at the start of the line is an IndentationError."""
    assert prose(name).count("`#`") == prose(name).count("`#` and the space")
