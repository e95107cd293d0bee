"""The blank exercise is what we handed out, whatever has been done to the user's own copy."""

import zipfile

import pytest
from grading_helpers import marked, write
from messy_class import EXERCISE, RIGHT, STARTER, code, is_check, notebook

from ordersupport_classroom.intake import starters

RELEASED = [path.stem for path in sorted(starters.RELEASES.glob("*.zip"))]


def mark_of(content):
    (mark,) = marked({f"{EXERCISE}.ipynb": content}, private=()).exercises
    return mark


@pytest.mark.parametrize("own_copy", [notebook(RIGHT), b"not a notebook"])
def test_work_in_the_clone_is_nobody_elses_answer(tmp_path, monkeypatch, request, own_copy):
    monkeypatch.setattr(starters, "EXERCISES", write(tmp_path, {f"{EXERCISE}.ipynb": own_copy}))
    starters.our_starter.cache_clear()
    request.addfinalizer(starters.our_starter.cache_clear)
    cells = starters.our_starter(EXERCISE).cells
    assert [c.source for c in cells] == [c["source"] for c in STARTER]
    assert not mark_of(notebook(list(filter(is_check, STARTER)))).score


@pytest.mark.parametrize("release", RELEASED)
def test_the_blank_of_an_earlier_release_has_no_prose_of_the_students(release):
    with zipfile.ZipFile(starters.RELEASES / f"{release}.zip") as archive:
        mark = mark_of(archive.read(f"exercises/{EXERCISE}.ipynb"))
    assert (mark.score, mark.review, mark.written) == (0, [], {"why_still_a_cap": ""})


def test_a_demonstration_runs_if_an_answer_needs_its_names():
    answer = code("why_still_a_cap = f'A cap is needed by every {type(assistant).__name__}.'")
    assert "every Assistant" in mark_of(notebook([*RIGHT, answer])).written["why_still_a_cap"]
