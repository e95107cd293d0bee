"""What the question form and the approval form share: they ask an agent, and show the run."""

from collections.abc import Callable

import ipywidgets as widgets

from ordersupport.display import background
from ordersupport.display.background import Job
from ordersupport.display.controls import COLUMN, button, on_enter
from ordersupport.display.live import LiveView
from ordersupport.display.run_panel import RunPanel
from ordersupport.display.view import render
from ordersupport.run import Run


class RunForm(widgets.VBox):  # type: ignore[misc]
    """A form that makes one run at a time. `runs` holds every run that it has made.

    A subclass lays out the widgets. Its `on_ask` starts a job that ends in `finish`.
    """

    def __init__(self, question: widgets.Text, label: str, on_ask: Callable[[], None]) -> None:
        super().__init__(layout=COLUMN)
        self.runs: list[Run] = []
        self.job: Job | None = None

        def ask_if_idle() -> None:
            if not self.ask.disabled:  # Enter and a double click arrive even when it is disabled
                on_ask()

        self.question = question
        on_enter(question, ask_if_idle)
        self.ask = button(label, ask_if_idle, button_style="primary")
        self.stop = button("Stop", self._cancel, disabled=True)
        # Without threads, no click can arrive during a run.
        self.buttons = [self.ask, self.stop] if background.has_threads() else [self.ask]
        self.notice, self.panel = widgets.HTML(), RunPanel()

    def view(self, name: str, title: str, purpose: str) -> LiveView:
        """The form, with the card that a notebook shows in its place when it has no kernel."""
        question = self.question.value
        card = render("form", title=title, purpose=purpose, question=question)
        return LiveView(card, f"{name}, starting from: {question}", self)

    def set_running(self, running: bool) -> None:
        self.ask.disabled, self.stop.disabled = running, not running

    def say(self, text: str, tone: str = "plain") -> None:
        self.notice.value = render("notice", text=text, tone=tone) if text else ""

    def show_run(self, run: Run) -> None:
        self.panel.show(run)

    def finish(self, outcome: Run | BaseException) -> None:
        """Show the run, or the exception that came in its place."""
        try:
            if isinstance(outcome, Run):
                self.runs.append(outcome)
                self.show_run(outcome)
            elif isinstance(outcome, KeyboardInterrupt):
                self.say("Interrupted. You can ask again.", "error")
            elif isinstance(outcome, ValueError):  # its message is written for the user
                self.say(str(outcome), "error")
            else:
                self.say(f"{type(outcome).__name__}: {outcome}", "error")
        finally:
            self.set_running(False)

    def _cancel(self) -> None:
        if self.job:
            self.job.cancel.set()
