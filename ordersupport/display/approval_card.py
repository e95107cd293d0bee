"""The card on which a person approves or denies one call."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets

from ordersupport.display.controls import button
from ordersupport.display.view import render
from ordersupport.guardrails.approval import ApprovalRequest, Decision

DECISION_LABELS = {
    Decision.APPROVED: "Approved",
    Decision.DENIED: "Denied",
    Decision.TIMED_OUT: "No decision in time, so denied",
    Decision.CANCELLED: "The run was stopped, so denied",
}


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
