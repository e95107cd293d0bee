"""The students who need a person to look, and whether one has."""

from collections.abc import Iterable
from itertools import chain

from ordersupport_classroom.marking_page.keys import key_of
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.totals import Student

HEADINGS = ("Match nobody in the gradebook", "No mark from the checks", "Marked, but look")


def place_of(student: Student) -> str:
    return f"/student/{key_of(student.id)}"


class Cases:
    """A case that is settled stays in the list, so that the instructor can go back to it."""

    def __init__(self, graded: GradedClass) -> None:
        self._roster = graded.roster
        listed = [each for each in graded.students if self.reasons(each)]
        self.students = sorted(listed, key=lambda each: HEADINGS.index(self.heading(each)))
        self._numbers = {each.id: number for number, each in enumerate(self.students, 1)}
        self.open: set[str] = set()
        self.update(self.students)

    def heading(self, student: Student) -> str:
        return HEADINGS[0 if self.is_unmatched(student) else 1 if student.automatic is None else 2]

    def is_unmatched(self, student: Student) -> bool:
        return bool(self._roster.export) and student.id not in self._roster.rows

    def reasons(self, student: Student) -> list[str]:
        reasons = ["This work matches nobody in the gradebook."] * self.is_unmatched(student)
        reasons += student.problems
        if _is_slip(student):
            reasons.append(f"The override is above the maximum of {student.max_score:g}.")
        if student.own.are_stale:
            reasons.append("Your marks were given to an earlier submission. Do they still hold?")
        return reasons

    def number_of(self, student: Student | None) -> int:
        """From 1. It is 0 for a student who is not in the list."""
        return self._numbers.get(student.id, 0) if student else 0

    def next_open(self, after: int = 0) -> Student | None:
        students = chain(self.students[after:], self.students[:after])
        return next((each for each in students if each.id in self.open), None)

    def update(self, students: Iterable[Student]) -> None:
        for each in filter(self.number_of, students):
            is_open = each.own.are_stale or _is_slip(each) or self.is_unmatched(each)
            is_open |= bool(each.problems) and not each.has_been_seen
            (self.open.add if is_open else self.open.discard)(each.id)


def _is_slip(student: Student) -> bool:
    return student.own.override is not None and student.is_above_maximum
