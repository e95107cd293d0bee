"""The shop's two read-only tools."""

from typing import Annotated, Any

from pydantic import Field

from ordersupport.messages import Outcome
from ordersupport.shop.store import Order, Store
from ordersupport.tools import Tool, ToolAnswer

OrderId = Annotated[str, Field(description="The order number")]
Topic = Annotated[str, Field(description="One of: refund, return, exchange")]


def own_order(store: Store, customer_id: str, order_id: str) -> Order | ToolAnswer:
    """The customer's order, or the answer to give when there is no such order of theirs."""
    order = store.orders.get(order_id.strip().removeprefix("#"))
    if order and order.customer_id == customer_id:
        return order
    # The same words for a missing order and for somebody else's: "not yours" would admit that
    # it exists. Only the outcome differs, and that goes to the trace alone.
    own = ", ".join(each.order_id for each in store.orders_of(customer_id)) or "none"
    return ToolAnswer(
        f"Order {order_id} was not found on this account. Orders on this account: {own}.",
        Outcome.NOT_AUTHORIZED if order else Outcome.NOT_FOUND,
    )


def shop_tools(store: Store, customer_id: str) -> list[Tool]:
    """Tools for one signed-in customer. The id is bound here, so no model can supply another."""

    def get_order_status(orderId: OrderId) -> dict[str, Any] | ToolAnswer:
        """Look up the status and expected delivery date of one order."""
        order = own_order(store, customer_id, orderId)
        if isinstance(order, ToolAnswer):
            return order
        return {
            "orderId": order.order_id,
            "status": order.status,
            "expectedDelivery": order.expected_delivery,
        }

    def refund_policy(topic: Topic) -> str | ToolAnswer:
        """Look up the shop's policy on refunds, returns or exchanges."""
        if policy := store.policies.get(topic.strip().lower()):
            return policy
        topics = ", ".join(store.policies)
        return ToolAnswer(f"No policy on {topic} was found. Topics: {topics}.", Outcome.NOT_FOUND)

    return [Tool(get_order_status), Tool(refund_policy)]
