"""A lecturer's own lesson and exercise, from the example in docs/course.md."""

import json
import re
import shlex
import shutil
import zipfile

import pytest
from grading_helpers import ordersupport, page_of, reasons_in, scores_in, write
from own_course import (
    CHECKS,
    EXERCISE,
    LESSON,
    MANUAL,
    SOLUTION,
    SOLVED,
    edit,
    notebook_of,
)

from ordersupport.course import check
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom import autograder
from ordersupport_classroom.marks.older_folders import open_record

BLANK = "raise NotImplementedError  # replace this line with your code"
PRIVATE = """
from ordersupport.course.exercise import Check
def runs(attempt): attempt["tidy_number"]("1")
EXTRA_CHECKS = {"order_numbers": [Check("secret", "Secret", ["tidy_number"], runs)]}
"""
FILES = 'files = ["notebooks/pictures", '


def with_private_checks(mine):
    edit(mine / "course.toml", FILES, f'private_checks = "private.py"\n{FILES}')
    return write(mine, {"private.py": PRIVATE})


def answered(mine):
    """This answer needs the data file, which the student does not hand in."""
    answer = "return typed and text.strip(' #')"
    return (mine / EXERCISE).read_text(encoding="utf-8").replace(BLANK, answer)


@pytest.mark.slow
def test_the_manuals_example_from_the_zip_to_the_marks(mine, tmp_path, monkeypatch):
    release, pack, grade = re.findall(r"```sh\n(.*?)```", MANUAL, re.S)[1].splitlines()
    with_private_checks(mine)
    monkeypatch.chdir(tmp_path)
    for command in (release, pack):
        assert ordersupport(*shlex.split(command)[1:]).status == 0
    shutil.unpack_archive("help-desk.zip", "help-desk")
    assert ordersupport("new", "workbook", "--course", "help-desk").status == 0
    for path in [*tmp_path.glob("help-desk/**/*.*"), *tmp_path.glob("workbook/*/order_*")]:
        assert not re.search(rb"every time|Secret", path.read_bytes()), path
    assert (tmp_path / "workbook/notebooks/pictures/form.svg").is_file()

    write(tmp_path / "workbook", {EXERCISE: answered(mine)})
    checked = ordersupport("check", f"workbook/{EXERCISE}", "--course", "help-desk")
    assert "2 of 2 points" in checked.out and "private checks" in checked.err
    assert "--course" in ordersupport("check", f"workbook/{EXERCISE}").err
    with monkeypatch.context() as inside:
        inside.chdir("workbook/exercises")
        assert check("order_numbers", tidy_number=lambda text: text.strip(" #")).points == 2

    shutil.copytree("workbook", "submissions/whole")
    blank = (mine / EXERCISE).read_bytes()
    write(tmp_path / "submissions", {"alone.ipynb": answered(mine), "blank.ipynb": blank})
    ran, marks = ordersupport(*shlex.split(grade)[1:]), tmp_path / "marks"
    assert scores_in(marks) == {"whole": 3, "alone": 3, "blank": 0}, ran
    assert reasons_in(marks)["whole"] == reasons_in(marks)["alone"] == ""
    assert "customers often type" not in page_of(marks, "alone")  # the task is not their answer
    [outline] = (e for e in open_record(marks).settings.outlines if e.name == "order_numbers")
    assert outline.written[0].model_answer == "Code does it every time, and a model does not."

    write(tmp_path, {"late.ipynb": answered(mine)})
    edit(mine / "private.py", "runs)", "runs, points=2)")
    late = ordersupport("grade", "late.ipynb", "--out", "marks")
    assert (
        "remembers --course" in late.out and "checks that --course names have changed" in late.out
    )
    assert scores_in(marks) == {"whole": 4, "alone": 4, "late": 4, "blank": 0}
    (mine / "private.py").unlink()
    assert "private.py" in ordersupport("grade", "late.ipynb", "--out", "marks").err
    mine.rename("moved")
    assert "--forget course" in ordersupport("grade", "late.ipynb", "--out", "marks").err


@pytest.mark.slow
def test_gradescope_has_the_data_and_hides_the_private_checks(mine, tmp_path):
    options = ["--course", with_private_checks(mine), "--out", tmp_path / "a.zip"]
    assert "3 autograder points" in ordersupport("gradescope", "order_numbers", *options).out
    shutil.unpack_archive(tmp_path / "a.zip", tmp_path / "source")
    autograder.main(write(tmp_path, {"submission/a.ipynb": answered(mine)}))
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert results["score"] == 3
    assert [each["visibility"] for each in results["tests"]] == ["visible", "after_published"]


def test_without_its_course_an_exercise_is_not_marked_as_one_of_ours(mine):
    edit(mine / EXERCISE, "tidy_number", "no_repeat_loop")  # an answer of exercise 06
    copy = shutil.copy(mine / EXERCISE, mine / "copy.ipynb")
    assert "is exercise order_numbers, which" in ordersupport("check", copy).err


def listing(name):
    return "course.toml", FILES, f'{FILES}"{name}", '


