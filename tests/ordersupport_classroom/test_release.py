"""Making exercises from solutions, without a leak and without losing anybody's work."""

import json

import nbformat
import pytest
from grading_helpers import ordersupport
from nbformat.v4 import new_code_cell, new_notebook, new_output

from ordersupport.course.exercise import PLACEHOLDER, Exercise, Written
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.release import exercise_from, model_answers, release, without_solutions

SOLVED = "def f():\n    # BEGIN SOLUTION\n    return 'secret'\n    # END SOLUTION"
NOTES = "## Why\n\n<!-- BEGIN SOLUTION -->\nsecret\n<!-- END SOLUTION -->\n"


def write_solution(folder, *sources):
    cells = [new_code_cell(each, outputs=[new_output("stream", text="secret")]) for each in sources]
    cells.append(new_code_cell("secret", metadata={"tags": ["solution-only"]}))
    nbformat.write(new_notebook(cells=cells), folder / "solutions/task.ipynb")


@pytest.fixture
def course(tmp_path):
    (tmp_path / "solutions/task").mkdir(parents=True)
    (tmp_path / "solutions/task/notes.md").write_text(NOTES)
    write_solution(tmp_path, SOLVED)
    return tmp_path


def actions(course):
    return [each.action for each in release(course / "solutions", course / "exercises")]


def change_exercise(course, **fields):
    notebook = nbformat.read(course / "exercises/task.ipynb", 4)
    notebook.cells[0].update(fields)
    nbformat.write(notebook, course / "exercises/task.ipynb")


@pytest.mark.parametrize(
    ("solution", "starter"),
    [
        (SOLVED, "def f():\n    raise NotImplementedError  # replace this line with your code"),
        ("# BEGIN SOLUTION\nx = 1\n# END SOLUTION", "x = ...  # replace the dots with your answer"),
        ('# BEGIN SOLUTION\nx = """\na\n"""\n# END SOLUTION', f'x = """\n{PLACEHOLDER}\n"""'),
        ('    "a": [1, 2],  # SOLUTION', '    "a": ...,'),
        (NOTES, f"## Why\n\n{PLACEHOLDER}\n"),
        (
            " # BEGIN SOLUTION\n if a:\n  # STARTER: if b:\n  # STARTER:  c\n  # END SOLUTION",
            " if b:\n  c",
        ),
    ],
)
def test_each_kind_of_solution_leaves_its_starter(solution, starter):
    assert without_solutions(solution, "here") == starter


@pytest.mark.parametrize(
    "source",
    [
        SOLVED.replace("# END SOLUTION", ""),
        SOLVED.replace("# BEGIN SOLUTION", ""),
        SOLVED.replace("BEGIN SOLUTION", "begin solution"),
        SOLVED.replace("# END SOLUTION", "") + "\n" + SOLVED,
        "x = [\n    1,\n]  # SOLUTION",
        SOLVED.replace("    # END", "    # STARTER: return (\n    # END"),
    ],
)
def test_a_broken_marker_is_refused_before_anything_is_written(source, course):
    write_solution(course, SOLVED, source)
    with pytest.raises(BadFile, match="cell 2"):
        actions(course)
    assert not (course / "exercises").exists()


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"cells": [1]}', '{"cells": [{"cell_type": "code", "source": null}]}']
)
def test_a_solution_that_is_no_notebook_is_refused_by_name(text, course):
    (course / "solutions/task.ipynb").write_text(text)
    with pytest.raises(BadFile, match="task.ipynb"):
        actions(course)


def test_release_leaves_no_solution_and_then_has_nothing_to_do(course):
    assert actions(course) == ["written", "written"]
    nbformat.validate(nbformat.read(course / "exercises/task.ipynb", 4))
    for name in ("task.ipynb", "task/notes.md"):
        assert "secret" not in (course / "exercises" / name).read_text()
    assert actions(course) == ["current", "current"]


def test_cells_with_windows_line_endings_give_the_same_exercise(course):
    def released(source):
        write_solution(course, source)
        return exercise_from(course / "solutions/task.ipynb")["cells"][0]["source"]

    assert released(SOLVED.replace("\n", "\r\n")) == released(SOLVED)


def test_tags_that_are_no_list_leak_nothing(course):
    cells = [
        {"cell_type": "raw", "source": "secret", "metadata": {"tags": "solution-only"}},
        {"cell_type": "raw", "source": "task", "metadata": {"tags": None}},
    ]
    (path := course / "solutions/task.ipynb").write_text(json.dumps({"cells": cells}))
    assert [cell["source"] for cell in exercise_from(path)["cells"]] == [["task"]]
    path.write_text(path.read_text().replace("solution-only", "solution_only"))
    with pytest.raises(BadFile, match="solution_only"):
        exercise_from(path)


def test_a_model_answer_is_found_in_a_cell_with_a_magic(course):
    write_solution(course, f"%%time\n{SOLVED}\nwhy = 'Because.'", "how = '''\n!So.'''\n" + SOLVED)
    exercise = Exercise("task", "Task", [], [Written("why", "Why?"), Written("how", "How?")])
    assert model_answers(exercise, course / "solutions") == {"why": "Because.", "how": "!So."}


def test_an_exercise_that_was_only_run_is_brought_up_to_date(course):
    actions(course)
    change_exercise(course, execution_count=1)
    write_solution(course, SOLVED.replace("f()", "renamed()"))
    (course / "solutions/task/notes.md").write_text(NOTES.replace("Why", "How"))
    assert actions(course) == ["written", "written"]
    assert "renamed()" in (course / "exercises/task.ipynb").read_text()


@pytest.mark.parametrize("damaged", [False, True])
def test_work_is_never_written_over(damaged, course):
    actions(course)
    paths = [course / "exercises/task.ipynb", course / "exercises/task/notes.md"]
    change_exercise(course, source="def f():\n    return 'mine'")
    if damaged:
        paths[0].write_bytes(paths[0].read_bytes()[:-20])
    paths[1].write_text("Mine.")
    before = [path.read_bytes() for path in paths]
    write_solution(course, SOLVED.replace("f()", "renamed()"))
    assert actions(course) == actions(course) == ["kept", "kept"]
    assert [path.read_bytes() for path in paths] == before


def test_the_command_tells_its_outcome_by_exit_status(course, monkeypatch):
    def run(*arguments):
        ran = ordersupport("release", *arguments)
        return ran.status, " ".join((ran.out + ran.err).split())

    monkeypatch.chdir(course)
    assert run()[0] == 0
    change_exercise(course, source="mine")
    for arguments, status, words in [
        (["task.ipynb"], 1, "somebody has worked in it"),
        (["tsak"], 2, "Choose from: task"),
        (["--out", "solutions"], 2, "Choose another --out"),
    ]:
        found, said = run(*arguments)
        assert (found, words in said) == (status, True)
