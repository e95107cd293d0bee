"""OpenTelemetry spans, collected for each run. `harness.py` puts them around a loop."""

import math
from collections.abc import Callable
from contextlib import ContextDecorator, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from secrets import randbits
from time import monotonic, perf_counter_ns, time_ns
from typing import Any

from opentelemetry import context as otel_context
from opentelemetry import trace as otel

from ordersupport._runtime.budget import Budget
from ordersupport.run import Limits, Run, Span

# Other viewers know spans by OpenTelemetry's GenAI names, so each span carries those too.
OPERATIONS = {
    "assistant.request": "invoke_agent",
    "model.call": "chat",
    "tool.call": "execute_tool",
}
GEN_AI_NAMES = {
    "model.provider": "gen_ai.provider.name",
    "model.name": "gen_ai.request.model",
    "model.prompt_tokens": "gen_ai.usage.input_tokens",
    "model.output_tokens": "gen_ai.usage.output_tokens",
    "tool.name": "gen_ai.tool.name",
    "tool.call_id": "gen_ai.tool.call.id",
}
SAMPLED = otel.TraceFlags(otel.TraceFlags.SAMPLED)


def never() -> bool:
    return False


@dataclass
class Trace:
    """The spans of one run so far, and what they share."""

    tracer: otel.Tracer
    deadline: float
    spans: list["OpenSpan"] = field(default_factory=list)
    clock_offset_ns: int = field(default_factory=lambda: time_ns() - perf_counter_ns())
    user: str = ""
    is_cancelled: Callable[[], bool] = never
    on_end: Callable[["OpenSpan"], object] | None = None
    budget: Budget = field(default_factory=lambda: Budget(Limits()))
    outer: "Trace | None" = None  # of the run whose tool started this one
    children: list[Run] = field(default_factory=list)

    def now(self) -> int:
        return self.clock_offset_ns + perf_counter_ns()

    def nest_in(self, call: "OpenSpan") -> None:
        """A run inside another's tool keeps the same time, and stops when that call does."""
        self.outer, self.clock_offset_ns = call.trace, call.trace.clock_offset_ns
        self.deadline = min(self.deadline, call.deadline)
        own, outer = self.is_cancelled, call.trace.is_cancelled
        self.is_cancelled = own if outer is never else lambda: own() or outer()
        if call.shares_budget:
            self.budget.draw_on(call.trace.budget)


class OpenSpan:
    """A span that takes notes until the run ends: a model call learns its branch only later."""

    def __init__(self, trace: Trace, name: str, parent: "OpenSpan | None") -> None:
        self.trace, self.name, self.parent = trace, name, parent
        self.attributes: dict[str, Any] = {}
        self.error: str | None = None
        self.deadline: float = parent.deadline if parent else trace.deadline
        self.shares_budget = False  # with a run that starts inside this span
        self.start_ns, self.end_ns = trace.now(), 0
        # OpenTelemetry's current span may be the caller's or a tool's own, and is then the parent.
        # A thread that a loop has started knows of no current span, so it needs telling.
        context = otel_context.get_current()
        if parent and parent is not _current.get():
            context = parent.context
        self.otel_span = _start_span(trace.tracer, name, context, self.start_ns)
        self.context: otel_context.Context = otel.set_span_in_context(self.otel_span, context)
        self.id = f"{self.otel_span.get_span_context().span_id:016x}"
        trace.spans.append(self)  # last, so that Ctrl-C never leaves half a span in the list

    def fail(self, kind: str, message: str) -> None:
        self.attributes["error.type"] = str(kind)
        self.error = message or str(kind)

    def end(self) -> None:
        if not self.end_ns:
            self.end_ns = self.trace.now()
            if on_end := self.trace.on_end:
                on_end(self)

    def as_data(self) -> Span:
        known = {key: value for key, value in self.attributes.copy().items() if value is not None}
        known |= {theirs: known[ours] for ours, theirs in GEN_AI_NAMES.items() if ours in known}
        if self.name in OPERATIONS:
            known["gen_ai.operation.name"] = OPERATIONS[self.name]
        parent_id = self.parent.id if self.parent else None
        return Span(self.name, self.id, parent_id, self.start_ns, self.end_ns, known, self.error)

    def close(self) -> Span:
        """Hand the span to OpenTelemetry. It takes no more notes."""
        self.end()
        data = self.as_data()
        self.otel_span.set_attributes(data.attributes)
        if self.error:
            self.otel_span.set_status(otel.StatusCode.ERROR, self.error)
        self.otel_span.end(self.end_ns)
        return data


