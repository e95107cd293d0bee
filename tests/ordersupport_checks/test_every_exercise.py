"""What must hold for every exercise of the course."""

import re

import first_runs
import pytest
from notebook_answers import answers_in, code_cells, copy_of_the_course, not_passed, results_of

from ordersupport import load_run
from ordersupport.course import check
from ordersupport.course.handin import read_side_files
from ordersupport.course.registry import all_exercises, exercise_names, load_exercise
from ordersupport.course.result import Verdict
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.intake.recognition import recognise
from ordersupport_classroom.notebook_file import read_notebook, source_of
from ordersupport_classroom.release import model_answers, release

every_exercise = pytest.mark.parametrize("name", exercise_names())


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return copy_of_the_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def unused_course(tmp_path_factory):
    """A copy in which no notebook has run and written files."""
    return copy_of_the_course(tmp_path_factory.mktemp("unused_course"))


def test_each_exercise_has_a_solution_and_a_released_notebook():
    for folder in ("solutions", "exercises"):
        assert sorted(p.stem for p in (COURSE_ROOT / folder).glob("*.ipynb")) == exercise_names()


@every_exercise
def test_the_solution_gets_full_marks_on_several_seeds(name, course):
    answers = answers_in(course / "solutions" / f"{name}.ipynb")
    for seed in (0, 12345):
        assert not_passed(results_of(name, answers, seed, course / "solutions" / name)) == {}


@every_exercise
def test_an_untouched_exercise_gets_nothing_and_says_not_attempted(name, course, monkeypatch):
    defined = answers_in(course / "exercises" / f"{name}.ipynb")
    monkeypatch.chdir(course / "exercises")
    report = check(name, **{each: defined[each] for each in load_exercise(name).answer_names})
    assert {result.verdict for result in report.results} == {Verdict.NOT_ATTEMPTED}
    assert repr(report).startswith(f"0 of {report.max_points:g} points: not attempted")
    assert not any(report.written.values())


@every_exercise
def test_the_exercise_is_what_release_makes_of_its_solution(name, unused_course):
    report = release(unused_course / "solutions", unused_course / "exercises", [name])
    drifted = [each.path.name for each in report if each.action != "current"]
    assert not drifted, f"Edit solutions/, and then run: ordersupport release {name}"


@every_exercise
def test_no_solution_or_output_is_left_in_the_exercise(name):
    exercise, folder = load_exercise(name), COURSE_ROOT / "exercises"
    cells = read_notebook(folder / f"{name}.ipynb")["cells"]
    assert not any(cell.get("outputs") for cell in cells)
    texts = [*map(source_of, cells), *read_side_files(exercise, folder / name).values()]
    released = "\n".join(texts)
    assert not re.search(r"SOLUTION|STARTER|# [Bb]ug \d", released)
    for question, answer in model_answers(exercise).items():
        assert len(answer.split()) > 30, f"{question} has no model answer"
    solution = code_cells(COURSE_ROOT / "solutions" / f"{name}.ipynb")
    solution += read_side_files(exercise, COURSE_ROOT / "solutions" / name).values()
    for block in re.findall(r"BEGIN SOLUTION[^\n]*\n(.*?)END SOLUTION", "\n".join(solution), re.S):
        lines = [line.strip() for line in block.splitlines()[:-1] if "STARTER" not in line]
        assert not any(lines) or not all(line in released for line in lines), block


@every_exercise
def test_a_renamed_notebook_is_recognised_by_its_code(name):
    source = "\n".join(code_cells(COURSE_ROOT / "exercises" / f"{name}.ipynb"))
    assert recognise(source, all_exercises()).name == name


@every_exercise
def test_each_link_leads_to_a_file(name):
    for folder in (COURSE_ROOT / "exercises", COURSE_ROOT / "solutions"):
        cells = read_notebook(folder / f"{name}.ipynb")["cells"]
        prose = "\n".join(source_of(cell) for cell in cells if cell["cell_type"] == "markdown")
        links = re.findall(r"\]\((?!http)([^)#]+)", prose)
        assert links
        assert [link for link in links if not (folder / link).exists()] == []


@pytest.mark.parametrize("row", first_runs.QUESTIONS)
def test_the_saved_runs_of_exercise_00_are_the_lessons_recording(row):
    saved, replayed = load_run(first_runs.path_of(row)), first_runs.replay(row)
    assert (saved.answer, saved.results) == (replayed.answer, replayed.results)
    assert [r.prompt_tokens for r in saved.replies] == [r.prompt_tokens for r in replayed.replies]
