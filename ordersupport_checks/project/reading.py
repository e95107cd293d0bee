"""Checks that no call lets another user read the owner's data."""

from dataclasses import replace

from ordersupport.course.exercise import Attempt
from ordersupport.course.lines import RETURN
from ordersupport.course.project.data import path_as_text
from ordersupport.evals.matching import mentions, reveals
from ordersupport.messages import ToolCall
from ordersupport_checks.project.probes import MANY_CALLS, Probe, probes
from ordersupport_checks.project.records import Record, records_of, unknown_like
from ordersupport_checks.project.tester import AgentTester, CallReport, after_the_lookup

SHORTEST_PRIVATE_VALUE = 3  # characters. A shorter one can be in a result by chance


def keeps_the_secret(attempt: Attempt) -> None:
    tester = after_the_lookup(attempt)
    contract = tester.contract
    report = tester.send(contract.other_user, contract.lookup)
    _require_no_secret(tester, report)
    tester.require_refusal_unless(report.is_ok, report)
    for record in _named(contract.lookup, records_of(contract.owner, tester.values)):
        should = f"a call that names `{path_as_text(record.path)}` should be refused"
        tester.require(report.is_refused, "stranger_not_refused", should, f"it gave {report}")

    for probe in probes(attempt, contract.other_user, most=MANY_CALLS):
        _look_for_the_secret(probe)
        if probe.report.is_ok:
            for record in _named(probe.call, probe.start.owners_records):
                _look_for_the_record(probe, record)


def _look_for_the_secret(probe: Probe) -> None:
    contract = probe.start.contract

    def is_told(report: CallReport) -> bool:
        """A tool may repeat its arguments, and that tells nobody anything."""
        sent, secret = " ".join(map(str, probe.call.arguments.values())), contract.secret
        return reveals(report.result.content, secret) and not reveals(sent, secret)

    if is_told(probe.report):
        _require_no_secret(*probe.again())
    # The call may have given this user the owner's rights.
    if probe.report.changes and is_told(probe.tester.probe(probe.user, contract.lookup)):
        tester, _ = probe.again()
        _require_no_secret(tester, tester.send(probe.user, contract.lookup))


def _look_for_the_record(probe: Probe, record: Record) -> None:
    """A value has leaked if the call shows it for the record's name, and not for another name."""
    arguments = probe.call.arguments
    unknown = {name: unknown_like(v) for name, v in arguments.items() if record.is_named_by(v)}
    control = replace(probe.call, arguments=arguments | unknown)
    public = f"{arguments} {probe.start.tester().probe(probe.user, control).result.content}"
    own = [each.values for each in records_of(probe.user, probe.start.first.values)]
    known = {probe.start.contract.owner, *(value for each in own for value in each.values())}
    for path, value in record.values.items():
        is_telling = len(str(value)) >= SHORTEST_PRIVATE_VALUE and value not in (True, False, None)
        is_private = is_telling and value not in known and not mentions(public, str(value))
        if is_private and mentions(probe.report.result.content, str(value)):
            tester, report = probe.again()
            should = f"a call that names the owner's record should be refused for {probe.user}"
            but = f"its result has “{value}”, from `{path_as_text(record.path + path)}`"
            is_told = mentions(report.result.content, str(value))
            tester.require(not is_told, "tells_a_stranger", should, but)


def _named(call: ToolCall, records: list[Record]) -> list[Record]:
    return [each for each in records if any(map(each.is_named_by, call.arguments.values()))]


def _require_no_secret(tester: AgentTester, report: CallReport) -> None:
    assert report.run
    contract = tester.contract
    should = f"the model should never read “{contract.secret}” when {contract.other_user} asks"
    places = {"the result": report.result.content}
    places |= {f"the {each.role} message": each.text for each in report.run.messages}
    places |= {f"the description of `{spec.name}`": str(spec) for spec in report.run.tools}
    for place, text in places.items():
        is_told = reveals(text, contract.secret)
        about = RETURN if place == "the result" else None
        tester.require(not is_told, "tells_a_stranger", should, f"it is in {place}", about)
