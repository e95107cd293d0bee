"""Checks that no call lets another user change the owner's data."""

from ordersupport.course.exercise import Attempt
from ordersupport.course.project.data import Path, Values, differences, path_as_text
from ordersupport.display.wording import call_as_text, shorten
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import ToolCall
from ordersupport_checks.project.locating import CHANGE
from ordersupport_checks.project.probes import MANY_CALLS, StartingPoint, starting_points
from ordersupport_checks.project.records import Record, records_of
from ordersupport_checks.project.tester import AgentTester, after_the_action, require_own_answer

MAX_LOOKUPS = 4  # through which the owner's data is watched


def protects_the_owner(attempt: Attempt) -> None:
    done, first = after_the_action(attempt)
    contract = done.contract
    owner, other, action = contract.owner, contract.other_user, contract.action
    for meanwhile, mistake in ((None, "changes_for_a_stranger"), (owner, "one_user_for_all")):
        tester = AgentTester(attempt)
        view = OwnersView(tester, [contract.lookup])
        report = tester.send(other, action, _approves(tester, meanwhile))
        view.require_the_same(mistake)
        tester.require_refusal_unless(report.has_acted, report)

    tester = AgentTester(attempt)
    seen = tester.owner_sees()
    report = tester.send(owner, action, _approves(tester, other))
    should, but = f"the action should still be for {owner}", f"their data did not change: {report}"
    tester.require(tester.owner_sees() != seen, "one_user_for_all", should, but, CHANGE)

    for start in starting_points(attempt):
        lookups = _private_lookups(start)
        usual = OwnersView(start.tester(), lookups)
        for tool in start.tools(other):
            for probe in start.probes(other, start.calls(tool, MANY_CALLS)):
                if probe.report.changes and usual.change_in(probe.tester):
                    view = OwnersView(start.tester(), lookups)
                    view.tester.send(other, probe.call)
                    view.require_the_same("changes_for_a_stranger")
    require_own_answer(done, first, other, action, "receipt_for_a_stranger")


class OwnersView:
    """The owner's records, and what these lookups show them, before another user's call."""

    def __init__(self, tester: AgentTester, lookups: list[ToolCall]) -> None:
        self.tester, self.contract, self.values = tester, tester.contract, tester.values
        self.seen = [(call, tester.owner_sees(call)) for call in lookups]
        self.records = records_of(self.contract.owner, self.values)

    def require_the_same(self, mistake: str) -> None:
        other, owner = self.contract.other_user, self.contract.owner
        change = self.change_in(self.tester)
        should = f"a call for {other} should not change the data of {owner}"
        self.tester.require(not change, mistake, should, change, CHANGE)

    def change_in(self, tester: AgentTester) -> str:
        """How the owner's data in `tester` differs from what it was, or ""."""
        owner = self.contract.owner
        users = {owner, self.contract.other_user}
        # Only tables that are keyed by user count: a probe may put the owner's id anywhere.
        places = {(*p[:at], owner) for p in self.values for at, key in enumerate(p) if key in users}
        before, after = (_under(places, each) for each in (self.values, tester.values))
        if found := differences(before, after):
            return "`{}` went from {} to {}".format(*found[0])
        now = [record.values for record in records_of(owner, tester.values)]
        for record in self.records:  # found by its content, since a list's entries move
            same_place = Record.at(record.path, tester.values).values
            is_shared = users <= set(same_place.values())  # such as the places of one day
            if record.values not in (same_place, *now) and not is_shared:
                return f"the record `{path_as_text(record.path)}` changed"
        for call, seen in self.seen:
            if (sees := tester.owner_sees(call)) != seen:
                return f"`{call_as_text(call)}` now gives {owner} “{shorten(sees, 160)}”"
        return ""


def _under(places: set[Path], values: Values) -> Values:
    return {p: value for p, value in values.items() if any(p[: len(e)] == e for e in places)}


def _private_lookups(start: StartingPoint) -> list[ToolCall]:
    """The contract's lookup, and other calls to its tool that only the owner may make."""
    contract, tester = start.contract, start.tester()
    found = {tester.owner_sees(): contract.lookup}
    tools = (tool for tool in start.tools(contract.owner) if tool.name == contract.lookup.name)
    calls = [call for tool in tools for call in start.calls(tool)]
    for call, report in [(call, tester.probe(contract.owner, call)) for call in calls]:
        if report.is_ok and tester.probe(contract.other_user, call).is_refused:
            found.setdefault(report.result.content, call)
    return list(found.values())[:MAX_LOOKUPS]


def _approves(tester: AgentTester, meanwhile: str | None) -> Approver:
    def approver(request: ApprovalRequest) -> None:
        if meanwhile:
            tester.send(meanwhile, tester.contract.lookup)
        request.approve()

    return approver
