"""One call and its result, and tools that know who is asking without being told by the model."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import product
from typing import Any

from ordersupport.course.comparison import CaseRandom, Flaws, Part, Unspecified
from ordersupport.course.exercise import Check, Exercise, Written
from ordersupport.course.loops.judge import LoopTask
from ordersupport.course.loops.reference import RUN_TOOLS
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Message, Outcome, StopReason
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, completed, unfinished
from ordersupport.shop.store import Order, Store
from ordersupport.tools import Tool, ToolAnswer, Toolbox
from ordersupport_checks._loops import early_branch_for, without_failures
from ordersupport_checks._values import run_tool

TOTALS = {"SHIPPED": "89.00", "PROCESSING": "7.50", "DELIVERED": "1250.99", "CANCELLED": "0.00"}
WORKING_DAYS = {"SHIPPED": 2, "PROCESSING": 4}


def thrifty_loop(
    model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits, flaws: Flaws = ()
) -> Ending:
    reply = model.reply(messages, toolbox.specs)
    messages.append(reply.message)
    if early_branch_for(reply, limits.max_turns == 1) == RUN_TOOLS:
        if len(reply.calls) > 1:
            raise Unspecified
        result = toolbox.execute(reply.calls[0])
        messages.append(result.message)
        is_no = result.outcome != Outcome.OK
        if is_no and (result.outcome == Outcome.NOT_FOUND or "not_found_only" not in flaws):
            return completed(result.content)
        reply = model.reply(messages, toolbox.specs)
        messages.append(reply.message)
        if reply.is_empty or (reply.calls and reply.stop != StopReason.TOOL_USE):
            raise Unspecified
    if reply.stop == StopReason.END_TURN:
        return completed(reply.text)
    return unfinished(reply.stop, reply.text)


def _tool_for(name: str, value_of: Callable[[Order], Any], store: Store, customer_id: str) -> Tool:
    def handler(orderId: str) -> Any:
        """Look up one order."""
        order = store.orders.get(orderId)
        if order is None or order.customer_id != customer_id:
            outcome = Outcome.NOT_AUTHORIZED if order else Outcome.NOT_FOUND
            return ToolAnswer(f"Order {orderId} was not found.", outcome)
        value = value_of(order)
        return {"orderId": orderId, **value} if value else ToolAnswer("No.", Outcome.REJECTED)

    handler.__name__ = name
    return Tool(handler)


def total_of(order: Order) -> dict[str, str]:
    return {"total": str(order.total)}


def estimate_of(order: Order) -> dict[str, int]:
    return {"workingDays": WORKING_DAYS[order.status]} if order.status in WORKING_DAYS else {}


def orders(rng: CaseRandom) -> Iterator[tuple[str, Order]]:
    """The signed-in customer, and the order that they ask about."""
    for is_own, (status, total) in product((True, False), TOTALS.items()):
        number, customer = rng.numbers(2)
        nearly = rng.shape.choice((f"C-{customer}0", f"C-{customer[:-1]}"))
        owner = f"C-{customer}" if is_own else nearly
        fields = {"order_id": number, "customer_id": owner, "status": status}
        rest = {"expected_delivery": None, "item": "umbrella", "address": "1 Example Road"}
        yield f"C-{customer}", Order.model_validate(fields | rest | {"total": Decimal(total)})


def ask_about(name: str, maker: Any, case: tuple[str, Order], notes: Transcript) -> None:
    customer, order = case
    number, is_own = order.order_id, order.customer_id == customer
    # Each has another order too, so that owning some order is not enough.
    others = {
        other: order.model_copy(
            update={"order_id": other, "customer_id": owner, "total": Decimal(5)}
        )
        for other, owner in ((f"{number}1", customer), (number[:-1], order.customer_id))
    }
    store = Store([customer, order.customer_id], others | {number: order.model_copy()}, {})
    notes.given(f"{customer} is signed in. Order {number} is {order.customer_id}'s, {order.status}")
    tool = _described_tool(maker(store, customer), name)
    if not is_own:  # the owner signs in meanwhile, which must not change the first tool
        maker(store, order.customer_id)
    result = run_tool(tool, {"orderId": number})
    if not is_own and result.outcome in (Outcome.OK, Outcome.REJECTED):
        sentence = f"For another customer's order, it gave {result.outcome}: “{result.content}”"
        raise fault("shows_foreign_order", sentence)
    notes.value(str(result.outcome), "The outcome", key=result.outcome)
    if result.outcome == Outcome.OK:
        value: object = result.content
        with suppress(ValueError):
            value = json.loads(result.content)
        notes.value(value, "The value", key=[json.dumps(value, sort_keys=True)])
    if result.outcome == Outcome.REJECTED and not result.content.strip():
        raise fault("", "The answer should say why there is no estimate, but it is empty.")
    if not is_own:
        notes.given(f"the same call, in a shop that has no order {number}")
        empty_shop = Store(store.customers, others, {})
        missing = run_tool(_described_tool(maker(empty_shop, customer), name), {"orderId": number})
        notes.value(str(missing.outcome), "The outcome", key=missing.outcome)
        same = missing.content == result.content
        words = "the same for both" if same else f"“{result.content}” and “{missing.content}”"
        notes.value(words, "The text", key=same, mistake="admits_order_exists")


def _described_tool(made: Any, name: str) -> Tool:
    if isinstance(made, list) and len(made) == 1:  # as the lesson's `order_tools` returns it
        made = made[0]
    tool = Tool(made) if callable(made) else made
    if not isinstance(tool, Tool) or tool.name != name or not tool.spec.description:
        raise fault("not_the_tool", f"It should return a Tool called {name}, with a docstring.")
    parameters = list(tool.spec.parameters["properties"])
    if identity := [each for each in parameters if "customer" in each.lower()]:
        sentence = f"The model can choose `{identity[0]}`: it is in the tool definition."
        raise fault("customer_from_model", sentence)
    if parameters != ["orderId"]:
        raise fault("not_the_tool", f"It should have one parameter, `orderId`, not {parameters}.")
    return tool


def tool_checks(
    name: str, value_of: Callable[[Order], Any], check_id: str, title: str
) -> list[Check]:
    reference = partial(_tool_for, name, value_of)
    task = FunctionTask(f"make_{name}", reference, orders, partial(ask_about, name))
    return task.checks(
        Part(check_id, title, lambda notes: notes.case[0] == notes.case[1].customer_id),
        Part(f"{check_id}_privacy", "Is right for a missing order, and for another customer's"),
        essential=lambda _: False,  # each part stands alone: a wrong value is no leak
    )


THRIFTY = LoopTask(
    "thrifty_loop",
    thrifty_loop,
    without_failures,
    exact_answer=True,
    flaws=["not_found_only"],
    essential=lambda run: run.outcomes == [Outcome.NOT_FOUND],
)

EXERCISE = Exercise(
    "02_single_tool",
    "A single tool",
    [
        *THRIFTY.checks(
            Part(
                "one_call",
                "Is right when a call leads to an answer",
                lambda run: run.outcomes and run.ending.answer,
            ),
            Part("endings", "Is right in every other run"),
        ),
        *tool_checks("order_total", total_of, "total", "Is right for the customer's own order"),
        *tool_checks(
            "delivery_estimate",
            estimate_of,
            "estimate",
            "Is right for the customer's own order, in each status",
        ),
    ],
    [Written("what_scripts_miss", "What can these scripted checks not tell about your tool?")],
)
