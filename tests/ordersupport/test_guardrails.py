"""Guardrails on an agent that is not the shop's."""

from datetime import date
from threading import Thread

import pytest
from pydantic import BaseModel

from ordersupport import (
    Agent,
    ScriptedModel,
    Tool,
    ToolCall,
    asks,
    needs_approval,
    says,
    with_guard,
)


def no_pins(answer, messages):
    return "It gives a PIN." if "PIN" in answer else None


def guarded_run(answer, loop):
    return Agent(ScriptedModel(says(answer)), loop=loop).ask("Hi")


def test_each_guard_in_a_chain_reads_the_answer_and_leaves_a_span():
    loop = with_guard(no_pins, with_guard(lambda *_: None, name="first"), message="No PINs.")
    assert guarded_run("Hello.", loop).answer == "Hello."
    run = guarded_run("The PIN is 1234.", loop)
    assert (run.status, run.reason, run.message) == ("unfinished", "blocked", "No PINs.")
    assert "1234" not in repr([run.answer, run.partial_text, run.messages])
    assert [list(each.attributes.values()) for each in run.spans_named("guard.check")] == [
        ["first", "passed"],
        ["no_pins", "blocked", "It gives a PIN."],
    ]


@pytest.mark.parametrize("check", [lambda *_: True, lambda *_: False, lambda *_: 1 / 0])
def test_a_guard_that_is_unclear_or_broken_lets_no_answer_through(check):
    run = guarded_run("The PIN is 1234.", with_guard(check))
    assert (run.status, run.answer, len(run.messages)) == ("error", None, 1)


class Visit(BaseModel):
    day: date


def booking(approver, effect="Book a room.", seconds=60):
    def book(visit: Visit) -> str:
        return "Booked."

    call = ToolCall("a", "book", {"visit": {"day": "2026-05-03"}})
    tool = Tool(book, gate=needs_approval(approver, effect, seconds=seconds))
    return Agent(ScriptedModel(asks(call), says("Done.")), [tool]).ask("Hi", "m-7")


def test_the_approver_sees_the_user_the_call_and_the_effect():
    seen = []

    def from_another_thread(request):
        seen.extend([request.user, request.call, request.effect])
        Thread(target=request.approve).start()

    run = booking(from_another_thread, lambda visit: f"Book a room on day {visit.day.day}.")
    assert seen == ["m-7", 'book(visit={"day": "2026-05-03"})', "Book a room on day 3."]
    assert run.results[0].content == "Booked."


@pytest.mark.parametrize(
    ("approver", "seconds", "decision"),
    [
        (lambda request: request.deny(), 60, "denied"),
        (None, 60, "no_approver"),
        (lambda request: 1 / 0, 60, "approver_failed"),
        (lambda request: True, 0.01, "timed_out"),
    ],
)
def test_anything_but_a_yes_is_a_denial(approver, seconds, decision):
    run = booking(approver, seconds=seconds)
    assert (run.results[0].outcome, run.results[0].ran) == ("denied", False)
    assert run.spans_named("approval.wait")[0].attributes["approval.outcome"] == decision