UNMARKED = re.sub(r".*SOLUTION\n", "", SOLUTION)
OUR_SOLUTION = (COURSE_ROOT / "solutions/06_turn_cap.ipynb").read_bytes()
PICTURES, OWN_CHECKS = "notebooks/pictures/", "exercises/order_numbers_checks.py"
REFUSED = {
    "the solution as the exercise": ({}, ("course.toml", EXERCISE, SOLVED), "is a solution"),
    "the solution as the lesson": ({}, ("course.toml", LESSON, SOLVED), "is a solution"),
    "ours among the pictures": ({f"{PICTURES}a.ipynb": OUR_SOLUTION}, None, "is a solution"),
    "a script in UTF-16": ({f"{PICTURES}a.txt": SOLUTION.encode("utf-16")}, None, "is a solution"),
    "a copy of private checks": ({f"{PICTURES}a.txt": PRIVATE}, None, "is a solution or private"),
    "other private checks": ({f"{PICTURES}a.py": f"{PRIVATE}#"}, None, "EXTRA_CHECKS"),
    "other checks": ({f"{PICTURES}a.py": CHECKS}, None, "holds checks"),
    "private checks as public": ({}, ("course.toml", OWN_CHECKS, "private.py"), "or private"),
    "a model answer": ({}, (OWN_CHECKS, 'code?"', 'code?", model_answer="A"'), "model_answer"),
    "one without its name": ({}, (OWN_CHECKS, 'code?"', 'code?", 2, "A"'), "model_answer"),
    "a rubric": ({}, (OWN_CHECKS, 'code?"', 'code?", rubric="2 for A"'), "rubrics/"),
    "an exercise with an answer": ({}, (EXERCISE, BLANK, "return 1"), "may hold answers"),
    "a stray side file": ({"exercises/order_numbers/a.md": "Mine"}, None, "may hold answers"),
    "a solution with no marker": ({SOLVED: notebook_of("", UNMARKED)}, None, "marks no answer"),
    "a file that is not beside it": ({"a.txt": ""}, listing("a.txt"), "not beside its notebook"),
    "a wrong path": ({}, listing("exercises/typd.txt"), "Did you mean 'typed.txt'?"),
    "a file of ours": ({"notebooks/Glossary.md": ""}, listing("notebooks/Glossary.md"), "Rename"),
    "a picture left behind": ({}, ("course.toml", '"notebooks/pictures", ', ""), "form.svg"),
    "a dead link": ({}, (LESSON, "02_single_tool", "02_tool"), "notebooks/02_tool.ipynb"),
    "a lesson with another name": ({}, ("course.toml", LESSON, "a.ipynb"), "the table's name"),
    "no checks": ({}, ("course.toml", "\nchecks =", "\n#"), "its `checks`"),
}


@pytest.mark.parametrize(("files", "change", "message"), REFUSED.values(), ids=REFUSED)
def test_nothing_is_handed_out_with_a_solution_or_a_gap(mine, tmp_path, files, change, message):
    write(with_private_checks(mine), files)
    if change:
        edit(mine / change[0], *change[1:])
    assert message in ordersupport("new", tmp_path / "out", "--course", mine).err
    assert message in ordersupport("course", mine, "--zip", tmp_path / "out").err
    assert not (tmp_path / "out").exists()


def test_a_lesson_may_have_a_variable_called_model_answer(mine):
    write(mine, {LESSON: notebook_of("# Asking", "model_answer = 'It has shipped.'")})
    assert ordersupport("course", mine).status == 0


def test_a_link_among_the_files_is_not_followed(mine, tmp_path):
    (mine / PICTURES / "a.txt").symlink_to(write(tmp_path, {"a.txt": "private"}) / "a.txt")
    assert "is a link" in ordersupport("course", mine).err


def test_outputs_that_an_exercise_kept_are_not_handed_out(mine, tmp_path):
    output = '{"output_type": "stream", "name": "stdout", "text": "the answer"}'
    edit(mine / EXERCISE, '"outputs": []', f'"outputs": [{output}]')
    ordersupport("new", tmp_path / "work", "--course", mine)
    assert "the answer" not in (tmp_path / "work" / EXERCISE).read_text()
    ordersupport("course", mine, "--zip", tmp_path / "a.zip")
    assert b"the answer" not in zipfile.ZipFile(tmp_path / "a.zip").read(EXERCISE)


def test_side_files_are_released_and_packed(mine, tmp_path):
    report = "# Why\n<!-- BEGIN SOLUTION -->\nBecause.\n<!-- END SOLUTION -->\n"
    ordersupport("release", "--course", write(mine, {"solutions/order_numbers/why.md": report}))
    ordersupport("course", mine, "--zip", tmp_path / "a.zip")
    shutil.unpack_archive(tmp_path / "a.zip", tmp_path / "a")
    ordersupport("new", tmp_path / "work", "--course", tmp_path / "a")
    assert "Because" not in (tmp_path / "work/exercises/order_numbers/why.md").read_text()
    write(mine, {"solutions/order_numbers/a.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"})
    assert "a.png is not text" in ordersupport("release", "--course", mine).err


def test_the_lecturers_files_are_never_written_over(mine, tmp_path):
    for folder in (mine, mine / PICTURES / "trial"):
        assert "course's own files" in ordersupport("new", folder, "--course", mine).err
    assert "another name" in ordersupport("course", mine, "--zip", mine / SOLVED).err
    (mine / EXERCISE).unlink()
    assert "ordersupport release --course" in ordersupport("course", mine).err
