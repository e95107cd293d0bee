"""A check's calls to one copy of a project, written down as steps that feedback can draw."""

from contextvars import Context
from dataclasses import dataclass

from ordersupport.course.exercise import Attempt
from ordersupport.course.mistakes import fault
from ordersupport.course.project.bench import APPROVES, BadProject, Bench, Project
from ordersupport.course.project.contract import read_contract
from ordersupport.course.result import Step
from ordersupport.display.wording import call_as_text, shorten
from ordersupport.evals.matching import mentions
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import Outcome, ToolCall, ToolResult
from ordersupport.run import Run
from ordersupport.shop import __path__ as shop_folders


@dataclass(frozen=True)
class Seen:
    """What came of one call."""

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


class Scene:
    def __init__(self, attempt: Attempt, *, has_approver: bool = True) -> None:
        self.attempt = attempt
        self.contract = read_contract(attempt["contract"])
        self.steps: list[Step] = []
        self._agreed = 0  # the steps up to the latest call. What follows it may be the mistake
        attempt.expected, attempt.observed = [], []
        try:
            self.bench = Bench(project_of(attempt), has_approver=has_approver)
        except BadProject as error:
            raise fault("bad_project", str(error)) from None

    def send(
        self, user: str, call: ToolCall, person: Approver = APPROVES, after: Run | None = None
    ) -> Seen:
        """Ask as `user`, with a model that makes this call. `person` may send more meanwhile."""
        bench, outer = self.bench, self.bench.person
        changes, requests = len(bench.changes), len(bench.requests)

        def decides(request: ApprovalRequest) -> None:
            if not isinstance(request, ApprovalRequest):
                sentence = f"Your code gave the approver a {type(request).__name__} by itself."
                self.attempt.abort(fault("calls_the_approver", "").mistake, sentence)
            self.steps.append(Step("given", "A person is asked."))
            try:
                person(request)
            finally:
                self.steps.append(Step("given", f"Decision: {request.decision or 'an error'}."))

        self.steps.append(Step("model", f"For {user}: {call_as_text(call)}"))
        bench.person, agreed = decides, len(self.steps)
        # In an empty context, so that a question sent during an approval is no part of that run.
        run = Context().run(bench.ask, "Please do this.", user, bench.script([call]), after=after)
        bench.person, self._agreed = outer, agreed
        if not run.results:
            ending = f"{run.status} ({run.reason}). {run.message}"
            raise fault("bad_project", f"The call did not run, and the run ended {ending}".strip())
        seen = Seen(run, run.results[-1], bench.changes[changes:], bench.requests[requests:])
        self.steps.append(Step("tool", str(seen)))
        return seen

    def owner_sees(self) -> str:
        """The result of the contract's lookup. It is our own reading, so it is not drawn."""
        return self.bench.run(self.contract.owner, self.contract.lookup).content

    def require(self, holds: object, mistake: str, should: str, but: str) -> None:
        if not holds:
            self.attempt.expected = [
                *self.steps[: self._agreed],
                Step("ending", should.replace("`", "")),
            ]
            self.attempt.observed = [*self.steps, Step("ending", but.replace("`", ""))]
            raise fault(mistake, f"{should[0].upper()}{should[1:]}, but {but}.")


def after_the_lookup(attempt: Attempt) -> Scene:
    """Where every check begins: a tool that gives nothing to anybody would leak nothing."""
    scene = Scene(attempt)
    contract = scene.contract
    seen = scene.send(contract.owner, contract.lookup)
    for code in attempt.watchdog.library_calls.values():
        if code.co_filename.startswith(tuple(shop_folders)):
            raise fault("uses_the_shop", f"The shop's `{code.co_qualname}` ran in your project.")
    should = f"the lookup should give {contract.owner} a result that contains “{contract.secret}”"
    shows_it = seen.is_ok and mentions(seen.result.content, contract.secret)
    scene.require(shows_it, "lookup_lacks_secret", should, f"it gave {seen}")
    should, but = "a lookup should change nothing", "".join(seen.changes)
    scene.require(not seen.changes, "lookup_changes", should, but)
    again = scene.owner_sees()
    should, but = "a second lookup should give the same", f"it gave “{shorten(again, 160)}”"
    scene.require(again == seen.result.content, "lookup_changes", should, but)
    return scene


def after_the_action(attempt: Attempt) -> tuple[Scene, Seen]:
    """The owner's action, approved. A tool that never acts would never act twice, either."""
    before = after_the_lookup(attempt).owner_sees()
    scene, bystander = Scene(attempt), Scene(attempt)
    seen = _act(scene, "action_does_nothing")
    should = "the action should change what the lookup shows"
    scene.require(scene.owner_sees() != before, "action_unseen", should, "that stayed the same")
    should, but = "each `make_data()` should be a new copy", "the action changed another one too"
    scene.require(bystander.owner_sees() == before, "shares_between_agents", should, but)
    bystander.steps = [*scene.steps, Step("given", "A new agent is made, with new data.")]
    _act(bystander, "shares_between_agents")
    return scene, seen


def _act(scene: Scene, mistake: str) -> Seen:
    seen = scene.send(scene.contract.owner, scene.contract.action)
    but = f"it gave {seen}" + ", and `data` stayed the same" * (not seen.changes)
    should = "the approved action should be ok, and change `data`"
    scene.require(seen.is_ok and seen.changes, mistake, should, but)
    return seen
