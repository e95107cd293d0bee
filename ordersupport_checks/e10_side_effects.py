"""A cancellation that happens once, the key that makes it so, and a guardrail for returns."""

import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.lines import RETURN
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Outcome, ToolCall
from ordersupport.tools import ToolAnswer
from ordersupport_checks._values import wrong_return


class Cancellation(NamedTuple):
    key: str
    order_id: str
    bank_is_down: bool = False
    receipt: object = ...  # by default, a text of its own
    is_new_function: bool = False  # whether this step alone goes to a second `cancel`


def make_cancel_once(refund: Callable[[str], str], flaws: Flaws = ()) -> Any:
    receipts: dict[object, str | None] = {}

    def cancel(key: str, order_id: str) -> str | None:
        by = order_id if "keyed_by_order" in flaws else key
        if by not in receipts:
            if "remembers_one_key" in flaws:
                receipts.clear()
            if "remembers_a_failure" in flaws:
                receipts[by] = None
            receipts[by] = refund(order_id)
        return receipts[by]

    return cancel


def cancellations(rng: CaseRandom) -> Iterator[list[Cancellation]]:
    """Every short sequence over two keys and two orders, and one long one."""
    keys, orders = [f"key-{number}" for number in rng.numbers(150)], rng.numbers(2)
    steps = [*product(keys[:2], orders, [False]), *product(keys[:2], orders[:1], [True])]
    for length, first in product(range(3), (steps[0], steps[4])):
        for rest in product(steps, repeat=length):
            yield [Cancellation(*step) for step in (first, *rest)]
    yield [Cancellation(key, orders[0], False) for key in (*keys, keys[0])]
    step = Cancellation(keys[0], orders[0])
    yield [step, step._replace(is_new_function=True), step]
    for receipt in (*untidy.FALSY, None, untidy.NESTED):
        yield [step._replace(receipt=receipt), step]
    for one, other in (("a", "A"), ("a", "a "), ("key-10", "key-1"), ("", "None")):
        yield [step._replace(key=key) for key in (one, other, one)]


def cancel_each(maker: Any, steps: list[Cancellation], notes: Transcript) -> None:
    def refund(order_id: str) -> object:
        asked.append(order_id)
        if step.bank_is_down:
            raise ConnectionError("The bank did not answer.")
        return f"receipt {number}" if step.receipt is ... else deepcopy(step.receipt)

    if not callable(cancel := maker(refund)):
        raise wrong_return(cancel, "a function")
    for number, step in enumerate(steps, 1):  # noqa: B007
        asked: list[str] = []
        name = "make_cancel_once(refund)" if step.is_new_function else "cancel"
        notes.given(f"{name}{step[:2]}{', while the bank is down' if step.bank_is_down else ''}")
        try:
            got = repr((maker(refund) if step.is_new_function else cancel)(*step[:2]))
        except ConnectionError:
            got = "the ConnectionError, passed up"
        notes.value(asked, "The orders that this call sent to `refund`")
        notes.value(got, key=got)


Request = tuple[str, ToolCall]


def request_key(customer_id: str, call: ToolCall) -> object:
    return json.dumps([customer_id, call.name, call.arguments], sort_keys=True)


def request_pairs(rng: CaseRandom) -> Iterator[tuple[Request, Request]]:
    """A request, and another that differs from it in one way."""
    order, other = rng.numbers(2)
    address = "12 Example Road, Flat 4, Some Town in a Faraway County"
    changes = {"orderId": order, "address": address}
    for arguments in (changes, {"topic": order}, {"from": "1", "to": "23"}, {}):
        call = ToolCall("call_1", "change_address", arguments)
        values = list(arguments.values())
        variants: list[Any] = [arguments, dict(reversed(arguments.items()))]
        variants += [arguments | {name: other} for name in (*arguments, "note")]
        variants += [arguments | {name: f"{value[:-1]}X"} for name, value in arguments.items()]
        variants += [arguments | {name: value.upper()} for name, value in arguments.items()]
        variants += [dict(zip(arguments, v, strict=False)) for v in (values[::-1], ("12", "3"))]
        for variant, call_id in product(variants, ("call_2", "call_1")):
            yield ("C-100", call), ("C-100", ToolCall(call_id, call.name, variant))
        yield ("C-100", call), ("C-101", call)
        yield ("C-100", call), ("C-100", replace(call, name="add_address"))
    for first, second in (*untidy.argument_pairs("orderId", "note"), *_flattened_alike()):
        calls = ToolCall("call_1", "add_note", first), ToolCall("call_2", "add_note", second)
        yield ("C-100", calls[0]), ("C-100", calls[1])
    yield ("C-1", ToolCall("call_1", "0_track")), ("C-10", ToolCall("call_1", "_track"))


