"""The returns desk in a notebook: its data as a table, and a form for your own requests."""

from collections.abc import Callable

from ordersupport.agent import Agent
from ordersupport.display.forms.chosen_model import with_innermost
from ordersupport.display.forms.form import QuestionForm
from ordersupport.display.forms.model_picker import ModelPicker
from ordersupport.display.forms.session import Application
from ordersupport.display.live import LiveView
from ordersupport.display.tables import table
from ordersupport.display.view import View
from ordersupport.guardrails.approval import Approver
from ordersupport.model import Model
from ordersupport.shop.returns import REFUND, ReturnsDesk
from ordersupport.shop.returns_agent import returns_agent
from ordersupport.shop.returns_tasks import load_tasks


def desk_table(desk: ReturnsDesk) -> View:
    """What each customer has bought, and what has been changed since."""

    def row(customer: str) -> dict[str, str]:
        bought, changed = [], []
        for item_id, item in desk.items_of(customer).items():
            name = desk.product_of(item).name
            bought.append(f"{name} ({item.size})")
            if change := desk.changes.get(item_id):
                changed.append(f"{name}: {'refunded' if change == REFUND else f'size {change}'}")
        return {"customer": customer, "bought": ", ".join(bought), "changes": ", ".join(changed)}

    return table(map(row, desk.customers))


def returns_widget(
    model: Model, make_agent: Callable[[Model, ReturnsDesk], Agent] = returns_agent
) -> LiveView:
    """The question form on a new copy of the returns desk. It shows the state after each run."""

    def make_application(chosen: Model, _: Approver) -> Application:
        desk = ReturnsDesk.load()
        agent = make_agent(with_innermost(model, chosen), desk)
        return Application(agent, lambda: desk_table(desk))

    picker, users = ModelPicker.offering(model), ReturnsDesk.load().customers
    question = load_tasks()[0].request
    form = QuestionForm(make_application, picker, question, users, [make_agent])
    purpose = "Write a request, and compare the answer with the shop's state."
    return form.view("Returns desk", "Try the returns desk.", purpose)
