"""Runs any loop under spans, by handing it a model and a toolbox that take notes."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any

from opentelemetry import trace as otel

from ordersupport.loop import Loop
from ordersupport.messages import Message, Reply, StopReason, ToolCall, ToolResult, with_unique_ids
from ordersupport.model import Model, ModelError, ScriptExhausted, ToolSpec, info_of
from ordersupport.run import Ending, Limits, Run, Status, unfinished
from ordersupport.storage.redaction import redact_keys
from ordersupport.tools import Tool, Toolbox, error_result
from ordersupport.tracing import OpenSpan, Trace, inside, span

RUNAWAY_TURNS = 10  # a loop this far past its cap has none, and is stopped from outside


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
    export_failing: bool = False,
) -> Run:
    """Run a loop on a copy of `messages`, and keep the record however it ends."""
    trace = Trace(tracer, monotonic() + limits.max_seconds)
    root = OpenSpan(trace, "assistant.request", None)
    root.attributes = {"customer.id": customer_id, **_describe(model)}
    if export_failing:
        root.attributes["export.failing"] = True
    traced_model = TracedModel(model, root, limits.max_turns + RUNAWAY_TURNS)
    toolbox = TracedToolbox(tools, traced_model)
    history = list(messages)
    ending = unfinished("interrupted")  # stands only if the kernel is interrupted
    try:
        with inside(root):
            ending = _ending_of(loop, traced_model, toolbox, history, limits)
    finally:
        traced_model.note_branch(ending.reason or "answer")
        root.attributes |= {"run.status": str(ending.status), "run.reason": ending.reason}
        if ending.status == Status.ERROR:
            root.fail(ending.reason or "error", ending.message)
        spans = [_without_keys(opened).close() for opened in list(trace.spans)]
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
        return Ending(status, error.reason, message=redact_keys(str(error)))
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


def _without_keys(opened: OpenSpan) -> OpenSpan:
    """A handler's exception may quote the request that failed, with its key."""
    opened.error = opened.error and redact_keys(opened.error)
    return opened


def _describe(model: Model) -> dict[str, Any]:
    info = info_of(model)
    return {"model.name": info.name, "model.kind": info.kind, "model.provider": info.provider}
