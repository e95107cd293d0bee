"""Sends a check's calls to a student's agent, and keeps them as steps that feedback can draw."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from ordersupport.course.exercise import Attempt, Failed
from ordersupport.course.lines import RETURN
from ordersupport.course.mistakes import fault, fault_of
from ordersupport.course.project.data import path_as_text
from ordersupport.course.project.instance import (
    APPROVES,
    BadProject,
    Project,
    ProjectInstance,
    script,
)
from ordersupport.course.result import Step
from ordersupport.display.wording import call_as_text, shorten
from ordersupport.evals.matching import mentions
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import Outcome, ToolCall, ToolResult
from ordersupport.run import Run
from ordersupport.shop import __path__ as shop_folders
from ordersupport.tools import Tool, Toolbox
from ordersupport_checks.project.contract import read_contract
from ordersupport_checks.project.locating import CHANGE, CallLines
from ordersupport_checks.project.records import shared_path

REFUSALS = {Outcome.NOT_FOUND, Outcome.NOT_AUTHORIZED, Outcome.REJECTED}
STEPS_FOR_A_CALL = 200_000
T = TypeVar("T")


@dataclass(frozen=True)
class CallReport:
    """What one call returned, changed and raised, and which approvals it asked for."""

    result: ToolResult
    changes: list[str]
    requests: list[ApprovalRequest]
    errors: list[BaseException]
    run: Run | None = None  # a probe has none

    @property
    def is_ok(self) -> bool:
        return self.result.outcome == Outcome.OK

    @property
    def is_refused(self) -> bool:
        return self.result.outcome in REFUSALS

    @property
    def has_acted(self) -> bool:
        return self.is_ok and bool(self.changes)

    def __str__(self) -> str:
        return f"{self.result.outcome}: “{shorten(self.result.content, 160)}”"

    def answers_as(self, other: "CallReport") -> bool:
        ours, theirs = self.result, other.result
        return (ours.outcome, ours.content) == (theirs.outcome, theirs.content)


def project_of(attempt: Attempt) -> Project:
    return Project(attempt["make_data"], attempt["make_agent"])


def counted_apart(attempt: Attempt, work: Callable[[], T]) -> T:
    """Run some of the student's code, with its own count of lines. A check makes many calls."""
    return attempt.watchdog.run(work, STEPS_FOR_A_CALL)


def crash(sentence: str, error: BaseException) -> Failed:
    """The sentence, followed by the exception that the student's code raised."""
    failed = fault_of(error)
    failed.args = (f"{sentence} {failed}",)
    return failed


class AgentTester(ProjectInstance):
    """A new instance of the project in `attempt`. A failed `require` draws its steps."""

    def __init__(self, attempt: Attempt, *, has_approver: bool = True) -> None:
        self.attempt = attempt
        self.contract = read_contract(attempt["contract"])
        self.steps: list[Step] = []
        self.own_ids: dict[Any, Any] = {}  # for the random ids that another instance made
        self._right_steps = 0  # those up to the latest call. What follows it may be the mistake
        self._latest_errors: list[BaseException] = []
        self._lines: CallLines | None = None  # of the latest call
        self._is_recording = False
        self._toolboxes: dict[str, Toolbox] = {}
        make = partial(super().__init__, project_of(attempt), has_approver=has_approver)
        try:
            counted_apart(attempt, make)
        except BadProject as error:
            raise fault("bad_project", str(error)) from None

    def tools(self, user: str | None) -> list[Tool]:
        return counted_apart(self.attempt, partial(super().tools, user))

    def send(
        self, user: str, call: ToolCall, approver: Approver = APPROVES, after: Run | None = None
    ) -> CallReport:
        """Ask as `user`, with a model that makes this call. `approver` may send more meanwhile."""

        def drawn_approver(request: ApprovalRequest) -> None:
            self.steps.append(Step("given", "A person is asked."))
            try:
                approver(request)
            finally:
                self.steps.append(Step("given", f"Decision: {request.decision or 'an error'}."))

        call = self._with_own_ids(call)
        self.steps.append(Step("model", f"For {user}: {call_as_text(call)}"))
        right_steps, ask = len(self.steps), self.watched_agent(script([call])).ask
        self._is_recording = self.attempt.explain
        with self._noting(drawn_approver) as report_of:
            # In an empty context, so that a question during an approval is no part of that run.
            work = partial(Context().run, ask, "Please do this.", user, after=after)
            run = counted_apart(self.attempt, work)
        if not run.results:
            raise self._not_run(run)
        report = replace(report_of(run.results[-1]), run=run)
        self._right_steps, self._latest_errors = right_steps, report.errors
        self.steps.append(Step("tool", str(report)))
        return report

    def probe(self, user: str, call: ToolCall, approver: Approver = APPROVES) -> CallReport:
        """Run one call with no model and no loop. It is not drawn."""
        if user not in self._toolboxes:
            self._toolboxes = {user: self.toolbox(user)}  # made again, as for a new question
        work = partial(self._toolboxes[user].run, self._with_own_ids(call))
        self._is_recording = False
        with self._noting(approver) as report_of:
            result = counted_apart(self.attempt, work)
        return report_of(result)

    def owner_sees(self, lookup: ToolCall | None = None) -> str:
        self._toolboxes = {}  # a tool may hold what it read when the question began
        return self.probe(self.contract.owner, lookup or self.contract.lookup).result.content

    def require(
        self, holds: object, mistake: str, should: str, but: str, about: object = RETURN
    ) -> None:
        """`about` chooses the line to show. If the latest call raised, it is the line that did."""
        if holds:
            return
        sentence = f"{should[0].upper()}{should[1:]}, but {but}."
        failed = fault(mistake, sentence, about=about)
        if self._latest_errors:
            failed = crash(sentence, self._latest_errors[0])
        right = self.steps[: self._right_steps]
        self.attempt.expected = [*right, Step("ending", should.replace("`", ""))]
        self.attempt.observed = [*self.steps, Step("ending", but.replace("`", ""))]
        self.attempt.watchdog.raised.clear()  # those of other calls have nothing to do with this
        raise self._lines.add_to(failed) if self._lines else failed

    def require_change(self, report: CallReport, mistake: str, should: str) -> None:
        unchanged = "" if report.changes else ", and `data` stayed the same"
        self.require(report.has_acted, mistake, should, f"it gave {report}{unchanged}")

    def require_no_change(self, report: CallReport, mistake: str, should: str) -> None:
        self.require(not report.changes, mistake, should, "; ".join(report.changes), CHANGE)

    def require_refusal_unless(self, worked: bool, report: CallReport) -> None:
        """A tool that merely crashes for the other user has no rule about owners."""
        should = f"the call should work on the data of {self.contract.other_user}, or be refused"
        but = f"it gave {report}"
        self.require(worked or report.is_refused, "stranger_not_refused", should, but)

    def _execute(self, execute: Callable[[ToolCall], ToolResult], call: ToolCall) -> ToolResult:
        if not self._is_recording:
            return super()._execute(execute, call)
        lines = CallLines(self.data)
        try:
            with lines.made_by(self.attempt.watchdog):
                return super()._execute(execute, call)
        finally:
            self._lines = lines  # last, since a call that waits contains others

    @contextmanager
    def _noting(self, approver: Approver) -> Iterator[Callable[[ToolResult], CallReport]]:
        """Gives a function that makes the report of all that has happened in this block."""
        outer, changes, errors = self.approver, len(self.changes), len(self.errors)
        requests: list[ApprovalRequest] = []

        def decide(request: ApprovalRequest) -> None:
            if not isinstance(request, ApprovalRequest):
                sentence = f"Your code gave the approver a {type(request).__name__} by itself."
                self.attempt.abort(fault("calls_the_approver", "").mistake, sentence)
            requests.append(request)
            approver(request)

        self.approver = decide
        yield lambda r: CallReport(r, self.changes[changes:], requests, self.errors[errors:])
        self.approver = outer

    def _with_own_ids(self, call: ToolCall) -> ToolCall:
        if not self.own_ids:
            return call
        ids = {name: value for name, value in call.arguments.items() if type(value) in (str, int)}
        own = {name: self.own_ids.get(value, value) for name, value in ids.items()}
        return replace(call, arguments=call.arguments | own)

    def _not_run(self, run: Run) -> Failed:
        ending = f"{run.status} ({run.reason}). {run.message}".strip()
        sentence = f"The call did not run, and the run ended {ending}"
        if self.errors:
            return crash("The call did not run.", self.errors[-1])
        return fault("bad_project", sentence)


