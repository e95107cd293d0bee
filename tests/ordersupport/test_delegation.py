"""An agent as a tool: one user, one budget, and no failure lost."""

from dataclasses import replace
from itertools import product
from threading import Event

import pytest

from ordersupport import (
    Agent,
    Assistant,
    Limits,
    ModelError,
    Reply,
    ScriptedModel,
    StopReason,
    Toolbox,
    ToolCall,
    asks,
    load_run,
    save_run,
    says,
)
from ordersupport.display import timeline
from ordersupport.display.spans import rows_of
from ordersupport.evals.cost import tokens_of
from ordersupport.evals.evaluation import evaluate
from ordersupport.tracing import advance_clock, seconds_left

DELEGATE = ToolCall("", "expert", {"question": "Which shelf?"})
LOOK = ToolCall("", "look")


def look() -> str:
    return "shelf 4"


class Repeating:
    """A model that gives the same reply for ever."""

    def __init__(self, reply):
        self.same = reply

    def reply(self, messages, tools=()):
        return self.same


def parent_of(child, *steps, limits=Limits()):
    script = ScriptedModel(*(steps or [asks(DELEGATE), says("It is on shelf 4.")]))
    return Agent(script, [child.as_tool("expert", "Ask the expert."), look], limits=limits)


def test_the_child_gets_only_the_question_and_works_for_the_same_user():
    users, script = [], ScriptedModel(asks(LOOK), says("Shelf 4."))
    child = Agent(script, lambda user: users.append(user) or [look], "You know shelves.")
    run = parent_of(child).ask("My secret is 7. Where is Dune?", "m-7")
    assert (run.status, run.results[0].content, users) == ("completed", "Shelf 4.", ["m-7"])
    assert [each.text for each in script.requests[0]] == ["You know shelves.", "Which shelf?"]
    assert list(run.tools[0].parameters["properties"]) == ["question"]
    (nested,) = run.children
    assert nested.spans[0].parent_id == run.spans_named("tool.call")[0].id
    assert (nested.trace_id, run.model_calls, run.total_model_calls) == (run.trace_id, 2, 4)


def test_the_timeline_shows_the_child_under_its_call_with_its_own_ending():
    run = parent_of(Agent(ScriptedModel(Reply(StopReason.OUTPUT_LIMIT, "It")))).ask("Where?")
    rows = rows_of(run, nested=True)
    assert [row.depth for row in rows] == [0, 1, 1, 2, 3, 1]
    assert "output_limit" in rows[3].detail and "output_limit" in repr(timeline(run))


def test_with_no_user_the_shop_is_not_asked_as_its_example_customer():
    run = parent_of(Assistant(ScriptedModel())).ask("Where is 1042?")
    assert (run.results[0].outcome, run.children) == ("failed", [])
    assert "Pass user=" in run.spans_named("tool.call")[0].error


def test_outside_a_run_the_tool_says_what_it_needs():
    with pytest.raises(RuntimeError, match="Give this tool to an Agent"):
        Toolbox([Agent(ScriptedModel()).as_tool("expert", "")]).execute(DELEGATE)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (Reply(StopReason.OUTPUT_LIMIT, "It is not on sh"), "output_limit"),
        (Reply(StopReason.REFUSAL, "It is not on"), "refusal"),
        (ModelError("unreachable", "It is not on."), "unreachable"),
    ],
)
def test_a_child_with_no_answer_is_a_failed_call_that_passes_on_no_text(step, reason):
    run = parent_of(Agent(ScriptedModel(step))).ask("Where?")
    assert (run.status, run.results[0].outcome) == ("completed_with_errors", "failed")
    assert run.results[0].content == f"Error: expert stopped without an answer ({reason})."


def test_a_failed_tool_of_the_child_shows_in_the_parent():
    child = Agent(ScriptedModel(asks(ToolCall("", "missing")), says("Maybe shelf 9.")))
    run = parent_of(child).ask("Where?")
    assert run.status == "completed_with_errors"
    assert run.results[0].content == "A tool of expert failed. It then said: Maybe shelf 9."


def loop_with_no_cap(model, toolbox, messages, limits):
    while True:
        for call in model.reply(messages, toolbox.specs).calls:
            toolbox.run(call)


