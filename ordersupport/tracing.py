"""OpenTelemetry spans, collected for each run. An Agent puts them around its loop."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ContextDecorator
from contextvars import ContextVar
from dataclasses import replace
from random import Random
from time import perf_counter_ns, time_ns
from traceback import format_exc
from typing import Any, Self

from opentelemetry import context as otel_context
from opentelemetry import trace as otel

from ordersupport._runtime.context import current_context
from ordersupport._runtime.resuming import Paused, once
from ordersupport.run import Run, Span
from ordersupport.storage.redaction import (
    may_have_secret,
    passwords_in,
    redact_keys,
    without_keys,
    without_passwords,
)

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
    "model.cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "model.cache_write_tokens": "gen_ai.usage.cache_write.input_tokens",
    "model.thinking_tokens": "gen_ai.usage.reasoning.output_tokens",
    "tool.name": "gen_ai.tool.name",
    "tool.call_id": "gen_ai.tool.call.id",
}
# Counts, whose names may look like a secret's, and copies of a span's name or other attributes.
_NEVER_SECRET = {name for name in GEN_AI_NAMES if name.endswith("_tokens")}
_NEVER_SECRET |= {"model.first_token_ms", "model.tool_calls", *GEN_AI_NAMES.values()}
_NEVER_SECRET |= {"gen_ai.operation.name", "gen_ai.response.finish_reasons"}
SAMPLED = otel.TraceFlags(otel.TraceFlags.SAMPLED)

log = logging.getLogger("ordersupport")

_ids = Random()  # our own, because a program that seeds `random` must still get new ids
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)


class Trace:
    """The spans of one run so far. `on_span` gets each one as it ends."""

    def __init__(
        self, tracer: otel.Tracer, on_span: Callable[[Span], object] | None = None
    ) -> None:
        self.tracer, self.on_span = tracer, on_span
        self.spans: list[OpenSpan] = []
        self.children: list[Run] = []  # the runs that started inside these spans
        self.outer = outer = current_span()  # of the run whose tool started this one
        self.offset_ns: int = outer.trace.offset_ns if outer else time_ns() - perf_counter_ns()

    def now(self) -> int:
        return self.offset_ns + perf_counter_ns()

    def close(self, conversation: Sequence[str] = ()) -> list[Span]:
        """Hand every span to OpenTelemetry, and return them as plain data.

        A password that one of the `conversation`'s texts names is redacted in every span.
        """
        spans = list(self.spans)
        for each in reversed(spans):  # the root, and any span that an abandoned call left open
            each.end()
        self.on_span = None
        finished = _redacted([each.as_data() for each in spans], passwords_in(conversation))
        for each, data in zip(spans, finished, strict=True):
            each.export(data)
        return finished

    def add_to_outer(self, run: Run) -> None:
        """Record the finished run as a child of the run that it started in, if there is one."""
        if self.outer:
            root = replace(run.spans[0], parent_id=self.outer.id)
            self.outer.trace.children.append(replace(run, spans=[root, *run.spans[1:]]))


class OpenSpan:
    """A span that takes notes until the run ends: a model call learns its branch only later.

    Inside `with`, it is the parent of the spans that are opened, by us or by any other tracer.
    """

    def __init__(self, trace: Trace, name: str, parent: "OpenSpan | None") -> None:
        self.trace, self.name, self.parent = trace, name, parent
        self.attributes: dict[str, Any] = {}
        self.error: str | None = None
        self.start_ns, self.end_ns = trace.now(), 0
        # OpenTelemetry's current span may be the caller's or a tool's own, and is then the parent.
        # A thread that a loop has started knows of no current span, so it needs telling.
        context = otel_context.get_current()
        if parent and parent is not _current.get():
            context = parent.otel_context
        self.otel_span = _start_span(trace.tracer, name, context, self.start_ns)
        self.otel_context: Any = otel.set_span_in_context(self.otel_span, context)
        self.id = f"{self.otel_span.get_span_context().span_id:016x}"
        trace.spans.append(self)  # last, so that Ctrl-C never leaves half a span in the list

    def __enter__(self) -> Self:
        self._our_token = _current.set(self)
        self._otel_token = otel_context.attach(self.otel_context)
        return self

    def __exit__(self, *_: object) -> None:
        otel_context.detach(self._otel_token)
        _current.reset(self._our_token)

    def fail(self, kind: str, message: str) -> None:
        self.attributes["error.type"] = str(kind)
        self.error = message or str(kind)

    def end(self) -> None:
        if self.end_ns:
            return
        self.end_ns = self.trace.now()
        if on_span := self.trace.on_span:
            try:
                on_span(*_redacted([self.as_data()], []))
            except Exception:  # passed up, it would make a tool that has worked look failed
                problem = redact_keys(format_exc())
                log.error("on_span raised an exception. The run is not affected.\n%s", problem)

    def as_data(self) -> Span:
        known = {key: value for key, value in self.attributes.copy().items() if value is not None}
        known |= {theirs: known[ours] for ours, theirs in GEN_AI_NAMES.items() if ours in known}
        if known.get("model.provider") == "openai-responses":  # there, it names a company
            known["gen_ai.provider.name"] = "openai"
        if self.name in OPERATIONS:
            known["gen_ai.operation.name"] = OPERATIONS[self.name]
        parent_id = self.parent.id if self.parent else None
        return Span(self.name, self.id, parent_id, self.start_ns, self.end_ns, known, self.error)

    def export(self, data: Span) -> None:
        """Hand the ended span to OpenTelemetry. It takes no more notes."""
        self.otel_span.set_attributes(data.attributes)
        if data.error:
            self.otel_span.set_status(otel.StatusCode.ERROR, data.error)
        self.otel_span.end(self.end_ns)


def _redacted(spans: list[Span], passwords: list[str]) -> list[Span]:
    """Most runs have no secret in any span, and one look at all of their text shows that."""
    texts = [
        f"{name} {value}"
        for each in spans
        for name, value in each.attributes.items()
        if name not in _NEVER_SECRET
    ]
    if not (passwords or any(each.error for each in spans) or may_have_secret(" ".join(texts))):
        return spans
    notes = [{"attributes": each.attributes, "error": each.error} for each in spans]
    safe = without_passwords(without_keys(notes), [*passwords, *passwords_in(notes)], "spans")
    return [replace(each, **its_notes) for each, its_notes in zip(spans, safe, strict=True)]


def _start_span(
    tracer: otel.Tracer, name: str, context: otel_context.Context, start_ns: int
) -> otel.Span:
    kind = otel.SpanKind.CLIENT if name == "model.call" else otel.SpanKind.INTERNAL
    started = tracer.start_span(name, context, kind, start_time=start_ns)
    parent = otel.get_current_span(context).get_span_context()
    if started.get_span_context().span_id not in (0, parent.span_id):
        return started
    # With no viewer to send it to, the tracer made no span. The run's own record still needs ids.
    trace_id, flags = parent.trace_id or _ids.getrandbits(128), parent.trace_flags
    flags = flags if parent.is_valid else SAMPLED
    ids = otel.SpanContext(trace_id, _ids.getrandbits(64), False, flags, parent.trace_state)
    return otel.NonRecordingSpan(ids)


_current: ContextVar[OpenSpan | None] = ContextVar("current span", default=None)


def current_span() -> OpenSpan | None:
    """The innermost span of the run that this code is part of, if there is one."""
    return _current.get()


# A class, because Ctrl-C can leave a generator open, to be closed much later.
class span(ContextDecorator):
    """Time a piece of work inside the current span. Outside a run, the span is thrown away."""

    def __init__(
        self, name: str, attributes: dict[str, Any], parent: OpenSpan | None = None
    ) -> None:
        self.name, self.attributes, self.parent = name, attributes, parent

    def __enter__(self) -> OpenSpan:
        parent = self.parent or _current.get()
        trace = parent.trace if parent else Trace(otel.NoOpTracer())
        self.opened = once(self.name, OpenSpan, trace, self.name, parent)
        self.opened.attributes |= self.attributes
        return self.opened.__enter__() if parent else self.opened

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.opened.parent:
            self.opened.__exit__()
        if error is not None:
            if isinstance(error, Paused):  # it stays open, and the resumed run enters it again
                return
            message = " ".join([str(error), *getattr(error, "__notes__", ())])
            self.opened.fail(getattr(error, "reason", type(error).__name__), message)
        self.opened.end()

    def _recreate_cm(self) -> "span":  # as a decorator, it opens a span for each call
        return span(self.name, self.attributes, self.parent)


def seconds_left() -> float:
    """How long the current run may still take or, inside a handler, the current call."""
    return current_context().seconds_left()


def is_cancelled() -> bool:
    """Whether the current run was cancelled. A handler with much to do can stop early."""
    return current_context().is_cancelled()


def advance_clock(seconds: float) -> None:
    """Let a replayed call show the time that it once took, with nobody waiting for it."""
    current = _current.get()
    while current:
        current.trace.offset_ns += round(seconds * 1e9)
        current = current.trace.outer
