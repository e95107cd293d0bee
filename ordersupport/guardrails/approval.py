"""Asking a person. Anything but a yes, given in time, is a denial."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from inspect import iscoroutine, signature
from threading import Event, Lock
from time import monotonic
from traceback import format_exc
from typing import Any

from pydantic_core import to_jsonable_python

from ordersupport._runtime.context import current_context
from ordersupport._runtime.resuming import Paused
from ordersupport._runtime.threads import POLL_SECONDS
from ordersupport.messages import Outcome, ToolCall
from ordersupport.run import Limits
from ordersupport.storage.redaction import redact_keys
from ordersupport.tools import Gate, Tool, ToolAnswer
from ordersupport.tracing import OpenSpan, log, seconds_left, span

USUAL_SECONDS = 60

# The same words for every kind of denial. The trace says which it was.
NOT_APPROVED = ToolAnswer("This was not approved, so nothing was done.", Outcome.DENIED)


class Decision(StrEnum):
    APPROVED = "approved"
    DENIED = "denied"
    NO_APPROVER = "no_approver"
    TIMED_OUT = "timed_out"
    APPROVER_FAILED = "approver_failed"
    CANCELLED = "cancelled"
    WAITING = "waiting"  # the run pauses, and the decision comes through `Agent.resume`


class ApprovalRequest:
    """One call that waits for a person. The first decision stands, and a late one does nothing."""

    def __init__(self, call: ToolCall, customer_id: str, effect: str, seconds: float) -> None:
        plain = to_jsonable_python(call.arguments, fallback=repr)  # dates and pydantic models too
        arguments = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in plain.items())
        self.call = f"{call.name}({', '.join(arguments)})"
        self.arguments = dict(call.arguments)  # as the handler would get them
        self.user = customer_id
        self.effect = effect  # in the application's words, never the model's
        self.seconds = seconds
        self.decision: Decision | None = None
        # Kept, because the decision may come from a thread that is outside the run.
        self._context = current_context().limited(monotonic() + seconds)
        self._decided, self._lock = Event(), Lock()

    def approve(self) -> bool:
        """Say yes. Returns whether that counted."""
        return self.decide(Decision.APPROVED)

    def deny(self) -> bool:
        """Say no. Returns whether that counted."""
        return self.decide(Decision.DENIED)

    def decide(self, decision: Decision) -> bool:
        with self._lock:  # a click and the clock can arrive together
            if self.decision is not None:
                return False
            self.decision = self._reason_to_stop() or decision
            self._decided.set()
            return self.decision == decision

    def wait(self) -> None:
        """Return once there is a decision, which at the latest is that time ran out."""
        while self.decision is None and not self._reason_to_stop():
            self._decided.wait(min(self._context.seconds_left(), POLL_SECONDS))
        self.decide(Decision.TIMED_OUT)

    def _reason_to_stop(self) -> Decision | None:
        if self._context.is_cancelled():
            return Decision.CANCELLED
        return Decision.TIMED_OUT if self._context.seconds_left() <= 0 else None


# Shows a request to somebody. They call its `approve` or `deny`, at once or from another thread.
Approver = Callable[[ApprovalRequest], object]


class CannotWait(RuntimeError):
    """`later` was asked in a place from which no run could go on."""


@dataclass
class StoredApprovals:
    """What `later` knows about one call, and what it is asked."""

    decisions: dict[str, bool]  # by the effect that the person was shown
    is_paused: bool  # at an earlier call, so this one cannot run yet
    effects: list[str] = field(default_factory=list)
    must_wait: bool = False

    def decide(self, effect: str) -> Decision:
        self.effects.append(effect)
        if not all(self.decisions.values()):  # a no stands, whatever has changed since
            return Decision.DENIED
        if effect in self.decisions:
            return Decision.APPROVED
        self.must_wait = True
        return Decision.WAITING


def later(request: ApprovalRequest) -> None:
    """An approver that pauses the run. The decision is given to `Agent.resume`, in any process."""
    approvals: StoredApprovals | None = current_context().approvals
    if approvals is None:
        raise CannotWait("`later` works only in a tool's gate, in an Agent that has a RunStore.")
    request.decide(approvals.decide(str(request.effect)))


def approved(
    approver: Approver | None, call: ToolCall, customer_id: str, effect: str, seconds: float
) -> bool:
    """Ask, wait no longer than `seconds` or the run's deadline, and note both in the trace."""
    request = ApprovalRequest(call, customer_id, effect, min(seconds, seconds_left()))
    with span("approval.wait", {"approval.call": request.call}) as waiting:
        approvals = current_context().approvals
        if approver is None:
            request.decide(Decision.NO_APPROVER)
        elif approvals and approvals.is_paused and approver is not later:
            request.decide(Decision.WAITING)  # nobody is asked to approve a call that cannot run
        else:
            try:
                _ask(approver, request)
            except Paused as pause:  # the resumed gate may refuse before it gets here again
                pause.on_resume = partial(_end_wait, request, waiting, seconds)
                raise
            except CannotWait:  # a mistake in the program, and not a person's no
                _log_failure(f"{call.name} cannot wait for approval, so it did not run.")
                raise
            except Exception as error:
                waiting.fail(type(error).__name__, str(error))
                _log_failure(f"The approver failed, so {call.name} was denied.")
                request.decision = Decision.APPROVER_FAILED  # even if it had said yes
        _end_wait(request, waiting, seconds)
    return request.decision == Decision.APPROVED


