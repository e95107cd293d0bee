"""The lower half of a form: one run, in the view that the student picks."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

import ipywidgets as widgets

from ordersupport.display import background, wording
from ordersupport.display.controls import choice, row, show_if
from ordersupport.display.sequence import system_diagram
from ordersupport.display.states import state_diagram
from ordersupport.display.timeline_chart import timeline
from ordersupport.display.transcript import conversation, wrong_item_in
from ordersupport.display.view import View, alert, render
from ordersupport.messages import Message
from ordersupport.run import Run, Span

PICTURES: dict[str, Callable[[Run], View]] = {
    "Timeline": timeline,
    "States": state_diagram,
    "Sequence": system_diagram,
}
STEPS = "Turn by turn"


class RunPanel(widgets.VBox):  # type: ignore[misc]
    """Only the view on show is drawn, which keeps a redraw quick."""

    def __init__(self) -> None:
        self.run: Run | None = None
        self.ending, self.body = widgets.HTML(), widgets.HTML()
        self.view = choice(["Timeline", STEPS, "States", "Sequence"])
        self.turn = choice([1], "Turn")
        self.view.observe(self._draw, "value")
        self.turn.observe(self._draw, "value")
        self.turns = row(self.turn)
        parts = [self.ending, row(self.view), self.turns, self.body]
        super().__init__(parts, layout={"display": "none"})

    def show(self, run: Run | None, advice: str = "") -> None:
        """`advice` takes the place of the run's own message, which is then folded."""
        self.run = None  # so that choosing a turn draws nothing yet
        show_if(run, self)
        # In a browser, only the message says which setting lets this page reach a server.
        words = {"advice": advice, "unfolded": not background.has_threads(), "is_new": True}
        self.ending.value = render("run", run=run, timeline="", **words) if run else ""
        count = max(run.model_calls, 1) if run else 1
        self.turn.tooltips, self.turn.options = ["Turn"] * count, range(1, count + 1)
        self.turn.value = 1
        self.run = _without_message(run) if run and advice else run
        self._draw()

    def _draw(self, _: object = None) -> None:
        show_if(self.view.value == STEPS, self.turns)
        if self.run is None:
            self.body.value = ""
        elif self.view.value == STEPS:
            self.body.value = _turn_html(self.run, self.turn.value)
        else:
            self.body.value = PICTURES[self.view.value](self.run).html


def _without_message(run: Run) -> Run:
    """The run with only the reason in its spans, so that no picture gives other advice."""
    spans = [
        replace(span, error=run.reason) if span.error == run.message else span for span in run.spans
    ]
    return replace(run, spans=spans)


def _turn_html(run: Run, turn: int) -> str:
    if problem := wrong_item_in(run.messages):
        return alert(problem, "error")
    history = conversation(replace(run, messages=_history_up_to(run, turn))).html
    return alert(_what_happened(run, turn), "model") + history


def _history_up_to(run: Run, turn: int) -> list[Message]:
    """The messages up to the end of `turn`: its reply, and the results of that reply's calls."""
    answered = sum(not span.error for span in run.spans_named("model.call")[:turn])
    position = len(run.messages)
    asked_at = max((i for i, each in enumerate(run.messages) if each.role == "user"), default=0)
    for reply in reversed(run.replies[answered:]):  # a loop may have left any of them out
        found = (i for i in range(asked_at, position) if run.messages[i] == reply.message)
        position = max(found, default=position)
    return run.messages[:position]


def _what_happened(run: Run, turn: int) -> str:
    calls = run.spans_named("model.call")
    if not calls:
        return "The loop ended before it asked the model."
    span = calls[turn - 1]
    branch = span.attributes.get("model.branch", "")
    did = {"run_tools": "ran the tools", "ask_again": "asked again", "answer": "gave an answer"}
    if span.error:
        got = "The model call failed"
    else:
        asked = wording.counted(span.attributes["model.tool_calls"], "tool call")
        got = f"The model stopped with {span.attributes['model.stop_reason']} and {asked}"
        if (ran := _tool_calls_after(span, run)) < span.attributes["model.tool_calls"]:
            did["run_tools"] = f"ran only {ran} of them"
    return f"Turn {turn} of {len(calls)}. {got}. The loop {did.get(branch, f'stopped: {branch}')}."


def _tool_calls_after(model_call: Span, run: Run) -> int:
    later = run.spans[run.spans.index(model_call) + 1 :]
    this_turn = takewhile(lambda span: span.name != "model.call", later)
    return sum(span.name == "tool.call" for span in this_turn)
