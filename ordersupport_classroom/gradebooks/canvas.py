"""Canvas: Grades, then Export."""

import re
from functools import cached_property
from itertools import takewhile

from ordersupport.storage.tables import NUMBER, Row, plain_key, plain_number
from ordersupport_classroom.gradebooks.export import Export, if_unique
from ordersupport_classroom.intake.submission import Submission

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
        for row in takewhile(lambda row: row not in self.people[:1], self.table.rows):
            if NUMBER.fullmatch(row[column]) or row.has("Points Possible"):
                return self.table.number(row, column)
        return None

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


def _letters(text: str) -> list[str]:
    """Canvas drops all else from a quiz file's name, and puts the last name first."""
    return sorted(re.findall(r"[a-z0-9]", text.lower()))
