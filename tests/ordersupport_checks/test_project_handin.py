"""The saved failure, the oral questions, and a worked solution that is handed in as one's own.

After a change to the worked solution, run:
PYTHONPATH=tests python tests/ordersupport_checks/test_project_handin.py
"""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from course_files import course_files
from notebook_answers import answers_in, code_cells, copy_of_the_course
from test_project_checks import GARDEN, PROJECT, SCHOOL, source_of

from ordersupport import Assistant, ScriptedModel, load_run, says
from ordersupport.course.handin import read_side_files
from ordersupport.course.oral import HandedIn
from ordersupport.course.registry import COURSE_CHECKS, load_exercise
from ordersupport.course.result import Result, Verdict
from ordersupport.course.runner import run_check
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.saved_run import run_as_json
from ordersupport_checks.project import copying
from ordersupport_checks.project.incident import DECISION, FAILURE, POSTMORTEM
from ordersupport_classroom.execution.review import TAMPERING
from ordersupport_classroom.oral import oral_questions

PUBLIC = ["project", "real_model"]
FILES = read_side_files(PROJECT, COURSE_ROOT / "solutions/project")
RUN = load_run(COURSE_ROOT / "solutions/project" / FAILURE)
SHOP_RUN = Assistant(ScriptedModel(says("Hello."))).ask(RUN.question)


def parts_in(folder, name="project"):
    exercise = load_exercise(name)
    files = read_side_files(exercise, COURSE_ROOT / folder / name)
    code = "\n".join(code_cells(COURSE_ROOT / folder / f"{name}.ipynb"))
    return {copying.NOTEBOOK: code} | {each.name: files[each.name] for each in exercise.written}


def hashes_path(name):
    return COURSE_CHECKS / name / copying.HASHES


def hashes(exercise):
    """Of the phrases that the solution has, and the exercise does not."""
    solution, given = parts_in("solutions", exercise), parts_in("exercises", exercise)
    parts = {}
    for name, text in solution.items():
        own = copying.phrases_in(text) - copying.phrases_in(given[name])
        parts[name] = " ".join(f"{each:x}" for each in sorted(own))
    return {"version": 1, "parts": parts}


def reported(parts):
    return [line.partition(" has ")[0] for line in PROJECT.review(parts[copying.NOTEBOOK], parts)]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_hashes_are_those_of_the_worked_solution(name):
    assert json.loads(hashes_path(name).read_text(encoding="utf-8")) == hashes(name), __doc__


def test_each_copied_part_is_reported_even_with_other_names():
    parts = parts_in("solutions")
    assert reported(parts) == list(parts)
    for old, new in (("pet", "car"), ("Biscuit", "Ford"), ("visit", "test"), ("clinic", "garage")):
        parts = {name: text.replace(old, new) for name, text in parts.items()}
    assert reported(parts) == list(parts)


@pytest.mark.parametrize("name", [SCHOOL, GARDEN])
def test_a_project_of_ones_own_is_not_reported(name):
    parts = parts_in("exercises")
    parts[copying.NOTEBOOK] += source_of(name)
    assert reported(parts) == []


@pytest.mark.slow
def test_grading_the_worked_solution_gives_its_points_and_tells_the_instructor(tmp_path):
    student = tmp_path / "class/ann"
    shutil.copytree(COURSE_ROOT / "solutions/project", student / "project")
    notebook = (COURSE_ROOT / "solutions/project.ipynb").read_text(encoding="utf-8")
    notebook = notebook.replace("try_calls, try_cases", "try_cases, try_calls")  # not tampering
    (student / "project.ipynb").write_text(notebook, encoding="utf-8")
    command = [sys.executable, "-m", "ordersupport", "grade", "class", "--out", "marks"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    [row] = (tmp_path / "marks/marks.csv").read_text(encoding="utf-8-sig").splitlines()[1:]
    assert row.count("worked solution") == 3
    assert "machinery" not in row
    assert row.count("Demonstrated") == 3


@pytest.mark.parametrize("exercise", PUBLIC)
def test_no_other_file_of_the_course_has_the_name_of_a_side_file(exercise):
    """Or the grader would find a project in a lab, or in the zip of a whole workspace."""
    names = [Path(name).name for name in course_files() if f"exercises/{exercise}/" not in name]
    assert set(names).isdisjoint(load_exercise(exercise).side_files)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    course = copy_of_the_course(tmp_path_factory.mktemp("course"))
    return answers_in(course / "solutions/project.ipynb")


@pytest.mark.parametrize(
    ("name", "text", "mistake"),
    [
        (FAILURE, "", "not_own_failure"),
        (FAILURE, "[]", "not_own_failure"),
        (FAILURE, FILES[FAILURE][:500], "not_own_failure"),
        (FAILURE, json.dumps(run_as_json(SHOP_RUN)), "not_own_failure"),
        (FAILURE, json.dumps(run_as_json(replace(RUN, question="Eh?"))), "failure_without_case"),
        (POSTMORTEM, "It went wrong.", "postmortem_lacks_trace"),
        (POSTMORTEM, f"Run {RUN.trace_id[:8]} went wrong.", ""),
        (DECISION, "My key is sk-proj-" + "a1B2" * 12, "secret_handed_in"),
    ],
    ids=lambda value: value[:24],
)
def test_the_parts_of_the_saved_failure_must_belong_together(answers, name, text, mistake):
    result = run_check(PROJECT, PROJECT.checks[-1], answers, files=FILES | {name: text})
    assert (result.mistake, result.passed) == (mistake, not mistake)


def questions(files):
    results = [Result(each.id, each.title, Verdict.PASSED, 1, 1) for each in PROJECT.checks]
    return oral_questions(PROJECT.oral, HandedIn(results, files, Random(0)))


def test_oral_questions_quote_the_students_own_run():
    first, second, _ = questions(FILES)
    assert RUN.trace_id[:8] in first.question and RUN.question in first.question
    assert RUN.results[0].name in second.question
    without_calls = questions({FAILURE: json.dumps(run_as_json(SHOP_RUN))})
    assert "no tool ran" in without_calls[1].question


@pytest.mark.parametrize("files", [{}, {FAILURE: "{"}])
def test_there_are_three_oral_questions_with_no_readable_run(files):
    assert len({each.question for each in questions(files) if each.listen_for}) == 3


@pytest.mark.parametrize(
    ("module", "is_reported"),
    [("project.form", False), ("real_model.experiment", False), ("real_model.method", True)],
)
def test_a_notebook_may_import_only_its_own_tools_from_the_checks(module, is_reported):
    assert bool(TAMPERING.search(f"from ordersupport_checks.{module} import name")) == is_reported


if __name__ == "__main__":
    for name in PUBLIC:
        hashes_path(name).write_text(json.dumps(hashes(name), indent=1) + "\n", encoding="utf-8")
