"""Applies the instructor's decisions to a student: those made on this work count, others do not."""

from collections.abc import Iterator, Mapping

from ordersupport_classroom.marks.events import Entry
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.marks.totals import EnteredMarks, OlderDecision, QuestionId, Student

OUT_OF = "override_out_of"
ABOUT_OWNERS = ("belongs_to", "counts")  # these change which files are whose


def apply_decisions(student: Student, record: Record, questions: Mapping[str, QuestionId]) -> None:
    """`questions` has the written question that each of their two columns is about."""
    current: dict[str, Entry] = {}
    student.older = {}
    for entry in sorted(_standing(student, record), key=lambda entry: entry.number):
        question = questions.get(entry.field)
        answer = question and _answer(record, student, entry.on, question)
        now = question and _answer(record, student, student.version, question)
        is_same_answer = answer is not None and now is not None and answer.split() == now.split()
        if entry.on == student.version or is_same_answer:
            current[entry.field] = entry
        elif entry.field != OUT_OF and (entry.field, entry.value) != ("adjustment", 0):
            student.older[entry.field] = OlderDecision(entry.value, answer)
    student.older = {name: each for name, each in student.older.items() if name not in current}

    numbers = {name: e.value for name, e in current.items() if isinstance(e.value, float)}
    texts = {name: e.value for name, e in current.items() if isinstance(e.value, str)}
    student.entered = EnteredMarks(
        {question: numbers[name] for name, question in questions.items() if name in numbers},
        {question: texts[name] for name, question in questions.items() if name in texts},
        numbers.get("adjustment"),
        numbers.get("override"),
        numbers.get(OUT_OF),
        texts.get("comment", ""),
    )
    settled = current["override"].number if "override" in current else 0
    student.is_marked_after_override = any(
        current[name].number > settled for name in numbers if name in questions
    )
    adjusted = current["adjustment"].number if "adjustment" in current else 0
    student.is_adjusted_after_override = "override" in current and adjusted >= settled
    settled = max(settled, adjusted)
    student.conflicts = [
        e for e in current.values() if e.unseen is not None and e.number >= settled
    ]


def _standing(student: Student, record: Record) -> Iterator[Entry]:
    for id_ in student.ids:
        for field, entries in record.entries[id_].items():
            if entries[-1].value is not None and field not in ABOUT_OWNERS:
                yield entries[-1]


def _answer(record: Record, student: Student, version: str, question: QuestionId) -> str | None:
    markings = filter(None, (record.markings.get((id_, version)) for id_ in student.ids))
    marks = (mark for each in markings for mark in each.exercises if mark.exercise == question[0])
    return next((mark.written.get(question[1], "") for mark in marks), None)
