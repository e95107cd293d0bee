"""Moodle: an assignment's grading worksheet in any language, or the whole course's export."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from ordersupport.storage.tables import Row
from ordersupport_classroom.gradebooks.export import Export, if_unique, name_key, name_words
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.spreadsheets import id_key, number_in

PARTICIPANT = re.compile(r"(\D{3,40})(\d+)")  # "Participant 123", in any language
# As in "Submitted for grading - 2 days 3 hours late": English, German, Dutch, Catalan, Portuguese.
LATE = re.compile(r"\d[^-]* (late|später|laat|tard|atrasado)\b")
EXTENSION = re.compile(r"Extension granted until:([^-]*)")
TIMES = ("%A, %d %B %Y, %I:%M %p", "%A, %d %B %Y, %H:%M", "%A, %B %d, %Y, %I:%M %p")
ASSIGNMENT = re.compile(r"Assignment:(.*)\(Real\)", re.I)


def _time_in(text: str) -> datetime | None:
    for form in TIMES:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None


class MoodleWorksheet(Export):
    source = "moodle"
    advice = (
        "Moodle skips a student who was graded after this worksheet was downloaded. Before a "
        "second import, download the worksheet again and run this command with it."
    )
    ID = ("Identifier",)
    NAMES = ("Full name",)

    @staticmethod
    def is_header(row: Row, below: Row) -> bool:
        is_translated = sum(map(bool, row.cells)) >= 4 and not PARTICIPANT.fullmatch(row[0])
        return row.has("Identifier", "Grade") or (
            is_translated and bool(PARTICIPANT.fullmatch(below[0]))
        )

    @cached_property
    def people(self) -> list[Row]:
        return [row for row in self.table.rows if PARTICIPANT.fullmatch(row[self.id_column])]

    def id_in(self, row: Row) -> str:
        return id_key(PARTICIPANT.sub(r"\2", row[self.id_column]))

    def name_in(self, row: Row) -> str:
        """In another language, the name is in the second column. Blind marking leaves it out."""
        is_english = self.table.header.has("Identifier")
        return super().name_in(row) if is_english else row[1]

    def fixed_column(self, title: str) -> int | None:
        return self.table.column("Grade")

    def out_of(self, column: int) -> float | None:
        """In every language, the maximum comes just after the grade."""
        maximum = self.table.column("Maximum Grade") or column + 1
        for row in self.people[:1]:
            if (most := number_in(row[maximum])) is None:
                raise self.table.bad_cell(row, maximum, "is not a number. Grade out of points")
            return most
        return None

    def rows_for(self, submission: Submission) -> list[Row]:
        """A team's files have the group's name and id, and that id may be somebody's too."""
        if submission.source != self.source:
            return super().rows_for(submission)
        rows, words = if_unique(self.by_id[self.key(submission.id)]), name_words(submission.name)
        for row in rows:
            is_hidden = words == name_words(PARTICIPANT.sub(r"\1", row[self.id_column]))
            if is_hidden or name_key(self.name_in(row)) == name_key(submission.name):
                return rows
        if team := self._teams.get(tuple(words)):
            return team
        return [row for row in rows if set(words) & set(name_words(self.name_in(row)))]

    def is_late(self, row: Row, due: datetime | None) -> bool:
        """A student with an extension is late only after it. Moodle's own word allows for that."""
        handed_in = _time_in(row[self.table.column("Last modified (submission)")])
        status = row[self.table.column("Status")]
        extension = EXTENSION.search(status)
        if due and extension:
            until = _time_in(extension[1].strip())
            due = until and max(due, until)
        if due and handed_in:
            return handed_in > due
        return any(map(LATE.search, [status] if status else row.cells[:6]))  # in any language

    def remove_comments(self, comments: Iterable[str], rows: Iterable[Row]) -> None:
        feedback = self.table.column("Feedback comments")
        ours = {tuple(each.split()) for each in comments}
        for row in rows:
            words = html.unescape(re.sub(r"<[^<>]*>", " ", row[feedback])).split()
            if feedback is not None and tuple(words) in ours:
                row[feedback] = ""

    def may_skip(self, mark: float, out_of: float | None) -> bool:
        return round(mark, 2) == 0 or round(mark, 2) > (out_of or mark)

    def put(self, row: Row, column: int, mark: float, comment: str) -> None:
        """Moodle shows the comment as HTML. Somebody else's comment stays."""
        super().put(row, column, mark, comment)
        feedback = self.table.column("Feedback comments")
        if comment and feedback is not None and not row[feedback]:
            text = html.escape(comment)
            if self.table.warning:  # only ASCII is sure to mean the same in a guessed code page
                text = text.encode("ascii", "xmlcharrefreplace").decode()
            row[feedback] = f"<p>{text}</p>"

    def kept_columns(self, column: int) -> list[int]:
        return list(range(len(self.table.header.cells)))  # they are all this assignment's

    @cached_property
    def _teams(self) -> dict[tuple[str, ...], list[Row]]:
        """In another language the group's column is unknown, but it comes soon after the name."""
        teams: dict[tuple[str, ...], list[Row]] = {}
        is_english = self.table.header.has("Identifier")
        for row in self.people:
            for column in self.columns(["Group"]) if is_english else range(2, 6):
                teams.setdefault(tuple(name_words(row[column])), []).append(row)
        return teams


class MoodleCourseExport(Export):
    """The whole course's export. It has no maximum and no participant ids, so names are matched."""

    ID = ("Email address",)
    NAMES = ("First name", "Last name", "Surname")

    @staticmethod
    def is_header(row: Row, below: Row) -> bool:
        return row.has("First name", "Email address")

    def assignments(self) -> dict[int, str]:
        matches = enumerate(map(ASSIGNMENT.fullmatch, self.table.headings))
        return {at: match[1] for at, match in matches if match} or super().assignments()
