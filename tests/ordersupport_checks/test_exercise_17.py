"""Exercise 17: wrong answers get true feedback, and marking needs no framework."""

import subprocess
import sys

import pytest
from notebook_answers import answers_in, mistakes_in, not_passed, results_after, results_of

from ordersupport.storage.folders import COURSE_ROOT

NAME = "17_frameworks"
SOLUTION = COURSE_ROOT / "solutions" / f"{NAME}.ipynb"
ALLOW_LIST = 'not in ("stop", "tool_calls")'
DENY_LIST = 'in ("length", "content_filter")'
IS_RESULT = 'if each["type"] == "tool"}'
SECOND_TRY = (
    "try:\n            output = run()\n        except Exception:\n            output = run()"
)

# The answer, the mistake that it should be told of, and the edit that makes that mistake.
WRONG = [
    ("ending_from", "judges_last_reply", "in replies:", "in replies[-1:]:"),
    ("ending_from", "judges_earlier_questions", "messages[asked:]", "messages"),
    ("ending_from", "ignores_tool_status", '== "error"', '== "failed"'),
    ("ending_from", "crashed", '.get("finish_reason")', '["finish_reason"]'),
    ("ending_from", "no_ending", 'unfinished("empty_reply")', "None"),
    ("calls_to_review", "lists_bad_stops", ALLOW_LIST, DENY_LIST),
    ("calls_to_review", "lists_calls_not_run", ' if call["id"] in answered', ""),
    ("calls_to_review", "skips_failed_calls", IS_RESULT, 'if each.get("status") == "success"}'),
    (
        "calls_to_review",
        "reviews_last_run",
        '!= "ai":\n',
        '!= "ai":\n            ids = [] if each["type"] == "human" else ids\n',
    ),
    ("run_once", "runs_again", "output = run()", SECOND_TRY),
    ("run_once", "exact_class_only", "isinstance(error, kind)", "type(error) is kind"),
    ("run_once", "hides_unknown_error", "        raise\n", '        return unfinished("error")\n'),
    ("run_once", "blank_output_succeeds", "not output or not output.strip()", "False"),
]

OTHER_DESIGNS = [
    ("ending_from", 'unfinished("empty_reply")', 'unfinished("empty_reply", text)'),
    ("calls_to_review", "return ids", "return tuple(ids)"),
    ("run_once", "except Exception as", "except tuple(reasons) as"),
]


@pytest.mark.parametrize(("answer", "mistake", "old", "new"), WRONG)
def test_a_wrong_answer_is_told_of_its_mistake(answer, mistake, old, new):
    assert set(mistakes_in(results_after(NAME, answer, old, new))) == {mistake}


@pytest.mark.parametrize(("answer", "old", "new"), OTHER_DESIGNS)
def test_another_right_design_passes(answer, old, new):
    assert not_passed(results_after(NAME, answer, old, new)) == {}


def test_the_starter_earns_nothing():
    starter = COURSE_ROOT / "exercises" / f"{NAME}.ipynb"
    answers = answers_in(starter, "raise NotImplementedError", "pass", only="run_once")
    assert not any(each.passed for each in results_of(NAME, answers, only="run_once").values())


def test_the_solution_gets_full_marks_with_no_framework():
    program = f"""
import sys
from pathlib import Path
sys.modules.update(dict.fromkeys(["agents", "langchain", "openai", "pydantic_ai"]))
from notebook_answers import answers_in, mistakes_in, not_passed, results_after, results_of
results = results_of("{NAME}", answers_in(Path(sys.argv[1])))
print(sum(each.passed for each in results.values()))
"""
    command = [sys.executable, "-c", program, SOLUTION]
    output = subprocess.check_output(command, cwd=COURSE_ROOT / "tests", text=True)
    assert output.strip() == "6"
