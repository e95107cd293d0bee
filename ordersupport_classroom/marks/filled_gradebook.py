"""Puts the students' totals into one column of a copy of the instructor's export."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

from ordersupport.display.wording import counted
from ordersupport.storage.tables import Row
from ordersupport_classroom.gradebooks.columns import choose_column
from ordersupport_classroom.gradebooks.export import EXCUSED, NO_MARK, Export
from ordersupport_classroom.marks.sheet import cell_value
from ordersupport_classroom.marks.totals import Student, exercises_of


class FilledGradebook:
    """The file to import, and what the instructor should know before importing it.

    It is made in memory, so it also serves as a preview. `rows` has each student's rows in the
    export. Raises BadFile when it is not certain which column takes the marks.
    """

    def __init__(
        self,
        export: Export,
        rows: Mapping[str, list[Row]],
        students: Sequence[Student],
        heading: str = "",
    ) -> None:
        export, rows = deepcopy((export, rows))
        self._export = export
        self._column = column = choose_column(export, exercises_of(students), heading)
        self.heading, self.out_of = export.table.header[column], export.out_of(column)
        self.written = 0
        self.replaced = 0  # how many of the written cells held another mark
        self.changes: dict[str, list[tuple[str, str]]] = {}  # by student: old and new cells
        self.unmatched: list[Student] = []  # handed in, but are not in the export
        self.held_back: list[Student] = []
        self.excused: list[Student] = []
        for student in students:
            self._fill(student, rows.get(student.id, []))
        taken = {row for own in rows.values() for row in own}
        absent = (row for row in export.people if row not in taken)
        self.absent = [f"{export.name_in(row)} ({export.id_in(row)})".strip() for row in absent]
        self.content = export.file_to_import(column)

    @property
    def summary(self) -> str:
        scaled = f"scaled to be out of {self.out_of:g}" if self.out_of else "not scaled"
        text = f"{counted(self.written, 'mark')} under “{self.heading}”, {scaled}."
        if self.replaced:
            text += f" Cells that held another mark before: {self.replaced}."
        return f"{text} {self._export.advice}".strip()

    def lists(self) -> list[tuple[str, Sequence[Student | str]]]:
        """The people whose cells were not filled in, under a heading for each reason."""
        return [
            ("Match nobody in the gradebook; fill in belongs_to in your sheet", self.unmatched),
            ("Handed in nothing", self.absent),
            ("Left out of the gradebook until you have marked them", self.held_back),
            ("Excused, and left so", self.excused),
        ]

    def _fill(self, student: Student, rows: Sequence[Row]) -> None:
        present = [row for row in rows if row[self._column].lower() not in EXCUSED]
        if not rows:
            self.unmatched.append(student)
        elif len(present) < len(rows):
            self.excused.append(student)
        if present and not student.is_ready:
            self.held_back.append(student)
            return
        scale = self.out_of / student.max_score if self.out_of and student.max_score else 1
        for row in present:
            old = row[self._column]
            self._export.put(
                row, self._column, (student.score or 0) * scale, student.entered.comment
            )
            self.written += 1
            if cell_value(old) != cell_value(row[self._column]):
                self.changes.setdefault(student.id, []).append((old, row[self._column]))
                self.replaced += old not in NO_MARK
