"""Sends a check's calls to a student's agent, and keeps them as steps that feedback can draw."""

from contextvars import Context
from dataclasses import dataclass

from ordersupport.course.exercise import Attempt
from ordersupport.course.mistakes import fault
from ordersupport.course.project.instance import APPROVES, BadProject, Project, ProjectInstance
from ordersupport.course.result import Step
from ordersupport.display.wording import call_as_text, shorten
from ordersupport.evals.matching import mentions
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import Outcome, ToolCall, ToolResult
from ordersupport.run import Run
from ordersupport.shop import __path__ as shop_folders
from ordersupport_checks.project.contract import read_contract

REFUSALS = {Outcome.NOT_FOUND, Outcome.NOT_AUTHORIZED, Outcome.REJECTED}


@dataclass(frozen=True)
class CallReport:
    """What one call returned, what it changed, and which approvals it asked for."""

    run: Run
    result: ToolResult
    changes: list[str]
    requests: list[ApprovalRequest]

    @property
    def is_ok(self) -> bool:
        return self.result.outcome == Outcome.OK

    def __str__(self) -> str:
        errors = [span.error for span in self.run.spans_named("tool.call") if span.error]
        cause = f" ({errors[0]})" if errors and self.result.outcome == Outcome.FAILED else ""
        return f"{self.result.outcome}: “{shorten(self.result.content, 160)}”{cause}"


def project_of(attempt: Attempt) -> Project:
    return Project(attempt["make_data"], attempt["make_agent"])


class AgentTester(ProjectInstance):
    """A new instance of the project in `attempt`. A failed `require` draws its steps."""

    def __init__(self, attempt: Attempt, *, has_approver: bool = True) -> None:
        self.attempt = attempt
        self.contract = read_contract(attempt["contract"])
        self.steps: list[Step] = []
        self._right_steps = 0  # those up to the latest call. What follows it may be the mistake
        attempt.expected, attempt.observed = [], []
        try:
            super().__init__(project_of(attempt), has_approver=has_approver)
        except BadProject as error:
            raise fault("bad_project", str(error)) from None

    def send(
        self, user: str, call: ToolCall, approver: Approver = APPROVES, after: Run | None = None
    ) -> CallReport:
        """Ask as `user`, with a model that makes this call. `approver` may send more meanwhile."""
        outer_approver, earlier_changes, requests = self.approver, len(self.changes), []

        def decide(request: ApprovalRequest) -> None:
            if not isinstance(request, ApprovalRequest):
                sentence = f"Your code gave the approver a {type(request).__name__} by itself."
                self.attempt.abort(fault("calls_the_approver", "").mistake, sentence)
            requests.append(request)
            self.steps.append(Step("given", "A person is asked."))
            try:
                approver(request)
            finally:
                self.steps.append(Step("given", f"Decision: {request.decision or 'an error'}."))

        self.steps.append(Step("model", f"For {user}: {call_as_text(call)}"))
        self.approver, right_steps = decide, len(self.steps)
        # In an empty context, so that a question sent during an approval is no part of that run.
        run = Context().run(self.ask, "Please do this.", user, self.script([call]), after)
        self.approver, self._right_steps = outer_approver, right_steps
        if not run.results:
            ending = f"{run.status} ({run.reason}). {run.message}".strip()
            sentence = f"The call did not run, and the run ended {ending}"
            raise fault("bad_project", sentence, self.loop_error)
        report = CallReport(run, run.results[-1], self.changes[earlier_changes:], requests)
        self.steps.append(Step("tool", str(report)))
        return report

    def owner_sees(self) -> str:
        """The result of the contract's lookup. It is the check's own reading, and is not drawn."""
        return self.run_call(self.contract.owner, self.contract.lookup).content

    def require(self, holds: object, mistake: str, should: str, but: str) -> None:
        if not holds:
            right = self.steps[: self._right_steps]
            self.attempt.expected = [*right, Step("ending", should.replace("`", ""))]
            self.attempt.observed = [*self.steps, Step("ending", but.replace("`", ""))]
            raise fault(mistake, f"{should[0].upper()}{should[1:]}, but {but}.", self.loop_error)

    def require_change(self, report: CallReport, mistake: str, should: str) -> None:
        unchanged = "" if report.changes else ", and `data` stayed the same"
        but = f"it gave {report}{unchanged}"
        self.require(report.is_ok and report.changes, mistake, should, but)

    def require_no_change(self, report: CallReport, mistake: str, should: str) -> None:
        self.require(not report.changes, mistake, should, "".join(report.changes))


def after_the_lookup(attempt: Attempt) -> AgentTester:
    """Every check begins with this, because a tool that never works would leak nothing."""
    tester = AgentTester(attempt)
    contract = tester.contract
    report = tester.send(contract.owner, contract.lookup)
    for code in attempt.watchdog.library_calls.values():
        if code.co_filename.startswith(tuple(shop_folders)):
            raise fault("uses_the_shop", f"The shop's `{code.co_qualname}` ran in your project.")
    should = f"the lookup should give {contract.owner} a result that contains “{contract.secret}”"
    shows_it = report.is_ok and mentions(report.result.content, contract.secret)
    tester.require(shows_it, "lookup_lacks_secret", should, f"it gave {report}")
    tester.require_no_change(report, "lookup_changes", "a lookup should change nothing")
    again = tester.owner_sees()
    should, but = "a second lookup should give the same", f"it gave “{shorten(again, 160)}”"
    tester.require(again == report.result.content, "lookup_changes", should, but)
    return tester


def after_the_action(attempt: Attempt) -> tuple[AgentTester, CallReport]:
    """The owner's action must work first, because a tool that never acts never acts twice."""
    before = after_the_lookup(attempt).owner_sees()
    tester, second = AgentTester(attempt), AgentTester(attempt)
    report = _act(tester, "action_does_nothing")
    should = "the action should change what the lookup shows"
    tester.require(tester.owner_sees() != before, "action_unseen", should, "that stayed the same")
    should, but = "each `make_data()` should be a new copy", "the action changed another one too"
    tester.require(second.owner_sees() == before, "shares_between_agents", should, but)
    second.steps = [*tester.steps, Step("given", "A new agent is made, with new data.")]
    _act(second, "shares_between_agents")
    return tester, report


def _act(tester: AgentTester, mistake: str) -> CallReport:
    report = tester.send(tester.contract.owner, tester.contract.action)
    tester.require_change(report, mistake, "the approved action should be ok, and change `data`")
    return report
