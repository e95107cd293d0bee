"""Runs any loop under OpenTelemetry spans, by handing it a model and a toolbox that take notes."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from time import monotonic, perf_counter_ns, time_ns
from typing import Any

from opentelemetry import trace as otel

from ordersupport.loop import Loop
from ordersupport.messages import Message, Reply, StopReason, ToolCall, ToolResult, with_unique_ids
from ordersupport.model import Model, ModelError, ScriptExhausted, ToolSpec, info_of
from ordersupport.run import Ending, Limits, Run, Span, Status, unfinished
from ordersupport.tools import Tool, Toolbox, error_result

RUNAWAY_TURNS = 10  # a loop this far past its cap has none, and is stopped from outside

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
def span(
    name: str, attributes: dict[str, Any], parent: OpenSpan | None = None
) -> Iterator[OpenSpan]:
    """Time a piece of work inside the current span. Outside a run, the span is thrown away."""
    parent = parent or _current.get()
    opened = OpenSpan(parent.trace if parent else Trace(otel.NoOpTracer(), math.inf), name, parent)
    opened.attributes |= attributes
    token = _current.set(opened)
    try:
        yield opened
    except BaseException as error:
        opened.fail(getattr(error, "reason", type(error).__name__), str(error))
        raise
    finally:
        _current.reset(token)
        opened.end_ns = opened.trace.now()


def seconds_left() -> float:
    """How long the current run may still take."""
    current = _current.get()
    return current.trace.deadline - monotonic() if current else math.inf


def advance_clock(seconds: float) -> None:
    """Let a replayed call show the time that it once took, with nobody waiting for it."""
    if current := _current.get():
        current.trace.clock_offset_ns += round(seconds * 1e9)


class RunawayLoop(BaseException):
    """Not an Exception, so that `except Exception` in a loop with no cap cannot swallow it."""


class TracedModel:
    """Wraps a model, with one `model.call` span for each reply."""

    def __init__(self, model: Model, root: OpenSpan, max_calls: int) -> None:
        self.model, self.root, self.calls_left = model, root, max_calls
        self.info = info_of(model)
        self.replies: list[Reply] = []
        self.last_call: OpenSpan | None = None

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        if self.calls_left == 0:
            raise RunawayLoop
        self.calls_left -= 1
        self.note_branch("ask_again")
        with span("model.call", _describe(self.model), self.root) as self.last_call:
            reply = with_unique_ids(self.model.reply(messages, tools), messages)
            if reply.stop not in list(StopReason):  # a model of your own may say anything
                reply = replace(reply, stop=StopReason.UNKNOWN, raw_stop=str(reply.stop))
            self.last_call.attributes |= {
                "model.prompt_tokens": reply.prompt_tokens,
                "model.output_tokens": reply.output_tokens,
                "model.tool_calls": len(reply.calls),
                "model.stop_reason": str(reply.stop),
                "model.raw_stop_reason": reply.raw_stop,
                "gen_ai.response.finish_reasons": [reply.raw_stop or str(reply.stop)],
            }
        self.replies.append(reply)
        return reply

    def note_branch(self, branch: str) -> None:
        """The branch is the first thing that the loop was seen to do after a reply."""
        if self.last_call:
            self.last_call.attributes.setdefault("model.branch", branch)


class TracedToolbox(Toolbox):
    """A toolbox with one `tool.call` span for each call, run or not."""

    def __init__(self, tools: Iterable[Tool], model: TracedModel) -> None:
        super().__init__(tools, model.root.trace.deadline)
        self.model = model
        self.results: list[ToolResult] = []

    def execute(self, call: ToolCall) -> ToolResult:
        self.model.note_branch("run_tools")
        with span("tool.call", {}, self.model.root) as opened:
            try:
                return self._note(opened, call, super().execute(call))
            except Exception as error:
                self._note(opened, call, error_result(call, error))
                raise

    def skip(self, call: ToolCall, reason: str) -> ToolResult:
        with span("tool.call", {}, self.model.root) as opened:
            return self._note(opened, call, super().skip(call, reason))

    def _note(self, opened: OpenSpan, call: ToolCall, result: ToolResult) -> ToolResult:
        self.results.append(result)
        opened.attributes |= {
            "tool.name": call.name,
            "tool.call_id": call.id,
            "tool.arguments": call.unreadable_arguments or json.dumps(call.arguments, default=repr),
            "tool.outcome": str(result.outcome),
            "tool.ran": result.ran,
        }
        return result


def traced_run(
    loop: Loop,
    model: Model,
    tools: Iterable[Tool],
    messages: Sequence[Message],
    limits: Limits,
    *,
    customer_id: str,
    tracer: otel.Tracer,
) -> Run:
    """Run a loop on a copy of `messages`, and keep the record however it ends."""
    trace = Trace(tracer, monotonic() + limits.max_seconds)
    root = OpenSpan(trace, "assistant.request", None)
    root.attributes = {"customer.id": customer_id, **_describe(model)}
    traced_model = TracedModel(model, root, limits.max_turns + RUNAWAY_TURNS)
    toolbox = TracedToolbox(tools, traced_model)
    history = list(messages)
    token = _current.set(root)
    ending = unfinished("interrupted")  # stands only if the kernel is interrupted
    try:
        ending = _ending_of(loop, traced_model, toolbox, history, limits)
    finally:
        _current.reset(token)
        traced_model.note_branch(ending.reason or "answer")
        root.attributes |= {"run.status": str(ending.status), "run.reason": ending.reason}
        if ending.status == Status.ERROR:
            root.fail(ending.reason or "error", ending.message)
        spans = [opened.close() for opened in list(trace.spans)]
    return Run(
        **vars(ending),
        question=messages[-1].text,
        customer_id=customer_id,
        model=traced_model.info,
        limits=limits,
        tools=toolbox.specs,
        messages=history,
        replies=traced_model.replies,
        results=toolbox.results,
        trace_id=f"{root.otel_span.get_span_context().trace_id:032x}",
        spans=spans,
    )


def _ending_of(
    loop: Loop, model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits
) -> Ending:
    """Whatever the loop passes up becomes an ending here."""
    try:
        ending = loop(model, toolbox, messages, limits)
    except ScriptExhausted:
        raise
    except ModelError as error:
        status = Status.UNFINISHED if error.reason == "deadline" else Status.ERROR
        return Ending(status, error.reason, message=str(error))
    except RunawayLoop:
        message = f"The loop went {RUNAWAY_TURNS} turns past its cap. Stop it at limits.max_turns."
        return Ending(Status.ERROR, "runaway", message=message)
    except Exception as error:
        message = f"The loop raised {type(error).__name__}: {error}"
        return Ending(Status.ERROR, "crashed", message=message)
    if isinstance(ending, Ending):
        return ending
    message = f"The loop returned {type(ending).__name__}. Return completed() or unfinished()."
    return Ending(Status.ERROR, "crashed", message=message)


def _describe(model: Model) -> dict[str, Any]:
    info = info_of(model)
    return {"model.name": info.name, "model.kind": info.kind, "model.provider": info.provider}
