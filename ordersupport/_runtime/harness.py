"""Runs any loop under spans, by handing it a model and a toolbox that take notes."""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from threading import Event
from time import monotonic
from typing import Any

from opentelemetry import trace as otel

from ordersupport._runtime.budget import Budget
from ordersupport._runtime.threads import GaveUp, wait_for
from ordersupport.loop import Loop
from ordersupport.messages import Message, Reply, StopReason, ToolCall, ToolResult, with_unique_ids
from ordersupport.model import Listener, Model, ModelError, ScriptExhausted, ToolSpec, info_of
from ordersupport.run import Ending, Limits, Run, Span, Status, unfinished
from ordersupport.storage.redaction import redact_keys
from ordersupport.tools import Tool, Toolbox, error_result
from ordersupport.tracing import OpenSpan, Trace, current_span, inside, never, span

RUNAWAY_TURNS = 10  # a loop this far past its cap has none, and is stopped from outside
STOP_REASONS = list(StopReason)
CANCELLED = "The run was cancelled."
LIMITS = {"deadline", "turn_cap", "tool_cap"}  # reaching one is not an error

log = logging.getLogger("ordersupport")


class RunawayLoop(BaseException):
    """Not an Exception, so that `except Exception` in a loop with no cap cannot swallow it."""


class TracedModel:
    """Wraps a model, with one `model.call` span for each reply."""

    def __init__(
        self,
        model: Model,
        root: OpenSpan,
        max_calls: int,
        on_text: Callable[[str], object] | None = None,
    ) -> None:
        self.model, self.root, self.calls_left, self.on_text = model, root, max_calls, on_text
        self.info = info_of(model)
        self.replies: list[Reply] = []
        self.last_call: OpenSpan | None = None
        self.pieces: list[str] = []  # the text that has been streamed in the latest turn

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        if self.calls_left == 0:
            raise RunawayLoop
        self.calls_left -= 1
        self.pieces = []
        trace = self.root.trace
        on_text = self._pass_on if self.on_text else None
        listener = Listener(on_text, self._note_first_token, trace.deadline, trace.is_cancelled)
        listener.check()  # a call that is never made has no span
        trace.budget.spend_turn()
        self.note_branch("ask_again")
        with span("model.call", _describe(self.model), self.root) as self.last_call:
            reply = with_unique_ids(self._ask(listener, messages, tools), messages)
            if reply.stop not in STOP_REASONS:  # a model of your own may say anything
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

    def _ask(
        self, listener: Listener, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Reply:
        ask = partial(listener.ask, self.model, messages, tools)
        if listener.is_cancelled is never:
            return ask()
        try:  # on another thread, so that even a model that ignores the listener can be left
            reply: Reply = wait_for(ask, listener.deadline, listener.is_cancelled)
        except GaveUp:
            listener.check()
            raise
        return reply

    def _pass_on(self, piece: str) -> None:
        if on_text := self.on_text:
            self.pieces.append(piece)
            try:
                on_text(piece)
            except Exception as error:  # an adapter must not take it for its server's error
                message = f"on_text raised {type(error).__name__}: {error}"
                raise ModelError("crashed", message) from error

    def _note_first_token(self) -> None:
        if call := self.last_call:
            seconds = (call.trace.now() - call.start_ns) / 1e9
            call.attributes["model.first_token_ms"] = seconds * 1000
            call.attributes["gen_ai.response.time_to_first_chunk"] = seconds


class TracedToolbox(Toolbox):
    """A toolbox with one `tool.call` span for each call, run or not."""

    def __init__(self, tools: Iterable[Tool], model: TracedModel) -> None:
        super().__init__(tools, model.root.trace.deadline, model.root.trace.is_cancelled)
        self.model = model
        self.results: list[ToolResult] = []

    def execute(self, call: ToolCall) -> ToolResult:
        self.model.note_branch("run_tools")
        with span("tool.call", {}, self.model.root) as opened:
            try:
                opened.trace.budget.spend_tool_call()
                return self._note(opened, call, super().execute(call))
            except Exception as error:
                self._note(opened, call, error_result(call, error))
                raise

    def skip(self, call: ToolCall, reason: str) -> ToolResult:
        with span("tool.call", {}, self.model.root) as opened:
            return self._note(opened, call, super().skip(call, reason))

    def _call_handler(self, tool: Tool, arguments: dict[str, Any], deadline: float) -> Any:
        if opened := current_span():
            opened.deadline = deadline  # for `seconds_left`, and any agent that the handler asks
        return super()._call_handler(tool, arguments, deadline)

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
    export_failing: bool = False,
    on_text: Callable[[str], object] | None = None,
    on_span: Callable[[Span], object] | None = None,
    cancel: Event | None = None,
) -> Run:
    """Run a loop on a copy of `messages`, and keep the record however it ends."""
    trace = Trace(tracer, monotonic() + limits.max_seconds, user=customer_id, budget=Budget(limits))
    trace.is_cancelled = cancel.is_set if cancel else never
    trace.on_end = partial(_report, on_span) if on_span else None
    if outer := current_span():
        trace.nest_in(outer)
    root = OpenSpan(trace, "assistant.request", None)
    root.attributes = {"customer.id": customer_id or None, **_describe(model)}
    if export_failing:
        root.attributes["export.failing"] = True
    traced_model = TracedModel(model, root, limits.max_turns + RUNAWAY_TURNS, on_text)
    toolbox = TracedToolbox(tools, traced_model)
    history = list(messages)
    ending = unfinished("interrupted")  # stands only if the kernel is interrupted
    try:
        with inside(root):
            ending = _ending_of(loop, traced_model, toolbox, history, limits)
        if trace.is_cancelled():  # whatever the loop made of it
            partial_text = "".join(traced_model.pieces)
            ending = Ending(Status.UNFINISHED, "cancelled", None, partial_text, CANCELLED)
    finally:
        traced_model.on_text = None  # a model call that was abandoned may still be running
        traced_model.note_branch(ending.reason or "answer")
        root.attributes |= {"run.status": str(ending.status), "run.reason": ending.reason}
        if ending.status == Status.ERROR:
            root.fail(ending.reason or "error", ending.message)
        opened = list(trace.spans)
        for each in reversed(opened):  # the root, and any span that an abandoned call left open
            each.end()
        trace.on_end = None
        spans = [_without_keys(each).close() for each in opened]
    run = Run(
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
        children=list(trace.children),
    )
    if outer:
        under_the_call = [replace(spans[0], parent_id=outer.id), *spans[1:]]
        outer.trace.children.append(replace(run, spans=under_the_call))
    return run


