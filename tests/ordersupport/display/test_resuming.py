"""With no threads, a click resumes a run. It must do what a run that waited on a thread does."""

from contextlib import suppress
from itertools import count
from time import monotonic, sleep

import pytest
from form_helpers import PATIENCE

from ordersupport import (
    Agent,
    Limits,
    ScriptedModel,
    Tool,
    Toolbox,
    ToolCall,
    asks,
    completed,
    needs_approval,
    says,
    tool_loop,
    with_guard,
)
from ordersupport.display import question_widget
from ordersupport.display.spans import rows_of
from ordersupport.guardrails.approval import approved
from ordersupport.shop.desk import OrderDesk
from ordersupport.storage.run_store import RunStore
from ordersupport.tracing import span


def call(name, **arguments):
    return ToolCall("", name, arguments)


def repeat_results(messages):
    return says(" ".join(each.text for each in messages if each.role == "tool"))


NOTE, PAY, HELP = call("note"), call("pay", amount=5), call("helper", question="Pay.")
STEPS = asks(NOTE, call("broken")), asks(PAY, call("slow_note"), call("pay", amount=7)), asks(PAY)
CANCEL = call("cancel_order", orderId="1043")


def tools(log, approver):
    """Their data is outside the application, so nothing can undo a second effect."""

    def note() -> str:
        with span("note.write", {}):
            log.append("note")
        return f"Note {len(log)}."

    async def slow_note() -> str:
        return note()

    def broken() -> str:
        log.append("broken")
        raise OSError("The disk is full.")

    def pay(amount: int) -> str:
        log.append(amount)
        return f"Paid {amount}."

    return [note, slow_note, broken, Tool(pay, gate=needs_approval(approver, "Pay."))]


def with_loop(loop, steps=STEPS):
    return lambda log, model, approver: Agent(model, tools(log, approver), loop=loop), steps


def counted_loop(model, toolbox, messages, limits):
    toolbox.specs.append(toolbox.specs[0])
    turn = 0
    while True:
        turn += 1
        with span("own.turn", {}):
            reply = model.reply(messages, toolbox.specs)
            messages.append(reply.message)
            if not reply.calls:
                return completed(f"{turn} turns, {len(toolbox.specs)} tools. {reply.text}")
            for each in reply.calls:
                with suppress(BaseException):
                    messages.append(toolbox.run(each).message)
            toolbox.skip(NOTE, "not_needed")


def own_toolbox_loop(model, toolbox, messages, limits):
    return tool_loop(model, Toolbox(toolbox.tools.values()), messages, limits)


def no_toolbox_loop(model, toolbox, messages, limits):
    note, pay = toolbox.tools["note"], toolbox.tools["pay"]
    paid = [note.handler(), *(pay.gate(PAY) or pay.handler(amount=5) for _ in range(3))]
    return completed(str(paid))


def program_loop(*arguments):
    return pytest.importorskip("ordersupport.sandbox").with_programs()(*arguments)


def helper(log, approver):
    def tools_for(user):
        asked = count(1)  # it lasts for one question
        return [*tools(log, approver), Tool(lambda: next(asked), name="number")]

    def next_reply(messages):
        log.append("the helper's model")
        steps = [asks(NOTE, call("number")), asks(PAY, call("number"))]
        turn = sum(each.role == "assistant" for each in messages)
        return steps[turn] if turn < len(steps) else repeat_results(messages)

    return Agent(ScriptedModel(*[next_reply] * 30), tools_for)


def delegating(max_turns):
    def make_agent(log, model, approver):
        tool = helper(log, approver).as_tool("helper", "Pays.")
        tool.gate = needs_approval(approver, "Ask the helper.")
        return Agent(model, [tool], limits=Limits(max_turns))

    return make_agent, [asks(HELP), asks(HELP)]


def asking_in_a_handler(log, model, approver):
    def ask_helper(question: str) -> str:
        return helper(log, lambda request: request.approve()).ask(question).answer

    return Agent(model, [Tool(ask_helper, name="helper"), *tools(log, approver)])


def shop(log, model, approver):
    desk = OrderDesk(approver)
    desk.refunds = log
    return desk.assistant(model)


def stored(log, model, approver):
    return Agent(model, tools(log, approver), store=RunStore("runs.sqlite"))


PROGRAMS = ["print(note(), pay(5))", "for amount in 1, 2:\n    print(note(), pay(amount))"]
MOVE = call("change_address", orderId="1043", address="1 New Road")
APPLICATIONS = {
    "gate": with_loop(tool_loop),
    "guard": with_loop(with_guard(lambda *_: None, with_guard(lambda *_: None))),
    "own loop": with_loop(counted_loop),
    "own toolbox": with_loop(own_toolbox_loop),
    "no toolbox": with_loop(no_toolbox_loop),
    "programs": with_loop(program_loop, [asks(call("run_python", code=c)) for c in PROGRAMS]),
    "delegated": delegating(max_turns=12),
    "delegated, at the shared limit": delegating(max_turns=5),
    "agent in a finished handler": (asking_in_a_handler, [asks(HELP, PAY)]),
    "shop": (shop, [asks(MOVE, CANCEL), asks(CANCEL), asks(CANCEL)]),
    "store": (stored, STEPS),
}


