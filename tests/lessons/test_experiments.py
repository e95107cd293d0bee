"""Every lesson has an experiment. suggested_changes.py tries the changes that it suggests."""

import pytest
from lesson_text import ALL, LESSONS, NOTEBOOKS, cells, prose
from suggested_changes import SCRIPT


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_has_an_experiment_that_suggests_changes_to_one_variable(name):
    experiments = [cell for cell in cells(name) if "experiment" in cell.metadata.get("tags", [])]
    assert experiments
    for cell in experiments:
        suggestions = SCRIPT["SUGGESTION"].findall(cell.source)
        assert len(suggestions) >= 2
        assert len({each.partition(" = ")[0] for each in suggestions}) == 1


@pytest.mark.slow
def test_the_recording_script_runs_each_version():
    outputs = dict(SCRIPT["try_experiments"](NOTEBOOKS / LESSONS[1]))
    assert len(set(outputs.values())) == 4 and all("recorded" in each for each in outputs.values())


@pytest.mark.parametrize("name", ALL)
def test_a_reader_is_told_to_remove_the_space_with_the_hash(name):
    """A space that is left at the start of the line is an IndentationError."""
    assert prose(name).count("`#`") == prose(name).count("`#` and the space")
