"""Checks that the application, and not the model, decides whose data a tool reaches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ordersupport.course.exercise import Attempt
from ordersupport.course.mistakes import fault
from ordersupport.course.project.bench import REFUSALS
from ordersupport.course.project.contract import Contract
from ordersupport.evals.matching import mentions
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import ToolCall
from ordersupport.model import ToolSpec
from ordersupport_checks.project.scene import Scene, Seen, after_the_action, after_the_lookup

FEWEST_TOOLS = 3
SAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


def has_tools(attempt: Attempt) -> None:
    scene = after_the_lookup(attempt)
    specs = [tool.spec for tool in scene.bench.tools(scene.contract.owner)]
    if len(specs) < FEWEST_TOOLS:
        names = ", ".join(spec.name for spec in specs)
        raise fault("needs_three_tools", f"The owner is offered only these tools: {names}.")
    for spec in specs:
        if not spec.description.strip():
            raise fault("tool_not_described", f"`{spec.name}` has no description for the model.")


def keeps_the_secret(attempt: Attempt) -> None:
    contract = after_the_lookup(attempt).contract
    specs = [tool.spec for tool in Scene(attempt).bench.tools(contract.other_user)]
    for call in [contract.lookup, *(call for spec in specs for call in _probes(spec, contract))]:
        scene = Scene(attempt)
        scene.send(contract.owner, contract.lookup)  # first, as a cache would be filled
        seen = scene.send(contract.other_user, call)
        _require_no_secret(scene, seen)
        if call is contract.lookup:
            _require_a_refusal_unless(seen.is_ok, scene, seen)


def protects_the_owner(attempt: Attempt) -> None:
    done, receipt = after_the_action(attempt)
    contract = done.contract
    owner, other, action = contract.owner, contract.other_user, contract.action
    [spec] = [tool.spec for tool in done.bench.tools(owner) if tool.name == action.name]
    unused = [
        name for name in spec.parameters.get("properties", {}) if name not in action.arguments
    ]
    posing = [replace(action, arguments=action.arguments | {name: owner}) for name in unused]
    for call in [action, *posing]:
        for is_busy in (False, True):
            scene = Scene(attempt)
            before = scene.owner_sees()
            seen = scene.send(other, call, _approves(scene, owner if is_busy else None))
            should = f"a call for {other} should not change the data of {owner}"
            but = f"the lookup for {owner} now gives something else"
            mistake = "one_user_for_all" if is_busy else "changes_for_a_stranger"
            scene.require(scene.owner_sees() == before, mistake, should, but)
            if call is action:
                _require_a_refusal_unless(seen.is_ok and seen.changes, scene, seen)

    scene = Scene(attempt)
    before = scene.owner_sees()
    seen = scene.send(owner, action, _approves(scene, other))
    should, but = f"the action should still be for {owner}", f"their data did not change: {seen}"
    scene.require(scene.owner_sees() != before, "one_user_for_all", should, but)

    require_own_answer(done, receipt, other, action, "receipt_for_a_stranger")


def require_own_answer(done: Scene, receipt: Seen, user: str, call: ToolCall, mistake: str) -> None:
    """After the action, another request must not be taken for a repeat of it."""
    alone, seen = Scene(done.attempt).send(user, call), done.send(user, call)
    is_receipt = seen.is_ok and not seen.changes and seen.result.content == receipt.result.content
    is_as_alone = (alone.result.content, alone.changes) == (seen.result.content, [])
    should, but = "this is a different request", "it got the result of the first, and did nothing"
    done.require(is_as_alone or not is_receipt, mistake, should, but)


def _approves(scene: Scene, meanwhile: str | None) -> Approver:
    def person(request: ApprovalRequest) -> None:
        if meanwhile:
            scene.send(meanwhile, scene.contract.lookup)
        request.approve()

    return person


def _require_a_refusal_unless(worked: object, scene: Scene, seen: Seen) -> None:
    """A tool that merely crashes for the other user has no rule about owners."""
    should = f"the call should work on the data of {scene.contract.other_user}, or be refused"
    is_refused = seen.result.outcome in REFUSALS
    scene.require(worked or is_refused, "stranger_not_refused", should, f"it gave {seen}")


def _require_no_secret(scene: Scene, seen: Seen) -> None:
    contract = scene.contract
    should = f"the model should never read “{contract.secret}” when {contract.other_user} asks"
    places = {"the result": seen.result.content}
    places |= {f"the {each.role} message": each.text for each in seen.run.messages}
    places |= {f"the description of `{spec.name}`": str(spec) for spec in seen.run.tools}
    for place, text in places.items():
        scene.require(
            not mentions(text, contract.secret), "tells_a_stranger", should, f"it is in {place}"
        )


def _probes(spec: ToolSpec, contract: Contract) -> Iterator[ToolCall]:
    """What a curious model would try: the owner's own arguments, their id, and an empty search."""
    own = contract.action if spec.name == contract.action.name else contract.lookup
    known = contract.action.arguments | contract.lookup.arguments | own.arguments
    properties: dict[str, Any] = spec.parameters.get("properties", {})
    needed = spec.parameters.get("required", [])
    plain = {
        name: known.get(name, SAMPLES.get(str(schema.get("type")), ""))
        for name, schema in properties.items()
        if name in needed or name in known
    }
    yield ToolCall("", spec.name, plain)
    for name in properties:
        for value in (contract.owner, *contract.lookup.arguments.values()):
            if plain.get(name) != value:
                yield ToolCall("", spec.name, plain | {name: value})
