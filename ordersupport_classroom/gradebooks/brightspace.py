"""Brightspace (D2L): Grades, Enter Grades, Export, with points as the grade values."""

import re

from ordersupport.storage.tables import Row
from ordersupport_classroom.gradebooks.export import Export, if_unique, name_key
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.spreadsheets import id_key

ASSIGNMENT = re.compile(
    r"(?P<title>.*) Points Grade(?: <Numeric Max ?Points: ?(?P<points>\d+(?:[.,]\d+)?)[^>]*>)?",
    re.I,
)
END_OF_LINE = "End-of-Line Indicator"


class BrightspaceExport(Export):
    source = "brightspace"
    ID = ("OrgDefinedId", "Username")
    OTHER_IDS = ("Username", "Email")
    NAMES = ("First Name", "Last Name")

    @staticmethod
    def is_header(row: Row, below: Row) -> bool:
        return row.has(END_OF_LINE) or row.has("OrgDefinedId")

    def key(self, cell: str) -> str:
        return id_key(cell.removeprefix("#"))  # the # keeps a spreadsheet from changing the id

    def assignments(self) -> dict[int, str]:
        matches = enumerate(map(ASSIGNMENT.fullmatch, self.table.headings))
        return {at: match["title"] for at, match in matches if match}

    def out_of(self, column: int) -> float | None:
        match = ASSIGNMENT.fullmatch(self.table.header[column])
        return float(match["points"].replace(",", ".")) if match and match["points"] else None

    def rows_for(self, submission: Submission) -> list[Row]:
        """No export has a download's id, so this matches the name, or a login that precedes it."""
        if submission.source != self.source:
            return super().rows_for(submission)
        login, _, name = submission.name.partition(" ")
        by_login = [
            row for row in self.called(login) if name_key(self.name_in(row)) in ("", name_key(name))
        ]
        return if_unique(self.by_name[name_key(submission.name)]) or by_login

    def kept_columns(self, column: int) -> list[int]:
        """Brightspace's import wants the ids and the end marker, and no names."""
        return sorted({*self.columns([*self.ID, END_OF_LINE]), column})
