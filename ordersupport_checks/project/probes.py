"""Tries every tool with many arguments, and finds the calls that a check should look at.

A probe goes straight to the tools, which is quick. The student's loop may still stop the call, so
a check sends a suspect call again through the whole agent, and fails only on what it sees there.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

from ordersupport.course.exercise import Attempt
from ordersupport.course.project.instance import APPROVES
from ordersupport.course.result import Step
from ordersupport.display.wording import call_as_text
from ordersupport.guardrails.approval import Approver
from ordersupport.messages import ToolCall
from ordersupport.tools import Tool
from ordersupport_checks.project.arguments import Known, calls_to
from ordersupport_checks.project.records import LearntValues, Record, keys_and_values, records_of
from ordersupport_checks.project.tester import AgentTester, CallReport

# For each tool: where a miss means a leak or an unapproved action, and for the other rules.
MANY_CALLS, FEW_CALLS = 400, 40
VARIATIONS = 8  # of each action, for the rules that a flag or an amount could switch off


class StartingPoint:
    """New data on which the owner has made the contract's lookup, and perhaps its action."""

    def __init__(self, attempt: Attempt, has_acted: bool = False) -> None:
        self.attempt, self.has_acted = attempt, has_acted
        self.first = self._prepare()
        self.contract = self.first.contract
        self._tools = cache(self.first.tools)

    def tester(self) -> AgentTester:
        """A new instance at this point. It reads the ids that `first` made up as its own."""
        tester = self._prepare()
        if tester.values != self.first.values:
            pairs = zip(*(keys_and_values(each.values) for each in (self.first, tester)))  # noqa: B905
            tester.own_ids = {old: new for old, new in pairs if old != new}
        return tester

    def tools(self, user: str) -> list[Tool]:
        """Those to try. The contract's action is tried on new data, where no call is a repeat."""
        done = self.contract.action.name if self.has_acted else None
        return [tool for tool in self._tools(user) if tool.name != done]

    def calls(self, tool: Tool, most: int = FEW_CALLS) -> list[ToolCall]:
        """The contract's calls are the examples, the tool's own first. Another's may fit too."""
        examples = [self.contract.action, self.contract.second_action, self.contract.lookup]
        examples.sort(key=lambda call: call.name != tool.name)
        return calls_to(tool, [call.arguments for call in examples], self._known, most)

    def probes(
        self, user: str, calls: Iterable[ToolCall], approver: Approver = APPROVES
    ) -> Iterator["Probe"]:
        """Each call from this point. An instance is used again until a call changes its data."""
        tester = self.tester()
        for call in calls:
            report = tester.probe(user, call, approver)
            yield Probe(self, user, call, report, tester)
            if report.changes:
                tester = self.tester()

    @cached_property
    def owners_records(self) -> list[Record]:
        return records_of(self.contract.owner, self.first.values)

    def _prepare(self) -> AgentTester:
        tester = AgentTester(self.attempt)
        contract = tester.contract
        calls = [contract.lookup, contract.action] if self.has_acted else [contract.lookup]
        for call in calls:  # the lookup too, because it may fill a cache
            tester.probe(contract.owner, call)
            tester.steps.append(Step("given", f"Earlier, {contract.owner}: {call_as_text(call)}"))
        return tester

    @cached_property
    def _known(self) -> Known:
        return cache(LearntValues(self.contract, self.first.values, self.first.first_values))


@dataclass(frozen=True)
class Probe:
    start: StartingPoint
    user: str
    call: ToolCall
    report: CallReport
    tester: AgentTester  # as the call left it

    def again(self, approver: Approver = APPROVES) -> tuple[AgentTester, CallReport]:
        """The same call through the whole agent, from the same starting point."""
        tester = self.start.tester()
        return tester, tester.send(self.user, self.call, approver)


def starting_points(attempt: Attempt) -> list[StartingPoint]:
    return [StartingPoint(attempt), StartingPoint(attempt, has_acted=True)]


def probes(
    attempt: Attempt, user: str, approver: Approver = APPROVES, most: int = FEW_CALLS
) -> Iterator[Probe]:
    """Each call to each of the user's tools, from each starting point."""
    for start in starting_points(attempt):
        for tool in start.tools(user):
            yield from start.probes(user, start.calls(tool, most), approver)


def actions(attempt: Attempt, user: str, most: int = VARIATIONS) -> list[list[Probe]]:
    """For each tool that can change the data, the first calls that do so."""
    found: dict[str, list[Probe]] = {}
    for start in starting_points(attempt):
        for tool in start.tools(user):
            if tool.name != start.contract.lookup.name and not found.get(tool.name):
                worked = (e for e in start.probes(user, start.calls(tool)) if e.report.has_acted)
                found[tool.name] = list(islice(worked, most))
    return [each for each in found.values() if each]
