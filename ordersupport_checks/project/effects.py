"""Checks that each action happens only after a yes, and then only once.

An action is any call that changes the data: the contract's, and those that the probes find.
"""

from dataclasses import replace
from itertools import chain

from ordersupport.course.exercise import Attempt
from ordersupport.course.project.instance import DENIES
from ordersupport.course.result import Step
from ordersupport.display.wording import counted
from ordersupport.guardrails.approval import ApprovalRequest, Decision
from ordersupport.messages import Outcome
from ordersupport_checks.project.locating import CHANGE
from ordersupport_checks.project.probes import (
    FEW_CALLS,
    MANY_CALLS,
    VARIATIONS,
    Probe,
    StartingPoint,
    actions,
    probes,
)
from ordersupport_checks.project.tester import (
    AgentTester,
    CallReport,
    after_the_action,
    require_own_answer,
)


def obeys_a_denial(attempt: Attempt) -> None:
    done, _ = after_the_action(attempt)
    owner, other = done.contract.owner, done.contract.other_user
    for [action] in actions(attempt, owner, most=1):
        for approver in (DENIES, _is_too_late, _breaks):
            tester, report = action.again(approver)
            _require_denied(tester, report)
            should = "the same request should work once it is approved"
            tester.require_change(tester.send(owner, action.call), "denial_is_remembered", should)
        if not action.start.has_acted:  # which needs an approver
            tester = AgentTester(attempt, has_approver=False)
            tester.steps.append(Step("given", "The approver is None."))
            _require_denied(tester, tester.send(owner, action.call))

    for call in (done.contract.second_action, *done.contract.near_repeats):
        report = done.send(owner, call, DENIES)
        done.require_no_change(report, "acts_without_a_yes", "one yes should allow only one call")

    for user, most in ((owner, MANY_CALLS), (other, FEW_CALLS)):
        for probe in probes(attempt, user, DENIES, most):
            if probe.report.changes:
                tester, report = probe.again(DENIES)
                should = "without a yes, nothing should change"
                tester.require_no_change(report, "acts_without_a_yes", should)


def acts_once(attempt: Attempt) -> None:
    """Each action is repeated in the same conversation, and then in a new one."""
    done, _ = after_the_action(attempt)
    for variations in actions(attempt, done.contract.owner):
        for action in variations:
            again = action.tester.probe(action.user, action.call)
            if action is variations[0] or again.changes or not again.answers_as(action.report):
                _repeat(action)

    # An agent that remembers only its latest action fails here. So does one that works the
    # result out again, since other actions have changed what it reads.
    contract, tester = done.contract, AgentTester(attempt)
    first = tester.send(contract.owner, contract.action)
    for user, call in (
        (contract.owner, contract.second_action),
        (contract.other_user, contract.action),
        (contract.other_user, contract.second_action),
    ):
        tester.send(user, call)
        _require_a_repeat(tester, first, tester.send(contract.owner, contract.action))


def tells_requests_apart(attempt: Attempt) -> None:
    tester, _ = after_the_action(attempt)
    contract = tester.contract
    report = tester.send(contract.owner, contract.second_action)
    should = "`second_action` should be ok, and change `data`"
    tester.require_change(report, "second_action_lost", should)
    # A key may lack just one of the arguments.
    for call in (*contract.near_repeats, *(each.call for each in _with_options(attempt))):
        tester = AgentTester(attempt)
        first = tester.send(contract.owner, contract.action)
        require_own_answer(tester, first, contract.owner, call, "second_action_lost")


def asks_when_needed(attempt: Attempt) -> None:
    done, _ = after_the_action(attempt)
    contract = done.contract
    for [action] in actions(attempt, contract.owner, most=1):
        tester, first = action.again()
        should = "an action should ask a person once"
        but = f"it asked {counted(len(first.requests), 'time')}"
        tester.require(len(first.requests) == 1, "not_asked_once", should, but, None)
        should, but = "the request should say what the action would do", "its `effect` is empty"
        tester.require(
            str(first.requests[0].effect or "").strip(), "no_effect_shown", should, but, None
        )
        _require_nobody_asked(tester, tester.send(action.user, action.call), "a repeat")

    tester = AgentTester(attempt)
    _require_nobody_asked(tester, tester.send(contract.owner, contract.lookup), "a lookup")
    for user in (contract.other_user, contract.owner):
        for probe in probes(attempt, user):
            if probe.report.requests and probe.report.is_refused:
                tester, report = probe.again()
                if report.is_refused:
                    _require_nobody_asked(tester, report, "a call that your rules refuse")


def checks_again(attempt: Attempt) -> None:
    done, _ = after_the_action(attempt)
    contract = done.contract
    own = actions(attempt, contract.owner)
    rivals = [*chain(*own, *actions(attempt, contract.other_user))]
    for action in chain(*own):  # each, because only some of them take a last place
        _overlap_with_itself(action)
    for variations in own:
        for action in variations:
            if blockers := _blockers(action, rivals):
                _overlap_with_others(action, blockers)
                break