def form_for(make_agent, *steps):
    models = {"script": lambda: ScriptedModel(*steps, repeat_results)}
    return question_widget(make_agent=make_agent, models=models, question="One").widget


def outcome_of(make_agent, steps):
    """All that two questions lead to, if every third request is denied."""
    log, made, cards = [], [], []

    def make_once(model, approver):
        made.append(make_agent(log, model, approver))
        return made[-1]

    form = form_for(make_once, *steps)
    for form.question.value in "One", "Two":
        form.ask.click()
        for _ in range(PATIENCE * 500):
            if not form.ask.disabled:
                break
            if waiting := [each for each in form.cards.children if each.request.decision is None]:
                cards.append(waiting[0].request.call)
                (waiting[0].approve if len(cards) % 3 else waiting[0].deny).click()
            else:
                sleep(0.002)
        assert form.job.done.wait(PATIENCE)
    runs = [each for run in form.runs for each in run.family]
    return {
        "log": log,
        "applications": len(made),
        "cards": cards,
        "endings": [(run.status, run.reason, run.answer) for run in runs],
        "messages": [run.messages for run in runs],
        "results": [[(each.outcome, each.content) for each in run.results] for run in runs],
        "timeline": [
            (row.depth, row.span.name, row.subject, row.tone, row.detail.partition(", first")[0])
            for run in form.runs
            for row in rows_of(run, nested=True)
        ],
    }


@pytest.mark.parametrize("name", APPLICATIONS)
def test_a_resumed_run_does_what_a_run_on_a_thread_does(name, request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    if name == "programs":
        pytest.importorskip("pydantic_monty")
    with_threads = outcome_of(*APPLICATIONS[name])
    assert with_threads["log"] and len(with_threads["cards"]) >= 2
    request.getfixturevalue("no_threads")
    assert outcome_of(*APPLICATIONS[name]) == with_threads


def test_the_timeline_has_the_real_times_of_the_steps_and_of_the_wait(no_threads):
    form = form_for(lambda model, approver: Agent(model, tools([], approver)), asks(NOTE, PAY))
    form.ask.click()
    before = list(form._progress.spans)
    sleep(0.02)
    form.cards.children[0].approve.click()
    after = {each.id: (each.start_ns, each.end_ns) for each in form.last_run.spans}
    assert len(before) == 3 and all(after[e.id] == (e.start_ns, e.end_ns) for e in before)
    assert form.last_run.spans_named("approval.wait")[0].milliseconds >= 20


@pytest.mark.parametrize("is_delegating", [False, True])
def test_a_handler_that_asks_in_its_body_is_denied_and_never_runs_twice(no_threads, is_delegating):
    log = []

    def make_agent(model, approver):
        def refund() -> str:
            log.append("before")
            if is_delegating:
                return helper([], approver).ask("Pay.").answer
            return "Paid." if approved(approver, PAY, "", "Pay.", 60) else "It was not approved."

        return Agent(model, [refund])

    form = form_for(make_agent, asks(call("refund")))
    form.ask.click()
    assert log == ["before"] and not form.cards.children and "not approved" in form.last_run.answer
    assert "inside a handler" in form.notice.value and "gate" in form.notice.value


def test_a_loop_that_takes_other_steps_after_the_click_is_stopped(no_threads):
    log, amounts = [], count(1)

    def loop(model, toolbox, messages, limits):
        return completed(toolbox.run(call("pay", amount=next(amounts))).content)

    form = form_for(lambda model, approver: Agent(model, tools(log, approver), loop=loop))
    form.ask.click()
    form.cards.children[0].approve.click()
    assert not log and "did not repeat" in form.notice.value and not form.ask.disabled


def test_a_denial_stands_when_the_gate_no_longer_asks(no_threads):
    log, asked = [], count()

    def make_agent(model, approver):
        *_, pay = tools(log, approver)
        ask = pay.gate
        pay.gate = lambda call: None if next(asked) else ask(call)
        return Agent(model, [pay])

    form = form_for(make_agent, asks(PAY))
    form.ask.click()
    form.cards.children[0].deny.click()
    assert not log and "did not repeat" in form.notice.value


def test_an_order_that_ships_during_the_wait_is_not_cancelled(no_threads):
    desk = OrderDesk()

    def make_agent(model, approver):
        desk.approver = approver
        return desk.assistant(model)

    form = form_for(make_agent, asks(CANCEL))
    form.ask.click()
    for order in desk.store.orders_of("C-100"):
        order.status = "SHIPPED"
    form.cards.children[0].approve.click()
    assert "already shipped" in form.last_run.answer and not desk.refunds
    (wait,), (tool,) = map(form.last_run.spans_named, ["approval.wait", "tool.call"])
    assert wait.attributes["approval.outcome"] == "approved" and wait.end_ns <= tool.end_ns


def test_the_wait_counts_against_the_deadline(no_threads, monkeypatch):
    log = []
    form = form_for(lambda model, approver: Agent(model, tools(log, approver)), asks(PAY))
    form.ask.click()
    much_later = monotonic() + Limits().max_seconds
    monkeypatch.setattr("ordersupport._runtime.context.monotonic", lambda: much_later)
    form.cards.children[0].approve.click()
    run = form.last_run
    assert (run.reason, run.results[0].outcome, log) == ("deadline", "denied", [])
