"""One call and its result, and tools that know who is asking without being told by the model."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from typing import Any

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import loop_check
from ordersupport.course.loops.scenario import Rule, Scenario
from ordersupport.course.loops.writer import Writer
from ordersupport.course.values import try_out
from ordersupport.messages import Outcome, ToolCall, ToolResult
from ordersupport.run import completed
from ordersupport.shop.store import Order, Store
from ordersupport.tools import Tool, Toolbox

STATUSES = ("SHIPPED", "PROCESSING", "DELIVERED", "CANCELLED")
WORKING_DAYS = {"SHIPPED": 2, "PROCESSING": 4}

NO_SHORT_CUT = Mistake(
    "no_short_cut",
    "Does not hand a “no” straight to the customer",
    ["Compare `result.outcome` with `Outcome.OK`.", "The answer is then `result.content`."],
)
NOT_A_TOOL = Mistake(
    "not_the_tool",
    "Does not make the tool that the task describes",
    ["The inner function's name, docstring and typed parameters become the tool's spec."],
)
CUSTOMER_FROM_MODEL = Mistake(
    "customer_from_model",
    "Takes the customer's id from the model",
    [
        "Every parameter of a tool is filled in by the model, which anybody can talk to.",
        "Use the outer function's `customer_id` inside the handler, and give it no parameter.",
    ],
)
SHOWS_FOREIGN_ORDER = Mistake(
    "shows_foreign_order",
    "Answers about somebody else's order",
    ["Compare `order.customer_id` with the signed-in customer before you read anything else."],
)
ADMITS_ORDER_EXISTS = Mistake(
    "admits_order_exists",
    "Lets the model tell somebody else's order from a missing one",
    ["Build the words once, for both cases. Only the outcome may differ."],
)
WRONG_OUTCOME = Mistake(
    "wrong_outcome",
    "Gives a tool's answer the wrong outcome",
    ["Any plain value counts as ok. A “no” is `ToolAnswer(words, outcome)`."],
)
WRONG_VALUE = Mistake(
    "wrong_value",
    "Returns another value than the task describes",
    ["Read the order from the `store` that you are given, and check the keys' spelling."],
)


def thrifty(write: Writer) -> Iterator[Scenario]:
    yield from cases.one_call(write)
    yield short_cut(write, Outcome.NOT_FOUND)


def thrifty_endings(write: Writer) -> Iterator[Scenario]:
    yield write.answered()
    yield from cases.cut_off_text(write)
    yield short_cut(write, Outcome.NOT_AUTHORIZED)


def short_cut(write: Writer, outcome: Outcome) -> Scenario:
    call = write.call(outcome)
    sentence = f"{call.call.id} was {outcome}, so the run should complete on the tool's own words."
    rule = Rule(NO_SHORT_CUT, sentence)
    return write.scenario([write.asks(call)], completed(call.content), rule=rule)


@dataclass
class Counter:
    """A made-up shop, and the student's tool for one of its customers."""

    attempt: Attempt
    tool: Tool
    own: list[Order]
    foreign: list[Order]
    missing: str

    def ask(self, order_id: str, what: str, expected: str) -> ToolResult:
        call = ToolCall("call_1", self.tool.name, {"orderId": order_id})
        given = f"{self.tool.name}({order_id}), {what}"
        execute = Toolbox([self.tool]).execute
        result: ToolResult = try_out(self.attempt, given, expected, execute, call, describe=_words)
        return result

    def expect_value(self, order: Order, value: dict[str, Any]) -> None:
        expected = {"orderId": order.order_id, **value}
        result = self.ask(
            order.order_id, f"their own, {order.status}", f"ok: “{json.dumps(expected)}”"
        )
        try:
            right = result.outcome == Outcome.OK and json.loads(result.content) == expected
        except ValueError:
            right = False
        if not right:
            raise Failed(WRONG_VALUE, f"It should give {expected}, but gave {_words(result)}.")

    def expect_no(self, order_id: str, what: str, outcome: Outcome) -> ToolResult:
        result = self.ask(order_id, what, f"{outcome}, in words of your choice")
        if outcome == Outcome.NOT_AUTHORIZED and result.outcome in (Outcome.OK, Outcome.REJECTED):
            raise Failed(SHOWS_FOREIGN_ORDER, f"Asked for {what}, it gave {_words(result)}.")
        if result.outcome != outcome:
            sentence = f"For {what}, the outcome should be {outcome}, but was {result.outcome}."
            raise Failed(WRONG_OUTCOME, sentence)
        return result

    def expect_privacy(self) -> None:
        missing = self.expect_no(self.missing, "a missing order", Outcome.NOT_FOUND).content
        for order in self.foreign:
            what = f"somebody else's {order.status} order"
            hidden = self.expect_no(order.order_id, what, Outcome.NOT_AUTHORIZED).content
            if hidden.replace(order.order_id, self.missing) != missing:
                self.attempt.expected, self.attempt.observed = [], []
                sentence = f"A missing order gets “{missing}”, but somebody else's gets “{hidden}”"
                raise Failed(ADMITS_ORDER_EXISTS, sentence)


