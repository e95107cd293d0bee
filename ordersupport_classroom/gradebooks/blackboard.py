"""Blackboard: the Grade Center's Work Offline download, or Ultra's Download Gradebook."""

import re

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import Row, Table
from ordersupport_classroom.gradebooks.export import Export, if_unique
from ordersupport_classroom.intake.submission import Submission

# "Turn cap [Total Pts: 10 Score] |4242". The words in the brackets follow the course's language.
ASSIGNMENT = re.compile(
    r"(?P<title>.*)\[[^\[\]:]*: *(?P<calculated>[^\d\]]*)(?P<points>\d[\d.,]*) *(?P<shown>[^\]]*)\]"
    r" *(?:\|\d+)?"
)
NOT_POINTS = ("percentage", "letter", "text", "complete/incomplete")


class BlackboardExport(Export):
    source = "blackboard"
    ID = ("Username",)
    OTHER_IDS = ("Student ID",)
    NAMES = ("First Name", "Last Name")

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        if not table.header.has("Username"):  # in every language: last name, first name, username
            self.id_column, self.id_columns, self.name_columns = 2, [2], [1, 0]

    @staticmethod
    def is_header(row: Row, below: Row) -> bool:
        return len(row.cells) > 1 and any(ASSIGNMENT.fullmatch(c.strip()[:500]) for c in row.cells)

    def assignments(self) -> dict[int, str]:
        """A total, whose heading says "up to", takes no marks."""
        matches = enumerate(map(ASSIGNMENT.fullmatch, self.table.headings))
        return {at: match["title"] for at, match in matches if match and not match["calculated"]}

    def out_of(self, column: int) -> float | None:
        match = ASSIGNMENT.fullmatch(self.table.header[column])
        if match and match["shown"].strip().lower() in NOT_POINTS:
            raise BadFile(
                f"{self.table.path}: {match[0]!r} is not in points. Set the column's primary "
                "display to Score, and download it again."
            )
        return match and float(re.sub(r"[.,](?=\d{3})", "", match["points"]).replace(",", "."))

    def rows_for(self, submission: Submission) -> list[Row]:
        if submission.source == self.source:
            return if_unique(self.by_id[self.key(submission.id)])
        return super().rows_for(submission)
