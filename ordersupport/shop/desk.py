"""The tools that change an order. No assistant has them unless an OrderDesk made it."""

import hashlib
import json
from dataclasses import dataclass
from decimal import Decimal
from threading import Lock
from typing import Annotated, Any

from pydantic import Field

from ordersupport.guardrails.approval import Approver, approved
from ordersupport.messages import Outcome, ToolCall
from ordersupport.model import Model
from ordersupport.shop.assistant import Assistant
from ordersupport.shop.store import Order, Store
from ordersupport.shop.tools import OrderId, own_order, shop_tools
from ordersupport.tools import Tool, ToolAnswer
from ordersupport.tracing import span

Address = Annotated[str, Field(description="The new delivery address")]
ADDRESS_LENGTHS = range(5, 201)

# The same words for every kind of denial. The trace says which it was.
NOT_APPROVED = ToolAnswer("Staff did not approve this, so the order is unchanged.", Outcome.DENIED)


@dataclass(frozen=True)
class OrderChange:
    """A cancellation or, with an address, a change of address."""

    customer_id: str
    order_id: str
    address: str | None = None

    @classmethod
    def of(cls, customer_id: str, orderId: str, address: str | None = None) -> "OrderChange":
        """The change in a normal form, so that "#1043" and "1043" are one change."""
        tidy_address = address and " ".join(address.split())
        return cls(customer_id, orderId.strip().removeprefix("#"), tidy_address)

    @property
    def key(self) -> str:
        """The idempotency key: made from what is asked, since each retry has a new call id."""
        asked = json.dumps([self.customer_id, self.order_id, self.address])
        return hashlib.sha256(asked.encode()).hexdigest()[:16]

    def effect_on(self, order: Order) -> str:
        what = f"order {order.order_id} ({order.item})"
        if self.address is None:
            return f"Cancel {what} and refund {order.total}."
        return f"Send {what} to the new address, instead of {order.address}."


@dataclass(frozen=True)
class Receipt:
    key: str
    answer: ToolAnswer


class OrderDesk:
    """The part of the shop that changes orders: it checks, asks, checks again, and acts once."""

    def __init__(
        self, approver: Approver | None = None, *, store: Store | None = None, seconds: float = 60
    ) -> None:
        self.approver, self.seconds = approver, seconds
        self.store = store or Store.load()
        self.refunds: list[tuple[str, Decimal]] = []
        # Each order's latest change only. Address A, then B, then A again is no repeat.
        self._receipts: dict[str, Receipt] = {}
        self._lock = Lock()

    def assistant(self, model: Model, **options: Any) -> Assistant:
        """An assistant with this desk's tools. `options` are as for `Assistant`."""
        return Assistant(model, tools=lambda _, who: self.tools(who), store=self.store, **options)

    def tools(self, customer_id: str) -> list[Tool]:
        def read_order_note(orderId: OrderId) -> str | ToolAnswer:
            """Read the note on one order."""
            order = own_order(self.store, customer_id, orderId)
            return order if isinstance(order, ToolAnswer) else order.note or "There is no note."

        def cancel_order(orderId: OrderId) -> ToolAnswer:
            """Cancel one order that has not been shipped."""
            return self._apply(OrderChange.of(customer_id, orderId))

        def change_address(orderId: OrderId, address: Address) -> ToolAnswer:
            """Change the delivery address of one order that has not been shipped."""
            return self._apply(OrderChange.of(customer_id, orderId, address))

        def gate(call: ToolCall) -> ToolAnswer | None:
            return self._gate(call, OrderChange.of(customer_id, **call.arguments))

        changing = [Tool(cancel_order, gate=gate), Tool(change_address, gate=gate)]
        return [*shop_tools(self.store, customer_id), Tool(read_order_note), *changing]

    def _gate(self, call: ToolCall, change: OrderChange) -> ToolAnswer | None:
        """Nobody is asked about a change that could not be made anyway."""
        with self._lock:
            order = self._check(change, "before_approval")
        if isinstance(order, ToolAnswer):
            return order
        if approved(self.approver, call, change.customer_id, change.effect_on(order), self.seconds):
            return None
        return NOT_APPROVED

    def _apply(self, change: OrderChange) -> ToolAnswer:
        """People take their time, and meanwhile an order can ship. So check again."""
        with self._lock:
            order = self._check(change, "before_change")
            if isinstance(order, ToolAnswer):
                return order
            noted = {"change.key": change.key, "change.summary": change.effect_on(order)}
            with span("change.apply", noted):
                if change.address is None:
                    order.status, order.expected_delivery = "CANCELLED", None
                    self.refunds.append((order.order_id, order.total))
                    answer = _about(order, refund=order.total)
                else:
                    order.address = change.address
                    answer = _about(order, newAddress=order.address)
                self._receipts[order.order_id] = Receipt(change.key, answer)
            return answer

    def _check(self, change: OrderChange, stage: str) -> Order | ToolAnswer:
        """The order to change, or the answer to give instead."""
        with span("change.check", {"change.stage": stage, "change.key": change.key}) as check:
            check.attributes["change.outcome"], found = self._verdict(change)
        return found

    def _verdict(self, change: OrderChange) -> tuple[str, Order | ToolAnswer]:
        order = own_order(self.store, change.customer_id, change.order_id)
        if isinstance(order, ToolAnswer):
            return str(order.outcome), order
        receipt = self._receipts.get(order.order_id)
        # A receipt states a status, so it is given again only while that is still true.
        if (
            receipt
            and receipt.key == change.key
            and receipt.answer.content["status"] == order.status
        ):
            return "repeat", receipt.answer
        if order.status != "PROCESSING":
            error = f"The order is already {order.status.lower()}, so it cannot be changed."
            return "wrong_state", _about(order, Outcome.REJECTED, error=error)
        address = change.address
        if address is not None and not (len(address) in ADDRESS_LENGTHS and address.isprintable()):
            error = f"An address is {ADDRESS_LENGTHS[0]} to {ADDRESS_LENGTHS[-1]} plain characters."
            return "bad_address", _about(order, Outcome.REJECTED, error=error)
        return "allowed", order


def _about(order: Order, outcome: Outcome = Outcome.OK, **details: object) -> ToolAnswer:
    """An answer in the shape of a lookup's result, so that the status guard can read it."""
    return ToolAnswer({"orderId": order.order_id, "status": order.status, **details}, outcome)
