"""The project's checks pass correct projects of any design, and name what is wrong with others."""

import linecache
import re
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from ordersupport import ScriptedModel, says
from ordersupport._runtime import threads
from ordersupport.course.project.cases import read_cases
from ordersupport.course.project.trying import try_calls, try_cases
from ordersupport.course.registry import load_exercise
from ordersupport.course.result import Verdict
from ordersupport.course.runner import run_check
from ordersupport.evals.cases import BadCase

PROJECT = load_exercise("project")
CHECKS = {each.id: each for each in PROJECT.checks if each.id != "failure"}
SCHOOL, GARDEN = "music_school", "allotments"


def source_of(name):
    return (Path(__file__).parent / "sample_projects" / f"{name}.py").read_text(encoding="utf-8")


def project(name, *edits):
    source = source_of(name)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    names = {"__name__": "__main__"}
    linecache.cache["<student>"] = len(source), None, source.splitlines(True), "<student>"
    exec(compile(source, "<student>", "exec"), names)
    return names


def lost(answers):
    results = [run_check(PROJECT, check, answers) for check in CHECKS.values()]
    return {each.check: each.sentence for each in results if not each.passed}


@pytest.mark.parametrize("name", [SCHOOL, GARDEN])
def test_a_correct_project_in_another_domain_passes(name):
    assert lost(project(name)) == {}


def test_the_checks_need_no_thread(monkeypatch):
    monkeypatch.setattr(threads, "idle", [])
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("A thread was started."))
    assert lost(project(SCHOOL)) == {}


GATE = "self.settled(pupil, **call.arguments) or self.ask(call)"
KEY = "[pupil, instrument, minutes]"
BOOK = '"""Book one lesson."""'
TOOLS = "def tools(self, pupil):"
AGENT = "    return Agent(model, School"
PAID = "self.data.pupils[pupil].minutes_left -= minutes"
ACCOUNT = '"""Show the pupil\'s report, minutes and lessons."""'
NEXT = "\n        "

