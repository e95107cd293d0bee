"""A student may work in the clone, and make a workspace later."""

import json
import shutil

import pytest
from grading_helpers import ordersupport, write

from ordersupport.storage.folders import COURSE_ROOT, WORKSPACE_MARKER
from ordersupport_classroom import diagnosis
from ordersupport_classroom.cli import new
from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.syllabus import (
    blanks,
    files,
    load_course,
    reading,
    sources,
    student_files,
)
from ordersupport_classroom.workspace import Action, write_workspace

ANSWERED, RENAMED = "exercises/06_turn_cap.ipynb", "exercises/01_no_tool_reply.ipynb"
REVIEW, ADDED = "exercises/lab/review.md", "exercises/lab/mine.py"
BLANK = {name: (COURSE_ROOT / name).read_bytes() for name in (ANSWERED, RENAMED, REVIEW)}
WORK = {
    ANSWERED: BLANK[ANSWERED].replace(b"Write your answer here", b"My answer"),
    REVIEW: b"My review",
    ADDED: b"mine = 1",
}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    root = tmp_path / "clone"
    for name in ("exercises", "solutions", "notebooks", "data", "schedules"):
        shutil.copytree(COURSE_ROOT / name, root / name)
    shutil.copy(COURSE_ROOT / "course.toml", root)
    (root / RENAMED).rename(root / "exercises/mine.ipynb")
    for module in (files, new, reading, sources):
        monkeypatch.setattr(module, "COURSE_ROOT", root)
    monkeypatch.setattr(blanks, "EXERCISES", root / "exercises")
    monkeypatch.setattr(blanks, "SOLUTIONS", root / "solutions")
    return write(root, WORK)


@pytest.mark.slow
def test_the_workspace_gets_blank_exercises_and_the_clone_keeps_the_work(
    clone, tmp_path, monkeypatch
):
    ran = ordersupport("new", tmp_path / "work")
    assert f"copy these over them: {ANSWERED}, {REVIEW}." in " ".join(ran.out.split()), ran
    assert {name: (tmp_path / "work" / name).read_bytes() for name in BLANK} == BLANK
    assert not (tmp_path / "work" / ADDED).exists()
    assert {name: (clone / name).read_bytes() for name in WORK} == WORK
    monkeypatch.chdir(tmp_path / "work")
    assert diagnosis._course()[0] == "ok"  # it does not ask for the files that were added


def test_a_solution_of_ours_that_was_edited_needs_a_release(clone):
    solution = clone / "solutions/02_single_tool.ipynb"
    solution.write_bytes(solution.read_bytes().replace(b'"# ', b'"# Corrected: ', 1))
    with pytest.raises(ValueError, match=r"single_tool\.ipynb has changed.*ordersupport release"):
        student_files(load_course())


def test_an_installation_without_solutions_says_how_to_go_on(clone):
    shutil.rmtree(clone / "solutions")
    with pytest.raises(ValueError, match="pip install -e"):
        student_files(load_course())


def test_work_that_an_earlier_release_copied_from_the_clone_survives_an_update(tmp_path):
    given = {name: sha256(content) for name, content in WORK.items()}
    write(tmp_path, WORK | {WORKSPACE_MARKER: json.dumps({"version": 1, "files": given})})
    assert write_workspace(tmp_path, BLANK)[ANSWERED].action == Action.CONFLICT
    write_workspace(tmp_path, BLANK)
    for name in (ANSWERED, REVIEW):
        assert (tmp_path / name).read_bytes() == WORK[name]
        assert (tmp_path / f"{name}.new").read_bytes() == BLANK[name]
    assert (tmp_path / "withdrawn" / ADDED).read_bytes() == WORK[ADDED]
