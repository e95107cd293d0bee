"""The students under "Needs a look", and which of them the instructor has yet to settle."""

from collections.abc import Iterable, Sequence

from ordersupport_classroom.marks.totals import Student

HEADINGS = ("Whose work is this?", "No mark from the checks", "Marked, but look")
UNKNOWN_OWNER, NO_AUTOMATIC_MARK, IN_DOUBT = HEADINGS


class ReviewList:
    """A student who is settled stays in the list, so that the instructor can go back to them."""

    def __init__(self, students: Sequence[Student]) -> None:
        self.students: list[Student] = []
        self.open: set[str] = set()  # the ids of those who are not settled
        self._numbers: dict[str, int] = {}
        self.update(students)

    def heading(self, student: Student) -> str:
        if student.owner_doubt:
            return UNKNOWN_OWNER
        return NO_AUTOMATIC_MARK if student.automatic is None else IN_DOUBT

    def reasons(self, student: Student) -> list[str]:
        """Problems stay in sight once they are settled. Unmarked answers have their own lists."""
        return list(dict.fromkeys([*student.problems, *student.doubts]))

    def number_of(self, student: Student | None) -> int:
        """The student's position, from 1. It is 0 for a student who is not in the list."""
        return self._numbers.get(student.id, 0) if student else 0

    def next_open(self, after: Student | None = None) -> Student | None:
        start = self.number_of(after)
        students = self.students[start:] + self.students[:start]
        return next((each for each in students if each.id in self.open), None)

    def update(self, students: Iterable[Student]) -> None:
        for each in students:
            (self.open.add if each.needs_a_look else self.open.discard)(each.id)
            if not self.number_of(each) and (each.id in self.open or each.problems):
                self.students.append(each)
        if len(self.students) > len(self._numbers):
            self.students.sort(key=lambda each: HEADINGS.index(self.heading(each)))
            self._numbers = {each.id: number for number, each in enumerate(self.students, 1)}
