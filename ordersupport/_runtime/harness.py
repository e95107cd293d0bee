"""Runs any loop in a run context, with a model and a toolbox that record each call.

Both keep the context and the root span, because a thread that a loop starts knows neither.
"""

import json
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from threading import Event
from time import monotonic
from typing import Any

from opentelemetry import trace as otel

from ordersupport._runtime.budget import Budget
from ordersupport._runtime.context import STOP_MESSAGES, RunContext, current_context
from ordersupport._runtime.handlers import UnusableResult
from ordersupport._runtime.resuming import Paused, once, until_finished
from ordersupport._runtime.threads import GaveUp, wait_for
from ordersupport.loop import Loop
from ordersupport.messages import (
    Message,
    Outcome,
    Reply,
    StopReason,
    ToolCall,
    ToolResult,
    with_unique_ids,
)
from ordersupport.model import (
    Listener,
    Model,
    ModelError,
    ModelInfo,
    ScriptExhausted,
    ToolSpec,
    info_of,
)
from ordersupport.run import Ending, Limits, Run, Span, Status, unfinished
from ordersupport.storage.redaction import redact_keys
from ordersupport.tools import Tool, Toolbox, ToolError, error_result
from ordersupport.tracing import OpenSpan, Trace, span

RUNAWAY_TURNS = 10  # a loop this far past its cap has none, and is stopped from outside
STOP_REASONS = list(StopReason)
LIMIT_REASONS = {"deadline", "turn_cap", "tool_cap"}  # reaching one is not an error
ENDING_FIELDS = [each.name for each in fields(Ending)]  # a loop may return a Run, which has more

_as_json = json.JSONEncoder(default=repr).encode


class RunawayLoop(BaseException):
    """Stops a loop with no cap. It is no Exception, so `except Exception` cannot catch it."""