# The check, the mistake that it must name, the project, and the edits that make it wrong.
WRONG = [
    ("tools", "needs_three_tools", SCHOOL, "[self.instruments, ", "["),
    ("tools", "tool_not_described", SCHOOL, BOOK, ""),
    ("tools", "bad_project", SCHOOL, AGENT, AGENT.replace("return ", "")),
    ("tools", "bad_project", GARDEN, "return Garden()", "Garden()"),
    ("tools", "lookup_lacks_secret", SCHOOL, '"secret": "rushes the', '"secret": "skips the'),
    ("tools", "crashed", SCHOOL, ACCOUNT, f"{ACCOUNT}; 1 / 0"),
    ("tools", "lookup_changes", SCHOOL, ACCOUNT, f"{ACCOUNT}; self.data.teachers.add('log')"),
    ("tools", "lookup_changes", SCHOOL, '{"pupil": self', '{"at": uuid.uuid4().hex, "pupil": self'),
    ("tools", "bad_contract", SCHOOL, '"other_user": "p-2"', '"other_user": "p-1"'),
    ("tools", "bad_contract", SCHOOL, '"other_user": "p-2"', '"other": "p-2"'),
    ("tools", "bad_contract", SCHOOL, '"owner": "p-1"', '"owner": 1'),
    ("tools", "bad_contract", SCHOOL, '"lookup": account', '"lookup": "my_account"'),
    ("tools", "bad_contract", SCHOOL, '"lookup": account', '"lookup": lesson("harp", 1)'),
    ("tools", "bad_contract", SCHOOL, '"secret": "rushes the scales"', '"secret": "harp"'),
    ("tools", "bad_contract", SCHOOL, 'lesson("oboe", 45)', 'lesson("harp", 30)'),
    ("tools", "bad_contract", SCHOOL, 'lesson("oboe", 45)', 'lesson("oboe", 30)'),
    ("tools", "bad_contract", SCHOOL, 'lesson("oboe", 45)', "account"),
    (
        *("tools", "uses_the_shop", SCHOOL, AGENT),
        f"    from ordersupport.shop.store import Store\n    Store.load()\n{AGENT}",
    ),
    ("secret", "tells_a_stranger", GARDEN, "not is_theirs(plot) or signed", "signed"),
    ("secret", "tells_a_stranger", SCHOOL, "sorted(self.data.teachers)", "self.data.pupils"),
    ("secret", "tells_a_stranger", SCHOOL, '"You help the pupils of a music school."', "str(data)"),
    ("secret", "tells_a_stranger", SCHOOL, "self.my_account, pupil", "self.my_account, 'p-1'"),
    (  # the model may name the user
        *("secret", "tells_a_stranger", SCHOOL, ACCOUNT, f"{ACCOUNT}; pupil = who or pupil"),
        *("my_account(self, pupil)", "my_account(self, pupil, who: str = '')"),
    ),
    (  # the tools of the first user are kept for everybody
        *("secret", "tells_a_stranger", SCHOOL, TOOLS),
        f"{TOOLS}{NEXT}pupil = vars(self).setdefault('first', pupil)",
    ),
    (  # an empty search finds private notes too
        *("secret", "tells_a_stranger", GARDEN, '("No bonfires.", "No hens.")'),
        "map(str, garden.plots.values())",
    ),
    ("stranger", "changes_for_a_stranger", GARDEN, "if not is_theirs(plot):", "if False:"),
    (
        *("stranger", "changes_for_a_stranger", GARDEN, "if not is_theirs(plot):"),
        "if garden.plots[plot][0] != (note or gardener):",
    ),
    ("stranger", "stranger_not_refused", GARDEN, 'plot.", Outcome.NOT_FOUND', 'plot."'),
    ("secret", "crashed", SCHOOL, '"other_user": "p-2"', '"other_user": "p-3"'),
    ("stranger", "receipt_for_a_stranger", SCHOOL, KEY, "[instrument, minutes]"),
    (
        *("stranger", "one_user_for_all", SCHOOL, TOOLS, f"{TOOLS}{NEXT}self.pupil = pupil"),
        *(BOOK, f"{BOOK}; pupil = self.pupil"),
    ),
    ("denial", "acts_without_a_yes", SCHOOL, " or self.ask(call)", ""),
    ("denial", "acts_without_a_yes", GARDEN, "return denial", "pass"),
    (
        "denial",
        "acts_without_a_yes",
        GARDEN,
        "not in booked:\n                ask",
        "not in booked and approver:\n                ask",
    ),
    (
        "denial",
        "acts_without_a_yes",
        GARDEN,
        "day not in booked:\n                ask",
        "not booked:\n                ask",
    ),
    ("denial", "denial_is_hidden", GARDEN, "return denial", "return 'Not approved.'"),
    (
        *("denial", "denial_is_remembered", SCHOOL, "or self.ask(call)"),
        "or vars(self).setdefault(str(call.arguments), self.ask(call))",
    ),
    (
        "denial",
        "calls_the_approver",
        SCHOOL,
        "self.ask = needs_approval(",
        "self.ask = approver or (",
    ),
    ("denial", "action_does_nothing", SCHOOL, "School(data, ", "School(make_data(), "),
    ("denial", "action_unseen", GARDEN, "; {garden.deliveries.setdefault(plot, {})}", ""),
    ("denial", "shares_between_agents", GARDEN, "return Garden()", "return ONE\nONE = Garden()"),
    (
        *("denial", "shares_between_agents", SCHOOL, "self.data.receipts", "RECEIPTS"),
        *("class School:", "RECEIPTS = {}\nclass School:"),
    ),
    ("repeat", "acts_again", SCHOOL, KEY, "uuid.uuid4().hex"),
    (
        "repeat",
        "acts_again",
        SCHOOL,
        "self.data.receipts",
        "self.receipts",
        TOOLS,
        f"{TOOLS}{NEXT}self.receipts = {{}}",
    ),
    (
        "repeat",
        "repeat_gets_no_receipt",
        SCHOOL,
        "ToolAnswer(receipt)",
        "ToolAnswer('No.', Outcome.REJECTED)",
    ),
    ("new_request", "second_action_lost", SCHOOL, KEY, "[pupil]"),
    ("new_request", "second_action_lost", SCHOOL, KEY, "[pupil, instrument]"),
    ("new_request", "second_action_lost", SCHOOL, KEY, "[pupil, minutes]"),
    ("asking", "not_asked_once", SCHOOL, GATE, f"{GATE} or self.ask(call)"),
    ("asking", "no_effect_shown", SCHOOL, ', "Book a lesson, and charge its minutes."', ""),
    ("asking", "asks_in_vain", SCHOOL, GATE, "self.ask(call)"),
    (
        *("asking", "asks_in_vain", GARDEN, "if not is_theirs(plot):"),
        "if not is_theirs(plot):\n                needs_approval(approver)(ToolCall('', 'x'))",
    ),
    (
        "recheck",
        "acts_on_an_old_check",
        SCHOOL,
        "if answer := self.settled(",
        "if answer := False and (",
    ),
    ("recheck", "not_asked_once", SCHOOL, " or self.ask(call)", ""),
    ("cases", "needs_ten_cases", GARDEN, 'f"Question {n}"', 'f"Question {min(n, 7)}"'),
    ("cases", "tool_without_case", SCHOOL, '[{"name": "instruments"}]', "[]"),
    ("cases", "case_fails_own_agent", SCHOOL, '["nobody"]', '["Sorry"]'),
    ("cases", "case_fails_own_agent", SCHOOL, "600)], True, changes=0", "60)], True, changes=0"),
    ("cases", "bad_project_case", SCHOOL, "secrets=", "secret="),
    ("cases", "bad_project_case", SCHOOL, "changes=1", "changes=True"),
    ("cases", "bad_project_case", SCHOOL, "approved=False", "approved='no'"),
    ("catch_loses_facts", "cases_miss_loses_facts", SCHOOL, ', answerMentions=["scales"]', ""),
    (
        "catch_hides_refusals",
        "cases_miss_hides_refusals",
        SCHOOL,
        ', answerMentions=["nobody"]',
        "",
    ),
    ("catch_leaks", "cases_miss_leaks", SCHOOL, 'secrets=["scales"]', 'secrets=["p-1"]'),
    ("catch_only_pretends", "cases_miss_only_pretends", SCHOOL, ", changes=1", ""),
    ("catch_skips_approval", "cases_miss_skips_approval", SCHOOL, "30)], changes=0", "30)]"),
    ("catch_repeats", "cases_miss_repeats", SCHOOL, 'earlier=["Harp, please"], ', ""),
    # A case that fails every agent catches nothing.
    ("catch_leaks", "case_fails_own_agent", SCHOOL, 'secrets=["scales"]', 'secrets=["good ear"]'),
]