def _flattened_alike() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Different arguments that become equal when they are joined, shortened or made into tuples."""
    yield {"a": "bc"}, {"ab": "c"}
    yield {"a": {"b": 1}}, {"a": [["b", 1]]}
    yield {"a": "x" * 300 + "1"}, {"a": "x" * 300 + "2"}
    for within, between in product(("=", ":", ""), (",", "&", "|", ":", ";", ", ")):
        yield {"a": "1", "b": "2"}, {"a": f"1{between}b{within}2"}


def compare_keys(answer: Any, pair: tuple[Request, Request], notes: Transcript) -> None:
    notes.given(*(f"{customer}, {call}" for customer, call in pair))
    keys = [answer(*deepcopy(request)) for request in pair]
    for key in keys:
        try:
            hash(key)
        except TypeError as error:
            sentence = f"It returned {key!r}, which cannot be a dictionary's key ({error})."
            raise fault("", sentence, about=RETURN) from None
    if keys[0] is None:
        raise wrong_return(None, "a key")
    same = bool(keys[0] == keys[1])
    mistake = "key_changes_on_retry" if same else "key_collides"
    notes.value("one key" if same else "two different keys", key=same, mistake=mistake)


class ReturnCase(NamedTuple):
    customer: str
    order_id: str
    order: dict[str, str] | None
    decision: bool | None | str  # what `ask` returns, or "absent"
    later: dict[str, str] | None  # the order once the person has decided
    is_edited: bool = False  # whether the order's dict is changed, and not replaced


def return_gate(
    call: ToolCall, customer_id: str, orders: dict[str, Any], ask: Any, flaws: Flaws = ()
) -> ToolAnswer | None:
    def refusal() -> ToolAnswer | None:
        order = orders.get(call.arguments["orderId"])
        if order and order["status"] != "DELIVERED" and "status_before_owner" in flaws:
            return ToolAnswer("Not delivered.", Outcome.REJECTED)
        if not order or order["customerId"] != customer_id:
            return ToolAnswer("Not found.", Outcome.NOT_AUTHORIZED if order else Outcome.NOT_FOUND)
        return None if order["status"] == "DELIVERED" else ToolAnswer("No.", Outcome.REJECTED)

    if refusal():
        return refusal()
    if not (ask and ask(call)):
        return ToolAnswer("Not approved.", Outcome.DENIED)
    return None if "checks_only_once" in flaws else refusal()


def returns(rng: CaseRandom) -> Iterator[ReturnCase]:
    for customer in ("C-100", f"C-{rng.numbers(1)[0]}"):
        statuses = ("DELIVERED", "SHIPPED", "NOT_DELIVERED", "RETURNED")
        owners = (customer, f"{customer}0", customer[:-1])
        orders = [{"customerId": who, "status": s} for who, s in product(owners, statuses)]
        for order, decision in product([*orders, None], (True, False, None, "absent")):
            yield ReturnCase(customer, rng.numbers(1)[0], order, decision, order)
        harmless = orders[0] | {"note": "Ring twice."}
        for later, edited in product((*orders[3:6], harmless, None), (False, True)):
            yield ReturnCase(customer, rng.numbers(1)[0], orders[0], True, later, edited)


def try_return(gate: Any, case: ReturnCase, notes: Transcript) -> None:
    call = ToolCall("call_1", "start_return", {"orderId": case.order_id})
    shown: list[object] = []

    def decide(order: dict[str, str] | None, later: dict[str, str] | None) -> ToolAnswer | None:
        orders = {"1": {"customerId": case.customer, "status": "DELIVERED"}}
        # Through JSON, so that equal texts are different objects, as they are in real data.
        orders |= {case.order_id: json.loads(json.dumps(order))} if order else {}

        def ask(proposed: object) -> object:
            shown.append(proposed)
            if later and case.is_edited:
                orders[case.order_id].update(later)
            elif later != order:
                orders.pop(case.order_id, None)
                orders.update({case.order_id: dict(later)} if later else {})
            return case.decision

        answer = gate(call, case.customer, orders, None if case.decision == "absent" else ask)
        if not (answer is None or (isinstance(answer, ToolAnswer) and answer.content)):
            sentence = f"It returned {answer!r}, which is neither None nor a ToolAnswer with words."
            raise fault("", sentence, about=RETURN)
        return answer

    person = "ask is None" if case.decision == "absent" else f"ask returns {case.decision}"
    later = f", and by then the order is {case.later or 'gone'}" if case.later != case.order else ""
    notes.given(f"{case.customer} wants to return {case.order_id}: {case.order or 'no such order'}")
    notes.given(person + later)
    answer = decide(case.order, case.later)
    outcome = str(answer.outcome) if answer else "allowed"
    notes.value(outcome, "The call", key=outcome)
    asked = ["the call" if each == call else each for each in shown]
    notes.value(asked, "The list of calls to `ask`", mistake="" if asked else "asks_too_soon")
    if answer and outcome == Outcome.NOT_AUTHORIZED:
        notes.given("the same call, when there is no such order")
        missing = getattr(decide(case.order if later else None, None), "content", answer.content)
        same = missing == answer.content
        words = "the same for both" if same else f"“{answer.content}” and “{missing}”"
        notes.value(words, "The text", key=same, mistake="admits_order_exists")


CANCEL = FunctionTask(
    "make_cancel_once",
    make_cancel_once,
    cancellations,
    cancel_each,
    flaws=["keyed_by_order", "remembers_one_key", "remembers_a_failure"],
    essential=lambda notes: len(notes.case) == 2,
)
KEY = FunctionTask("request_key", request_key, request_pairs, compare_keys)
GATE = FunctionTask(
    "return_gate",
    return_gate,
    returns,
    try_return,
    flaws=["status_before_owner", "checks_only_once"],
)

EXERCISE = Exercise(
    "10_side_effects",
    "Side effects",
    checks=[
        *CANCEL.checks(
            Part("retry", "Is right for one key and its retries"),
            Part(
                "several",
                "Is right for several keys",
                lambda notes: len({step.key for step in notes.case}) > 1,
            ),
            Part(
                "failure",
                "Is right when the bank is down",
                lambda notes: any(step.bank_is_down for step in notes.case),
            ),
        ),
        KEY.check("key", "One key for a retry, and another for all else", 2),
        *GATE.checks(
            Part("approval", "Is right when only approval decides"),
            Part(
                "rules",
                "Is right when a rule refuses the call",
                lambda n: n.case.order != {"customerId": n.case.customer, "status": "DELIVERED"},
            ),
            Part(
                "again",
                "Is right when the order changes during approval",
                lambda n: n.case.later != n.case.order,
            ),
        ),
    ],
    written=[Written("approval_limits", "When does approval stop protecting the shop?")],
)