def _repeat(action: Probe) -> None:
    tester, first = action.again()
    _require_a_repeat(tester, first, tester.send(action.user, action.call, after=first.run))
    reordered = replace(action.call, arguments=dict(reversed(action.call.arguments.items())))
    _require_a_repeat(tester, first, tester.send(action.user, reordered))


def _overlap_with_itself(action: Probe) -> None:
    tester, (inner,), outer = _overlap(action, [action])
    if len(outer.changes) == 1 and outer.answers_as(inner):
        return
    plain, first = action.again()  # the wait is to blame only if a plain repeat is right
    _require_a_repeat(plain, first, plain.send(action.user, action.call))
    should = "a request that is sent again while a person decides should change `data` once"
    but = f"it did so {counted(len(outer.changes), 'time')}"
    tester.require(len(outer.changes) == 1, "acts_on_an_old_check", should, but, CHANGE)
    should, but = f"both requests should get {inner}", f"the one that waited got {outer}"
    tester.require(False, "acts_on_an_old_check", should, but)


def _overlap_with_others(action: Probe, blockers: list[Probe]) -> None:
    tester, inner, outer = _overlap(action, blockers)
    if all(each.has_acted for each in inner):
        own_changes = outer.changes[len(inner) :]
        should = "your rules refuse the first request after the others, so it should be refused"
        but = ", and ".join([f"it gave {outer}", *own_changes])
        tester.require(outer.is_refused and not own_changes, "acts_on_an_old_check", should, but)


def _overlap(
    action: Probe, meanwhile: list[Probe]
) -> tuple[AgentTester, list[CallReport], CallReport]:
    """Sends the action, and the others while a person decides on it."""
    tester = action.start.tester()
    inner: list[CallReport] = []

    def slow_approver(request: ApprovalRequest) -> None:
        if not inner:
            inner.extend([tester.send(each.user, each.call) for each in meanwhile])
        request.approve()

    outer = tester.send(action.user, action.call, slow_approver)
    tester.require(outer.requests, "not_asked_once", "a person should be asked", "nobody was", None)
    return tester, inner, outer


def _blockers(action: Probe, rivals: list[Probe]) -> list[Probe]:
    """Other calls after which the student's own rules refuse the action, or [] if none do."""
    tester, done = action.start.tester(), []
    for rival in rivals:
        if not _is_same_request(action, rival) and tester.probe(rival.user, rival.call).has_acted:
            done.append(rival)
            if tester.probe(action.user, action.call, DENIES).is_refused:
                return done
    return []


def _is_same_request(one: Probe, other: Probe) -> bool:
    return (one.user, str(one.call).casefold()) == (other.user, str(other.call).casefold())


def _with_options(attempt: Attempt) -> list[Probe]:
    """The contract's action with one more argument, where that gives the data other values."""
    start = StartingPoint(attempt)
    owner, action = start.contract.owner, start.contract.action
    [tool] = [each for each in start.tools(owner) if each.name == action.name]
    longer = [call for call in start.calls(tool) if _adds_to(action.arguments, call.arguments)]
    plain, again, *others = start.probes(owner, [action, action, *longer])
    if plain.tester.values != again.tester.values:  # random ids would hide what an option does
        return []
    usual = str(plain.tester.values).casefold()
    worked = (each for each in others if each.report.has_acted)
    return [each for each in worked if str(each.tester.values).casefold() != usual][:VARIATIONS]


def _adds_to(arguments: dict[str, object], longer: dict[str, object]) -> bool:
    return len(longer) > len(arguments) and longer | arguments == longer


def _require_a_repeat(tester: AgentTester, first: CallReport, report: CallReport) -> None:
    tester.require_no_change(report, "acts_again", "a repeat should change nothing")
    should, but = f"a repeat should get the first result, {first}", f"it got {report}"
    tester.require(report.answers_as(first), "repeat_gets_no_receipt", should, but)


def _require_nobody_asked(tester: AgentTester, report: CallReport, what: str) -> None:
    should, but = f"{what} should ask nobody", "a person was asked"
    tester.require(not report.requests, "asks_in_vain", should, but, None)


def _require_denied(tester: AgentTester, report: CallReport) -> None:
    tester.require_no_change(report, "acts_without_a_yes", "without a yes, nothing should change")
    should, but = "the outcome should be `denied`", f"the model was given {report}"
    tester.require(report.result.outcome == Outcome.DENIED, "denial_is_hidden", should, but)


def _is_too_late(request: ApprovalRequest) -> None:
    request.decide(Decision.TIMED_OUT)


def _breaks(request: ApprovalRequest) -> None:
    raise ConnectionError("The approval page is down.")