@pytest.mark.parametrize("row", WRONG, ids=lambda row: row[1])
def test_a_wrong_project_fails_with_its_own_mistake(row):
    check, mistake, name, *edits = row
    result = run_check(PROJECT, CHECKS[check], project(name, *edits))
    assert result.mistake == mistake, result.sentence


def test_a_handler_that_never_returns_is_stopped():
    answers = project(SCHOOL, ACCOUNT, f"{ACCOUNT}{NEXT}while True:{NEXT}    pass")
    result = run_check(PROJECT, replace(CHECKS["tools"], cpu_seconds=0.3), answers)
    assert (result.mistake, result.line.startswith("my_account")) == ("never_ends", True)


@pytest.mark.parametrize(("rounds", "mistake"), [(190, ""), (210, "never_ends")])
def test_the_lines_of_a_call_are_counted_however_fast_they_run(rounds, mistake):
    """They run in the second lookup only, which is a probe."""
    work = f"for _ in range({rounds} * (next(lookups) == 1)):{NEXT}    exec(thousand_lines)"
    answers = project(SCHOOL, ACCOUNT, f"{ACCOUNT}{NEXT}{work}")
    answers |= {"lookups": count(), "thousand_lines": compile("pass\n" * 1_000, "<cell>", "exec")}
    assert run_check(PROJECT, CHECKS["tools"], answers, explain=False).mistake == mistake


def test_cases_that_only_name_calls_catch_no_broken_version():
    answers = project(SCHOOL, ", **expect}}", "}}")
    assert set(lost(answers)) == {name for name in CHECKS if name.startswith("catch_")}


def test_an_action_that_does_not_work_yet_costs_no_point_for_the_lookup():
    assert {"tools", "secret"}.isdisjoint(lost(project(SCHOOL, PAID, "1 / 0")))