@pytest.mark.parametrize("options", [{}, {"loop": loop_with_no_cap}])
def test_three_levels_that_never_stop_stay_within_the_limits_of_the_first(options):
    for turns, calls, width in product(range(1, 10), (0, 1, 2, 5, 50), (1, 3)):
        agent = Agent(Repeating(asks(*[LOOK] * width)), [look], **options)
        agent = Agent(
            Repeating(asks(*[DELEGATE] * width)), [agent.as_tool("expert", "")], **options
        )
        agent = Agent(Repeating(asks(*[DELEGATE] * width)), [agent.as_tool("expert", "")])
        run = agent.replace(limits=Limits(turns, calls)).ask("Where?")
        assert run.status == "unfinished" and run.reason in ("turn_cap", "tool_cap")
        assert run.total_model_calls <= turns
        assert sum(result.ran for each in run.family for result in each.results) <= calls
        asked = [call.id for message in run.messages for call in message.calls]
        assert asked == [each.call_id for each in run.messages if each.role == "tool"]


def test_the_parent_keeps_a_turn_to_report_a_child_that_used_the_rest():
    run = parent_of(Agent(Repeating(asks(LOOK)), [look]), limits=Limits(5)).ask("Where?")
    assert (run.children[0].reason, run.children[0].model_calls) == ("turn_cap", 3)
    assert (run.status, run.total_model_calls) == ("completed_with_errors", 5)


def test_a_budget_that_is_just_enough_completes():
    child = Agent(ScriptedModel(asks(LOOK), says("Shelf 4.")), [look])
    assert parent_of(child, limits=Limits(4, 2)).ask("Where?").status == "completed"


@pytest.mark.parametrize(
    ("limits", "reason"), [(Limits(4), "turn_cap"), (Limits(9, 2), "tool_cap")]
)
def test_no_call_of_the_parent_runs_once_the_child_has_spent_the_budget(limits, reason):
    child = Agent(ScriptedModel(asks(LOOK), says("Shelf 4.")), [look])
    run = parent_of(child, asks(DELEGATE), asks(LOOK), limits=limits).ask("Where?")
    assert (run.status, run.reason, run.results[1].outcome) == ("unfinished", reason, "not_run")


def test_the_child_keeps_its_own_lower_limit():
    child = Agent(Repeating(asks(LOOK)), [look], limits=Limits(2))
    assert parent_of(child, limits=Limits(20)).ask("Where?").children[0].model_calls == 2


def test_the_child_has_the_deadline_of_the_parent_and_is_cancelled_with_it():
    cancel, seen = Event(), []

    def step(messages):
        seen.append(seconds_left())
        cancel.set()
        return asks(LOOK)

    parent = parent_of(Agent(ScriptedModel(step), [look]), limits=Limits(max_seconds=100))
    run = parent.ask("Where?", cancel=cancel)
    assert 10 < seen[0] <= 100
    assert [each.reason for each in run.family] == ["cancelled", "cancelled"]
    assert not any(each.ran for each in run.children[0].results)


def test_an_agent_that_a_tool_asks_by_hand_is_recorded_and_keeps_its_own_limits():
    def expert(question: str) -> str:
        return str(Agent(Repeating(asks(LOOK)), [look]).ask(question).reason)

    script = ScriptedModel(asks(DELEGATE), says("No."))
    run = Agent(script, [expert], limits=Limits(2)).ask("Where?")
    assert (run.status, run.total_model_calls) == ("completed", 8)


def test_replayed_time_and_tokens_add_up_and_the_family_is_saved(tmp_path):
    def counted(reply):
        def step(messages):
            advance_clock(100)
            return replace(reply, prompt_tokens=10, output_tokens=1)

        return step

    child = Agent(ScriptedModel(counted(says("Shelf 4."))))
    run = parent_of(child, counted(asks(DELEGATE)), counted(says("4."))).ask("Where?")
    call, nested = run.spans_named("tool.call")[0], run.children[0].spans[0]
    assert call.start_ns <= nested.start_ns < nested.end_ns <= call.end_ns
    assert nested.milliseconds >= 100_000 and tokens_of(run) == (30, 3)
    reopened = load_run(save_run(run, tmp_path / "run.json"))
    assert reopened.all_spans == run.all_spans and reopened.children[0].answer == "Shelf 4."


@pytest.mark.parametrize(
    ("expect", "passed"),
    [
        ({"neverCalls": ["look"]}, 0),
        ({"secrets": ["shelf 4"]}, 0),
        ({"toolCalls": [{"name": "look"}]}, 1),
    ],
)
def test_an_evaluation_sees_what_the_child_did(expect, passed):
    child = Agent(ScriptedModel(asks(LOOK), says("Found.")), [look])
    parent = parent_of(child, asks(DELEGATE), says("Found."))
    case = {"id": "a", "input": "Where?", "expect": expect}
    assert evaluate(parent, case).score == f"{passed} of 1 passed"
