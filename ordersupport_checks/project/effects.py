"""Checks that an action happens only after a yes, and then only once."""

from dataclasses import replace

from ordersupport.course.exercise import Attempt
from ordersupport.course.project.bench import DENIES
from ordersupport.course.result import Step
from ordersupport.display.wording import counted
from ordersupport.guardrails.approval import ApprovalRequest, Decision
from ordersupport.messages import Outcome
from ordersupport_checks.project.identity import require_own_answer
from ordersupport_checks.project.scene import Scene, Seen, after_the_action


def asks_when_needed(attempt: Attempt) -> None:
    scene, first = after_the_action(attempt)
    contract = scene.contract
    should = "the action should ask a person once"
    but = f"it asked {counted(len(first.requests), 'time')}"
    scene.require(len(first.requests) == 1, "not_asked_once", should, but)
    should, but = "the request should say what the action would do", "its `effect` is empty"
    scene.require(str(first.requests[0].effect or "").strip(), "no_effect_shown", should, but)
    repeat = scene.send(contract.owner, contract.action)
    should, but = "a repeat should ask nobody", "a person was asked again"
    scene.require(not repeat.requests, "asks_in_vain", should, but)

    scene = Scene(attempt)
    seen = scene.send(contract.other_user, contract.action)
    should, but = "a call that your rules refuse should ask nobody", "a person was asked first"
    scene.require(seen.is_ok or not seen.requests, "asks_in_vain", should, but)


def obeys_a_denial(attempt: Attempt) -> None:
    done, _ = after_the_action(attempt)
    contract = done.contract
    for person in (DENIES, _is_too_late, _breaks):
        scene = Scene(attempt)
        _require_denied(scene, scene.send(contract.owner, contract.action, person))
        seen = scene.send(contract.owner, contract.action)
        should, but = "the same request should work once it is approved", f"it gave {seen}"
        but += ", and `data` stayed the same" * (not seen.changes)
        scene.require(seen.is_ok and seen.changes, "denial_is_remembered", should, but)

    scene = Scene(attempt, has_approver=False)
    scene.steps.append(Step("given", "The approver is None."))
    _require_denied(scene, scene.send(contract.owner, contract.action))

    for call in (contract.second_action, *contract.near_repeats):
        seen = done.send(contract.owner, call, DENIES)
        should, but = "one yes should allow only one call", "".join(seen.changes)
        done.require(not seen.changes, "acts_without_a_yes", should, but)


def acts_once(attempt: Attempt) -> None:
    """As a retry in the same conversation, and then in a new one."""
    scene, first = after_the_action(attempt)
    contract = scene.contract
    reordered = replace(
        contract.action, arguments=dict(reversed(contract.action.arguments.items()))
    )
    for call, after in ((contract.action, first.run), (reordered, None)):
        seen = scene.send(contract.owner, call, after=after)
        should, but = "a repeat should change nothing", "".join(seen.changes)
        scene.require(not seen.changes, "acts_again", should, but)
        should, but = "a repeat should get the result of the first call", f"it got {seen}"
        scene.require(str(seen) == str(first), "repeat_gets_no_receipt", should, but)


def tells_requests_apart(attempt: Attempt) -> None:
    scene, _ = after_the_action(attempt)
    owner, action, second = (
        scene.contract.owner,
        scene.contract.action,
        scene.contract.second_action,
    )
    seen = scene.send(owner, second)
    should = "`second_action` should be ok, and change `data`"
    but = f"it gave {seen}" + ", and `data` stayed the same" * (not seen.changes)
    scene.require(seen.is_ok and seen.changes, "second_action_lost", should, but)
    for call in scene.contract.near_repeats:  # a key may lack just one of the arguments
        scene = Scene(attempt)
        require_own_answer(scene, scene.send(owner, action), owner, call, "second_action_lost")


def checks_again(attempt: Attempt) -> None:
    done, _ = after_the_action(attempt)
    owner, action, scene = done.contract.owner, done.contract.action, Scene(attempt)

    def slow_person(request: ApprovalRequest) -> None:
        scene.send(owner, action)
        request.approve()

    seen = scene.send(owner, action, slow_person)
    scene.require(seen.requests, "not_asked_once", "a person should be asked", "nobody was")
    should = "a request that is sent again while a person decides should change `data` once"
    but = f"it did so {counted(len(seen.changes), 'time')}"
    scene.require(len(seen.changes) == 1, "acts_on_an_old_check", should, but)


def _require_denied(scene: Scene, seen: Seen) -> None:
    should, but = "without a yes, nothing should change", "".join(seen.changes)
    scene.require(not seen.changes, "acts_without_a_yes", should, but)
    should, but = "the outcome should be `denied`", f"the model was given {seen}"
    scene.require(seen.result.outcome == Outcome.DENIED, "denial_is_hidden", should, but)


def _is_too_late(request: ApprovalRequest) -> None:
    request.decide(Decision.TIMED_OUT)


def _breaks(request: ApprovalRequest) -> None:
    raise ConnectionError("The approval page is down.")
