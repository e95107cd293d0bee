"""A run that waits for approval, and goes on from the store."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel
from refund_desk import Echo, RefundDesk

from ordersupport import (
    Agent,
    Assistant,
    Limits,
    ScriptedModel,
    Tool,
    ToolCall,
    asks,
    completed,
    load_run,
    needs_approval,
    save_run,
    says,
    tool_loop,
    with_guard,
)
from ordersupport._runtime import context, harness
from ordersupport.agent import BadQuestion
from ordersupport.display.forms.advice import is_paired
from ordersupport.evals.evaluation import evaluate
from ordersupport.guardrails.approval import approved, later
from ordersupport.shop.desk import OrderDesk
from ordersupport.storage.run_store import RunStore, StoreError


@pytest.fixture
def desk(tmp_path):
    return RefundDesk(tmp_path)


def outcomes(run):
    return [str(each.outcome) for each in run.results]


def effects(run):
    return [each.effect for each in run.waiting]


def test_a_call_waits_and_then_runs(desk):
    paused = desk.ask("refund 1")
    assert (paused.status, paused.reason, paused.answer) == ("unfinished", "waiting", None)
    assert [(w.call.name, w.call.arguments, w.effect) for w in paused.waiting] == [
        ("refund", {"order": "1"}, "Pay 10.")
    ]
    assert is_paired(paused.messages) and desk.actions == []
    assert [each.trace_id for each in desk.store.waiting()] == [paused.trace_id]

    run = desk.resume(paused)
    assert (run.status, run.answer, run.question) == ("completed", "Refunded 1.", "refund 1")
    assert desk.actions == ["refund 1"] and len(desk.model.requests) == 2
    assert is_paired(run.messages) and desk.store.waiting() == run.waiting == []


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("second", [True, False])
def test_the_first_decision_stands(desk, first, second):
    paused = desk.ask("refund 1")
    run, again = desk.resume(paused, first), desk.resume(paused, second)
    assert (again.trace_id, again.answer, again.results) == (run.trace_id, run.answer, run.results)
    assert outcomes(run) == ["ok" if first else "denied"]
    assert again.spans[0].attributes["run.decision"] == ("approved" if first else "denied")
    assert desk.actions == ["refund 1"] * first and len(desk.model.requests) == 2


@pytest.mark.parametrize("decision", ["no", 1, None, {}, {"call_1": "no"}, {"other": True}])
def test_only_a_real_yes_or_no_is_a_decision(desk, decision):
    paused = desk.ask("refund 1")
    with pytest.raises(BadQuestion, match="must be True, False"):
        desk.resume(paused, decision)
    assert desk.actions == [] and len(desk.store.waiting()) == 1


def test_another_user_learns_nothing(desk):
    paused, errors = desk.ask("refund 1"), set()
    for trace_id, user in [(paused.trace_id, "bo"), (paused.trace_id, None), ("f\ud800", "ada")]:
        with pytest.raises(BadQuestion) as error:
            desk.agent().resume(trace_id, user, approved=True)
        errors.add(str(error.value))
    assert len(errors) == 1 and desk.actions == []


def test_a_run_that_did_not_pause_is_not_resumed(desk):
    with pytest.raises(BadQuestion, match="did not pause"):
        desk.resume(desk.ask("note a"))


def test_the_gate_reads_todays_data(desk):
    paused = desk.ask("refund 1")
    desk.owners["1"] = "bo"
    assert outcomes(desk.resume(paused)) == ["not_authorized"] and desk.actions == []


def test_a_changed_effect_needs_a_new_approval_which_the_old_click_cannot_give(desk):
    paused = desk.ask("refund 1")
    desk.amounts["1"] = 999
    changed = desk.resume(paused)
    assert effects(changed) == ["Pay 999."] and "differs" in changed.message
    assert desk.resume(paused).trace_id == changed.trace_id and desk.actions == []
    run = desk.resume(changed)
    assert desk.actions == ["refund 1"] and desk.resume(paused).trace_id == run.trace_id


def test_a_no_stands_after_the_effect_changed_or_the_gate_was_removed(desk):
    first, second = desk.ask("refund 1"), desk.ask("refund 2")
    desk.amounts["1"] = 999
    assert outcomes(desk.resume(first, False)) == ["denied"]
    desk.gate = lambda user, call: None
    assert outcomes(desk.resume(second, False)) == ["denied"] and desk.actions == []


def test_a_yes_runs_nothing_if_the_gate_no_longer_shows_the_effect(desk):
    paused = desk.ask("refund 1")
    desk.gate = lambda user, call: None
    assert outcomes(desk.resume(paused)) == ["rejected"] and desk.actions == []


def test_a_yes_stays_open_if_its_call_could_not_start(desk):
    paused, amounts, cancel = desk.ask("refund 1, refund 2"), desk.amounts, threading.Event()
    cancel.set()
    run = desk.agent().resume(paused.trace_id, "ada", approved=True, cancel=cancel)
    assert (run.reason, desk.actions) == ("cancelled", [])
    assert desk.store.waiting()[0].message == "Waiting for approval: Pay 10. | Pay 20."
    desk.amounts = {"1": 10}
    run = desk.resume(paused)
    assert (run.reason, desk.actions) == ("not_started", ["refund 1"])
    assert "has not ended" in desk.store.waiting()[0].message
    desk.amounts = amounts
    assert desk.resume(paused).status == "completed" and desk.actions == ["refund 1", "refund 2"]


def test_a_waiting_run_takes_no_follow_up(desk):
    with pytest.raises(BadQuestion, match="Resume it"):
        desk.agent().ask("refund 1", "ada", after=desk.ask("refund 1"))


def test_a_user_must_be_text(desk):
    with pytest.raises(BadQuestion, match="as text"):
        desk.ask("refund 1", user=7)


def test_calls_run_in_their_order_and_none_runs_before_the_one_that_waits(desk):
    paused = desk.ask("note a; note b, refund 1, note c, refund 2; note d")
    assert desk.actions == ["note a", "note b"] and effects(paused) == ["Pay 10.", "Pay 20."]
    run = desk.resume(paused)
    assert desk.actions == ["note a", "note b", "refund 1", "note c", "refund 2", "note d"]
    assert (run.model_calls, len(run.results)) == (2, 4)


def test_each_call_can_have_its_own_decision(desk):
    paused = desk.ask("refund 1, refund 1, refund 2")
    ids = [each.call.id for each in paused.waiting]
    run = desk.resume(paused, dict(zip(ids, [False, True, False], strict=True)))
    assert outcomes(run) == ["denied", "ok", "denied"] and desk.actions == ["refund 1"]


def test_an_approval_does_not_cover_the_same_call_in_a_later_reply(desk):
    again = desk.resume(desk.ask("refund 1; refund 1"))
    assert again.reason == "waiting" and desk.actions == ["refund 1"]
    assert "differs" not in again.message


def test_a_gate_may_ask_twice(desk):
    def gate(user, call):
        return needs_approval(later, "Clerk.")(call) or needs_approval(later, "Manager.")(call)

    desk.gate = gate
    second = desk.resume(desk.ask("refund 1"))
    assert effects(second) == ["Clerk.", "Manager."] and desk.actions == []
    assert "differs" not in second.message
    assert desk.resume(second).answer == "Refunded 1."


def test_an_approver_may_decide_some_calls_at_once_but_is_not_asked_during_a_pause(desk):
    asked = []

    def approver(request):
        asked.append(request.effect)
        return request.approve() if request.effect == "1" else later(request)

    desk.gate = lambda user, call: needs_approval(approver, lambda order: order)(call)
    paused = desk.ask("refund 1, refund 2, refund 1")
    assert (asked, effects(paused), desk.actions) == (["1", "2"], ["2"], ["refund 1"])
    assert outcomes(desk.resume(paused)) == ["ok", "ok"]


CALLS = st.sampled_from(["note a", "note b", "refund 1", "refund 2", "refund 9", "missing 1"])
QUESTIONS = st.lists(st.lists(CALLS, min_size=1, max_size=3).map(",".join), min_size=1, max_size=4)


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(QUESTIONS, st.booleans(), st.integers(1, 5), st.integers(0, 9))
def test_pausing_gives_what_a_decision_at_once_gives(tmp_path_factory, replies, yes, turns, calls):
    question, limits = ";".join(replies), Limits(turns, calls)
    slow, quick = (RefundDesk(tmp_path_factory.mktemp("desk")) for _ in range(2))
    at_once = needs_approval(lambda request: request.approve() if yes else request.deny())
    quick.gate = lambda user, call: (
        at_once(call) if call.arguments["order"] in quick.owners else slow.gate(user, call)
    )
    expected, run = quick.ask(question, limits=limits), slow.ask(question, limits=limits)
    while run.waiting:
        assert is_paired(run.messages)
        run = slow.resume(run, yes)
    assert (run.status, run.reason, run.message) == (
        expected.status,
        expected.reason,
        expected.message,
    )
    assert slow.actions == quick.actions
    assert [[(m.role, m.text, m.call_id) for m in each] for each in slow.model.requests] == [
        [(m.role, m.text, m.call_id) for m in each] for each in quick.model.requests
    ]


def test_the_time_spent_working_counts_and_the_time_spent_waiting_does_not(desk, monkeypatch):
    now = [0.0]
    for module in (context, harness):
        monkeypatch.setattr(module, "monotonic", lambda: now[0] + 1e12)
    reply = desk.model.reply

    def slow_reply(*request):
        now[0] += 100
        return reply(*request)

    desk.model.reply = slow_reply
    paused = desk.ask("refund 1")
    now[0] += 86_400
    assert desk.resume(paused, False).limits == Limits(5, 12, 200)


def test_what_a_child_spent_before_the_pause_stays_spent(desk):
    child = Agent(ScriptedModel(*[asks(ToolCall("", "x"))] * 2, says("Found.")))
    delegating = asks(ToolCall("", "child", {"question": "Well?"}))
    calls = [asks(ToolCall("", name, {"order": "1"})) for name in ("refund", "note")]
    tools = [child.as_tool("child", "Asks."), *desk.tools("ada")]
    agent = Agent(ScriptedModel(delegating, *calls, says("Done.")), tools, store=desk.store)
    paused = agent.ask("Go.", "ada")
    run = agent.resume(paused.trace_id, "ada", approved=True)
    assert (paused.total_model_calls, run.total_model_calls, run.reason) == (5, 1, "turn_cap")
    assert desk.actions == ["refund 1"]


def workflow(model, toolbox, messages, limits):
    """Its calls are its own, with new ids each time, and it keeps its place in a variable."""
    texts = []
    for name in ("note", "refund", "note"):
        texts.append(toolbox.run(ToolCall(uuid.uuid4().hex, name, {"order": "1"})).content)
    return completed(" ".join(texts))


def parallel_loop(model, toolbox, messages, limits):
    while (reply := model.reply(messages, toolbox.specs)).calls:
        with ThreadPoolExecutor() as pool:
            messages += [reply.message, *(r.message for r in pool.map(toolbox.run, reply.calls))]
    return completed(reply.text)


def retrying_loop(model, toolbox, messages, limits):
    while True:
        try:
            return tool_loop(model, toolbox, messages, limits)
        except Exception:
            continue


def strict_loop(model, toolbox, messages, limits):
    ending = workflow(model, toolbox, messages, limits)
    assert "Not run" not in ending.answer
    return ending


@pytest.mark.parametrize("loop", [workflow, strict_loop, parallel_loop, retrying_loop])
def test_a_loop_of_your_own_pauses_and_repeats_nothing(desk, loop):
    paused = desk.ask("note 1, refund 1, note 1", loop=loop)
    assert paused.reason == "waiting" and "refund 1" not in desk.actions
    assert desk.resume(paused, loop=loop).answer == "Noted 1. Refunded 1. Noted 1."
    assert sorted(desk.actions) == ["note 1", "note 1", "refund 1"]


def unsteady_loop(model, toolbox, messages, limits):
    toolbox.run(ToolCall("a", "note", {"order": uuid.uuid4().hex}))
    return tool_loop(model, toolbox, messages, limits)


@pytest.mark.parametrize("other", [unsteady_loop, workflow, lambda *_: completed("Done.")])
def test_a_loop_that_takes_other_steps_runs_nothing_and_keeps_the_approval_open(desk, other):
    paused = desk.ask("note a; refund 1")
    run = desk.resume(paused, loop=other)
    assert (run.status, run.reason, desk.actions) == ("error", "diverged", ["note a"])
    assert desk.resume(paused).answer == "Noted a. Refunded 1."


def test_a_no_ends_the_wait_even_with_a_loop_that_cannot_resume(desk):
    paused = desk.ask("refund 1", conversation="c", loop=unsteady_loop)
    assert desk.resume(paused, False, loop=unsteady_loop).reason == "diverged"
    assert len(desk.actions) == 1 and desk.store.waiting() == []
    assert desk.ask("Hello", conversation="c").messages[1].text == "refund 1"


def test_an_agent_without_the_tool_cannot_use_up_the_approval(desk):
    paused = desk.ask("refund 1")
    with pytest.raises(BadQuestion, match="no tool refund"):
        Agent(Echo(), store=desk.store).resume(paused.trace_id, "ada", approved=True)
    assert len(desk.store.waiting()) == 1


def test_a_guardrail_checks_the_resumed_answer_before_it_is_streamed(desk):
    loop = with_guard(lambda answer, messages: "No." if "2" in answer else None)
    for order, streamed in [("1", ["Refunded 1."]), ("2", [])]:
        paused, pieces = desk.ask(f"refund {order}", loop=loop), []
        agent = desk.agent(loop=loop)
        run = agent.resume(paused.trace_id, "ada", approved=True, on_text=pieces.append)
        assert pieces == streamed and run.reason == (None if streamed else "blocked")


class Receipt(BaseModel):
    paid: int


def test_structured_output_is_an_object_on_every_click(desk):
    desk.model = ScriptedModel(asks(ToolCall("a", "refund", {"order": "1"})), says('{"paid": 10}'))
    paused = desk.ask("Pay.", output=Receipt)
    assert [desk.resume(paused, output=Receipt).output for _ in "12"] == [Receipt(paid=10)] * 2


def test_a_resumed_run_has_todays_instructions(desk):
    desk.resume(desk.ask("refund 1"), instructions="New.")
    assert [each.text for each in desk.model.requests[-1] if each.role == "system"] == ["New."]


def test_a_waiting_conversation_takes_no_question_until_it_is_decided(desk):
    paused = desk.ask("refund 1", conversation="c")
    with pytest.raises(BadQuestion, match=paused.trace_id):
        desk.ask("refund 1", conversation="c")
    desk.resume(paused)
    texts = [each.text for each in desk.ask("Thanks", conversation="c").messages]
    assert texts == ["Be brief.", "refund 1", "", "Refunded 1.", "Refunded 1.", "Thanks", "Thanks"]


def test_a_cancelled_run_leaves_nothing_to_approve(desk):
    cancel, gate = threading.Event(), desk.gate
    desk.gate = lambda user, call: (gate(user, call), cancel.set())[0]
    run = desk.agent().ask("refund 1", "ada", cancel=cancel)
    assert (run.reason, run.waiting, desk.store.waiting()) == ("cancelled", [], [])


def test_a_handler_that_times_out_or_raises_is_not_tried_again(desk):
    def refund(order: str):
        desk.act("refund")
        raise ConnectionError

    desk.refund = refund
    paused = desk.ask("refund 1")
    assert [len(desk.resume(paused).unknown_effects) for _ in "12"] == [1, 1]
    assert desk.actions == ["refund"]


def test_no_call_runs_unless_the_store_knows_of_it(desk, monkeypatch):
    paused = desk.ask("refund 1")

    def full(*_):
        raise StoreError("It is full.")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="full"):
        patch.setattr(RunStore, "update", full)
        desk.resume(paused)
    assert desk.actions == [] and desk.resume(paused).answer == "Refunded 1."


def test_a_user_who_is_deleted_during_a_resume_gets_no_call_and_no_data_back(desk):
    paused, gate = desk.ask("refund 1"), desk.gate
    desk.gate = lambda user, call: (desk.store.delete_user(user), gate(user, call))[1]
    with pytest.raises(StoreError, match="deleted"):
        desk.resume(paused)
    assert desk.actions == desk.store.runs("ada") == []


def test_each_part_has_a_trace_of_its_own_with_links_to_the_others(desk):
    provider, exported = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exported))
    with provider.get_tracer("web").start_as_current_span("batch") as outer:
        paused, other = (desk.ask(f"refund {n}", tracer_provider=provider) for n in "12")
        run = desk.resume(paused, tracer_provider=provider)
    assert len({paused.trace_id, other.trace_id, run.trace_id}) == 3
    assert run.spans[0].attributes["run.resumes"] == paused.trace_id
    root = [each for each in exported.get_finished_spans() if each.name == "assistant.request"][-1]
    linked = [each.context.span_id for each in root.links]
    assert linked == [outer.get_span_context().span_id, int(paused.spans[0].id, 16)]
    waits = [each.spans_named("approval.wait")[0] for each in (paused, run)]
    assert [each.attributes["approval.outcome"] for each in waits] == ["waiting", "approved"]


def test_a_wait_that_could_never_be_resumed_is_refused_when_it_is_built(desk):
    tools = [Tool(desk.refund, gate=needs_approval(later))]
    agent = Agent(Echo(), tools, store=desk.store)
    for build, words in [
        (lambda: Agent(Echo(), tools), "must be stored"),
        (lambda: agent.replace(store=None), "must be stored"),
        (lambda: agent.as_tool("child", "Asks."), "cannot pause"),
        (lambda: needs_approval(later, seconds=86_400), "no time limit"),
    ]:
        with pytest.raises(ValueError, match=words):
            build()


def test_later_fails_the_call_where_no_run_can_pause(desk):
    def inside_a_handler(order: str):
        return str(approved(later, ToolCall("", "refund"), "ada", "Pay.", 60))

    without_a_store = Agent(Echo(), desk.tools).ask("refund 1", "ada")
    in_a_handler = Agent(Echo(), [inside_a_handler], store=desk.store).ask("inside_a_handler 1")
    for run in (without_a_store, in_a_handler):
        assert outcomes(run) == ["failed"] and "has a RunStore" in run.spans[2].error


def test_the_shops_desk_can_wait_too(desk):
    shop = OrderDesk(later)
    model = ScriptedModel(asks(ToolCall("a", "cancel_order", {"orderId": "1043"})), says("Done."))
    assistant = shop.assistant(model, run_store=desk.store)
    paused = assistant.ask("Cancel 1043.", "C-100")
    with pytest.raises(BadQuestion, match="Pass user="):  # and not the example customer
        assistant.resume(paused.trace_id, approved=True)
    assert outcomes(assistant.resume(paused.trace_id, "C-100", approved=True)) == ["ok"]
    assert len(shop.refunds) == 1
    with pytest.raises(TypeError, match="run_store="):
        Assistant(model, store=desk.store)


def test_a_saved_run_keeps_what_waits(desk, tmp_path):
    paused = desk.ask("refund 1")
    assert load_run(save_run(paused, tmp_path / "run.json")).waiting == paused.waiting
    other = save_run(replace(paused, waiting=[]), tmp_path / "other.json")
    assert '"waiting": [' not in other.read_text()


@pytest.mark.parametrize(("tool", "passes"), [("refund", True), ("note", False)])
def test_an_evaluation_can_expect_the_call_that_waits(desk, tool, passes):
    expect = {"reason": "waiting", "toolCalls": [{"name": tool}]}
    case = {"id": "a", "customerId": "ada", "input": "refund 1, note a", "expect": expect}
    assert evaluate(desk.agent(), [case])["a"].passed == passes


def test_waiting_runs_hold_no_threads(desk):
    desk.ask("note a, refund 1")
    before = set(threading.enumerate())
    for _ in range(10):
        desk.ask("note a, refund 1")
    assert set(threading.enumerate()) <= before and len(desk.store.waiting()) == 11


def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "store.md").read_text("utf-8")
    model = ScriptedModel(asks(ToolCall("a", "renew", {"title": "Emma"})), says("Renewed."))
    monkeypatch.setattr("ordersupport.connect", lambda provider: model, raising=False)
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].partition("```")[0], {})
    assert capsys.readouterr().out == "waiting ['Extend the loan of Emma to 31 May.']\nRenewed.\n"
