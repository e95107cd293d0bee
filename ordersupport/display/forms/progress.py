"""A run that has not ended yet: whom it waits for, the text so far, and its finished spans."""

from collections.abc import Sequence
from time import monotonic

import ipywidgets as widgets

from ordersupport._runtime.resuming import once
from ordersupport.display import background
from ordersupport.display.timeline_chart import timeline
from ordersupport.display.view import alert, render
from ordersupport.guardrails.approval import ApprovalRequest
from ordersupport.messages import Message, Reply
from ordersupport.model import Model, ModelInfo, ToolSpec, info_of
from ordersupport.run import Limits, Run, Span, Status


class Progress:
    """The run's threads write to this, and its job draws it."""

    def __init__(self, question: str, user: str | None, job: background.Job) -> None:
        self.question, self.user, self.job, self.started = question, user, job, monotonic()
        self.model = ModelInfo("unknown", "not connected yet")
        self.turn, self.doing = 0, "Starting."
        self.pieces: list[str] = []
        self.spans: list[Span] = []
        self.requests: list[ApprovalRequest] = []

    @property
    def needs_decision(self) -> bool:
        return any(request.decision is None for request in self.requests)

    def begin_turn(self) -> None:
        self.turn += 1
        self.doing, self.pieces = f"Turn {self.turn}: waiting for the model.", []
        self.job.about_to_wait()

    def add_text(self, piece: str) -> None:
        self.pieces.append(piece)
        self.job.progressed()

    def add_span(self, span: Span) -> None:
        self.spans.append(span)
        if span.attributes.get("model.tool_calls"):
            self.doing = "The model asked for tools. Waiting for them."
        self.job.progressed()

    def add_request(self, request: ApprovalRequest) -> None:
        self.requests.append(request)
        self.job.about_to_wait()

    def as_run(self) -> Run:
        """Enough of a run to draw a timeline from."""
        return Run(
            Status.UNFINISHED,
            question=self.question,
            customer_id=self.user or "",
            model=self.model,
            limits=Limits(),
            tools=[],
            messages=[],
            replies=[],
            results=[],
            trace_id="",
            spans=sorted(self.spans, key=lambda span: span.start_ns),
        )


class ProgressPanel(widgets.VBox):  # type: ignore[misc]
    """Each part is sent to the page only when it changes."""

    def __init__(self) -> None:
        # Apart from the words, which change each second and would be read out each time.
        self.doing = widgets.HTML().add_class("needs-run")
        self.words, self.timeline = widgets.HTML(), widgets.HTML()
        self._spans_drawn = 0
        super().__init__([self.doing, self.words, self.timeline])

    def show(self, progress: Progress | None) -> None:
        self.doing.value = "" if progress is None else _doing(progress)
        self.words.value = "" if progress is None else _words(progress)
        count = len(progress.spans) if progress else 0
        if count != self._spans_drawn:
            self._spans_drawn = count
            self.timeline.value = timeline(progress.as_run()).html if progress and count else ""


def _doing(progress: Progress) -> str:
    doing = "Waiting for your decision." if progress.needs_decision else progress.doing
    return alert(doing, "waiting")


def _words(progress: Progress) -> str:
    seconds = int(monotonic() - progress.started)
    # Without threads, nothing can be drawn during a call to the model.
    is_ticking = background.has_threads() or progress.needs_decision
    text = "".join(progress.pieces)
    return render("progress", progress=progress, text=text, seconds=seconds, is_ticking=is_ticking)


class AnnouncedModel:
    """A model that announces each turn before its call, because a call can take many seconds."""

    def __init__(self, model: Model, progress: Progress) -> None:
        self.model, self.progress, self.info = model, progress, info_of(model)

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        once("turn", self.progress.begin_turn)
        return self.model.reply(messages, tools)
