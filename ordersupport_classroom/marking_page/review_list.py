"""The students under "Needs a look", and which of them the instructor has yet to settle."""

from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.totals import Student

HEADINGS = ("Match nobody in the gradebook", "No mark from the checks", "Marked, but look")
UNMATCHED, NO_AUTOMATIC_MARK, IN_DOUBT = HEADINGS


class ReviewList:
    """A student who is settled stays in the list, so that the instructor can go back to them."""

    def __init__(self, graded: GradedClass) -> None:
        self._roster = graded.roster
        listed = [each for each in graded.students if self.reasons(each)]
        self.students = sorted(listed, key=lambda each: HEADINGS.index(self.heading(each)))
        self._numbers = {each.id: number for number, each in enumerate(self.students, 1)}
        self.open: set[str] = set()  # the ids of those who are not settled
        self.update(self.students)

    def heading(self, student: Student) -> str:
        if self.is_unmatched(student):
            return UNMATCHED
        return NO_AUTOMATIC_MARK if student.automatic is None else IN_DOUBT

    def is_unmatched(self, student: Student) -> bool:
        return bool(self._roster.export) and student.id not in self._roster.rows

    def reasons(self, student: Student) -> list[str]:
        reasons = student.problems
        if self.is_unmatched(student):
            reasons.insert(0, "This work matches nobody in the gradebook.")
        if _is_override_too_high(student):
            reasons.append(f"The override is above the maximum of {student.max_score:g}.")
        if student.entered.are_stale:
            reasons.append("Your marks were given to an earlier submission. Do they still hold?")
        return reasons

    def number_of(self, student: Student | None) -> int:
        """The student's position, from 1. It is 0 for a student who is not in the list."""
        return self._numbers.get(student.id, 0) if student else 0

    def next_open(self, after: Student | None = None) -> Student | None:
        start = self.number_of(after)
        students = self.students[start:] + self.students[:start]
        return next((each for each in students if each.id in self.open), None)

    def update(self, students: list[Student]) -> None:
        for each in filter(self.number_of, students):
            is_open = (
                each.entered.are_stale or _is_override_too_high(each) or self.is_unmatched(each)
            )
            is_open |= bool(each.problems) and not each.is_reviewed
            (self.open.add if is_open else self.open.discard)(each.id)


def _is_override_too_high(student: Student) -> bool:
    return student.entered.override is not None and student.is_above_maximum
