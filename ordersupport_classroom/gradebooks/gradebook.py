"""Fills in one column of the instructor's own export. That column is never a guess."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import exercise_names
from ordersupport.display.wording import counted
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import NUMBER, Row, plain_key, plain_number, read_table
from ordersupport_classroom.gradebooks.blackboard import Blackboard
from ordersupport_classroom.gradebooks.brightspace import Brightspace
from ordersupport_classroom.gradebooks.canvas import Canvas
from ordersupport_classroom.gradebooks.export import Export
from ordersupport_classroom.gradebooks.moodle import WholeCourse, Worksheet
from ordersupport_classroom.marks.totals import Student, exercises_of

KINDS: list[type[Export]] = [Canvas, Brightspace, Blackboard, WholeCourse, Worksheet]
NO_MARK = ("", "-", "Needs Grading", "In Progress")
EXCUSED = ("ex", "exempt", "excused")
FILLER_WORDS = {"exercise", "the"}


@dataclass
class Filled:
    """What happened to the gradebook, for the instructor to read before importing it."""

    column: str
    out_of: float | None
    advice: str = ""
    written: int = 0
    replaced: int = 0  # of those, the cells that held another mark
    absent: list[str] = field(default_factory=list)  # in the gradebook, with no submission
    unmatched: list[Student] = field(default_factory=list)  # the other way round
    held_back: list[Student] = field(default_factory=list)
    excused: list[Student] = field(default_factory=list)
    content: bytes = b""  # the file to import

    @property
    def summary(self) -> str:
        scaled = f", scaled to be out of {self.out_of:g}" if self.out_of else ", not scaled"
        replaced = f" Cells that held another mark before: {self.replaced}." * bool(self.replaced)
        marks = counted(self.written, "mark")
        return f"{marks} under “{self.column}”{scaled}.{replaced} {self.advice}".strip()

    def lists(self) -> list[tuple[str, Sequence[Student | str]]]:
        return [
            ("Match nobody in the gradebook; fill in belongs_to in your sheet", self.unmatched),
            ("Handed in nothing", self.absent),
            ("Left out of the gradebook until you have marked them", self.held_back),
            ("Excused, and left so", self.excused),
        ]


class Gradebook:
    def __init__(self, path: Path, column: str | None = None) -> None:
        def kind_of(row: Row, below: Row) -> type[Export] | None:
            plain = Export if column and row.has(column) else None
            return next((kind for kind in KINDS if kind.is_header(row, below)), plain)

        self.table = table = read_table(
            path,
            lambda row, below: kind_of(row, below) is not None,
            "the headings of a Canvas, Moodle, Blackboard or Brightspace export. For another "
            "table, put the ids first and name the column for marks with --column",
        )
        self.export = (kind_of(table.header, (*table.rows, Row(0, []))[0]) or Export)(table)
        self._chosen = self._named(column) if column else None

    def fill(
        self, students: Sequence[Student], rows: Mapping[str, list[Row]], remembered: str = ""
    ) -> Filled:
        """`rows` are each student's. `remembered` is the heading that was filled last time."""
        column = self._chosen
        if column is None:
            column = self._named(remembered) if remembered else self._column_for(students)
        export = self.export
        filled = Filled(self.table.header[column], export.out_of(column), export.advice)
        for student in students:
            own = rows.get(student.id, [])
            present = [row for row in own if row[column].lower() not in EXCUSED]
            if not own:
                filled.unmatched.append(student)
            elif len(present) < len(own):
                filled.excused.append(student)
            if present and not student.is_ready:
                filled.held_back.append(student)
            for row in present if student.is_ready else []:
                self._put(row, column, student, filled)
        taken = {row for own in rows.values() for row in own}
        absent = (row for row in export.people if row not in taken)
        filled.absent = [f"{export.name_in(row)} ({export.id_in(row)})".strip() for row in absent]
        filled.content = self._only(export.kept_columns(column))
        return filled

    def _put(self, row: Row, column: int, student: Student, filled: Filled) -> None:
        scale = filled.out_of / student.max_score if filled.out_of and student.max_score else 1
        mark, old = (student.score or 0) * scale, row[column]
        was = plain_number(self.table.number(row, column)) if NUMBER.fullmatch(old) else old
        filled.written += 1
        filled.replaced += was not in (*NO_MARK, plain_number(mark))
        self.export.put(row, column, mark, student.own.comment)

    def _only(self, columns: Sequence[int]) -> bytes:
        header, *rows = (
            Row(row.number, [row.cells[at] if at < len(row.cells) else "" for at in columns])
            for row in (self.table.header, *self.table.rows)
        )
        separator = self.export.separator()
        return replace(
            self.table, header=header, rows=rows, separator=separator, above=[]
        ).to_bytes()

    def _named(self, name: str) -> int:
        """By its whole heading or its title. An LMS's own id for it outlives a change of title."""
        export, titles = self.export, self.export.assignments()
        own_id = re.search(r"(\(\d+\)|\|\d+)$", name)
        title = name.partition(" Points Grade")[0]
        found = [
            at
            for at in titles
            if plain_key(titles[at]) == plain_key(title)
            or (own_id and self.table.header[at].endswith(own_id[0]))
        ]
        column = found[0] if len(found) == 1 else self.table.column(name)
        if column is None or column in (*export.id_columns, *export.name_columns):
            raise self._undecided(f"has no column of marks called {name!r}")
        return column

    def _column_for(self, students: Sequence[Student]) -> int:
        """The one that has the exercise's name. Else the only one that fits, if it is empty."""
        exercises, titles = exercises_of(students), self.export.assignments()
        own = self.export.own_column(", ".join(each.title for each in exercises) or "Exercise")
        if own is not None:
            return own
        exact = [at for at in titles if any(_is_called(titles[at], each) for each in exercises)]
        if len(exact) == 1:
            return exact[0]
        fitting = [at for at in titles if any(_mentions(titles[at], each) for each in exercises)]
        match fitting or list(titles):
            case [column] if not _is_another(titles[column], exercises) and all(
                row[column] in NO_MARK or row[column].lower() in EXCUSED
                for row in self.export.people
            ):
                return column
        raise self._undecided("does not show which assignment these marks belong to")

    def _undecided(self, problem: str) -> BadFile:
        choices = ", ".join(repr(self.table.header[at]) for at in self.export.assignments())
        advice = f"Choose with --column from: {choices}" if choices else "Export it with points"
        return BadFile(f"{self.table.path} {problem}. {advice}.")


