"""Puts the students' totals into one column of a copy of the instructor's export."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy

from ordersupport.display.wording import counted
from ordersupport.storage.tables import Row
from ordersupport_classroom.gradebooks.columns import choose_column
from ordersupport_classroom.gradebooks.export import EXCUSED, NO_MARK, Export
from ordersupport_classroom.marks.totals import Student, exercises_of
from ordersupport_classroom.spreadsheets import number_in


class FilledGradebook:
    """The file to import, and what the instructor should know before importing it.

    It is made in memory, so it also serves as a preview. `rows` has each student's rows in the
    export. Raises BadFile when it is not certain which column takes the marks. `our_comments` has
    all that the instructor ever wrote here, which a corrected one may replace.
    """

    def __init__(
        self,
        export: Export,
        rows: Mapping[str, list[Row]],
        students: Sequence[Student],
        heading: str = "",
        our_comments: Iterable[str] = (),
    ) -> None:
        export, rows = deepcopy((export, rows))
        self._export = export
        export.remove_comments(
            our_comments, [r for e in students if e.is_ready for r in rows.get(e.id, [])]
        )
        self._column = column = choose_column(export, exercises_of(students), heading)
        self.heading, self.out_of = export.table.header[column], export.out_of(column)
        self.cells: dict[int, str] = {}  # those that were written, by the number of their row
        self.replaced = 0  # how many of the written cells held another mark
        self.changes: dict[str, list[tuple[str, str]]] = {}  # by student: old and new cells
        self.unmatched: list[Student] = []  # handed in, but are not in the export
        self.held_back: list[Student] = []
        self.excused: list[Student | str] = []
        self.absent: list[str] = []
        self.by_hand: list[Student] = []  # their LMS will not import their mark
        for student in students:
            self._fill(student, rows.get(student.id, []))
        self.content = export.file_to_import(column)

    @property
    def summary(self) -> str:
        scaled = f"scaled to be out of {self.out_of:g}" if self.out_of else "not scaled"
        text = f"{counted(len(self.cells), 'mark')} under “{self.heading}”, {scaled}."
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
            (
                "Your LMS may skip a 0 or a mark above the maximum; check these by hand",
                self.by_hand,
            ),
        ]

    def _fill(self, student: Student, rows: Sequence[Row]) -> None:
        export = self._export
        present = [row for row in rows if row[self._column].lower() not in EXCUSED]
        if not rows:
            self.unmatched.append(student)
        elif len(present) < len(rows):
            self.excused.append(student.label if student.is_absent else student)
        if present and not student.is_ready:
            if student.is_absent and student.score is None:
                self.absent.append(export.label(rows[0]))
            else:
                self.held_back.append(student)
            return
        # An override may have another maximum than the rest of an unscaled column.
        out_of = self.out_of or student.class_max
        mark = (student.score or 0) * (out_of / student.max_score if student.max_score else 1)
        if present and export.may_skip(mark, self.out_of):
            self.by_hand.append(student)
        for row in present:
            old = row[self._column]
            export.put(row, self._column, mark, student.entered.comment)
            self.cells[row.number] = new = row[self._column]
            if number_in(old) != number_in(new):
                self.changes.setdefault(student.id, []).append((old, new))
                self.replaced += old not in NO_MARK
