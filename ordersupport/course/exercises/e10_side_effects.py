"""Exercise 10: a cancel that happens once, the key that makes it so, and a gate for returns."""

from dataclasses import dataclass, replace
from functools import partial

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.result import Step
from ordersupport.messages import Outcome, ToolCall
from ordersupport.tools import ToolAnswer

# Task 1.
REFUNDS_TWICE = Mistake(
    "refunds_twice",
    "Acts again on a retry",
    ["What must outlive one call of `cancel`?", "Keep a dict of receipts outside `cancel`."],
)
LOSES_THE_RECEIPT = Mistake(
    "loses_the_receipt",
    "Does not return the first receipt",
    ["Whoever retries never saw the first answer.", "Store what `refund` returned, by key."],
)
IGNORES_THE_KEY = Mistake(
    "ignores_the_key",
    "Takes a new request for a repeat",
    ["Only the key says what is a repeat.", "Each `make_cancel_once` needs receipts of its own."],
)
REMEMBERS_A_FAILURE = Mistake(
    "remembers_a_failure",
    "Treats a refund that failed as done",
    ["Let the exception pass up.", "Store the key only after `refund` has returned."],
)
BANK_DOWN = "raises ConnectionError"


def cancels(keys: str, bank_down_at: int | None, attempt: Attempt) -> None:
    """One cancel for each letter of `keys`. A letter that comes again is a retry."""
    numbers = attempt.random.sample(range(3100, 9999), 3)
    orders = dict(zip("abc", map(str, numbers), strict=True))
    asked: list[str] = []
    receipts: dict[str, str] = {}

    def refund(order_id: str) -> str:
        asked.append(order_id)
        if step == bank_down_at:
            raise ConnectionError("The bank did not answer.")
        return receipt

    cancel = attempt["make_cancel_once"](refund)
    for step, letter in enumerate(keys):
        key, receipt = f"key-{numbers[0]}{letter}", f"R-{attempt.random.randrange(10**6)}"
        retry = key in receipts
        wanted = BANK_DOWN if step == bank_down_at else repr(receipts.setdefault(key, receipt))
        given = Step("given", f"cancel({key!r}, {orders[letter]!r})")
        attempt.expected += [given, Step("value", f"{wanted}; calls to refund: {int(not retry)}")]
        attempt.observed.append(given)
        asked.clear()
        try:
            got = repr(cancel(key, orders[letter]))
        except ConnectionError:
            got = BANK_DOWN
        attempt.observed.append(Step("value", f"{got}; calls to refund: {len(asked)}"))
        if len(asked) > (not retry):
            raise Failed(REFUNDS_TWICE, f"Order {orders[letter]} was refunded twice for one key.")
        if not retry and asked != [orders[letter]]:
            mistake = REMEMBERS_A_FAILURE if letter in keys[:step] else IGNORES_THE_KEY
            raise Failed(mistake, f"Order {orders[letter]} was never refunded.")
        if got != wanted:
            mistake = REMEMBERS_A_FAILURE if wanted == BANK_DOWN else LOSES_THE_RECEIPT
            raise Failed(mistake, f"It returned {got}. Expected: {wanted}.")


# Task 2.
KEY_CHANGES = Mistake(
    "key_changes_on_retry",
    "Gives a retry a new key",
    [
        "What differs between a call and its retry? None of that may go into the key.",
        "Leave out the call's id, and sort the arguments.",
    ],
)
KEY_COLLIDES = Mistake(
    "key_collides",
    "Gives two different requests one key",
    ["The second request would be dropped as a repeat. Put in who, which tool and each value."],
)


def keys_requests(attempt: Attempt) -> None:
    order, house = map(str, attempt.random.sample(range(3100, 9999), 2))
    arguments = {"orderId": order, "address": f"{house} Example Road"}
    call = ToolCall("call_1", "change_address", arguments)
    retry = replace(call, id="call_2")
    requests = [
        ("A retry", True, "C-100", retry),
        (
            "A retry with its arguments in another order",
            True,
            "C-100",
            replace(retry, arguments=dict(reversed(arguments.items()))),
        ),
        ("Another customer's call", False, "C-200", call),
        ("A call to another tool", False, "C-100", replace(call, name="add_address")),
        *(
            (f"Another `{name}`", False, "C-100", replace(call, arguments=arguments | {name: "7"}))
            for name in arguments
        ),
    ]
    first = attempt["request_key"]("C-100", call)
    for what, same, customer, other in requests:
        given = [Step("given", f"C-100, {call}"), Step("given", f"{customer}, {other}")]
        equal = attempt["request_key"](customer, other) == first
        verdicts = {True: "one key", False: "two keys"}
        attempt.expected = [*given, Step("value", verdicts[same])]
        attempt.observed = [*given, Step("value", verdicts[equal])]
        if equal != same:
            got = "the same key" if equal else "a new key"
            raise Failed(KEY_COLLIDES if equal else KEY_CHANGES, f"{what} got {got}.")


# Task 3.
SKIPS_APPROVAL = Mistake(
    "skips_approval",
    "Does not ask a person about the exact call, once",
    ["Hand `ask` the call itself, and return None only when it says True."],
)
FAILS_OPEN = Mistake(
    "fails_open",
    "Does not treat everything but a yes as a denial",
    ["`ask` may be None, and it may return None.", "Test for the yes, and deny all else."],
)
ASKS_TOO_SOON = Mistake(
    "asks_too_soon",
    "Asks a person about a call that the rules forbid",
    ["People approve what they are shown. Check owner and status first."],
)
BREAKS_A_RULE = Mistake(
    "breaks_a_rule",
    "Does not refuse a call that the rules forbid, or names the wrong outcome",
    ["There are three refusals: no such order, not theirs, and not delivered."],
)
REVEALS_THE_ORDER = Mistake(
    "reveals_the_order",
    "Admits that somebody else's order exists",
    ["Only the outcome may differ from a missing order's. The words go to the model."],
    lesson="02_single_tool",
)
CHECKS_ONLY_ONCE = Mistake(
    "checks_only_once",
    "Misses what changed while the person was deciding",
    ["Put the rules in a function, and call it on both sides of `ask`."],
)


