"""What writing the gradebook file and the feedback would change."""

from contextlib import suppress
from dataclasses import dataclass

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.gradebooks.export import NO_MARK
from ordersupport_classroom.marks.folder import WrittenTotal, read_totals
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.totals import Student


@dataclass
class TotalChange:
    student: Student
    written: WrittenTotal | None  # in the last outputs
    cells: list[tuple[str, str]]  # of the gradebook, before and after, where they differ

    @property
    def is_new_total(self) -> bool:
        old, new = self.written, self.student
        return not old or (old.score, old.max_score) != (new.score, new.max_score)

    @property
    def replaces_a_mark(self) -> bool:
        return any(old not in NO_MARK for old, _ in self.cells)


class OutputPreview:
    def __init__(self, graded: GradedClass) -> None:
        self.without_mark = [each for each in graded.students if not each.is_ready]
        self.filled, self.problem = None, ""  # `problem` says why there is no gradebook
        try:
            self.filled = graded.fill_gradebook()
        except BadFile as error:
            self.problem = str(error)
        written = {}
        with suppress(BadFile):  # a run that failed leaves no totals
            written = {each.id: each for each in read_totals(graded.folder.path)}
        cells = self.filled.changes if self.filled else {}
        ready = (each for each in graded.students if each.is_ready)
        changes = (
            TotalChange(each, written.get(each.id), cells.get(each.id, [])) for each in ready
        )
        self.changes = [each for each in changes if each.cells or each.is_new_total]
        self.changes.sort(key=lambda each: not each.replaces_a_mark)