def _words(text: str) -> set[str]:
    """06 and 6 are the same word."""
    found = re.findall(r"\d+|[^\W\d_]+", text.casefold())
    return {word.lstrip("0") or "0" for word in found} - FILLER_WORDS


def _name_of(exercise: Exercise) -> set[str]:
    return {word for word in _words(exercise.name) if not word.isdigit()}


def _is_called(title: str, exercise: Exercise) -> bool:
    """Such as "Turn cap" or "Exercise 6: The turn cap", but not "Turn cap quiz"."""
    return _name_of(exercise) <= _words(title) <= _words(f"{exercise.name} {exercise.title}")


def _mentions(title: str, exercise: Exercise) -> bool:
    """One word, such as "lab", is in too many titles to mean anything."""
    return len(_name_of(exercise)) > 1 and _name_of(exercise) <= _words(title)


def _is_another(title: str, exercises: Sequence[Exercise]) -> bool:
    """Whether the title has the name or the number of another of the course's exercises."""
    others = set(exercise_names()) - {each.name for each in exercises}
    number = re.search(r"(?i)exercise\D{0,3}(\d+)", title)
    return any(
        _words(name.lstrip("0123456789")) <= _words(title)
        or (number and name.startswith(f"{int(number[1]):02}_"))
        for name in others
    )
