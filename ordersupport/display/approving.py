"""The approval widget: you send the customer's message, and then decide as the shop's staff."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as widgets

from ordersupport.display.background import Job, Paused, wait_for_click
from ordersupport.display.controls import button, row, text_box
from ordersupport.display.form import RunForm
from ordersupport.display.live import LiveView
from ordersupport.display.tables import table
from ordersupport.display.view import View, render
from ordersupport.guardrails.approval import ApprovalRequest, Decision
from ordersupport.messages import Message, Reply
from ordersupport.model import Model, ModelError, ScriptedModel, ToolSpec, info_of
from ordersupport.run import Run
from ordersupport.shop.desk import OrderDesk
from ordersupport.tracing import advance_clock, current_span

DECISION_LABELS = {
    Decision.APPROVED: "Approved",
    Decision.DENIED: "Denied",
    Decision.TIMED_OUT: "No decision in time, so denied",
    Decision.CANCELLED: "The run was stopped, so denied",
}


def approval_widget(
    model: Model, question: str, customer_id: str = "C-100", *, seconds: float = 60
) -> LiveView:
    """A form with a shop of its own, in which each change waits `seconds` for your click."""
    form = ApprovalForm(model, question, customer_id, seconds)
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


class ApprovalCard(widgets.VBox):  # type: ignore[misc]
    """A card whose buttons belong to one request, so a late click cannot decide the next one."""

    def __init__(
        self, request: ApprovalRequest, on_click: Callable[["ApprovalCard"], None]
    ) -> None:
        def decide(decision: Decision) -> None:
            request.decide(decision)
            on_click(self)

        self.request, self.words = request, widgets.HTML()
        approve, deny = partial(decide, Decision.APPROVED), partial(decide, Decision.DENIED)
        self.approve = button("Approve", approve, button_style="success", layout={})
        self.deny = button("Deny", deny, button_style="danger", layout={})
        super().__init__([self.words, widgets.HBox([self.approve, self.deny])])
        self.draw()

    def draw(self) -> None:
        decision = self.request.decision
        self.approve.disabled = self.deny.disabled = decision is not None
        self.words.value = render("approval", request=self.request, labels=DECISION_LABELS)


class CachedModel:
    """A model that is asked once for each turn of a question, however often the run is repeated."""

    def __init__(self, model: Model) -> None:
        self.model, self.info = model, info_of(model)
        self._replies: dict[int, tuple[Reply, float]] = {}  # by the length of the history

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        if len(messages) in self._replies:
            reply, seconds = self._replies[len(messages)]
            advance_clock(seconds)
            return reply
        opened = current_span()
        reply = self.model.reply(messages, tools)
        seconds = (opened.trace.now() - opened.start_ns) / 1e9 if opened else 0
        self._replies[len(messages)] = reply, seconds
        return reply


class ApprovalForm(RunForm):
    """A form with a shop of its own, `desk`, and a card for each call that needs approval.

    Where a run cannot wait for a click, it is paused. The click then resumes it, by repeating
    everything in a new shop with the same replies and decisions.
    """

    def __init__(self, model: Model, question: str, customer_id: str, seconds: float) -> None:
        super().__init__(text_box(customer_id, question), "Send", self._ask)
        self.model, self.customer_id = model, customer_id
        self.desk = OrderDesk(self._ask_a_person, seconds=seconds)
        self._requests: list[ApprovalRequest] = []
        self._repeating: deque[ApprovalRequest] = deque()
        self._resume: Callable[[], None] | None = None

        self.cards = widgets.VBox()
        self.orders = widgets.HTML(orders_table(self.desk, customer_id).html)
        top = row(self.question, *self.buttons)
        self.children = [top, self.cards, self.notice, self.orders, self.panel]

    def _ask(self) -> None:
        self.set_running(True)
        self.cards.children = ()
        self.panel.show(None)
        self._start(self.question.value, CachedModel(self.model))

    def _start(self, question: str, model: Model) -> None:
        def work(job: Job) -> Run:
            return self.desk.assistant(model).ask(question, self.customer_id, cancel=job.cancel)

        def finish_or_pause(outcome: Run | BaseException) -> None:
            self.orders.value = orders_table(self.desk, self.customer_id).html
            if isinstance(outcome, Paused):
                self._resume = partial(self._repeat, question, model)
            else:
                self.say("")
                self.finish(outcome)

        self.say("Waiting for the model.", "waiting")
        self.job = Job(work, finish_or_pause, needs_clicks=True)
        self.job.start()

    def _ask_a_person(self, request: ApprovalRequest) -> None:
        if self._repeating:
            request.decide(self._repeating.popleft().decision or Decision.DENIED)
            return
        self._requests.append(request)
        card = ApprovalCard(request, self._decided)
        self.cards.children += (card,)
        self.say("Waiting for your decision.", "waiting")
        wait_for_click(request.wait)
        self.say("Waiting for the model.", "waiting")
        card.draw()

    def _decided(self, card: ApprovalCard) -> None:
        if self._resume and card.request is self._requests[-1]:
            resume, self._resume = self._resume, None
            card.draw()
            resume()

    def _repeat(self, question: str, model: Model) -> None:
        self._repeating = deque(self._requests)
        self.desk = OrderDesk(self._ask_a_person, seconds=self.desk.seconds)
        for run in self.runs:
            script = ScriptedModel(*run.replies, ModelError(run.reason or "", run.message))
            self.desk.assistant(script).ask(run.question, self.customer_id)
        self._start(question, model)
