"""Pauses any loop at a call that waits for approval, and resumes it in any process.

A loop's own variables cannot be stored. So a resumed loop starts again, and gets each reply and
each result that it had before from the journal. That rebuilds its variables, and repeats no work.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from threading import RLock
from typing import Any, TypeVar

from ordersupport._runtime.context import current_context
from ordersupport._runtime.harness import TracedToolbox
from ordersupport.guardrails.approval import NOT_APPROVED, StoredApprovals
from ordersupport.loop import Loop
from ordersupport.messages import MAY_HAVE_ACTED, Message, Outcome, Reply, ToolCall, ToolResult
from ordersupport.model import Model, ToolSpec, info_of
from ordersupport.run import Ending, Limits, Status, WaitingCall
from ordersupport.storage.journal import Journal, Step, as_json
from ordersupport.tools import Gate, ToolAnswer, Toolbox, ToolError, error_result

T = TypeVar("T", Step, WaitingCall)

INTERRUPTED = f"Error: The program stopped while this call was running. {MAY_HAVE_ACTED}"
DIVERGED = (
    "The loop did not repeat the steps that it took before the pause. Resume with the loop that "
    "asked, and let it act only on its messages, replies and results."
)
CHANGED = ToolAnswer("Nothing was done, because this is not what was approved.", Outcome.REJECTED)
SHORTEST_TIME = 0.001


class _Stop(BaseException):
    """Leaves the loop. It is no Exception, so a loop that retries cannot catch it."""


class PausableLoop:
    """One pass of a loop, which first replays the journal and then adds to it.

    `decisions` has a yes or a no for the id of each waiting call. `save` stores the journal.
    """

    def __init__(
        self,
        loop: Loop,
        journal: Journal,
        decisions: dict[str, bool] | None = None,
        save: Callable[[Journal], object] = lambda journal: None,
    ) -> None:
        self.loop, self.journal, self.save = loop, journal, save
        self.decisions = decisions or {}
        self.waiting: list[WaitingCall] = []
        self.save_error: OSError | None = None
        self.stop_reason: str | None = None  # once it is set, no handler and no model call starts
        self.could_not_resume = False  # so a yes has not been used
        self._problem = DIVERGED
        self._replies, self._steps = list(journal.replies), list(journal.steps)  # still to replay
        self._decided = list(journal.waiting)
        self._recovered = journal.steps[journal.reported :]  # a crash kept them out of any run
        self._has_reached_pause = bool(self._recovered) or not journal.waiting
        self._has_changed_effect = False
        self._lock = RLock()  # a loop may run tools in parallel

    def __call__(
        self, model: Model, toolbox: Toolbox, messages: list[Message], left: Limits
    ) -> Ending:
        assert isinstance(toolbox, TracedToolbox)
        self._toolbox, self._context = toolbox, current_context()
        self._context.budget.is_shared = self.journal.is_budget_shared
        for step in self._recovered:
            toolbox.record(step.call, step.result)
        if any(step.is_unfinished for step in self._recovered):
            self.stop_reason = "effect_unknown"
        # The loop counts the replayed turns and calls too, so it gets the whole of those limits.
        limits = replace(self.journal.limits, max_seconds=left.max_seconds)
        try:
            ending = self.loop(_Model(model, self), _Toolbox(toolbox, self), messages, limits)
        except _Stop:
            return self._stopped()
        except Exception:
            if not self.stop_reason:  # or else it may have failed on a call that was not run
                raise
        finally:
            self.could_not_resume |= self.is_replaying
        return self._stopped() if self.stop_reason or self.could_not_resume else ending

    @property
    def is_replaying(self) -> bool:
        return bool(self._replies or self._steps or not self._has_reached_pause)

    def reply(self, ask: Callable[[], Reply]) -> Reply:
        with self._lock:
            if self._replies:
                return self._replies.pop(0)
            if self.stop_reason or self.is_replaying:
                raise _Stop
            self._decided, self.journal.waiting = [], []  # a new call needs a new approval
        reply = ask()
        self.journal.replies.append(reply)
        self._note_what_is_left()
        return reply

    def execute(self, call: ToolCall) -> ToolResult:
        with self._lock:
            if step := _first_like(call, self._steps):
                self._steps.remove(step)
                return _replayed(step, call)
            decided = self._take_decided(call)
            if not (self.stop_reason or self._may_run(call, decided)):
                self.stop_reason, self.could_not_resume = "diverged", True
            self._has_reached_pause = True
        tool = self._toolbox.tools.get(call.name)
        # After a call that waits, only gates run. They may have more to ask of the same person.
        if self.stop_reason and not (self.stop_reason == "waiting" and tool and tool.gate):
            return self._toolbox.skip(call, self.stop_reason)
        step = Step(call, ToolResult(call.id, call.name, Outcome.FAILED, INTERRUPTED, True, True))
        if tool:
            tool = copy(tool)
            tool.gate = partial(self._gate, tool.gate, step, decided)
        untraced = Toolbox([tool] if tool else self._toolbox.tools.values())
        try:
            result = self._toolbox.traced(call, untraced.execute)
        except Exception as error:
            self._finish(step, decided, error_result(call, error), raised=True)
            raise
        self._finish(step, decided, result, raised=False)
        return result

    def _take_decided(self, call: ToolCall) -> list[WaitingCall]:
        """What a person was shown of this call. No other call can then use their decision."""
        first = _first_like(call, self._decided)
        taken = [each for each in self._decided if first and each.call == first.call]
        self._decided = [each for each in self._decided if each not in taken]
        return taken

    def _may_run(self, call: ToolCall, decided: list[WaitingCall]) -> bool:
        """Before the replay is over, a call that is new may be an old one in other words."""
        if self._replies:
            return False
        is_expected = decided or any(call in each.calls for each in self.journal.replies[-1:])
        return bool(is_expected) or not self.is_replaying

    def _gate(
        self, gate: Gate | None, step: Step, decided: list[WaitingCall], checked: ToolCall
    ) -> ToolAnswer | None:
        """The tool's own gate, and then the last moment before its handler."""
        decisions = {each.effect: self.decisions[each.call.id] for each in decided}
        approvals = StoredApprovals(decisions, is_paused=self.stop_reason is not None)
        context = current_context()._replace(approvals=approvals)
        refusal = context.run(gate, checked) if gate else None
        if self._is_denied(decided):  # even if the tool no longer asks
            return refusal or NOT_APPROVED
        is_changed = not decisions.keys() <= set(approvals.effects)
        if is_changed and refusal is None:  # the gate did not ask again, so nothing was compared
            refusal = CHANGED
        with self._lock:
            if approvals.must_wait:
                self.stop_reason = self.stop_reason or "waiting"
                self._has_changed_effect |= is_changed
            if self.stop_reason:
                self.waiting += [WaitingCall(step.call, each) for each in approvals.effects]
            elif refusal is None:
                self._start(step, decided)
            if self.stop_reason:
                return ToolAnswer(f"Not run: {self.stop_reason}.", Outcome.NOT_RUN)
        return refusal

    def _start(self, step: Step, decided: list[WaitingCall]) -> None:
        """Store the call before it runs. After a crash, it is replayed as an unknown effect."""
        self._add(step, decided)
        try:
            self.save(self.journal)
        except OSError as error:
            self.stop_reason, self.save_error = "store_failed", error
            self.journal.steps.pop()

    def _finish(
        self, step: Step, decided: list[WaitingCall], result: ToolResult, raised: bool
    ) -> None:
        with self._lock:
            if not any(each is step for each in self.journal.steps):  # its handler did not start
                if raised and decided and not (self.stop_reason or self._is_denied(decided)):
                    self.stop_reason, self.could_not_resume = "not_started", True
                    self._problem = f"{step.call.name} did not start. {result.content}"
                if self.stop_reason and not self._is_denied(decided):
                    return  # it gets its real result after the pause
                self._add(step, decided)
            step.result, step.raised = result, raised
            self._note_what_is_left()
            if not self.save_error:
                with suppress(OSError):  # the next write stores this too, or reports the error
                    self.save(self.journal)

    def _add(self, step: Step, decided: list[WaitingCall]) -> None:
        self.journal.steps.append(step)
        self.journal.waiting = [each for each in self.journal.waiting if each not in decided]
        self._note_what_is_left()

    def _is_denied(self, decided: list[WaitingCall]) -> bool:
        return not all(self.decisions[each.call.id] for each in decided)

    def _note_what_is_left(self) -> None:
        budget, seconds = self._context.budget, self._context.seconds_left()
        turns, tool_calls = max(budget.turns_left, 1), max(budget.tool_calls_left, 0)
        self.journal.left = Limits(turns, tool_calls, max(seconds, SHORTEST_TIME))
        self.journal.is_budget_shared = budget.is_shared

    def _stopped(self) -> Ending:
        if self.stop_reason == "effect_unknown":
            names = [step.call.name for step in self._recovered if step.is_unfinished]
            message = (
                f"The program stopped while {', '.join(names)} was running. {MAY_HAVE_ACTED} "
                "It was not tried again. Check your data."
            )
        elif self.stop_reason == "waiting" and not self.is_replaying:
            effects = " | ".join(each.effect or each.call.name for each in self.waiting)
            changed = "This differs from what was approved. " if self._has_changed_effect else ""
            message = f"{changed}Waiting for approval: {effects}"
        elif self.save_error:
            return Ending(Status.ERROR, self.stop_reason, message=str(self.save_error))
        else:
            reason = "not_started" if self.stop_reason == "not_started" else "diverged"
            still_open = " The approval is still open." if any(self.decisions.values()) else ""
            return Ending(Status.ERROR, reason, message=self._problem + still_open)
        return Ending(Status.UNFINISHED, self.stop_reason, message=message)