def _ending_of(
    loop: Loop, model: TracedModel, toolbox: Toolbox, messages: list[Message], limits: Limits
) -> Ending:
    """Whatever the loop passes up becomes an ending here."""
    try:
        ending = loop(model, toolbox, messages, limits)
    except ScriptExhausted:
        raise
    except ModelError as error:
        status = Status.UNFINISHED if error.reason in LIMITS else Status.ERROR
        return Ending(status, error.reason, None, "".join(model.pieces), redact_keys(str(error)))
    except RunawayLoop:
        message = f"The loop went {RUNAWAY_TURNS} turns past its cap. Stop it at limits.max_turns."
        return Ending(Status.ERROR, "runaway", message=message)
    except Exception as error:
        message = redact_keys(f"The loop raised {type(error).__name__}: {error}")
        return Ending(Status.ERROR, "crashed", message=message)
    if isinstance(ending, Ending):
        return ending
    message = f"The loop returned {type(ending).__name__}. Return completed() or unfinished()."
    return Ending(Status.ERROR, "crashed", message=message)


def _report(on_span: Callable[[Span], object], opened: OpenSpan) -> None:
    try:
        on_span(_without_keys(opened).as_data())
    except Exception:  # passed up, it would report a tool that has worked as one that failed
        log.exception("on_span raised an exception. The run is not affected.")


def _without_keys(opened: OpenSpan) -> OpenSpan:
    """A handler's exception may quote the request that failed, with its key."""
    opened.error = opened.error and redact_keys(opened.error)
    return opened


def _describe(model: Model) -> dict[str, Any]:
    info = info_of(model)
    return {"model.name": info.name, "model.kind": info.kind, "model.provider": info.provider}
