"""Canvas: Grades, then Export."""

import re
from functools import cached_property

from ordersupport.storage.tables import Row, plain_key
from ordersupport_classroom.gradebooks.export import Export, if_unique
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.spreadsheets import NUMBER, number_at, plain_number

ASSIGNMENT = re.compile(r"(.*)\(\d+\)")
TOTALS = re.compile(r"notes|.*(current|final|override)(score|points|grade|status)|")


class CanvasExport(Export):
    source = "canvas"
    OTHER_IDS = ("SIS User ID", "SIS Login ID", "Integration ID")
    NAMES = ("Student", "FirstName", "LastName")

    @staticmethod
    def is_header(row: Row, below: Row) -> bool:
        return row.has("Student", "ID") or row.has("LastName", "FirstName", "ID", "Section")

    def assignments(self) -> dict[int, str]:
        kept = self.kept_columns(self.id_column)
        titles = {at: title for at, title in enumerate(self.table.headings) if at not in kept}
        numbered = {at: m[1] for at, title in titles.items() if (m := ASSIGNMENT.fullmatch(title))}
        return numbered or {at: t for at, t in titles.items() if not TOTALS.fullmatch(plain_key(t))}

    def fixed_column(self, title: str) -> int | None:
        """Canvas offers to make an assignment of a heading that it does not know."""
        return None if self.assignments() else self.table.add_column(title)

    def out_of(self, column: int) -> float | None:
        """In another language, the Points Possible row is known only by being above the people."""
        others = [row for row in self.table.rows if not any(row[at] for at in self.id_columns)]
        for row in (each for each in others if NUMBER.fullmatch(each[column]) or _is_points(each)):
            if _is_points(row) or not self.people or row.number < self.people[0].number:
                return number_at(self.table, row, column)
            problem = (
                "may be the points possible. If so, move that row to the top; if not, delete it"
            )
            raise self.table.bad_cell(row, column, problem)
        return None

    def file_to_import(self, column: int) -> bytes:
        """Canvas wants the Points Possible row above the people, where sorting may not leave it."""
        first = self.people[0].number if self.people else 0
        self.table.rows.sort(key=lambda row: row.number >= first and not _is_points(row))
        return super().file_to_import(column)

    def rows_for(self, submission: Submission) -> list[Row]:
        if submission.source != self.source:
            return super().rows_for(submission)
        if submission.is_id_sure:
            return if_unique(self.by_id[self.key(submission.id)])
        # A quiz file's id follows the name directly, so "Ann 2" with the id 1001 reads as 21001.
        digits = submission.id
        rows = (row for start in range(len(digits)) for row in self.by_id[digits[start:]])
        both = _letters(submission.name + digits)
        return if_unique(
            [row for row in rows if _letters(self.name_in(row) + self.id_in(row)) == both]
        )

    def put(self, row: Row, column: int, mark: float, comment: str) -> None:
        row[column] = plain_number(mark).replace(".", self._decimal_mark)

    def kept_columns(self, column: int) -> list[int]:
        return sorted({*super().kept_columns(column), *self.columns(["Root Account", "Section"])})

    def separator(self) -> str:
        return ";" if self.table.separator == ";" else ","

    @cached_property
    def _decimal_mark(self) -> str:
        """Canvas reads numbers as it writes them."""
        cells = (cell for row in self.table.rows for cell in row.cells)
        marks = (match[1] for cell in cells if (match := re.fullmatch(r"\d+([.,])\d\d?", cell)))
        return next(marks, "," if self.separator() == ";" else ".")


def _is_points(row: Row) -> bool:
    return row.has("Points Possible")


def _letters(text: str) -> list[str]:
    """Canvas drops all else from a quiz file's name, and puts the last name first."""
    return sorted(re.findall(r"[a-z0-9]", text.lower()))
