"""A cancellation that happens once, the key that makes it so, and a guardrail for returns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Outcome, ToolCall
from ordersupport.tools import ToolAnswer


class Cancellation(NamedTuple):
    key: str
    order_id: str
    bank_is_down: bool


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


def cancel_each(maker: Any, steps: list[Cancellation], notes: Transcript) -> None:
    def refund(order_id: str) -> str:
        asked.append(order_id)
        if step.bank_is_down:
            raise ConnectionError("The bank did not answer.")
        return f"receipt {number}"

    cancel = maker(refund)
    for number, step in enumerate(steps, 1):  # noqa: B007
        asked: list[str] = []
        notes.given(f"cancel{step[:2]}{', while the bank is down' if step.bank_is_down else ''}")
        try:
            got, mistake = repr(cancel(step.key, step.order_id)), "loses_the_receipt"
        except ConnectionError:
            got, mistake = "the ConnectionError, passed up", "hides_bank_error"
        notes.value(asked, "Orders sent to `refund`", mistake="" if asked else "refunds_twice")
        notes.value(got, key=got, mistake=mistake)


Request = tuple[str, ToolCall]


def request_key(customer_id: str, call: ToolCall) -> object:
    return customer_id, call.name, sorted(call.arguments.items())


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


def compare_keys(answer: Any, pair: tuple[Request, Request], notes: Transcript) -> None:
    notes.given(*(f"{customer}, {call}" for customer, call in pair))
    keys = [answer(who, replace(call, arguments=dict(call.arguments))) for who, call in pair]
    same = bool(keys[0] == keys[1])
    mistake = "key_changes_on_retry" if same else "key_collides"
    notes.value("one key" if same else "two different keys", key=same, mistake=mistake)


class ReturnCase(NamedTuple):
    customer: str
    order_id: str
    order: dict[str, str] | None
    decision: bool | None | str  # what `ask` returns, or "absent"
    later: dict[str, str] | None  # the order once the person has decided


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
    return refusal()


def returns(rng: CaseRandom) -> Iterator[ReturnCase]:
    for customer in ("C-100", f"C-{rng.numbers(1)[0]}"):
        statuses = ("DELIVERED", "SHIPPED", "PROCESSING", "RETURNED")
        owners = (customer, f"{customer}0")
        orders = [{"customerId": who, "status": s} for who, s in product(owners, statuses)]
        for order, decision in product([*orders, None], (True, False, None, "absent")):
            yield ReturnCase(customer, rng.numbers(1)[0], order, decision, order)
        for later in (orders[3], orders[4], None):
            yield ReturnCase(customer, rng.numbers(1)[0], orders[0], True, later)


def try_return(gate: Any, case: ReturnCase, notes: Transcript) -> None:
    call = ToolCall("call_1", "start_return", {"orderId": case.order_id})
    shown: list[object] = []

    def decide(order: dict[str, str] | None) -> ToolAnswer | None:
        orders = {"1": {"customerId": case.customer, "status": "DELIVERED"}}
        orders |= {case.order_id: dict(order)} if order else {}

        def ask(proposed: object) -> object:
            shown.append(proposed)
            if case.later != case.order:
                del orders[case.order_id]
                orders.update({case.order_id: dict(case.later)} if case.later else {})
            return case.decision

        answer = gate(call, case.customer, orders, None if case.decision == "absent" else ask)
        if not (answer is None or (isinstance(answer, ToolAnswer) and answer.content)):
            raise fault("", f"It returned {answer!r}. Return None, or a ToolAnswer with words.")
        return answer

    person = "ask is None" if case.decision == "absent" else f"ask returns {case.decision}"
    later = f", and by then the order is {case.later or 'gone'}" if case.later != case.order else ""
    notes.given(f"{case.customer} wants to return {case.order_id}: {case.order or 'no such order'}")
    notes.given(person + later)
    answer = decide(case.order)
    outcome = str(answer.outcome) if answer else "allowed"
    mistake = {"allowed": "blocks_approved_call", "denied": "fails_open"}.get(outcome)
    mistake = "checks_only_once" if later else mistake or "breaks_a_rule"
    notes.value(outcome, "The call", key=outcome, mistake=mistake)
    asked = ["the call" if each == call else each for each in shown]
    notes.value(
        asked, "What `ask` was given", mistake="skips_approval" if asked else "asks_too_soon"
    )
    if answer and outcome == Outcome.NOT_AUTHORIZED and not later:
        missing = getattr(decide(None), "content", None)
        same = missing == answer.content
        words = "as for a missing order" if same else f"“{answer.content}”, not “{missing}”"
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
GATE = FunctionTask("return_gate", return_gate, returns, try_return, flaws=["status_before_owner"])

EXERCISE = Exercise(
    "10_side_effects",
    "Side effects",
    checks=[
        *CANCEL.checks(
            Part("retry", "A retry refunds nothing, and gets the first receipt"),
            Part(
                "several",
                "Keeps different keys apart",
                lambda notes: len({step.key for step in notes.case}) > 1,
            ),
            Part(
                "failure",
                "A refund that failed can be tried again",
                lambda notes: any(step.bank_is_down for step in notes.case),
            ),
        ),
        KEY.check("key", "One key for a retry, and another for all else", 2),
        *GATE.checks(
            Part("approval", "Lets a call run after approval, and at no other time"),
            Part(
                "rules",
                "Checks owner and status before anyone is asked",
                lambda n: n.case.order != {"customerId": n.case.customer, "status": "DELIVERED"},
            ),
            Part("again", "Checks again after approval", lambda n: n.case.later != n.case.order),
        ),
    ],
    written=[Written("approval_limits", "When does approval stop protecting the shop?")],
)
