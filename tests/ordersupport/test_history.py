import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordersupport import Agent, Message, ScriptedModel, ToolCall, asks, fit_history, fitted, says
from ordersupport.history import DoesNotFit, estimate_tokens, exchanges

SYSTEM = Message("system", "Be brief.")


def exchange(number, calls=0):
    requests = [ToolCall(f"{number}-{each}", "find") for each in range(calls)]
    lookup = [Message("assistant", calls=requests)] if calls else []
    results = [Message("tool", "found", call_id=each.id) for each in requests]
    return [Message("user", f"Question {number}"), *lookup, *results, Message("assistant", "Yes.")]


def find(title: str) -> str:
    """Find a book."""
    return "shelf 4 " * 100


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=8), st.integers(0, 40))
def test_it_keeps_the_most_whole_exchanges_that_fit(calls, budget):
    groups = [exchange(number, each) for number, each in enumerate(calls)]
    history = [SYSTEM, *sum(groups, [])]
    assert exchanges(history) == groups
    choices = [[SYSTEM, *sum(groups[start:], [])] for start in range(len(groups))]
    if fitting := [each for each in choices if len(each) <= budget]:
        kept = fit_history(history, budget, count=len)
        assert kept == fitting[0] and kept is not history
    else:
        with pytest.raises(DoesNotFit, match=f"{len(choices[-1])} tokens.*budget is {budget}"):
            fit_history(history, budget, count=len)


def test_a_later_system_message_stays_and_a_greeting_goes():
    note, greeting = Message("system", "Prefers email."), Message("assistant", "Hello!")
    history = [SYSTEM, greeting, *exchange(1), note, *exchange(2)]
    assert fit_history(history, 7, len) == history
    assert fit_history(history, 6, len) == [SYSTEM, *exchange(1), note, *exchange(2)]
    assert fit_history(history, 5, len) == [SYSTEM, note, *exchange(2)]
    assert fit_history([], 1) == []


def test_the_estimate_counts_arguments_and_bytes():
    call = ToolCall("1", "find", {"title": "x" * 300})
    assert estimate_tokens([Message("assistant", calls=[call])]) > 100
    assert estimate_tokens([Message("user", "注文" * 50)]) == 104


def test_a_fitted_model_gets_less_and_the_run_keeps_everything():
    script = ScriptedModel(says("one " * 100), says("Two."))
    agent = Agent(fitted(script, 50), instructions="Be brief.")
    run = agent.ask("Second?", after=agent.ask("First?"))
    assert [each.text for each in script.requests[1]] == ["Be brief.", "Second?"]
    assert len(run.messages) == 5 and run.model == script.info
    assert run.spans_named("model.call")[0].attributes["history.dropped_messages"] == 2


def test_a_result_that_does_not_fit_ends_the_run_and_is_not_sent():
    script = ScriptedModel(asks(ToolCall("1", "find", {"title": "Dune"})))
    run = Agent(fitted(script, 200), [find]).ask("Dune?")
    assert (run.status, run.reason, len(script.requests)) == ("error", "context_full", 1)
    assert "the budget is 200" in run.message


def test_tool_definitions_use_the_budget_too():
    assert Agent(fitted(ScriptedModel(says("Hi.")), 20)).ask("Hi").answer == "Hi."
    assert Agent(fitted(ScriptedModel(), 20), [find]).ask("Hi").reason == "context_full"