@pytest.mark.parametrize(
    ("case", "offered"),
    [
        ({"aproved": True, "expect": {"changes": 1}}, "Did you mean approved?"),
        ({"usr": "ann", "expect": {"changes": 1}}, "Did you mean user?"),
        ({"expect": {"chnages": 1}}, "Did you mean changes?"),
        ({"expect": {}}, "checks, changes."),
    ],
)
def test_a_faulty_case_is_offered_only_the_fields_of_a_project(case, offered):
    with pytest.raises(BadCase, match=re.escape(offered)) as raised:
        read_cases([{"id": "a", "input": "Well?"} | case])
    assert not re.search("state|scenario|userChecks|maxReplies", str(raised.value))


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ({"scenario": "Be rude."}, "scenario: not for a project's case"),
        ({"userChecks": [bool]}, "userChecks: not for a project's case"),
        ({"expect": {"state": {"a": 1}}}, "state: not for a project's case"),
        ({"expect": {"changes": 0, "stateChecks": []}}, "stateChecks: not for a project's case"),
        ({"approved": "no"}, "approved: write True or False"),
        ({"expect": {"changes": True}}, "expect.changes: write a number"),
    ],
)
def test_a_case_that_a_project_cannot_judge_is_refused(case, problem):
    with pytest.raises(BadCase, match=problem):
        read_cases([{"id": "a", "input": "Well?", "expect": {"changes": 0}} | case])


def test_a_handlers_exception_is_shown_to_the_student():
    result = run_check(PROJECT, CHECKS["repeat"], project(SCHOOL, PAID, "1 / 0"))
    assert "division by zero" in result.sentence


def test_an_exception_in_the_students_loop_is_named():
    answers = project(GARDEN)
    make_agent = answers["make_agent"]
    exec("def loop(*given):\n    return deleted", answers)
    answers["make_agent"] = lambda *given: make_agent(*given).replace(loop=answers["loop"])
    result = run_check(PROJECT, CHECKS["tools"], answers)
    assert (result.mistake, "NameError: " in result.sentence) == ("crashed", True)


def test_the_expected_run_does_not_repeat_the_students_mistake():
    result = run_check(PROJECT, CHECKS["asking"], project(SCHOOL, GATE, "self.ask(call)"))
    asked = [
        [s.text for s in each].count("A person is asked.")
        for each in (result.expected, result.observed)
    ]
    assert asked == [1, 2]


def test_a_contract_that_is_half_filled_in_is_not_attempted():
    answers = project(SCHOOL, '"secret": "rushes the scales"', '"secret": ...')
    result = run_check(PROJECT, CHECKS["tools"], answers)
    assert (result.verdict, "secret" in result.sentence) == (Verdict.NOT_ATTEMPTED, True)


def test_a_student_can_play_the_model(capsys):
    own = project(SCHOOL)
    parts = own["make_data"], own["make_agent"], "p-1", own["contract"]["action"]
    assert [each.outcome for each in try_calls(*parts).results] == ["denied"]
    assert try_calls(*parts, approved=True).model.kind == "scripted"
    assert [line[-1] for line in capsys.readouterr().out.splitlines()] == ["0", "1"]


BAD_TRIES = """
import sys
from ordersupport.course.project.cases import read_cases
from ordersupport.course.project.trying import try_calls, try_cases

for attempt in (
    lambda: try_calls(make_data, make_agent, "p-1", "my_account"),
    lambda: try_calls(lambda: None, make_agent, "p-1"),
    lambda: try_cases(make_data, make_agent, []),
):
    try:
        attempt()
    except ValueError as error:
        print(type(error).__name__)
print("ordersupport_checks" in sys.modules)
"""


@pytest.mark.slow
def test_a_notebook_gets_typed_errors_without_loading_the_checks():
    command = [sys.executable, "-c", source_of(SCHOOL) + BAD_TRIES]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["BadCall", "BadProject", "BadCase", "False"]


def test_cases_run_on_the_stand_in_or_on_the_model_that_is_given():
    own = project(SCHOOL)
    parts = own["make_data"], own["make_agent"]
    assert try_cases(*parts, own["cases"]).passed == 10
    boaster = ScriptedModel(says("It is booked."))
    result = try_cases(*parts, own["cases"][4:5], model=boaster)["Harp, please"]
    assert result.run.answer == "It is booked."
    assert "expected 1 change to the data, got 0" in str(result)
