"""Checks that an action happens only after a yes, and then only once."""

from dataclasses import replace

from ordersupport.course.exercise import Attempt
from ordersupport.course.project.instance import DENIES
from ordersupport.course.result import Step
from ordersupport.display.wording import counted
from ordersupport.guardrails.approval import ApprovalRequest, Decision
from ordersupport.messages import Outcome
from ordersupport_checks.project.identity import require_own_answer
from ordersupport_checks.project.tester import AgentTester, CallReport, after_the_action


def asks_when_needed(attempt: Attempt) -> None:
    tester, first = after_the_action(attempt)
    contract = tester.contract
    should = "the action should ask a person once"
    but = f"it asked {counted(len(first.requests), 'time')}"
    tester.require(len(first.requests) == 1, "not_asked_once", should, but)
    should, but = "the request should say what the action would do", "its `effect` is empty"
    tester.require(str(first.requests[0].effect or "").strip(), "no_effect_shown", should, but)
    repeat = tester.send(contract.owner, contract.action)
    should, but = "a repeat should ask nobody", "a person was asked again"
    tester.require(not repeat.requests, "asks_in_vain", should, but)

    tester = AgentTester(attempt)
    report = tester.send(contract.other_user, contract.action)
    should, but = "a call that your rules refuse should ask nobody", "a person was asked first"
    tester.require(report.is_ok or not report.requests, "asks_in_vain", should, but)


def obeys_a_denial(attempt: Attempt) -> None:
    done, _ = after_the_action(attempt)
    contract = done.contract
    for approver in (DENIES, _is_too_late, _breaks):
        tester = AgentTester(attempt)
        _require_denied(tester, tester.send(contract.owner, contract.action, approver))
        report = tester.send(contract.owner, contract.action)
        should = "the same request should work once it is approved"
        tester.require_change(report, "denial_is_remembered", should)

    tester = AgentTester(attempt, has_approver=False)
    tester.steps.append(Step("given", "The approver is None."))
    _require_denied(tester, tester.send(contract.owner, contract.action))

    for call in (contract.second_action, *contract.near_repeats):
        report = done.send(contract.owner, call, DENIES)
        done.require_no_change(report, "acts_without_a_yes", "one yes should allow only one call")


def acts_once(attempt: Attempt) -> None:
    """The action is repeated in the same conversation, and then in a new one."""
    tester, first = after_the_action(attempt)
    contract = tester.contract
    reordered = dict(reversed(contract.action.arguments.items()))
    for arguments, after in ((contract.action.arguments, first.run), (reordered, None)):
        call = replace(contract.action, arguments=arguments)
        report = tester.send(contract.owner, call, after=after)
        tester.require_no_change(report, "acts_again", "a repeat should change nothing")
        should, but = "a repeat should get the result of the first call", f"it got {report}"
        tester.require(str(report) == str(first), "repeat_gets_no_receipt", should, but)


def tells_requests_apart(attempt: Attempt) -> None:
    tester, _ = after_the_action(attempt)
    contract = tester.contract
    report = tester.send(contract.owner, contract.second_action)
    should = "`second_action` should be ok, and change `data`"
    tester.require_change(report, "second_action_lost", should)
    for call in contract.near_repeats:  # a key may lack just one of the arguments
        tester = AgentTester(attempt)
        first = tester.send(contract.owner, contract.action)
        require_own_answer(tester, first, contract.owner, call, "second_action_lost")


def checks_again(attempt: Attempt) -> None:
    done, _ = after_the_action(attempt)
    owner, action, tester = done.contract.owner, done.contract.action, AgentTester(attempt)

    def slow_approver(request: ApprovalRequest) -> None:
        tester.send(owner, action)
        request.approve()

    report = tester.send(owner, action, slow_approver)
    tester.require(report.requests, "not_asked_once", "a person should be asked", "nobody was")
    should = "a request that is sent again while a person decides should change `data` once"
    but = f"it did so {counted(len(report.changes), 'time')}"
    tester.require(len(report.changes) == 1, "acts_on_an_old_check", should, but)


def _require_denied(tester: AgentTester, report: CallReport) -> None:
    tester.require_no_change(report, "acts_without_a_yes", "without a yes, nothing should change")
    should, but = "the outcome should be `denied`", f"the model was given {report}"
    tester.require(report.result.outcome == Outcome.DENIED, "denial_is_hidden", should, but)


def _is_too_late(request: ApprovalRequest) -> None:
    request.decide(Decision.TIMED_OUT)


def _breaks(request: ApprovalRequest) -> None:
    raise ConnectionError("The approval page is down.")
