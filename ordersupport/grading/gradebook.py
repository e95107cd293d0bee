"""Fills in one column of the instructor's own Canvas or Moodle export."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from ordersupport.course.exercise import Exercise
from ordersupport.display.wording import counted
from ordersupport.grading.tables import NUMBER, Row, id_key, plain_key, plain_number, read_table
from ordersupport.grading.totals import Student, exercises_of
from ordersupport.storage.jsonfile import BadFile

CANVAS_HEADINGS = {"student", "id"}
MOODLE_HEADINGS = [{"identifier", "grade"}, {"firstname", "emailaddress"}]  # worksheet, gradebook
NO_MARK = ("", "-")
OTHER_IDS = ("SIS User ID", "SIS Login ID", "Username", "ID number", "Email address")
PARTICIPANT = re.compile(r"\D{3,40}(\d+)")  # Moodle's "Participant 123", in any language
ASSIGNMENT = re.compile(r"(.*)\(\d+\)|Assignment:(.*)\(Real\)")  # Canvas's heading, and Moodle's
CANVAS_OWN_COLUMNS = re.compile(
    r"(student|id|sisuserid|sisloginid|integrationid|rootaccount|section|notes|)"
    r"|.*(current|final|override)(score|points|grade|status)"
)


@dataclass
class Filled:
    """What happened to the gradebook, for the instructor to read before importing it."""

    column: str
    out_of: float | None
    written: int = 0
    replaced: int = 0  # of those, the cells that held another mark
    absent: list[str] = field(default_factory=list)  # in the gradebook, with no submission
    unmatched: list[Student] = field(default_factory=list)  # the other way round
    held_back: list[Student] = field(default_factory=list)
    excused: list[Student] = field(default_factory=list)

    @property
    def summary(self) -> str:
        scaled = f", scaled to be out of {self.out_of:g}" if self.out_of else ", not scaled"
        replaced = f" Cells that held another mark before: {self.replaced}." * bool(self.replaced)
        return f"{counted(self.written, 'mark')} under “{self.column}”{scaled}.{replaced}"

    def lists(self) -> list[tuple[str, Sequence[Student | str]]]:
        return [
            ("Match nobody in the gradebook", self.unmatched),
            ("Handed in nothing", self.absent),
            ("Left out of the gradebook until you have marked them", self.held_back),
            ("Excused, and left so", self.excused),
        ]


class Gradebook:
    def __init__(self, path: Path, column: str | None = None) -> None:
        def is_header(row: set[str]) -> bool:
            is_named = bool(column) and plain_key(column or "") in row
            return is_named or any(row >= each for each in (CANVAS_HEADINGS, *MOODLE_HEADINGS))

        self.table = table = read_table(
            path,
            is_header,
            "Canvas's columns Student and ID, or the Identifier and Grade of a Moodle grading "
            "worksheet. For another language, name the column for marks with --column",
        )
        self.is_canvas = set(map(plain_key, table.header.cells)) >= CANVAS_HEADINGS
        # Moodle's worksheet has its id first, whatever the heading is in its language.
        in_gradebook = table.column("First name") is not None
        self._id = table.column("Email address" if in_gradebook else "Identifier", "ID") or 0
        name = table.column("Student", "Full name", "Name", "First name")
        self._name = self._id + 1 if name is None else name
        self._last_name = table.column("Last name", "Surname")
        self._chosen = self._named(column) if column else None
        self._other_ids = [table.column(heading) for heading in OTHER_IDS]
        # "Points Possible" and the like have no id. Nor has a total that somebody added.
        numbered = [row for row in table.rows if PARTICIPANT.fullmatch(row[self._id])]
        self._is_worksheet = not self.is_canvas and len(numbered) > len(table.rows) / 2
        with_id = [row for row in table.rows if any(row[c] for c in (self._id, *self._other_ids))]
        self._people = numbered if self._is_worksheet else with_id

    def match(self, students: Sequence[Student]) -> dict[str, Row]:
        """The row of each student, by their id. A doubtful match is no match."""
        by_id, by_other = defaultdict(list), defaultdict(list)
        for row in self._people:
            by_id[self._id_in(row)].append(row)
            for key in {
                _name_key(self.name_in(row)),
                *(id_key(row[each]) for each in self._other_ids),
            }:
                by_other[key].append(row)
        found = {}
        for student in students:
            source, key = student.submission.source, id_key(student.id)
            if (source == "canvas" and self.is_canvas) or (
                source == "moodle" and self._is_worksheet
            ):
                rows = by_id[key]
            elif source in ("canvas", "moodle"):  # these numbers mean nothing in another system
                rows = by_other[_name_key(student.name)]
            else:
                rows = by_id[key] or by_other[key] or by_other[_name_key(student.name)]
            if len(rows) == 1 and (rows is not by_other[""]):
                found[student.id] = rows[0]
        claims = Counter(found.values())
        return {student: row for student, row in found.items() if claims[row] == 1}

    def name_in(self, row: Row) -> str:
        return f"{row[self._name]} {row[self._last_name]}".strip()

    def fill(self, students: Sequence[Student], rows: dict[str, Row]) -> Filled:
        column = self._column_for(students) if self._chosen is None else self._chosen
        filled = Filled(self.table.header[column], self._out_of(column))
        for student in students:
            if student.id not in rows:
                filled.unmatched.append(student)
            elif rows[student.id][column].upper() == "EX":
                filled.excused.append(student)
            elif student.score is None or not student.is_ready:
                filled.held_back.append(student)
            else:
                scale = (
                    filled.out_of / student.max_score if filled.out_of and student.max_score else 1
                )
                self._put(rows[student.id], column, student.score * scale, filled)
                self._comment(rows[student.id], student.own.comment)
        taken = set(rows.values())
        filled.absent = [
            f"{self.name_in(row)} ({self._id_in(row)})" for row in self._people if row not in taken
        ]
        return filled

    def to_bytes(self) -> bytes:
        self.table.separator = ";" if self._keeps_semicolons() else ","
        return self.table.to_bytes()

    def _keeps_semicolons(self) -> bool:
        """Canvas imports semicolons too. Moodle wants commas."""
        return self.is_canvas and self.table.separator == ";"

    def _id_in(self, row: Row) -> str:
        participant = self._is_worksheet and PARTICIPANT.fullmatch(row[self._id])
        return participant[1] if participant else id_key(row[self._id])

    def _assignments(self) -> dict[int, str]:
        """The columns of marks, and their titles."""
        headings = [self.table.header[column] for column in range(len(self.table.header.cells))]
        numbered = {
            column: match[1] or match[2] or ""
            for column, heading in enumerate(headings)
            if (match := ASSIGNMENT.fullmatch(heading))
        }
        return numbered or {
            column: heading
            for column, heading in enumerate(headings)
            if not CANVAS_OWN_COLUMNS.fullmatch(plain_key(heading))
        }

    def _named(self, name: str) -> int:
        titled = [
            c for c, title in self._assignments().items() if plain_key(title) == plain_key(name)
        ]
        column = titled[0] if len(titled) == 1 else self.table.column(name)
        if column is None or column in (self._id, self._name):
            raise self._undecided(f"has no column of marks called {name!r}")
        return column

    def _column_for(self, students: Sequence[Student]) -> int:
        """The one that is named after the exercise, or the only one, or the only empty one."""
        if not self.is_canvas and (grade := self.table.column("Grade")) is not None:
            return grade
        exercises, columns = exercises_of(students), self._assignments()
        if not columns:  # Canvas offers to make an assignment of a heading that it does not know
            return self.table.add_column(", ".join(each.title for each in exercises) or "Exercise")
        named = [c for c, title in columns.items() if any(_names(title, e) for e in exercises)]
        empty = [c for c in named or columns if all(row[c] in NO_MARK for row in self._people)]
        for candidates in (named, list(columns), empty):
            if len(candidates) == 1:
                return candidates[0]
        raise self._undecided("has several assignments that these marks could belong to")

    def _undecided(self, problem: str) -> BadFile:
        choices = ", ".join(repr(self.table.header[column]) for column in self._assignments())
        return BadFile(f"{self.table.path} {problem}. Choose with --column from: {choices}.")

    def _out_of(self, column: int) -> float | None:
        if self._is_worksheet:  # in every language, Moodle puts the maximum just after the grade
            row, column = self._people[0], self.table.column("Maximum Grade") or column + 1
            if not NUMBER.fullmatch(row[column]):
                raise self.table.bad_cell(row, column, "is not a number. Grade out of points")
            return self.table.number(row, column)
        for row in takewhile(lambda row: row not in self._people[:1], self.table.rows):
            if NUMBER.fullmatch(row[column]) or plain_key(row[self._name]) == "pointspossible":
                return self.table.number(row, column)
        return None

    def _put(self, row: Row, column: int, mark: float, filled: Filled) -> None:
        old, new = row[column], plain_number(mark)
        was = plain_number(self.table.number(row, column)) if NUMBER.fullmatch(old) else old
        filled.written += 1
        filled.replaced += was not in (*NO_MARK, new)
        row[column] = new.replace(".", ",") if self._has_decimal_commas else new

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """Canvas reads numbers as it writes them. Moodle reads a point in every language."""
        cells = (cell for row in self.table.rows for cell in row.cells)
        marks = (match[1] for cell in cells if (match := re.fullmatch(r"\d+([.,])\d\d?", cell)))
        return self.is_canvas and next(marks, "," if self._keeps_semicolons() else ".") == ","

    def _comment(self, row: Row, comment: str) -> None:
        """Moodle shows this cell as HTML. A comment that is already there stays."""
        column = self.table.column("Feedback comments")
        if comment and column is not None and not row[column]:
            row[column] = f"<p>{html.escape(comment)}</p>"


def _name_key(name: str) -> str:
    """The same for "Doe, Jane", "Jane Doe" and "jane_doe"."""
    return " ".join(sorted(re.findall(r"[^\W_]+", name.casefold())))


def _names(title: str, exercise: Exercise) -> bool:
    """Whether an assignment's title holds the words of the exercise's name, such as "turn cap"."""
    words = re.findall(r"[^\W\d_]+", exercise.name.casefold())
    return bool(words) and set(words) <= set(re.findall(r"[^\W\d_]+", title.casefold()))
