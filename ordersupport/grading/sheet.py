"""The instructor's sheet of marks, comments and overrides. We add to it, and never take away."""

import re
from collections.abc import Sequence
from pathlib import Path

from ordersupport.grading.tables import (
    Row,
    Table,
    as_text,
    id_key,
    new_table,
    plain_key,
    read_table,
)
from ordersupport.grading.totals import OwnMarks, Question, Student, exercises_of
from ordersupport.storage.files import write_file

HEADINGS = ("id", "name", "adjustment", "override", "comment", "submission")


class Sheet:
    def __init__(self, path: Path) -> None:
        self.table = (
            read_table(path, lambda row: row >= {"id", "override"}, "the columns id and override")
            if path.exists()
            else new_table(path, [HEADINGS])
        )
        self._as_read = self.table.to_bytes() if path.exists() else b""
        self._columns = {name: _column(self.table, name) for name in HEADINGS}
        self._questions: dict[Question, tuple[int, float]] = {}  # its column, and its points

    def apply_to(self, students: Sequence[Student]) -> list[str]:
        """Give each student their marks, and a row if they have none. Returns warnings."""
        for exercise in exercises_of(students):
            for each in exercise.written:
                heading = f"{exercise.name}: {each.name} (out of {each.points:g})"
                column = _column(self.table, heading)
                self._questions[exercise.name, each.name] = column, each.points
        rows = self._rows_of(students)
        for student in students:
            if student.id not in rows:
                rows[student.id] = self._add_row(student)
            self._apply(rows[student.id], student)
        counted = {question for student in students for question in student.own.written}
        for student in students:
            student.counted = counted
        used = set(rows.values())
        return [
            f"{self.table.path}, row {row.number}: nobody in this download has the id "
            f"{row[self._columns['id']]!r}, so that row counts for nothing."
            for row in self.table.rows
            if row not in used and self._is_filled(row)
        ]

    def save(self, backup: Path) -> None:
        """Only if we have added something, and then the file as it was is kept too."""
        if (content := self.table.to_bytes()) != self._as_read:
            if self.table.path.exists():
                write_file(backup, self.table.path.read_bytes())
            self.table.has_bom = True
            write_file(self.table.path, self.table.to_bytes())
            self._as_read = content

    def _rows_of(self, students: Sequence[Student]) -> dict[str, Row]:
        ids = {id_key(each.id): each.id for each in students}
        ids |= {each.id.strip(): each.id for each in students}  # "Ann" and "ann" may be two people
        rows: dict[str, Row] = {}
        for row in self.table.rows:
            cell = row[self._columns["id"]]
            if student := ids.get(cell) or ids.get(id_key(cell)):
                if student in rows:
                    problem = f"is in row {rows[student].number} too. Keep one of them"
                    raise self.table.bad_cell(row, self._columns["id"], problem)
                rows[student] = row
        return rows

    def _add_row(self, student: Student) -> Row:
        row = Row(len(self.table.rows) + 2, [""] * len(self.table.header.cells))
        row[self._columns["id"]] = as_text(student.id)
        row[self._columns["name"]] = as_text(student.name)
        self.table.rows.append(row)
        return row

    def _apply(self, row: Row, student: Student) -> None:
        student.own, column = self._marks_in(row), self._columns["submission"]
        version = f"v{student.marking.submission[:8]}"  # the letter keeps it from being a number
        if not self._is_filled(row) or not row[column]:
            row[column] = version
        student.own.are_stale = row[column].lower() != version

    def _is_filled(self, row: Row) -> bool:
        columns = [self._columns[name] for name in ("adjustment", "override", "comment")]
        return any(row[column] for column in columns + [c for c, _ in self._questions.values()])

    def _marks_in(self, row: Row) -> OwnMarks:
        table, written = self.table, {}
        for question, (column, points) in self._questions.items():
            if (mark := table.number(row, column)) is not None:
                if not 0 <= mark <= points:
                    problem = f"is not from 0 to {points:g}. Put a bonus under 'adjustment'"
                    raise table.bad_cell(row, column, problem)
                written[question] = mark
        override = table.number(row, self._columns["override"])
        if override is not None and override < 0:
            problem = "is below 0. Put a penalty under 'adjustment'"
            raise table.bad_cell(row, self._columns["override"], problem)
        adjustment = table.number(row, self._columns["adjustment"])
        return OwnMarks(written, adjustment, override, row[self._columns["comment"]])


def _column(table: Table, heading: str) -> int:
    """Found whatever the heading says that it is out of, and added if it is missing."""

    def key(text: str) -> str:
        return re.sub(r"outof\d+$", "", plain_key(text))

    found = table.column(*(cell for cell in table.header.cells if key(cell) == key(heading)))
    return table.add_column(heading) if found is None else found