@dataclass(frozen=True)
class Situation:
    outcome: Outcome | None  # None lets the call through
    mistake: Mistake
    asks: int = 0
    owner: str | None = "C-100"  # None: there is no such order
    status: str = "DELIVERED"
    person: bool | None | str = True  # what `ask` returns, or "absent"
    meanwhile: str = ""  # the order's status once the person has decided


def gates(situations: list[Situation], attempt: Attempt) -> None:
    number = str(attempt.random.randrange(3100, 9999))
    call = ToolCall("call_1", "start_return", {"orderId": number})
    words = {each.outcome: _gated(each, call, attempt) for each in situations}
    if words.get(Outcome.NOT_AUTHORIZED) != words.get(Outcome.NOT_FOUND):
        theirs, missing = words[Outcome.NOT_AUTHORIZED], words[Outcome.NOT_FOUND]
        attempt.expected.append(Step("value", f"for somebody else's order: {missing!r}"))
        attempt.observed.append(Step("value", f"for somebody else's order: {theirs!r}"))
        raise Failed(REVEALS_THE_ORDER, f"The model can tell {theirs!r} from {missing!r}.")


def _gated(situation: Situation, call: ToolCall, attempt: Attempt) -> object:
    """Judges the gate in one situation, and returns the words that the model would get."""
    number = call.arguments["orderId"]
    order = {"customerId": situation.owner, "status": situation.status}
    orders = {number: order} if situation.owner else {"1": order | {"customerId": "C-300"}}
    shown: list[object] = []

    def ask(proposed: object) -> object:
        shown.append(proposed)
        order["status"] = situation.meanwhile or situation.status
        return situation.person

    absent = situation.person == "absent"
    person = "ask is None" if absent else f"ask returns {situation.person}"
    later = f", by when the order is {situation.meanwhile}" if situation.meanwhile else ""
    given = [
        Step("given", f"C-100 wants to return {number}; orders = {orders}"),
        Step("given", person + later),
    ]
    attempt.expected = [*given, _verdict(situation.outcome, situation.asks)]
    attempt.observed = given
    answer = attempt["return_gate"](call, "C-100", orders, None if absent else ask)
    if not (answer is None or isinstance(answer, ToolAnswer)):
        raise Failed(situation.mistake, f"It returned {answer!r}. Return a ToolAnswer or None.")
    outcome = answer.outcome if answer else None
    attempt.observed.append(_verdict(outcome, len(shown)))
    if outcome != situation.outcome:
        got, wanted = (each or "allowed" for each in (outcome, situation.outcome))
        raise Failed(situation.mistake, f"The call was `{got}`, and should be `{wanted}`.")
    if shown and not situation.asks:
        raise Failed(ASKS_TOO_SOON, "A person was asked about a call that could not be allowed.")
    if shown != [call] * situation.asks:
        raise Failed(SKIPS_APPROVAL, f"`ask` was given {shown}, and should get the call, once.")
    return answer and answer.content


def _verdict(outcome: Outcome | None, asks: int) -> Step:
    return Step("value", f"{outcome or 'allowed'}; times that a person was asked: {asks}")


CANCELS = {
    "retry": ("A retry refunds nothing, and gets the first receipt", "aaa", None),
    "several": ("Keeps several cancellations apart", "abacb", None),
    "failure": ("A refund that failed can be tried again", "aaa", 0),
}
GATES = {
    "approval": (
        "Lets a call through on a yes, and on nothing else",
        [
            Situation(None, SKIPS_APPROVAL, asks=1),
            Situation(Outcome.DENIED, FAILS_OPEN, asks=1, person=False),
            Situation(Outcome.DENIED, FAILS_OPEN, asks=1, person=None),
            Situation(Outcome.DENIED, FAILS_OPEN, person="absent"),
        ],
    ),
    "rules": (
        "Checks owner and status before anybody is asked",
        [
            Situation(Outcome.REJECTED, BREAKS_A_RULE, status="SHIPPED"),
            Situation(Outcome.NOT_FOUND, BREAKS_A_RULE, owner=None),
            Situation(Outcome.NOT_AUTHORIZED, BREAKS_A_RULE, owner="C-200"),
            Situation(Outcome.NOT_AUTHORIZED, BREAKS_A_RULE, owner="C-200", status="SHIPPED"),
        ],
    ),
    "again": (
        "Checks again after the yes",
        [Situation(Outcome.REJECTED, CHECKS_ONLY_ONCE, asks=1, meanwhile="RETURNED")],
    ),
}

EXERCISE = Exercise(
    "10_side_effects",
    "Side effects",
    checks=[
        *(
            Check(name, title, ["make_cancel_once"], partial(cancels, keys, bank_down_at))
            for name, (title, keys, bank_down_at) in CANCELS.items()
        ),
        Check(
            "key",
            "One key for a retry, and another for all else",
            ["request_key"],
            keys_requests,
            2,
        ),
        *(
            Check(name, title, ["return_gate"], partial(gates, situations))
            for name, (title, situations) in GATES.items()
        ),
    ],
    written=[Written("approval_limits", "When does approval stop protecting the shop?")],
)
