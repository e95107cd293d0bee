"""Slips that a lecturer or a student can make with the course of docs/course.md."""

import json
import shlex

import pytest
from grading_helpers import ordersupport, page_of, scores_in, write
from messy_class import RIGHT, notebook
from own_course import (
    CHECKS,
    EXERCISE,
    LESSON,
    SOLUTION,
    SOLVED,
    TASK,
    edit,
    notebook_of,
)

from ordersupport.course.registry import exercise_names, load_exercise
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.release import exercise_from

BLANK = "raise NotImplementedError  # replace this line with your code"
OWN_CHECKS, WHY = "exercises/order_numbers_checks.py", "solutions/order_numbers/why.md"
MARKED_WHY = "# Why\n<!-- BEGIN SOLUTION -->\nBecause.\n<!-- END SOLUTION -->\n"
SET_UP, CODE, PROSE, CHECK = SOLUTION.split("# %%")


def refusal(mine, *commands):
    """What all these commands say, having handed out nothing."""
    out, before = mine.parent / "out", (mine / EXERCISE).read_bytes()
    options = {"release": ["--course", mine], "new": [out, "--course", mine]}
    options["course"] = [mine, "--zip", out]
    [(status, said)] = {
        (ran.status, ran.err) for ran in (ordersupport(name, *options[name]) for name in commands)
    }
    assert status == 2 and not out.exists() and (mine / EXERCISE).read_bytes() == before
    return " ".join(said.split())


def change_cell(path, **fields):
    content = json.loads(path.read_bytes())
    content["cells"][0] |= fields
    path.write_text(json.dumps(content))


def unmarked(cell):
    return "\n".join(line for line in cell.split("\n") if "SOLUTION" not in line)


def answered(mine):
    return (mine / EXERCISE).read_text(encoding="utf-8").replace(BLANK, "return text.strip(' #')")


@pytest.mark.parametrize(
    "tag", ["solution_only", "Solution-only", "solutions-only", "solution", "solutoin-only"]
)
def test_a_misspelt_tag_is_refused(mine, tag):
    change_cell(mine / SOLVED, metadata={"tags": [tag]})
    assert f"cell 1 has the tag {tag!r}" in refusal(mine, "release", "course", "new")


def test_a_lesson_may_have_other_tags_but_not_that_one(mine):
    change_cell(mine / LESSON, metadata={"tags": ["slide-only", "read-only", "high-resolution"]})
    assert ordersupport("course", mine).status == 0
    change_cell(mine / LESSON, metadata={"tags": ["solution_only"]})
    assert "only in a solution" in refusal(mine, "course", "new")


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        ([CODE, unmarked(PROSE)], "why_tidy"),
        ([unmarked(CODE), PROSE], "tidy_number"),
        ([f"%%time\n{unmarked(CODE)}", PROSE], "tidy_number"),
        ([CODE, PROSE, unmarked(CODE)], "tidy_number"),
        ([CODE.replace("SOLUTION", "SOLUTON"), PROSE], "tidy_number"),
        ([CODE, "why_tidy: str = ('Code is ' 'exact.')"], "why_tidy"),
    ],
    ids=["prose", "code", "with a magic", "a second copy", "misspelt markers", "annotated"],
)
def test_an_answer_without_markers_is_refused(mine, cells, name):
    message = f"does not mark the answer `{name}`"
    write(mine, {SOLVED: notebook_of(TASK, SET_UP, *cells, CHECK)})
    assert message in refusal(mine, "release", "course", "new")
    write(mine, {SOLVED: notebook_of(TASK, SET_UP, *cells)})  # now only the checks name it
    assert message in refusal(mine, "release")


@pytest.mark.parametrize(
    "cells",
    [
        [CODE, 'why_tidy = "Write your answer here."'],
        ["def tidy_number(text):\n    return text", CODE, PROSE],
        ["from order_numbers.mine import tidy_number", PROSE],
    ],
    ids=["no model answer", "a first attempt is given", "in a side file"],
)
def test_what_shows_no_answer_is_released(mine, cells):
    write(mine, {SOLVED: notebook_of(TASK, SET_UP, *cells, CHECK)})
    assert ordersupport("release", "--course", mine).status == 0


def test_release_says_how_to_correct_one_of_our_exercises(mine):
    for arguments in (["--course", "five-weeks"], ["02_single_tool", "--course", mine]):
        assert "without --course" in ordersupport("release", *arguments).err


@pytest.mark.parametrize("name", ["why_tidy", "tidy_number"])
def test_a_name_that_only_the_checks_have_is_refused(mine, name):
    edit(mine / OWN_CHECKS, f'"{name}"', '"misspelt"')
    assert "The checks ask for `misspelt`" in refusal(mine, "release", "course")


def test_a_written_answer_in_a_side_file_must_be_there_and_marked(mine):
    edit(mine / OWN_CHECKS, '"why_tidy"', '"why.md"')
    edit(mine / OWN_CHECKS, 'code?")],', 'code?")], ["why.md"]')
    assert "why.md. Add it" in refusal(mine, "release", "course")
    assert "why.md marks no answer" in refusal(write(mine, {WHY: unmarked(MARKED_WHY)}), "release")
    assert ordersupport("release", "--course", write(mine, {WHY: MARKED_WHY})).status == 0


