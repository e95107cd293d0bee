"""The approval widget: you send the customer's message, and then decide as the shop's staff."""

from ordersupport.display.forms.chosen_model import with_innermost
from ordersupport.display.forms.form import QuestionForm
from ordersupport.display.forms.model_picker import ModelPicker
from ordersupport.display.forms.session import Application
from ordersupport.display.live import LiveView
from ordersupport.display.tables import table
from ordersupport.display.view import View
from ordersupport.guardrails.approval import Approver
from ordersupport.model import Model
from ordersupport.shop.desk import OrderDesk


def approval_widget(
    model: Model, question: str, customer_id: str = "C-100", *, seconds: float = 60
) -> LiveView:
    """A form with a shop of its own, in which each change waits `seconds` for your click."""

    def make_shop(chosen: Model, approver: Approver) -> Application:
        desk = OrderDesk(approver, seconds=seconds)
        assistant = desk.assistant(with_innermost(model, chosen))
        return Application(assistant, lambda: orders_table(desk, customer_id))

    picker = ModelPicker.offering(model)
    form = QuestionForm(make_shop, picker, question, [customer_id], single_messages=True)
    purpose = "Send the message, then approve or deny each call that the model asks for."
    return form.view("Approval widget", "You are the approver.", purpose)


def orders_table(desk: OrderDesk, customer_id: str) -> View:
    """What is true in the shop, whatever the assistant says."""
    return table(
        {
            "order": order.order_id,
            "status": order.status,
            "address": order.address,
            "refunded": sum(paid for number, paid in desk.refunds if number == order.order_id),
        }
        for order in desk.store.orders_of(customer_id)
    )
