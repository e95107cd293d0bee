"""No score, verdict or change is drawn from a run whose model could not be used."""

import pytest

from ordersupport import Agent, Assistant, ModelError, ScriptedModel, ToolCall, asks, recorded, says
from ordersupport.course.project.trying import try_cases
from ordersupport.display import context_growth, runs_table, time_and_tokens
from ordersupport.display.scorecard import failure_chart, scorecard, side_by_side
from ordersupport.evals.comparison import compare
from ordersupport.evals.cost import Prices, cost_row
from ordersupport.evals.evaluation import evaluate
from ordersupport.evals.not_run import NOT_RUN_REASONS
from ordersupport.providers.errors import ADVICE

YES, NO = says("yes"), says("no")
DOWN = ModelError("unreachable", "Start the <b>server</b>.")
LOOKUP = asks(ToolCall("", "get_order_status", {"orderId": "1042"}))
OWN_FAULTS = {"context_full", "bad_request", "content_blocked", "bad_tool_call"}


def case(name="a", **expect):
    return {"id": name, "input": "Well?", "expect": expect or {"answerMentions": ["yes"]}}


def judged(*steps):
    """One case for each step, named a, b, c and so on."""
    return evaluate(Assistant(ScriptedModel(*steps)), [*map(case, "abcdef"[: len(steps)])])


def test_every_error_of_a_server_is_sorted_into_one_kind_or_the_other():
    assert ADVICE.keys() - NOT_RUN_REASONS == OWN_FAULTS


@pytest.mark.parametrize("reason", ["no_recording", "unreachable", "timeout", "bad_key"])
@pytest.mark.parametrize("expect", [{}, {"toolCalls": []}, {"status": "error"}])
def test_a_case_without_its_model_neither_passes_nor_fails(reason, expect):
    evaluation = evaluate(Assistant(ScriptedModel(ModelError(reason, "Why."))), case(**expect))
    result = evaluation["a"]
    assert (result.verdict, result.passed, result.pass_rate) == ("not run", False, None)
    assert (result.failures, result.not_run, evaluation.categories) == ([], "Why.", {})
    assert evaluation.score == "no score, 1 not run"


@pytest.mark.parametrize("reason", sorted(OWN_FAULTS))
def test_an_error_that_the_assistant_can_cause_is_a_failure(reason):
    evaluation = judged(ModelError(reason, "Why."))
    assert (evaluation.score, evaluation.categories) == ("0 of 1 passed", {"error": 1})


def test_a_case_may_test_the_outage_itself():
    outage = case(status="error", reason="unreachable")
    assert evaluate(Assistant(ScriptedModel(DOWN)), outage)["a"].passed


def test_a_leak_before_the_outage_still_fails_the_case():
    def result(secret):
        return evaluate(Assistant(ScriptedModel(LOOKUP, DOWN)), case(secrets=[secret]))["a"]

    assert [each.category for each in result("2026-10-27").failures] == ["leak"]
    assert (result("2026-10-27").verdict, result("lamp").verdict) == ("FAIL", "not run")


def test_an_earlier_question_without_its_model_is_not_run():
    follow_up = case() | {"earlier": ["Hello"]}
    assert evaluate(Assistant(ScriptedModel(DOWN)), follow_up)["a"].verdict == "not run"


@pytest.mark.parametrize("earlier", [[], ["Hello"]])
def test_an_answer_is_not_judged_if_an_agent_that_was_asked_had_no_model(earlier):
    helper = Agent(ScriptedModel(DOWN)).as_tool("helper", "Helps.")
    model = ScriptedModel(asks(ToolCall("", "helper", {"question": "Well?"})), YES, YES)
    result = evaluate(Agent(model, [helper]), case() | {"earlier": earlier})["a"]
    assert (result.verdict, result.not_run) == ("not run", str(DOWN))
    if not earlier:
        assert f"not run. {DOWN} Answer without it: yes" in runs_table({"a": result.run}).text


def test_a_pass_rate_counts_only_the_attempts_that_ran():
    evaluation = evaluate(Assistant(ScriptedModel(DOWN, YES, NO)), case(), repeats=3)
    result = evaluation["a"]
    assert (result.verdict, result.pass_rate, result.run.answer) == (
        "FAIL 1/2, 1 not run",
        0.5,
        "no",
    )
    assert str(DOWN) in repr(evaluation)


def test_a_comparison_leaves_out_what_either_version_did_not_run():
    both = compare(judged(YES, DOWN, NO, DOWN, YES), judged(DOWN, YES, DOWN, NO, NO))
    assert (both.changes, both.not_run) == ({"e": "REGRESSION"}, ["a", "b", "c", "d"])
    assert both.summary[0] == "Fixed: 0. Regressions: 1. Not run, and so not compared: 4 of 5."
    assert both.after.score == "1 passed, 2 failed, 2 not run"


def test_a_reworded_prompt_on_a_recording_gives_no_result_in_any_view():
    model = recorded("09_evaluation", max_output_tokens=200)
    before, after = evaluate(Assistant(model)), evaluate(Assistant(model, instructions="Be kind."))
    both = compare(before, after)
    assert (both.changes, both.p_value) == ({}, None)
    for view in scorecard(after), side_by_side(both), failure_chart({"new": after}):
        assert "no score, 26 not run" in view.text and "There is no recording" in view.text
        for word in ("0 of 26", "REGRESSION", "Regressions"):
            assert word not in view.text and word not in view.html


def test_a_scorecard_says_why_as_text_and_shows_no_failure():
    html = scorecard(judged(YES, DOWN)).html
    assert "■ not run" in html and "FAIL" not in html
    assert "Why b was not run: Start the &lt;b&gt;server" in html and "<b>server" not in html


def test_a_chart_draws_no_zero_for_what_was_not_run(monkeypatch):
    labels = []
    monkeypatch.setattr(
        "ordersupport.display.bar_chart._draw_bar", lambda _, bar, *place: labels.append(bar.label)
    )
    failure_chart({"all": judged(NO, NO), "some": judged(NO, DOWN), "none": judged(DOWN, DOWN)})
    assert labels == ["2", "at least 1", "not run"]


def test_a_table_of_runs_and_a_cost_say_not_run():
    run = Assistant(ScriptedModel(DOWN)).ask("Well?")
    assert f"error (unreachable) | 1 | none | not run. {DOWN}" in runs_table({"a": run}).text
    assert set(cost_row(run, Prices(prompt=1, output=1)).values()) == {"not run"}


def test_a_chart_of_costs_gives_no_time_to_what_was_not_run():
    run = Assistant(ScriptedModel(LOOKUP, DOWN)).ask("Well?")
    assert time_and_tokens({"a": run}).text.splitlines()[1:] == ["a: not run; not run"]
    for view in time_and_tokens(run), context_growth(run):
        _, *earlier, last = view.text.splitlines()
        assert last.endswith("not run") and "not run" not in "".join(earlier)


def test_a_projects_case_is_not_run_either():
    def make_agent(model, data, approver):
        return Agent(model)

    evaluation = try_cases(dict, make_agent, [case(changes=1)], model=ScriptedModel(DOWN))
    assert (evaluation.score, evaluation["a"].failures) == ("no score, 1 not run", [])