def _end_wait(request: ApprovalRequest, waiting: OpenSpan, seconds: float) -> None:
    request.wait()
    waiting.attributes["approval.outcome"] = str(request.decision)
    if request.decision == Decision.TIMED_OUT and request.seconds < seconds:
        message = f"The run's deadline came before {seconds:g} s. Raise Limits.max_seconds."
        waiting.fail("deadline", message)
    waiting.end()


def _ask(approver: Approver, request: ApprovalRequest) -> None:
    returned = approver(request)
    if iscoroutine(returned):
        returned.close()
        raise TypeError(
            "An approver cannot be async. Use a plain function, which may start a task."
        )
    if isinstance(returned, bool) and request.decision is None:
        raise TypeError(
            f"The approver returned {returned}, which is no decision. Call request.approve() or "
            "request.deny(). To decide from another thread, return None."
        )


def _log_failure(what: str) -> None:
    """A mistake in the program must not look like a person's no."""
    log.error("%s\n%s", what, redact_keys(format_exc()))


def needs_approval(
    approver: Approver | None,
    effect: str | Callable[..., str] = "",
    *,
    seconds: float = USUAL_SECONDS,
) -> Gate:
    """A gate for `Tool(gate=...)`: the call runs only if a person approves it in time.

    `effect` tells them what it would do. It is text, or a function of any of the call's arguments.
    With `later` as the approver, the run pauses, and can wait for any length of time.
    """
    if approver is later and seconds != USUAL_SECONDS:
        raise ValueError("`later` has no time limit. Leave out `seconds`, and deny old requests.")
    return _ApprovalGate(approver, effect, seconds)


@dataclass(frozen=True)
class _ApprovalGate:
    approver: Approver | None
    effect: str | Callable[..., str]
    seconds: float

    def __call__(self, call: ToolCall) -> ToolAnswer | None:
        try:
            words = _called(self.effect, call.arguments) if callable(self.effect) else self.effect
        except Exception:
            _log_failure(f"The effect of {call.name} could not be described, so it did not run.")
            raise
        is_approved = approved(self.approver, call, current_context().user, words, self.seconds)
        return None if is_approved else NOT_APPROVED


def _called(effect: Callable[..., str], arguments: dict[str, Any]) -> str:
    """It gets the arguments that it names, so a tool can gain one that its effect leaves out."""
    try:
        wanted = signature(effect).parameters
    except ValueError:  # it is built in, such as "Cancel {orderId}.".format
        return effect(**arguments)
    if any(each.kind == each.VAR_KEYWORD for each in wanted.values()):
        return effect(**arguments)
    return effect(**{name: value for name, value in arguments.items() if name in wanted})


def check_waits(tools: Iterable[Tool], limits: Limits, has_store: bool) -> None:
    """Refuse a wait that no run would live to finish."""
    longest = max(limits.max_seconds, USUAL_SECONDS)
    for tool in tools:
        if not isinstance(tool.gate, _ApprovalGate):
            continue
        if tool.gate.approver is later and not has_store:
            raise ValueError(
                f"{tool.name} is approved later, so its run must be stored. "
                'Give the agent a store, such as store=RunStore("runs.sqlite").'
            )
        if tool.gate.seconds > longest:
            raise ValueError(
                f"{tool.name} waits {tool.gate.seconds:g} s for approval, but a run ends after "
                f"{limits.max_seconds:g} s. Raise Limits.max_seconds, or lower `seconds`."
            )
