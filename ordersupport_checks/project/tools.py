"""Checks that there are enough tools, and that each says no to a name that it does not know."""

import re
from dataclasses import replace

from ordersupport.course.exercise import Attempt
from ordersupport.course.mistakes import fault
from ordersupport.messages import ToolCall
from ordersupport_checks.project.probes import Probe, starting_points
from ordersupport_checks.project.records import names_in, unknown_like
from ordersupport_checks.project.tester import after_the_lookup

FEWEST_TOOLS = 3
# A date or a time is no name: a changed one may not exist at all.
NAME = re.compile(r"\d+|[^\W\d][\w -]*")


def has_tools(attempt: Attempt) -> None:
    tester = after_the_lookup(attempt)
    owner = tester.contract.owner
    specs = [tool.spec for tool in tester.tools(owner)]
    if len(specs) < FEWEST_TOOLS:
        names = ", ".join(spec.name for spec in specs)
        raise fault("needs_three_tools", f"The owner is offered only these tools: {names}.")
    for spec in specs:
        if not spec.description.strip():
            raise fault("tool_not_described", f"`{spec.name}` has no description for the model.")
    for start in starting_points(attempt):
        for tool in start.tools(owner):
            worked = (each for each in start.probes(owner, start.calls(tool)) if each.report.is_ok)
            if probe := next(worked, None):
                _try_unknown_names(probe)


def _try_unknown_names(probe: Probe) -> None:
    """The call that worked, with one name at a time replaced by one that the data lacks."""
    contract, records = probe.start.contract, probe.start.owners_records
    names = names_in(probe.start.first.values)
    for parameter, value in probe.call.arguments.items():
        if str(value).casefold() in names and NAME.fullmatch(str(value)):
            arguments = probe.call.arguments | {parameter: unknown_like(value)}
            call = ToolCall("", probe.call.name, arguments)
            tester, report = replace(probe, call=call).again()
            # Another tool may be a search, for which an empty list is a good answer.
            is_for_one = call.name == contract.lookup.name and any(
                record.is_named_by(value) for record in records
            )
            is_for_one |= call.name == contract.action.name and not report.changes
            is_right = not report.errors and not (is_for_one and report.is_ok)
            should = f"“{arguments[parameter]}” is not in your data, so the call should be refused"
            tester.require(is_right, "unknown_not_refused", should, f"it gave {report}")