class _Model:
    def __init__(self, model: Model, loop: PausableLoop) -> None:
        self.model, self.loop, self.info = model, loop, info_of(model)

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        return self.loop.reply(partial(self.model.reply, messages, tools))


class _Toolbox(Toolbox):
    def __init__(self, traced: Toolbox, loop: PausableLoop) -> None:
        super().__init__(traced.tools.values())
        self.traced, self.loop = traced, loop

    def execute(self, call: ToolCall) -> ToolResult:
        return self.loop.execute(call)

    def skip(self, call: ToolCall, reason: str) -> ToolResult:
        has_span_already = self.loop.is_replaying
        return (super().skip if has_span_already else self.traced.skip)(call, reason)


def _first_like(call: ToolCall, candidates: list[T]) -> T | None:
    """A call is known by what it asks. A loop that makes its own calls may give them new ids."""
    alike = [each for each in candidates if _asked(each.call) == _asked(call)]
    return min(alike, key=lambda each: each.call.id != call.id, default=None)


def _asked(call: ToolCall) -> tuple[Any, ...]:
    return call.name, as_json(call.arguments), call.unreadable_arguments


def _replayed(step: Step, call: ToolCall) -> ToolResult:
    result = replace(step.result, call_id=call.id)
    if step.raised:
        raise ToolError(result.outcome, result.content.removeprefix("Error: "), ran=result.ran)
    return result
