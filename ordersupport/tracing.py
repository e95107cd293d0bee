"""OpenTelemetry spans, collected for each run. `shop/harness.py` puts them around a loop."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic, perf_counter_ns, time_ns
from typing import Any

from opentelemetry import trace as otel

from ordersupport.run import Span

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


@dataclass
class Trace:
    """The spans of one run so far, and the clock that they share."""

    tracer: otel.Tracer
    deadline: float
    spans: list["OpenSpan"] = field(default_factory=list)
    clock_offset_ns: int = field(default_factory=lambda: time_ns() - perf_counter_ns())

    def now(self) -> int:
        return self.clock_offset_ns + perf_counter_ns()


class OpenSpan:
    """A span that takes notes until the run ends: a model call learns its branch only later."""

    def __init__(self, trace: Trace, name: str, parent: "OpenSpan | None") -> None:
        self.trace, self.name, self.parent = trace, name, parent
        self.attributes: dict[str, Any] = {}
        self.error: str | None = None
        self.start_ns, self.end_ns = trace.now(), 0
        context = otel.set_span_in_context(parent.otel_span if parent else otel.INVALID_SPAN)
        kind = otel.SpanKind.CLIENT if name == "model.call" else otel.SpanKind.INTERNAL
        self.otel_span: otel.Span = trace.tracer.start_span(
            name, context, kind, start_time=self.start_ns
        )
        trace.spans.append(self)
        # A provider that is switched off gives every span the id 0.
        self.id = f"{self.otel_span.get_span_context().span_id or len(trace.spans):016x}"

    def fail(self, kind: str, message: str) -> None:
        self.attributes["error.type"] = str(kind)
        self.error = message or str(kind)

    def close(self) -> Span:
        known = {key: value for key, value in self.attributes.items() if value is not None}
        known |= {theirs: known[ours] for ours, theirs in GEN_AI_NAMES.items() if ours in known}
        if self.name in OPERATIONS:
            known["gen_ai.operation.name"] = OPERATIONS[self.name]
        self.otel_span.set_attributes(known)
        if self.error:
            self.otel_span.set_status(otel.StatusCode.ERROR, self.error)
        end_ns = self.end_ns or self.trace.now()
        self.otel_span.end(end_ns)
        parent_id = self.parent.id if self.parent else None
        return Span(self.name, self.id, parent_id, self.start_ns, end_ns, known, self.error)


_current: ContextVar[OpenSpan | None] = ContextVar("current span", default=None)


@contextmanager
def inside(opened: OpenSpan) -> Iterator[None]:
    """Make this span the parent of those that are opened in the block."""
    token = _current.set(opened)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def span(
    name: str, attributes: dict[str, Any], parent: OpenSpan | None = None
) -> Iterator[OpenSpan]:
    """Time a piece of work inside the current span. Outside a run, the span is thrown away."""
    parent = parent or _current.get()
    opened = OpenSpan(parent.trace if parent else Trace(otel.NoOpTracer(), math.inf), name, parent)
    opened.attributes |= attributes
    try:
        with inside(opened):
            yield opened
    except BaseException as error:
        opened.fail(getattr(error, "reason", type(error).__name__), str(error))
        raise
    finally:
        opened.end_ns = opened.trace.now()


def seconds_left() -> float:
    """How long the current run may still take."""
    current = _current.get()
    return current.trace.deadline - monotonic() if current else math.inf


def advance_clock(seconds: float) -> None:
    """Let a replayed call show the time that it once took, with nobody waiting for it."""
    if current := _current.get():
        current.trace.clock_offset_ns += round(seconds * 1e9)