def test_our_solutions_define_and_mark_every_answer():
    for name in exercise_names():
        exercise_from(COURSE_ROOT / f"solutions/{name}.ipynb", load_exercise(name).answer_names)


def test_a_correction_is_not_left_out(mine):
    change_cell(mine / SOLVED, metadata={"execution": {"iopub.status.busy": "10:00"}})
    edit(mine / SOLVED, "every time", "always")  # neither reaches a student
    assert ordersupport("course", mine).status == 0
    edit(mine / SOLVED, "often type", "type")
    assert "Run `ordersupport release --course" in refusal(mine, "course", "new")
    ordersupport("release", "--course", mine)
    for text in (MARKED_WHY, f"Be brief.\n{MARKED_WHY}"):
        assert "why.md has changed" in refusal(write(mine, {WHY: text}), "course", "new")
        ordersupport("release", "--course", mine)
    assert ordersupport("course", mine).status == 0
    (mine / WHY).unlink()
    assert "no longer has. Delete it" in refusal(mine, "course", "new")


def test_the_listing_has_written_points_and_a_lesson_in_no_part(mine):
    listed = ordersupport("course", mine).out
    assert "order_numbers: 2 points from checks, and 2 more if you mark 1 written answer" in listed
    assert "left out" not in listed
    edit(mine / "course.toml", ', "order_numbers"]', "]")
    assert "order_numbers is left out" in ordersupport("course", mine).out
    assert "list your lesson in a part" in refusal(mine, "release")


@pytest.mark.slow
def test_inside_a_workspace(mine, tmp_path, monkeypatch):
    work = tmp_path / "my work"
    ordersupport("new", work, "--course", mine)
    monkeypatch.chdir(write(work, {EXERCISE: answered(mine), "copy.ipynb": answered(mine)}))
    for folder in ("exercises", "my work"):
        assert f'`ordersupport new "{work}"`' in ordersupport("new", folder).err
    assert not (work / "my work").exists() and not (work / "exercises/notebooks").exists()
    assert ordersupport("new", ".").status == 0

    loaded = tmp_path / "loaded"
    write(mine, {OWN_CHECKS: f"{CHECKS}\nopen({str(loaded)!r}, 'w').close()"})
    commands = [ordersupport("check", n).err.splitlines()[-1] for n in (EXERCISE, "copy.ipynb")]
    assert ordersupport("new", ".").status == 0
    assert not loaded.exists()  # the workspace could be a hand-in
    write(mine, {OWN_CHECKS: CHECKS})
    for command in commands:
        assert "2 of 2 points" in ordersupport(*shlex.split(command)[1:]).out


@pytest.mark.slow
def test_grade_without_the_course_tells_only_the_instructor(mine, tmp_path):
    work, marks = tmp_path / "in", tmp_path / "marks"
    write(work, {"ann/own.ipynb": answered(mine), "ann/last_week.ipynb": notebook(RIGHT)})
    write(work, {"bob.ipynb": answered(mine)})
    ran = ordersupport("grade", work, "--out", marks)
    assert ran.status == 2 and "give --course" in ran.err and not marks.exists()
    write(work, {"cy.ipynb": notebook(RIGHT), "dee.ipynb": notebook(RIGHT)})
    assert "give --course" in ordersupport("grade", work, "--out", marks).out
    assert "give --course" in (marks / "class.html").read_text(encoding="utf-8")
    feedback = page_of(marks, "bob")
    assert "is exercise order_numbers" in feedback and "--course" not in feedback


@pytest.mark.slow
def test_grade_and_check_agree_on_a_renamed_exercise(mine, tmp_path):
    other = answered(mine).replace("why_tidy", "why_not")  # it shares only one answer's name
    names = ["ann_1001_5001_order_numbers.ipynb", "bob_1002_5002_order_numbers.ipynb"]
    work = write(tmp_path / "in", dict(zip(names, [answered(mine), other], strict=True)))
    for name in (LESSON, SOLVED, OWN_CHECKS, "course.toml"):
        text = (mine / name).read_text(encoding="utf-8").replace("order_numbers", "tidying")
        write(mine, {name.replace("order_numbers", "tidying"): text})
    assert ordersupport("release", "--course", mine).status == 0
    grade = ["grade", work, "--out", tmp_path / "marks"]
    for command in (grade, ["check", work / names[0]]):
        assert "with --exercise" in ordersupport(*command, "--course", mine).err
    options = ["--course", mine, "--exercise", "tidying"]
    ordersupport(*grade, *options)
    assert scores_in(tmp_path / "marks") == {"1001": 2, "1002": None}
    assert [ordersupport("check", work / name, *options).status for name in names] == [0, 2]


@pytest.mark.slow
def test_check_does_not_call_other_prose_an_answer(mine, tmp_path):
    prose = "why_not = 'A model forgets to do it now and then.'"
    write(tmp_path, {"a.ipynb": notebook_of(TASK, SET_UP, CODE, prose, CHECK)})
    said = ordersupport("check", tmp_path / "a.ipynb", "--course", mine).out
    assert "`why_tidy` is blank" in said and "ready to be read" not in said
