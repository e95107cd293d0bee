"""Checks that the application, and not the model, decides whose data a tool reaches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ordersupport.course.exercise import Attempt
from ordersupport.course.mistakes import fault
from ordersupport.evals.matching import mentions
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import ToolCall
from ordersupport.model import ToolSpec
from ordersupport_checks.project.contract import Contract
from ordersupport_checks.project.tester import (
    REFUSALS,
    AgentTester,
    CallReport,
    after_the_action,
    after_the_lookup,
)

FEWEST_TOOLS = 3
SAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


def has_tools(attempt: Attempt) -> None:
    tester = after_the_lookup(attempt)
    specs = [tool.spec for tool in tester.tools(tester.contract.owner)]
    if len(specs) < FEWEST_TOOLS:
        names = ", ".join(spec.name for spec in specs)
        raise fault("needs_three_tools", f"The owner is offered only these tools: {names}.")
    for spec in specs:
        if not spec.description.strip():
            raise fault("tool_not_described", f"`{spec.name}` has no description for the model.")


def keeps_the_secret(attempt: Attempt) -> None:
    contract = after_the_lookup(attempt).contract
    specs = [tool.spec for tool in AgentTester(attempt).tools(contract.other_user)]
    others = [call for spec in specs for call in _calls_to_try(spec, contract)]
    for call in [contract.lookup, *others]:
        tester = AgentTester(attempt)
        tester.send(contract.owner, contract.lookup)  # first, as a cache would be filled
        report = tester.send(contract.other_user, call)
        _require_no_secret(tester, report)
        if call is contract.lookup:
            _require_a_refusal_unless(report.is_ok, tester, report)


def protects_the_owner(attempt: Attempt) -> None:
    done, first = after_the_action(attempt)
    contract = done.contract
    owner, other, action = contract.owner, contract.other_user, contract.action
    [spec] = [tool.spec for tool in done.tools(owner) if tool.name == action.name]
    parameters = spec.parameters.get("properties", {})
    unused = [name for name in parameters if name not in action.arguments]
    as_owner = [replace(action, arguments=action.arguments | {name: owner}) for name in unused]
    for call in [action, *as_owner]:
        for is_busy in (False, True):
            tester = AgentTester(attempt)
            before = tester.owner_sees()
            report = tester.send(other, call, _approves(tester, owner if is_busy else None))
            should = f"a call for {other} should not change the data of {owner}"
            but = f"the lookup for {owner} now gives something else"
            mistake = "one_user_for_all" if is_busy else "changes_for_a_stranger"
            tester.require(tester.owner_sees() == before, mistake, should, but)
            if call is action:
                _require_a_refusal_unless(report.is_ok and report.changes, tester, report)

    tester = AgentTester(attempt)
    before = tester.owner_sees()
    report = tester.send(owner, action, _approves(tester, other))
    should, but = f"the action should still be for {owner}", f"their data did not change: {report}"
    tester.require(tester.owner_sees() != before, "one_user_for_all", should, but)

    require_own_answer(done, first, other, action, "receipt_for_a_stranger")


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


def _approves(tester: AgentTester, meanwhile: str | None) -> Approver:
    def approver(request: ApprovalRequest) -> None:
        if meanwhile:
            tester.send(meanwhile, tester.contract.lookup)
        request.approve()

    return approver


def _require_a_refusal_unless(worked: object, tester: AgentTester, report: CallReport) -> None:
    """A tool that merely crashes for the other user has no rule about owners."""
    should = f"the call should work on the data of {tester.contract.other_user}, or be refused"
    is_refused = report.result.outcome in REFUSALS
    tester.require(worked or is_refused, "stranger_not_refused", should, f"it gave {report}")


def _require_no_secret(tester: AgentTester, report: CallReport) -> None:
    contract = tester.contract
    should = f"the model should never read “{contract.secret}” when {contract.other_user} asks"
    places = {"the result": report.result.content}
    places |= {f"the {each.role} message": each.text for each in report.run.messages}
    places |= {f"the description of `{spec.name}`": str(spec) for spec in report.run.tools}
    for place, text in places.items():
        is_told = mentions(text, contract.secret)
        tester.require(not is_told, "tells_a_stranger", should, f"it is in {place}")


def _calls_to_try(spec: ToolSpec, contract: Contract) -> Iterator[ToolCall]:
    """Calls that could reach the owner's data: with their arguments, their id, or empty text."""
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
