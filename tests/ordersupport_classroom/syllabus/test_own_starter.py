"""What a lecturer handed out is no student's work, even after the course's folder has gone."""

import json
import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest
from grading_helpers import ordersupport, scores_in, write
from own_course import EXERCISE, LESSON, SOLUTION, SOLVED, TASK, edit, notebook_of, write_course

from ordersupport_classroom.exam.own_work import oral_questions_in
from ordersupport_classroom.exam.roster import read_roster
from ordersupport_classroom.marking_page.comparisons import comparisons_in
from ordersupport_classroom.marking_page.student_files import shown_files
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.older_folders import open_record

pytestmark = pytest.mark.slow

BLANK = "raise NotImplementedError  # replace this line with your code"
HELPER = "def show(text):\n    if len(text) > 77:\n        print('too long')"
ANSWER = "if text != signs:\\n        return text.strip(signs)"
SET_UP = "signs = Path('signs.txt').read_text()"  # the file comes with another lesson
TAUGHT = " ".join(f"taught{number}" for number in range(60))
SUM = "".join(f" {sign} text" for sign in Random(0).choices("+-*/%&|^@", k=200))
COPIED = f"    v11 = text{SUM}"
ROSTER = "id,name\nann,Ann\nbob,Bob\ncy,Cy\ndee,Dee\n"


@pytest.fixture(scope="module")
def marks(tmp_path_factory):
    """Ann and Bob quote the lesson, and Cy and Dee have the same code."""
    root = tmp_path_factory.mktemp("own")
    mine, (first, *others) = write_course(root / "mine"), SOLUTION.split("# %%")
    other_lesson = '[lessons.signs]\ntitle = "Signs"\nexercise = "exercises/signs.ipynb"\n'
    edit(mine / "course.toml", '"03_multiple_tools", ', '"03_multiple_tools", "signs", ')
    files = {
        "course.toml": f"{(mine / 'course.toml').read_text()}\n{other_lesson}"
        'solution = "solutions/signs.ipynb"\nfiles = ["exercises/signs.txt"]',
        "solutions/signs.ipynb": notebook_of("Signs", "sign = '#'  # SOLUTION"),
        "exercises/signs.txt": " #",
        LESSON: notebook_of(TAUGHT),
        SOLVED: notebook_of(TASK, first, SET_UP, HELPER, *others),
    }
    ordersupport("release", "--course", write(mine, files))
    blank = (mine / EXERCISE).read_text()
    quoting = blank.replace(BLANK, ANSWER).replace("Write your answer here", TAUGHT)
    copying = blank.replace(BLANK, f"{ANSWER}\\n{COPIED}")
    assert TAUGHT in quoting
    work = {"ann": quoting, "bob": f"{quoting} ", "cy": copying, "dee": f"{copying} "}
    write(root / "in", {f"{name}.ipynb": text for name, text in work.items()})
    ran = ordersupport("grade", root / "in", "--out", root / "marks", "--course", mine)
    assert ran.status == 0, ran
    shutil.rmtree(mine)
    return write(root, {"roster.csv": ROSTER}) / "marks"


def questions_in(marks, roster):
    asked = oral_questions_in(marks, read_roster(roster, None), 1)
    return [
        each.question
        for name in ("ann", "bob")
        for each in asked[name]
        if " tests `" in each.question
    ]


def test_the_data_of_another_lesson_is_in_place(marks):
    assert set(scores_in(marks).values()) == {2}


def files_of_ann(marks):
    graded = GradedClass(open_record(marks))
    return shown_files(graded.by_id["ann"], graded.handout)


def test_the_marking_page_folds_the_lecturers_cells(marks):
    [file] = files_of_ann(marks)
    own = [cell.source for is_given, run in file.runs if not is_given for cell in run]
    assert [each.split()[:2] for each in own] == [["def", "tidy_number(text):"], ["why_tidy", "="]]


def test_an_oral_question_quotes_only_the_students_code(marks):
    questions = questions_in(marks, marks.with_name("roster.csv"))
    assert len(questions) == 2 and all("`text != signs`" in each for each in questions)


def test_similar_work_leaves_out_the_lesson_and_the_starter(marks):
    [comparison] = comparisons_in(GradedClass(open_record(marks)))
    assert set(comparison.work.students) == {"cy", "dee"}
    assert "v11" in str(sides := list(comparison.sides())) and "too long" not in str(sides)


def test_a_record_without_the_starter_opens_and_quotes_no_code(marks, tmp_path):
    older = shutil.copytree(marks, tmp_path / "marks")
    with closing(sqlite3.connect(older / "record.sqlite")) as database, database:
        [(data,)] = database.execute("SELECT data FROM events WHERE kind = 'Settings'")
        settings = json.loads(data)
        del settings["handout"]
        database.execute("UPDATE events SET data = ? WHERE data = ?", [json.dumps(settings), data])
    assert files_of_ann(older)[0].runs
    assert questions_in(older, marks.with_name("roster.csv")) == []
