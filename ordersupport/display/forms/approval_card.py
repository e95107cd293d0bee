"""The card on which a person approves or denies one call."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets

from ordersupport.display.controls import button, row, show_if
from ordersupport.display.view import announced, render
from ordersupport.guardrails.approval import ApprovalRequest, Decision

DECISION_LABELS = {
    Decision.APPROVED: "Approved",
    Decision.DENIED: "Denied",
    Decision.TIMED_OUT: "Expired. No decision in time, so denied",
    Decision.CANCELLED: "The run was stopped, so denied",
}


class ApprovalCard(widgets.VBox):  # type: ignore[misc]
    """A card whose buttons belong to one request, so a late click cannot decide the next one."""

    def __init__(self, request: ApprovalRequest, on_decision: Callable[[], object]) -> None:
        self.request, self._on_decision, self.words = request, on_decision, widgets.HTML()
        approve, deny = (partial(self.decide, way) for way in (Decision.APPROVED, Decision.DENIED))
        self.approve = button("Approve", approve, button_style="success")
        self.deny = button("Deny", deny, button_style="danger")
        self.buttons = row(self.approve, self.deny).add_class("needs-run")
        super().__init__([self.words, self.buttons])
        self.draw()

    def decide(self, decision: Decision) -> None:
        if self.request.decision is None:
            self.request.decide(decision)
            self.draw()
            self._on_decision()

    def draw(self) -> None:
        show_if(self.request.decision is None, self.buttons)
        words = render("approval", request=self.request, labels=DECISION_LABELS)
        self.words.value = announced(words)