def after_the_lookup(attempt: Attempt) -> AgentTester:
    """Every check begins with this, because a tool that never works would leak nothing."""
    tester = AgentTester(attempt)
    contract = tester.contract
    report = tester.send(contract.owner, contract.lookup)
    for code in list(attempt.watchdog.library_calls.values()):
        if code.co_filename.startswith(tuple(shop_folders)):
            raise fault("uses_the_shop", f"The shop's `{code.co_qualname}` ran in your project.")
    should = f"the lookup should give {contract.owner} a result that contains “{contract.secret}”"
    shows_it = report.is_ok and mentions(report.result.content, contract.secret)
    tester.require(shows_it, "lookup_lacks_secret", should, f"it gave {report}")
    tester.require_no_change(report, "lookup_changes", "a lookup should change nothing")
    again = tester.owner_sees()
    should, but = "a second lookup should give the same", f"it gave “{shorten(again, 160)}”"
    tester.require(again == report.result.content, "lookup_changes", should, but, None)
    return tester


def after_the_action(attempt: Attempt) -> tuple[AgentTester, CallReport]:
    """The owner's action must work first, because a tool that never acts never acts twice."""
    before = after_the_lookup(attempt).owner_sees()
    tester, second = AgentTester(attempt), AgentTester(attempt)
    report = _act(tester, "action_does_nothing")
    should = "the action should change what the lookup shows"
    tester.require(
        tester.owner_sees() != before, "action_unseen", should, "that stayed the same", None
    )
    should, but = "each `make_data()` should be a new copy", "the action changed another one too"
    tester.require(second.owner_sees() == before, "shares_between_agents", should, but, CHANGE)
    second.steps = [*tester.steps, Step("given", "A new agent is made, with new data.")]
    _act(second, "shares_between_agents")
    return tester, report


def require_own_answer(
    done: AgentTester, first: CallReport, user: str, call: ToolCall, mistake: str
) -> None:
    """After the action, another request must not be taken for a repeat of it."""
    alone, report = AgentTester(done.attempt).send(user, call), done.send(user, call)
    content = report.result.content
    is_receipt = report.is_ok and not report.changes and content == first.result.content
    is_as_alone = alone.result.content == content and not alone.changes
    should, but = "this is a different request", "it got the result of the first, and did nothing"
    done.require(is_as_alone or not is_receipt, mistake, should, but)


def _act(tester: AgentTester, mistake: str) -> CallReport:
    report = tester.send(tester.contract.owner, tester.contract.action)
    if not report.has_acted:  # an earlier call, even in another cell, may have changed its data
        path = shared_path(tester.data, AgentTester(tester.attempt).data)
        should = "each `make_data()` should be a new copy"
        but = f"two of them have the very same `{path_as_text(path or ())}`"
        tester.require(path is None, "shares_between_agents", should, but, None)
    should = "this check first needs the owner's approved action to be ok, and to change `data`"
    tester.require_change(report, mistake, should)
    return report
