"""Compares the marks with those that were last written for the LMS, and says why they differ."""

from collections.abc import Iterator
from dataclasses import dataclass

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import Row
from ordersupport_classroom.gradebooks.export import Export
from ordersupport_classroom.marks import events
from ordersupport_classroom.marks.events import ExportedMark
from ordersupport_classroom.marks.filled_gradebook import FilledGradebook
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.totals import Student, mark_column, shown
from ordersupport_classroom.spreadsheets import plain_number

NO_MARK = "no mark"
WORK, AUTOMATIC, WAITING = "work", "the automatic mark", "waiting"
EARLIER_RULES = "The old mark is from before this folder was upgraded."


@dataclass
class MarkChange:
    label: str
    student_id: str
    old: str
    new: str
    reasons: list[str]

    def __str__(self) -> str:
        return f"{self.label}: {self.old} → {self.new}. {' '.join(self.reasons)}"


class Preview:
    """What an export would hold now, and how that differs from the last one. It writes nothing."""

    def __init__(self, graded: GradedClass) -> None:
        self.filled: FilledGradebook | None = None
        self.problem = ""  # why the gradebook cannot be filled in
        try:
            self.filled = graded.fill_gradebook()
        except BadFile as error:
            self.problem = str(error)
        self.marks = dict(_marks_of(graded, self.filled))
        self.changes, self.differing = compare(graded, self.marks)


def row_key(export: Export, row: Row) -> str:
    """A mark belongs to a row of the gradebook, so work that changes owner changes two."""
    return f"row {export.id_in(row) or row.number}"


def _marks_of(
    graded: GradedClass, filled: FilledGradebook | None
) -> Iterator[tuple[str, ExportedMark]]:
    export = graded.roster.export
    scale = {"the gradebook's maximum": shown(filled.out_of if filled else None)}
    for id_, student in graded.by_id.items():
        mark, facts = _mark_of(student), _facts_of(student)
        if not export:
            yield id_, ExportedMark(label=student.label, student=id_, mark=mark, facts=facts)
            continue
        for row in graded.roster.rows.get(id_, []):
            cell = filled.cells.get(row.number) if filled else None
            is_scaled = cell and cell != plain_number(student.score)
            text = f"{mark}, as {cell} in the gradebook" if is_scaled else mark
            new = ExportedMark(label=export.label(row), student=id_, mark=text, facts=facts | scale)
            yield row_key(export, row), new


def compare(
    graded: GradedClass, marks: dict[str, ExportedMark]
) -> tuple[list[MarkChange], dict[str, ExportedMark | None]]:
    """The changes to report, and what a new Export event has to hold."""
    last: dict[str, ExportedMark | None] = {}
    states: list[dict[str, ExportedMark | None]] = []  # the outputs may hold any of these
    settings: list[str] = []
    for event in graded.record.events:
        if isinstance(event, events.Export):
            states.append(last := last | event.marks)
        elif isinstance(event, events.Reported):
            states, settings = [last], []
        elif isinstance(event, events.Settings):
            settings += event.said
    changes: dict[str, MarkChange] = {}
    for state in states:
        for key, old, new in _pairs(state, marks):
            if old.mark != new.mark and key not in changes:
                new.reasons = list(_reasons(old, new, settings))
                changes[key] = MarkChange(new.label, new.student, old.mark, new.mark, new.reasons)
    keys = [key for key in {**last, **marks} if _content(marks.get(key)) != _content(last.get(key))]
    return list(changes.values()), {key: marks.get(key) for key in keys}


def _pairs(
    before: dict[str, ExportedMark | None], marks: dict[str, ExportedMark]
) -> Iterator[tuple[str, ExportedMark, ExportedMark]]:
    """When a gradebook is first given, the old marks are by student and the new ones by row."""
    gone = {key: old for key, old in before.items() if old and key not in marks}
    for key, new in marks.items():
        old = before.get(key) or gone.pop(new.student, None)
        yield key, old or ExportedMark(label="", student="", mark=NO_MARK), new
    for key, old in gone.items():
        facts = {WAITING: "This is no longer in the class, or is now part of another's work."}
        yield key, old, old.model_copy(update={"mark": NO_MARK, "facts": old.facts | facts})


def _content(mark: ExportedMark | None) -> object:
    return mark and (mark.student, mark.mark, mark.facts)


def _mark_of(student: Student) -> str:
    score = f"{plain_number(student.score)} of {plain_number(student.max_score)}"
    return score if student.is_ready else NO_MARK


def _facts_of(student: Student) -> dict[str, str]:
    entered = student.entered
    values = {
        AUTOMATIC: student.automatic,
        **{f"your mark for {mark_column(each)}": mark for each, mark in entered.written.items()},
        "your adjustment": entered.adjustment,
        "your override": entered.override,
        "the maximum": student.max_score,
    }
    facts = {name: shown(value) for name, value in values.items() if value is not None}
    if student.max_score != student.class_max:
        facts["the class's maximum"] = shown(student.class_max)
    if not student.is_absent:
        facts[WORK] = student.version
    if not student.is_ready:
        facts[WAITING] = " ".join(student.review)
    return facts


def _reasons(old: ExportedMark, new: ExportedMark, settings: list[str]) -> Iterator[str]:
    work = old.facts.get(WORK), new.facts.get(WORK)
    if work[0] != work[1] and not work[1]:
        yield f"The work under {old.student!r} is no longer theirs."
    elif work[0] != work[1]:
        yield f"{'Other' if work[0] else 'New'} work counts, under {new.student!r}."
    for name in {**old.facts, **new.facts} if all(work) or not any(work) else ():
        before, now = old.facts.get(name, "none"), new.facts.get(name, "none")
        if before != now and name not in (WORK, WAITING):
            yield f"{name[0].upper()}{name[1:]} was {before}, and is {now}."
            if name == AUTOMATIC and work[0] == work[1]:
                yield from settings or ["The same work was marked again."]
    if new.facts.get(WAITING):
        yield new.facts[WAITING]
    elif old.facts.get(WAITING) and old.facts | {WAITING: ""} == new.facts | {WAITING: ""}:
        yield EARLIER_RULES if old.facts[WAITING] == EARLIER_RULES else "You have settled it."
    elif old.facts == new.facts:
        yield from settings or ["The gradebook's row has changed."]
    if new.mark == NO_MARK:
        yield "If you imported the old mark, your LMS may still have it."
