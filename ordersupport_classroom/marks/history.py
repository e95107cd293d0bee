"""All that the record has about one student, in order, as an appeal needs it."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from ordersupport_classroom.marks import events
from ordersupport_classroom.marks.decisions import OUT_OF
from ordersupport_classroom.marks.exports import row_key
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.totals import Student, shown


class HistoryLine(NamedTuple):
    time: datetime
    text: str


def history(graded: GradedClass, student: Student) -> list[HistoryLine]:
    """It includes work that was once theirs, and has since been given to somebody else."""
    record, export = graded.record, graded.roster.export
    own_rows = graded.roster.rows.get(student.id, [])
    keys = {*student.ids, *(row_key(export, row) for row in own_rows if export)}
    ids = {mark.student for each in record.exports for key in keys if (mark := each.marks.get(key))}
    ids.update(student.ids)
    # An upgrade is noted twice: before the sheet is read, and at its end.
    shown_events = (
        each
        for each in record.events
        if not isinstance(each, events.Upgraded) or each.number == record.upgraded_at
    )
    return [HistoryLine(e.time, text) for e in shown_events for text in _lines(e, ids, keys)]


def _lines(event: events.Event, ids: set[str], keys: set[str]) -> Iterator[str]:
    match event:
        case events.HandIn() if event.id in ids:
            names = ", ".join("/".join(each.parts) for each in event.files) or "no copy was kept"
            when = f" The LMS's time: {event.facts.attempt}." if event.facts.attempt else ""
            yield (
                f"Hand-in {event.version} under {event.id!r} ({names}), from {event.origin}.{when} "
                f"{event.facts.evidence}"
            ).strip()
        case events.Checked() if event.student in ids:
            marking = event.marking
            scores = [f"{each.exercise} {shown(each.score)}" for each in marking.exercises]
            found = ", ".join(scores) or " ".join(marking.review)
            yield f"The checks on {events.version_of(marking.submission)} gave: {found}"
        case events.Change():
            where = "on the marking page" if event.place else "by undoing" if event.undoes else ""
            for each in event.entries:
                if each.student in ids and each.field != OUT_OF:
                    did = "removed" if each.value is None else f"set to {shown(each.value)}"
                    work = "with nothing handed in" if each.on == "v" else f"for {each.on}"
                    yield f"{each.field} {did} {where or 'in the sheet'}, {work}."
        case events.Settings():
            yield from event.said
        case events.Export():
            for mark in filter(None, map(event.marks.get, sorted(keys))):
                yield f"Exported for {mark.label}: {mark.mark}. {' '.join(mark.reasons)}".strip()
        case events.Upgraded():
            yield "All above is from an earlier release, which kept no times."