class TracedModel:
    """Wraps a model, with one `model.call` span for each reply."""

    def __init__(
        self,
        model: Model,
        context: RunContext,
        root: OpenSpan,
        max_calls: int,
        on_text: Callable[[str], object] | None,
    ) -> None:
        self.model, self.context, self.root = model, context, root
        self.history: Sequence[Message] = ()  # the list to which the loop appends
        self.calls_left, self.on_text = max_calls, on_text
        self.info = info_of(model)
        self.replies: list[Reply] = []
        self.sources: list[ModelInfo] = []  # the model that each call went to
        self.last_call: OpenSpan | None = None
        self.pieces: list[str] = []  # the text that has been streamed in the latest turn
        self.is_holding = False  # whether the latest turn's text was held back

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        context, loops = self.context, current_context()
        if loops.requirement or loops.holds_text:  # the loop has used `requiring` or `held_back`
            context = context._replace(requirement=loops.requirement, holds_text=loops.holds_text)
        reply: Reply = once("reply", context.run, self._traced_reply, messages, tools)
        return reply

    def release(self, ending: Ending) -> Ending:
        """Give `on_text` an answer that was held back, now that no check can block it."""
        if self.is_holding and ending.answer:
            try:
                self._pass_on(ending.answer)
            except ModelError as error:
                return Ending(Status.ERROR, error.reason, message=redact_keys(str(error)))
        return ending

    def info_of_run(self) -> ModelInfo:
        """The model that answered. Where two did, the label names both."""
        other = next((each for each in self.sources if each is not self.info), self.info)
        if other is self.info or self.info not in self.sources:
            return other
        count = f"{self.sources.count(self.info)} of {len(self.sources)} replies"
        return replace(other, note=f"{other.note or other.name}, with {count} {self.info.label}")

    def note_branch(self, branch: str) -> None:
        """The branch is the first thing that the loop was seen to do after a reply."""
        if self.last_call:
            self.last_call.attributes.setdefault("model.branch", branch)

    def _traced_reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Reply:
        if self.calls_left == 0:
            raise RunawayLoop
        self.calls_left -= 1
        self.pieces, self.is_holding = [], current_context().holds_text
        on_text = self._pass_on if self.on_text and not self.is_holding else None
        listener = Listener(on_text, self._note_first_token)
        listener.check()  # a call that is never made has no span
        if limit := self.context.budget.spend_turn():
            message = "The agents have used up the limits that they share. Raise the Limits."
            raise ModelError(limit, message)
        self.note_branch("ask_again")
        with span("model.call", _describe(self.info), self.root) as self.last_call:
            try:
                reply = self._ask(listener, messages, tools)
            finally:
                self.sources.append(listener.answered_by or self.info)
                self.last_call.attributes |= _describe(self.sources[-1])
            if reply.calls:  # a loop that trims its requests still keeps the earlier ids
                reply = _with_usable_ids(reply, [*self.history, *messages])
            if reply.stop not in STOP_REASONS:  # a model of your own may say anything
                reply = replace(reply, stop=StopReason.UNKNOWN, raw_stop=str(reply.stop))
            self.last_call.attributes |= {
                "model.prompt_tokens": reply.prompt_tokens,
                "model.output_tokens": reply.output_tokens,
                "model.cached_tokens": reply.cached_tokens,
                "model.cache_write_tokens": reply.cache_write_tokens,
                "model.thinking_tokens": reply.thinking_tokens,
                "model.tool_calls": len(reply.calls),
                "model.stop_reason": str(reply.stop),
                "model.raw_stop_reason": reply.raw_stop,
                "gen_ai.response.finish_reasons": [reply.raw_stop or str(reply.stop)],
            }
        self.replies.append(reply)
        return reply

    def _ask(
        self, listener: Listener, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Reply:
        if not self.context.cancel_checks:
            return listener.ask(self.model, messages, tools)
        ask = partial(listener.ask, self.model, messages, tools)
        try:  # on another thread, so that even a model that ignores the listener can be abandoned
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

    def __init__(
        self, tools: Iterable[Tool], model: TracedModel, finished: list[tuple[ToolCall, ToolResult]]
    ) -> None:
        super().__init__(tools)
        self.model, self.finished = model, finished

    def execute(self, call: ToolCall) -> ToolResult:
        return self.traced(call, super().execute)

    def traced(self, call: ToolCall, execute: Callable[[ToolCall], ToolResult]) -> ToolResult:
        result = until_finished((call.name, call.arguments), self._traced, call, execute)
        # A resumed loop that makes its own calls may give them new ids.
        return result if result.call_id == call.id else replace(result, call_id=call.id)

    def _traced(self, call: ToolCall, execute: Callable[[ToolCall], ToolResult]) -> ToolResult:
        self.model.note_branch("run_tools")
        context = self.model.context
        with span("tool.call", {}, self.model.root) as opened:
            try:
                if limit := once("budget", context.budget.spend_tool_call):
                    raise ToolError(Outcome.NOT_RUN, f"Not run: {limit}.")
                return self._note(opened, call, context.run(execute, call))
            except Exception as error:
                self._note(opened, call, error_result(call, error))
                if isinstance(error, ToolError) and error.__cause__:
                    error.add_note(_cause_for_the_trace(error.__cause__))
                raise

    def skip(self, call: ToolCall, reason: str) -> ToolResult:
        return self.record(call, super().skip(call, reason))

    def record(self, call: ToolCall, result: ToolResult) -> ToolResult:
        """Add a call that needs no work to the run."""
        with span("tool.call", {}, self.model.root) as opened:
            return once("record", self._note, opened, call, result)

    def _note(self, opened: OpenSpan, call: ToolCall, result: ToolResult) -> ToolResult:
        self.finished.append((call, result))
        opened.attributes |= {
            "tool.name": call.name,
            "tool.call_id": call.id,
            "tool.arguments": call.unreadable_arguments or _as_json(call.arguments),
            "tool.outcome": str(result.outcome),
            "tool.ran": result.ran,
            "tool.effect_unknown": result.effect_unknown or None,
        }
        return result


@dataclass
class Harness:
    """A model, one user's tools, and where their spans and text go. It runs any loop on those."""

    model: Model
    tools: Sequence[Tool]
    user: str  # "" for nobody
    tracer: otel.Tracer
    instructions: str | None = None
    export_failing: bool = False
    on_text: Callable[[str], object] | None = None
    on_span: Callable[[Span], object] | None = None
    cancel: Event | None = None

    def run(
        self,
        loop: Loop,
        history: Sequence[Message],
        limits: Limits,
        attributes: dict[str, Any] | None = None,
        links: Sequence[otel.SpanContext] = (),
    ) -> Run:
        """Run the loop on the instructions and `history`, and keep the record however it ends.

        `attributes` and `links` are for the root span.
        """

        def run_to_the_end() -> Run:
            model, tools, finished = once("start", self._start, limits, attributes or {}, links)
            toolbox = TracedToolbox(tools, model, finished)
            system = [Message("system", self.instructions)] if self.instructions else []
            model.history = messages = [*system, *history]
            run_loop = partial(_ending_of, loop, model, toolbox, messages, limits)
            try:
                ending = until_finished("loop", model.context.run, run_loop)
                ending = model.release(_explained(ending, toolbox, limits))
            except BaseException as error:
                if not isinstance(error, Paused):
                    _close_trace(unfinished("interrupted"), toolbox, messages)
                raise
            return self._record(ending, toolbox, history[-1].text, messages, limits)

        return until_finished("run", run_to_the_end)

    def _start(
        self, limits: Limits, attributes: dict[str, Any], links: Sequence[otel.SpanContext]
    ) -> tuple[TracedModel, Sequence[Tool], list[tuple[ToolCall, ToolResult]]]:
        """What a run keeps if it pauses. Its loop may change the rest, so that is made again."""
        context, trace = self._new_context(limits), Trace(self.tracer, self.on_span)
        root = OpenSpan(trace, "assistant.request", None)
        for link in links:
            root.otel_span.add_link(link)
        root.attributes["customer.id"] = self.user or None
        root.attributes["export.failing"] = self.export_failing or None
        root.attributes |= attributes
        max_calls = limits.max_turns + RUNAWAY_TURNS
        return TracedModel(self.model, context, root, max_calls, self.on_text), self.tools, []

    def _record(
        self,
        ending: Ending,
        toolbox: TracedToolbox,
        question: str,
        messages: list[Message],
        limits: Limits,
    ) -> Run:
        spans = _close_trace(ending, toolbox, messages)
        model, root = toolbox.model, toolbox.model.root
        finished = list(toolbox.finished)
        run = Run(
            **{name: getattr(ending, name) for name in ENDING_FIELDS},
            question=question,
            customer_id=self.user,
            instructions=self.instructions,
            model=model.info_of_run(),
            limits=limits,
            tools=toolbox.specs,
            messages=messages,
            replies=model.replies,
            calls=[call for call, _ in finished],
            results=[result for _, result in finished],
            trace_id=f"{root.otel_span.get_span_context().trace_id:032x}",
            spans=spans,
            children=list(root.trace.children),
        )
        root.trace.add_to_outer(run)
        return run

    def _new_context(self, limits: Limits) -> RunContext:
        """A run that starts inside another's tool also stops when that call does."""
        outer = current_context().limited(
            monotonic() + limits.max_seconds, self.cancel.is_set if self.cancel else None
        )
        parent_budget = outer.budget if outer.shares_budget else None
        budget = Budget(limits.max_turns, limits.max_tool_calls, parent_budget)
        return RunContext(self.user, outer.deadline, outer.cancel_checks, budget)


def _close_trace(ending: Ending, toolbox: TracedToolbox, messages: list[Message]) -> list[Span]:
    model, root = toolbox.model, toolbox.model.root
    model.on_text = None  # a model call that was abandoned may still be running
    model.note_branch(ending.reason or "answer")
    root.attributes |= _describe(model.info_of_run())
    root.attributes |= {"run.status": str(ending.status), "run.reason": ending.reason}
    if unknown := sum(result.effect_unknown for _, result in toolbox.finished):
        root.attributes["run.unknown_effects"] = unknown
    if ending.status == Status.ERROR:
        root.fail(ending.reason or "error", ending.message)
    return root.trace.close([each.text for each in messages if isinstance(each, Message)])


def _ending_of(
    loop: Loop, model: TracedModel, toolbox: Toolbox, messages: list[Message], limits: Limits
) -> Ending:
    """Whatever the loop passes up becomes an ending here."""
    try:
        with model.root:
            ending = loop(model, toolbox, messages, limits)
    except ScriptExhausted:
        raise
    except ModelError as error:
        status = Status.UNFINISHED if error.reason in LIMIT_REASONS else Status.ERROR
        return Ending(status, error.reason, None, "".join(model.pieces), redact_keys(str(error)))
    except RunawayLoop:
        message = f"The loop went {RUNAWAY_TURNS} turns past its cap. Stop it at limits.max_turns."
        return Ending(Status.ERROR, "runaway", message=message)
    except Exception as error:
        message = redact_keys(f"The loop raised {type(error).__name__}: {error}")
        return Ending(Status.ERROR, "crashed", message=message)
    if problem := _problem_with(ending):
        return Ending(Status.ERROR, "crashed", message=problem)
    return ending


def _problem_with(ending: object) -> str | None:
    if not isinstance(ending, Ending):
        return f"The loop returned {type(ending).__name__}. Return completed() or unfinished()."
    for name in ("answer", "reason", "partial_text", "message"):
        if not isinstance(value := getattr(ending, name), str | None):
            return f"The loop's {name} is a {type(value).__name__}. Give text, such as reply.text."
    return None


def _with_usable_ids(reply: Reply, history: Sequence[Message]) -> Reply:
    """Most servers give sound ids, and checking them is much quicker than copying the reply."""
    taken = {call.id for message in history for call in message.calls}
    is_sound = len({call.id for call in reply.calls if call.id} - taken) == len(reply.calls)
    return reply if is_sound else with_unique_ids(reply, history)


def _explained(ending: Ending, toolbox: TracedToolbox, limits: Limits) -> Ending:
    """The ending, with a message that names the limit, unless the loop had a cap of its own."""
    model = toolbox.model
    if model.context.is_cancelled():  # whatever the loop made of it
        partial_text, message = "".join(model.pieces), STOP_MESSAGES["cancelled"]
        return Ending(Status.UNFINISHED, "cancelled", None, partial_text, message)
    if ending.message:
        return ending
    if ending.reason == "unknown_stop":
        return replace(ending, message=_unknown_stop(model.replies))
    if ending.reason == "turn_cap" and len(model.replies) >= limits.max_turns:
        what, limit = "The model was still asking for tools on its last allowed turn", "max_turns"
    elif ending.reason == "tool_cap" and len(toolbox.finished) > limits.max_tool_calls:
        what, limit = "The model asked for more tool calls than one run may make", "max_tool_calls"
    elif ending.reason == "deadline" and model.context.seconds_left() <= 0:
        what, limit = "The run reached its deadline", "max_seconds"
    else:
        return ending
    return replace(ending, message=f"{what}. A longer task needs a higher Limits.{limit}.")


def _unknown_stop(replies: Sequence[Reply]) -> str:
    word = replies[-1].raw_stop if replies else None
    if not word:
        return "The server did not say why the model stopped."
    return f"The model stopped for a reason that the loop does not know: {word!r:.100}."


def _cause_for_the_trace(cause: BaseException) -> str:
    """What the programmer needs to know, and the model may not read."""
    if isinstance(cause, UnusableResult):
        return str(cause)
    frames = traceback.extract_tb(cause.__traceback__)
    place = f" (in {frames[-1].name}, line {frames[-1].lineno})" if frames else ""
    return f"The cause was {type(cause).__name__}: {cause}{place}"


def _describe(info: ModelInfo) -> dict[str, Any]:
    return {"model.name": info.name, "model.kind": info.kind, "model.provider": info.provider}
