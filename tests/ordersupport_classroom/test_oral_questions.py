"""Oral questions and rubrics, from the exercise to the pages."""

import html
from dataclasses import replace
from random import Random

from grading_helpers import grade, lab_files, page_of, students_in, write
from marking_server import Tab, serving
from messy_class import ROOT, zipped

from ordersupport.course.lab.record import CaseRow, as_markdown
from ordersupport.course.mistakes import DIFFERS
from ordersupport.course.oral import HandedIn
from ordersupport.course.registry import all_exercises
from ordersupport.course.result import Result, Step, Verdict
from ordersupport_checks.lab.oral import questions
from ordersupport_classroom.marks.saved_exercises import outline_of
from ordersupport_classroom.oral import oral_questions

PASSES = [Result(name, name, Verdict.PASSED, 1, 1) for name in "abc"]
FAILURE = Result("cap", "Caps", Verdict.FAILED, 0, 1, "It made 4 calls.", "over", "Off by one")
ROWS = [
    CaseRow(
        case, "scripted", "", "", f"call_1 find_{case} ok", "completed", "completed", "ab12cd34ef"
    )
    for case in ("one_tool", "several_tools", "tool_failure", "turn_cap")
]


def asked(results, rows, seed=0):
    work = HandedIn(results, {"evidence.md": as_markdown(rows, [], [])}, Random(seed))
    return [each.question for each in oral_questions(questions, work)]


def test_they_quote_the_students_own_runs_and_vary():
    assert len(found := asked(PASSES, ROWS)) == 3
    assert all("call_1 find_" in each and "`ab12cd34`" in each for each in found)
    assert found == asked(PASSES, ROWS) != asked(PASSES, ROWS, seed=1)


def test_a_failed_check_and_a_surprise_come_first():
    rows = [*ROWS[:3], replace(ROWS[3], expected="unfinished turn_cap")]
    failure, surprise, other = asked([*PASSES, FAILURE], rows)
    assert "It made 4 calls." in failure and "You expected `unfinished turn_cap`" in surprise
    assert "turn_cap" not in other


def test_a_question_on_a_failure_has_its_case_and_the_key_no_empty_mistake():
    failure = replace(FAILURE, sentence="It gave 300.", answer="total", mistake_title=DIFFERS.title)
    given = Step("given", "-3, 100")
    failure = replace(failure, expected=[given, Step("value", "0")])
    failure = replace(failure, observed=[given, Step("value", "300")])
    (oral,) = oral_questions(lambda _: [], HandedIn([failure], {}, Random(0)))
    assert oral.question.startswith(
        "The check “Caps” failed for `total`. The case: given `-3, 100`. The check reported:"
    )
    assert "name a change" in oral.listen_for and "mistake" not in oral.listen_for


def test_a_long_case_keeps_its_start_and_its_end():
    steps = [Step("tool", str(number)) for number in range(30)]
    (question,) = asked([replace(FAILURE, expected=steps, observed=steps)], [])
    assert "tool `1`; …; tool `23`;" in question and "tool `29`." in question


def test_with_no_runs_there_are_questions_about_the_checks_and_with_no_work_none():
    assert [each.startswith("Your work passes") for each in asked(PASSES, [])] == [True] * 3
    assert asked([Result("a", "A", Verdict.NOT_ATTEMPTED, 0, 1)], []) == []


def test_the_lab_shows_files_stages_and_questions(tmp_path):
    write(tmp_path / "in", {"ann.zip": zipped(lab_files())})
    assert grade(tmp_path).status == 0
    out = tmp_path / "out"
    found = students_in(out)["ann"]["exercises"][0]["oral_questions"]
    feedback = html.unescape(page_of(out, "ann")).replace("<code>", "`").replace("</code>", "`")
    assert len(found) == 3 and all("read_note" in each and each in feedback for each in found)
    assert "Listen for" not in feedback
    with serving(out) as address:
        words = Tab(address).follow("decision.md").follow("Open their files").words
    assert words.count("Listen for") == 3 and "Loop state handling ●●● Demonstrated" in words
    assert "paper.toml" in words and "study_loop" in words and "Rejected options" in words


def test_rubrics_and_model_answers_outlive_a_run_without_the_solutions(tmp_path):
    (lab,) = (each for each in all_exercises() if each.name == "lab")
    first = outline_of(lab, ROOT / "solutions", [])
    assert all(each.rubric and each.model_answer for each in first.written)
    assert outline_of(lab, tmp_path / "none", [first]) == first


def test_every_rubric_belongs_to_a_question():
    names = {
        f"{exercise.name}.{each.name.rpartition('/')[2].removesuffix('.md')}"
        for exercise in all_exercises()
        for each in exercise.written
    }
    assert {path.stem for path in (ROOT / "rubrics").glob("*.md")} <= names