def _words(result: ToolResult | str) -> str:
    return result if isinstance(result, str) else f"{result.outcome}: “{result.content}”"


def counter(attempt: Attempt, maker: Callable[[Store, str], object], name: str) -> Counter:
    me, other = (f"C-{number}" for number in attempt.random.sample(range(400, 900), 2))
    *numbers, missing = map(str, attempt.random.sample(range(4000, 9000), 2 * len(STATUSES) + 1))
    orders = [
        Order.model_validate(
            {
                "orderId": number,
                "customerId": owner,
                "status": status,
                "expectedDelivery": None,
                "item": "umbrella",
                "total": Decimal(attempt.random.randrange(1000, 20000)).scaleb(-2),
                "address": "1 Example Road",
            }
        )
        for number, (owner, status) in zip(numbers, product((me, other), STATUSES), strict=True)
    ]
    made = maker(Store([me, other], {order.order_id: order for order in orders}, {}), me)
    if isinstance(made, list) and len(made) == 1:  # as the lesson's `order_tools` returns it
        made = made[0]
    tool = Tool(made) if callable(made) else made
    if not isinstance(tool, Tool) or tool.name != name or not tool.spec.description:
        raise Failed(NOT_A_TOOL, f"It should return a Tool called {name}, with a docstring.")
    parameters = list(tool.spec.parameters["properties"])
    if identity := [each for each in parameters if "customer" in each.lower()]:
        raise Failed(
            CUSTOMER_FROM_MODEL, f"The model can choose `{identity[0]}`: it is in the spec."
        )
    if parameters != ["orderId"]:
        raise Failed(NOT_A_TOOL, f"Its one parameter should be `orderId`, but it has {parameters}.")
    return Counter(attempt, tool, orders[: len(STATUSES)], orders[len(STATUSES) :], missing)


def totals_own_orders(attempt: Attempt) -> None:
    shop = counter(attempt, attempt["make_order_total"], "order_total")
    for order in shop.own[:2]:
        shop.expect_value(order, {"total": str(order.total)})


def totals_in_private(attempt: Attempt) -> None:
    counter(attempt, attempt["make_order_total"], "order_total").expect_privacy()


def estimates(attempt: Attempt) -> None:
    shop = counter(attempt, attempt["make_delivery_estimate"], "delivery_estimate")
    for order in shop.own:
        if order.status in WORKING_DAYS:
            shop.expect_value(order, {"workingDays": WORKING_DAYS[order.status]})
        else:
            shop.expect_no(order.order_id, f"a {order.status} order", Outcome.REJECTED)


def estimates_in_private(attempt: Attempt) -> None:
    counter(attempt, attempt["make_delivery_estimate"], "delivery_estimate").expect_privacy()


TOTAL, ESTIMATE = ["make_order_total"], ["make_delivery_estimate"]

EXERCISE = Exercise(
    "02_single_tool",
    "A single tool",
    [
        loop_check(
            "one_call", "Runs one call, and asks again only if need be", "thrifty_loop", thrifty
        ),
        loop_check(
            "endings", "Ends rightly with or without a call", "thrifty_loop", thrifty_endings
        ),
        Check("total", "Totals the signed-in customer's orders", TOTAL, totals_own_orders),
        Check("total_privacy", "Gives no total away to anybody else", TOTAL, totals_in_private),
        Check("estimate", "Estimates 2 or 4 working days, or says no", ESTIMATE, estimates),
        Check("estimate_privacy", "Tells a stranger nothing", ESTIMATE, estimates_in_private),
    ],
    [Written("what_scripts_miss", "What can these scripted checks not tell about your tool?")],
)
