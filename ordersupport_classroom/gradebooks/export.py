"""What every LMS's export has in common. Used as it is, it reads a plain table with ids first."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from ordersupport.storage.tables import Row, Table, folded
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.spreadsheets import id_key, plain_number

NO_MARK = ("", "-", "N/A", "Needs Grading", "In Progress")
EXCUSED = ("ex", "exempt", "excused")


class Export:
    source = "folder"  # the kind of download whose ids it shares
    advice = ""  # what the instructor must know when importing
    ID: tuple[str, ...] = ("ID",)  # the first of these headings that it has; else the first column
    OTHER_IDS: tuple[str, ...] = ("Username", "ID number", "Email address", "Email")
    NAMES: tuple[str, ...] = ("Student", "Full name", "Name", "First name", "Last name", "Surname")

    def __init__(self, table: Table) -> None:
        self.table = table
        self.id_column = table.column(*self.ID) or 0
        self.id_columns = [self.id_column, *self.columns(self.OTHER_IDS)]
        self.name_columns = self.columns(self.NAMES)

    @staticmethod
    def is_header(row: Row, below: Row) -> bool:
        return False

    @cached_property
    def people(self) -> list[Row]:
        """The rows that have an id, which leaves out "Points Possible" and added totals."""
        return [row for row in self.table.rows if any(row[each] for each in self.id_columns)]

    def rows_with_no_id(self) -> list[Row]:
        """These may be people, and can get no mark. What is above the first person is a heading."""
        people, first = set(self.people), self.people[0].number if self.people else 0
        others = (row for row in self.table.rows if row not in people and row.number > first)
        return [row for row in others if self.name_in(row) and not row.has("Points Possible")]

    def columns(self, headings: Iterable[str]) -> list[int]:
        return [found for each in headings if (found := self.table.column(each)) is not None]

    def id_in(self, row: Row) -> str:
        return self.key(row[self.id_column])

    def key(self, cell: str) -> str:
        return id_key(cell)

    def name_in(self, row: Row) -> str:
        return " ".join(row[column] for column in self.name_columns).strip()

    def label(self, row: Row) -> str:
        return f"{self.name_in(row)} ({self.id_in(row)})".strip()

    def assignments(self) -> dict[int, str]:
        """The columns that can take marks, and their titles."""
        taken = {*self.id_columns, *self.name_columns}
        return {at: title for at, title in enumerate(self.table.headings) if at not in taken}

    def fixed_column(self, title: str) -> int | None:
        """The column for marks, where the export leaves no choice."""
        return None

    def out_of(self, column: int) -> float | None:
        return None

    def rows_for(self, submission: Submission) -> list[Row]:
        """The row of the work's author, or a group's rows, or none where there is any doubt."""
        if submission.source == "folder" or submission.source == "blackboard":
            return self.called(submission.id) or self.called(submission.name)
        return if_unique(self.by_name[name_key(submission.name)])  # its id means nothing here

    def called(self, text: str) -> list[Row]:
        """The one person who has this id, login, address or name."""
        key = self.key(text)
        return if_unique(self.by_id[key] or self._by_other_id[key] or self.by_name[name_key(text)])

    def is_late(self, row: Row, due: datetime | None) -> bool:
        return False

    def put(self, row: Row, column: int, mark: float, comment: str) -> None:
        row[column] = plain_number(mark)

    def remove_comments(self, comments: Iterable[str], rows: Iterable[Row]) -> None:
        """Take these comments, which an earlier import put there, out of these rows."""

    def may_skip(self, mark: float, out_of: float | None) -> bool:
        """Whether the LMS may leave this mark out of an import, and not say so."""
        return False

    def kept_columns(self, column: int) -> list[int]:
        """An import takes every cell as new, so no other assignment's marks may be in the file."""
        return sorted({*self.id_columns, *self.name_columns, column})

    def separator(self) -> str:
        return ","

    def file_to_import(self, column: int) -> bytes:
        """The table as a CSV file, with only the columns that an import of `column` needs."""
        kept = self.kept_columns(column)
        header, *rows = (
            Row(row.number, [row.cells[at] if at < len(row.cells) else "" for at in kept])
            for row in (self.table.header, *self.table.rows)
        )
        table = replace(self.table, header=header, rows=rows, separator=self.separator(), above=[])
        content = table.to_bytes()
        if table.warning:
            # The code page was a guess. Undoing the guess gives the names their own bytes back.
            with suppress(UnicodeEncodeError):
                return content.decode("utf-8-sig").encode(table.encoding)
        return content

    @cached_property
    def by_id(self) -> dict[str, list[Row]]:
        return _index((self.id_in(row), row) for row in self.people)

    @cached_property
    def by_name(self) -> dict[str, list[Row]]:
        return _index((name_key(self.name_in(row)), row) for row in self.people)

    @cached_property
    def _by_other_id(self) -> dict[str, list[Row]]:
        others = self.id_columns[1:]
        return _index((self.key(row[each]), row) for row in self.people for each in others)


def if_unique(rows: list[Row]) -> list[Row]:
    return rows if len(rows) == 1 else []


def name_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(name))


def name_key(name: str) -> str:
    """A key that is the same for "Doe, Jane", "Jane Doe" and "jane_doe"."""
    return " ".join(sorted(name_words(name)))


def _index(pairs: Iterable[tuple[str, Row]]) -> dict[str, list[Row]]:
    index: dict[str, list[Row]] = defaultdict(list)
    for key, row in pairs:
        if key and row not in index[key]:
            index[key].append(row)
    return index