def _start_span(
    tracer: otel.Tracer, name: str, context: otel_context.Context, start_ns: int
) -> otel.Span:
    kind = otel.SpanKind.CLIENT if name == "model.call" else otel.SpanKind.INTERNAL
    started = tracer.start_span(name, context, kind, start_time=start_ns)
    parent = otel.get_current_span(context).get_span_context()
    if started.get_span_context().span_id not in (0, parent.span_id):
        return started
    # With no viewer to send it to, the tracer made no span. The run's own record still needs ids.
    trace_id, flags = parent.trace_id or randbits(128), parent.trace_flags
    flags = flags if parent.is_valid else SAMPLED
    ids = otel.SpanContext(trace_id, randbits(64), False, flags, parent.trace_state)
    return otel.NonRecordingSpan(ids)


_current: ContextVar[OpenSpan | None] = ContextVar("current span", default=None)


def current_span() -> OpenSpan | None:
    """The innermost span of the run that this code is part of, if there is one."""
    return _current.get()


# These two are classes because Ctrl-C can leave a generator open, to be closed much later.
class inside:
    """Make this span the parent of those that are opened in the block, by us or by any tracer."""

    def __init__(self, opened: OpenSpan) -> None:
        self.opened = opened

    def __enter__(self) -> None:
        self.ours = _current.set(self.opened)
        self.theirs = otel_context.attach(self.opened.context)

    def __exit__(self, *_: object) -> None:
        otel_context.detach(self.theirs)
        _current.reset(self.ours)


class span(ContextDecorator):
    """Time a piece of work inside the current span. Outside a run, the span is thrown away."""

    def __init__(
        self, name: str, attributes: dict[str, Any], parent: OpenSpan | None = None
    ) -> None:
        self.name, self.attributes, self.parent = name, attributes, parent

    def __enter__(self) -> OpenSpan:
        parent = self.parent or _current.get()
        trace = parent.trace if parent else Trace(otel.NoOpTracer(), math.inf)
        self.opened = OpenSpan(trace, self.name, parent)
        self.opened.attributes |= self.attributes
        self.scope = inside(self.opened) if parent else nullcontext()
        self.scope.__enter__()
        return self.opened

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.scope.__exit__(None, None, None)
        if error is not None:
            message = " ".join([str(error), *getattr(error, "__notes__", ())])
            self.opened.fail(getattr(error, "reason", type(error).__name__), message)
        self.opened.end()

    def _recreate_cm(self) -> "span":  # as a decorator, it opens a span for each call
        return span(self.name, self.attributes, self.parent)


def seconds_left() -> float:
    """How long the current run may still take or, inside a handler, the current call."""
    current = _current.get()
    return current.deadline - monotonic() if current else math.inf


def is_cancelled() -> bool:
    """Whether the current run was cancelled. A handler with much to do can stop early."""
    current = _current.get()
    return current is not None and current.trace.is_cancelled()


def advance_clock(seconds: float) -> None:
    """Let a replayed call show the time that it once took, with nobody waiting for it."""
    trace = current.trace if (current := _current.get()) else None
    while trace:
        trace.clock_offset_ns += round(seconds * 1e9)
        trace = trace.outer
