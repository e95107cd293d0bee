"""What writing the gradebook file and the feedback would change."""

from contextlib import suppress
from dataclasses import dataclass, field

from ordersupport.storage.jsonfile import BadFile, read_json
from ordersupport_classroom.gradebooks.gradebook import NO_MARK, Filled
from ordersupport_classroom.marking_page.history import meaning
from ordersupport_classroom.marks.first_release import Results
from ordersupport_classroom.marks.folder import RESULTS
from ordersupport_classroom.marks.graded_class import GradebookCells, GradedClass
from ordersupport_classroom.marks.results import VERSION
from ordersupport_classroom.marks.totals import Student


@dataclass
class Line:
    student: Student
    written: tuple[float | None, float] | None  # the total and its maximum in the last outputs
    cells: list[tuple[str, str]]  # of the gradebook, before and after, where they differ

    @property
    def is_new_total(self) -> bool:
        return self.written != (self.student.score, self.student.max_score)

    @property
    def replaces_a_mark(self) -> bool:
        return any(old not in NO_MARK for old, _ in self.cells)


@dataclass
class Preview:
    filled: Filled | None = None
    problem: str = ""  # why the gradebook cannot be filled in
    lines: list[Line] = field(default_factory=list)  # of the students for whom something changes
    without_mark: list[Student] = field(default_factory=list)


def preview_of(graded: GradedClass) -> Preview:
    preview = Preview(without_mark=[each for each in graded.students if not each.is_ready])
    cells: GradebookCells = {}
    try:
        preview.filled, cells = graded.fill_gradebook()
    except BadFile as error:
        preview.problem = str(error)
    written = {}
    with suppress(BadFile):  # a run that failed leaves none
        results = read_json(graded.folder.path / RESULTS, Results, "the results of a run", VERSION)
        written = {each.id: (each.score, each.max_score) for each in results.students}
    for student in (each for each in graded.students if each.is_ready):
        differing = [(a, b) for a, b in cells.get(student.id, []) if meaning(a) != meaning(b)]
        line = Line(student, written.get(student.id), differing)
        if line.cells or line.is_new_total:
            preview.lines.append(line)
    preview.lines.sort(key=lambda line: not line.replaces_a_mark)
    return preview
