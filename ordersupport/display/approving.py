"""The approval widget: you send the customer's message, and then decide as the shop's staff.

A kernel that is busy with a cell may take no clicks, so a run that waited for one inside a cell
would wait in vain. Here the run has a thread of its own, and the kernel stays free.
"""

from threading import Thread

import ipywidgets as widgets

from ordersupport.display.run_panel import RunPanel
from ordersupport.display.tables import table
from ordersupport.display.view import View, render
from ordersupport.model import Model
from ordersupport.run import Run
from ordersupport.shop.approval import ApprovalRequest, Decision
from ordersupport.shop.desk import OrderDesk

WORDS = {
    Decision.APPROVED: "Approved",
    Decision.DENIED: "Denied",
    Decision.TIMED_OUT: "No decision in time, so denied",
}


def approval_widget(
    model: Model, question: str, customer_id: str = "C-100", *, seconds: float = 60
) -> View:
    """A form with a shop of its own, in which each change waits `seconds` for your click."""
    text = f"Approval widget, starting from: {question}"
    advice = "Run this cell in JupyterLab to send the message, and to approve or deny the call."
    still = render("notice", text=f"{text} {advice}", tone="model")
    return View(still, text, ApprovalForm(model, question, customer_id, seconds))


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


class ApprovalCard(widgets.VBox):  # type: ignore[misc]
    """Its buttons belong to one request, so a late click can never land on the next one."""

    def __init__(self, request: ApprovalRequest) -> None:
        self.request = request
        self.words = widgets.HTML()
        self.approve = widgets.Button(description="Approve", button_style="success")
        self.deny = widgets.Button(description="Deny", button_style="danger")
        self.approve.on_click(lambda _: request.approve())
        self.deny.on_click(lambda _: request.deny())
        super().__init__([self.words, widgets.HBox([self.approve, self.deny])])
        self.draw()

    def draw(self) -> None:
        decision = self.request.decision
        self.approve.disabled = self.deny.disabled = decision is not None
        self.words.value = render("approval", request=self.request, decision=decision, words=WORDS)


class ApprovalForm(widgets.VBox):  # type: ignore[misc]
    """`desk` is its shop, and `runs` holds every run that it has made."""

    def __init__(self, model: Model, question: str, customer_id: str, seconds: float) -> None:
        self.customer_id = customer_id
        self.desk = OrderDesk(self._ask_a_person, seconds=seconds)
        self.assistant = self.desk.assistant(model)
        self.runs: list[Run] = []

        self.question = widgets.Text(question, description=customer_id, layout={"flex": "1"})
        self.submit = widgets.Button(description="Send", button_style="primary")
        self.submit.on_click(self._start)
        self.cards, self.notice, self.panel = widgets.VBox(), widgets.HTML(), RunPanel()
        self.orders = widgets.HTML(orders_table(self.desk, customer_id).html)
        top = widgets.HBox([self.question, self.submit])
        parts = [top, self.cards, self.notice, self.orders, self.panel]
        super().__init__(parts, layout={"max_width": "790px"})

    def _start(self, _: object) -> None:
        if self.submit.disabled:  # the second half of a double click
            return
        self.submit.disabled = True
        self.cards.children = ()
        self.panel.show(None)
        self._waiting_for("the model")
        Thread(target=self._run, args=[self.question.value], daemon=True).start()

    def _run(self, question: str) -> None:
        try:
            self.runs.append(self.assistant.ask(question, self.customer_id))
            self.panel.show(self.runs[-1])
            self.notice.value = ""
        except Exception as error:  # raised in a thread, it would be seen by nobody
            self.notice.value = render("notice", text=str(error), tone="error")
        finally:
            self.orders.value = orders_table(self.desk, self.customer_id).html
            self.submit.disabled = False

    def _ask_a_person(self, request: ApprovalRequest) -> None:
        card = ApprovalCard(request)
        self.cards.children += (card,)
        self._waiting_for("your decision")
        request.wait()
        self._waiting_for("the model")
        card.draw()

    def _waiting_for(self, what: str) -> None:
        self.notice.value = render("notice", text=f"Waiting for {what}.", tone="waiting")
