"""The instructor's sheet of marks, comments and overrides. Grading only ever adds to it."""

import codecs
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import (
    MAX_TABLE_BYTES,
    NUMBER,
    Row,
    as_text,
    id_key,
    new_table,
    number_in,
    plain_key,
    plain_number,
    read_table,
)
from ordersupport_classroom.marks.totals import EnteredMarks, QuestionId, Student, exercises_of

HEADINGS = ("id", "name", "adjustment", "override", "comment", "submission")
LAST_HEADINGS = ("automatic", "override_out_of", "belongs_to")  # after the written questions
ENTRY_HEADINGS = ("adjustment", "override", "comment")

Entry = str | float | None  # what is typed into a cell; None empties it


class SheetCell(NamedTuple):
    """The address of a cell. It stays valid when rows are sorted and columns are moved."""

    id: str  # as it stands in the row
    column: str  # a heading of ours, or what `mark_column` or `comment_column` gives


def mark_column(question: QuestionId) -> str:
    return ": ".join(question)


def comment_column(question: QuestionId) -> str:
    return f"comment on {mark_column(question)}"


def version_of(student: Student) -> str:
    """The text for the `submission` column. The letter keeps it from being read as a number."""
    return f"v{student.marking.submission[:8]}"


def cell_value(text: str) -> float | str:
    """A value that stays equal when a spreadsheet respells a number or changes a line ending."""
    number = number_in(text)
    return " ".join(text.split()) if number is None else number


class Sheet:
    """The sheet at `path`. `before` is what `headings` gave when it was last saved."""

    def __init__(self, path: Path, before: Mapping[str, bool] | None = None) -> None:
        self.table = new_table(path, [HEADINGS])
        self._on_disk = _content_of(path)  # first, so that a save while we read is noticed
        self._as_read = b""
        self._is_backed_up = False
        self._notes: list[str] = []
        if path.exists():
            self.table = read_table(path, _is_header, "the columns id and override")
            self._as_read = replace(self.table, has_bom=True).to_bytes()
            self._refuse_lost_headings(before or {})
        elif any((before or {}).values()):
            self._notes.append(f"{path} had your marks, and is gone. This run has none of them.")
        self._columns = {name: self._column(name) for name in HEADINGS}
        self._entry_columns = list(ENTRY_HEADINGS)  # each question adds its own two
        self._points: dict[QuestionId, float] = {}
        self._students: dict[Row, Student] = {}
        self._rows: dict[str, Row] = {}  # by the student's id
        self._by_id: dict[str, Row] = {}  # by the id that stands in the row
        # These are kept up to date row by row, so that one mark costs little in a large class.
        self._lines: dict[Row, bytes] = {}
        self._rows_with_entry: dict[str, set[Row]] = {}  # by column

    @property
    def notes(self) -> list[str]:
        """What the instructor should know. A kept original is named until they delete it."""
        path = self.table.path
        return self._notes + [
            f"{path.name} was written again as UTF-8, from an encoding that we had to guess. If "
            f"words are misspelt, correct them from your original, {kept}. Then delete that."
            for kept in sorted(path.parent.glob(f"{path.stem}.original-*.csv"))
        ]

    @property
    def is_current(self) -> bool:
        """Whether the file is still as we last read or wrote it."""
        return _content_of(self.table.path) == self._on_disk

    def cells(self, student: Student, entries: Mapping[str, Entry]) -> dict[SheetCell, Entry]:
        """The entries, which are given by column, addressed to this student's row."""
        id_ = self._rows[student.id][self._columns["id"]]
        return {SheetCell(id_, column): entry for column, entry in entries.items()}

    def __contains__(self, cell: SheetCell) -> bool:
        return cell.column in self._columns and self._row_at(cell) is not None

    def __getitem__(self, cell: SheetCell) -> str:
        row = self._row_at(cell)
        return row[self._columns.get(cell.column)] if row else ""

    def put(self, entries: Mapping[SheetCell, Entry]) -> list[Student]:
        """Type into cells. Returns the students whose marks this may have changed."""
        rows = []
        for cell, entry in entries.items():
            if not (row := self._row_at(cell)):
                raise BadFile(f"{self.table.path} has no row for {cell.id}. Run `grade` again.")
            row[self._columns[cell.column]] = self._text_of(entry)
            rows.append(row)
        return self._read_rows(list(dict.fromkeys(rows)))

    def owners(self) -> dict[str, str]:
        """The owner of each submission for which the instructor has named one."""
        ids, column = self._columns["id"], self._find("belongs_to")
        return {id_key(row[ids]): row[column] for row in self.table.rows if row[column]}

    def headings(self) -> dict[str, bool]:
        """The headings of the instructor's columns, and whether each has entries under it."""
        header, columns = self.table.header, self._rows_with_entry.items()
        return {header[self._columns[name]]: bool(rows) for name, rows in columns}

    def apply_to(self, students: Sequence[Student]) -> None:
        """Give each student their marks, and a row if they have none."""
        for exercise in exercises_of(students):
            for each in exercise.written:
                question = exercise.name, each.name
                mark, comment = mark_column(question), comment_column(question)
                self._columns[mark] = self._column(f"{mark} (out of {each.points:g})")
                self._columns[comment] = self._column(comment)
                self._entry_columns += [mark, comment]
                self._points[question] = each.points
        self._columns |= {name: self._column(name) for name in LAST_HEADINGS}
        self._rows = self._rows_of(students)
        for student in students:
            if student.id not in self._rows:
                self._rows[student.id] = self._add_row(student)
        self._students = {self._rows[each.id]: each for each in students}
        ids = {row[self._columns["id"]]: row for row in self.table.rows}
        self._by_id = {id_key(text): row for text, row in ids.items()} | ids
        self._rows_with_entry = {name: set() for name in (*self._entry_columns, "belongs_to")}
        top = (*self.table.above, self.table.header)
        self._lines = {row: self.table.line(row) for row in top}
        self._read_rows(self.table.rows)
        self._notes += [
            f"{self.table.path}, row {row.number}: the id {row[self._columns['id']]!r} is no "
            "submission of its own, so that row counts for nothing."
            for row in self.table.rows
            if row not in self._students and self._has_entries(row)
        ]

    def save(self, backup: Path) -> None:
        """Write the sheet as UTF-8 if anything is new. `backup` gets the file as it was before."""
        content = b"".join([codecs.BOM_UTF8, *self._lines.values()])
        if content == self._as_read:
            return
        if self._on_disk is not None and not self._is_backed_up:
            write_file(backup, self._on_disk)
            if self.table.warning:  # the next backup replaces this one, and the guess may be wrong
                digest = hashlib.sha256(self._on_disk).hexdigest()[:8]
                write_file(self.table.path.with_suffix(f".original-{digest}.csv"), self._on_disk)
        if not self.is_current:
            raise BadFile(f"Another program has just saved {self.table.path}. Try again.")
        write_file(self.table.path, content)
        self._as_read = self._on_disk = content
        self._is_backed_up, self.table.warning = True, ""

    def _read_rows(self, rows: Sequence[Row]) -> list[Student]:
        """Read these rows into their students. A question's first mark changes every maximum."""
        counted_before = self._counted()
        for row in rows:
            for name, filled in self._rows_with_entry.items():
                (filled.add if row[self._columns[name]] else filled.discard)(row)
            if student := self._students.get(row):
                student.entered = self._marks_in(row)
        counted, changed = self._counted(), []
        for row in rows if counted == counted_before else self.table.rows:
            if student := self._students.get(row):
                student.counted = counted
                self._update_our_cells(row, student)
                changed.append(student)
            self._lines[row] = self.table.line(row)
        return changed

    def _counted(self) -> set[QuestionId]:
        """The questions that have a mark in some student's row."""
        marked = {each: self._rows_with_entry[mark_column(each)] for each in self._points}
        return {each for each, rows in marked.items() if not self._students.keys().isdisjoint(rows)}

    def _text_of(self, entry: Entry) -> str:
        if isinstance(entry, str):
            return entry if NUMBER.fullmatch(entry) else as_text(entry)
        # A spreadsheet that saves with semicolons would read 1.5 as the first of May.
        return plain_number(entry).replace(".", "," if self.table.separator == ";" else ".")

    def _row_at(self, cell: SheetCell) -> Row | None:
        return self._by_id.get(cell.id) or self._by_id.get(id_key(cell.id))

    def _refuse_lost_headings(self, before: Mapping[str, bool]) -> None:
        """A column that we no longer find would take its marks out of every total."""
        lost = [heading for heading in before if self._find(heading) is None]
        known = set(map(_key, [*before, *HEADINGS, *LAST_HEADINGS]))
        has_unknown_numbers = any(
            _key(heading) not in known and any(NUMBER.fullmatch(row[at]) for row in self.table.rows)
            for at, heading in enumerate(self.table.headings)
        )
        if lost := [heading for heading in lost if before[heading] or has_unknown_numbers]:
            raise BadFile(
                f"{self.table.path} has lost the headings {', '.join(map(repr, lost))}, so the "
                "marks under them would no longer count. Put each heading back. If you want those "
                "marks gone, put it above an empty column."
            )

    def _find(self, heading: str) -> int | None:
        return self.table.column(*(h for h in self.table.headings if _key(h) == _key(heading)))

    def _column(self, heading: str) -> int:
        found = self._find(heading)
        return self.table.add_column(heading) if found is None else found

    def _rows_of(self, students: Sequence[Student]) -> dict[str, Row]:
        ids = {id_key(each.id): each.id for each in students}
        ids |= {each.id.strip(): each.id for each in students}  # "Ann" and "ann" may be two people
        others = {
            id_key(other): each.id for each in students for other in each.submission.other_ids
        }
        rows: dict[str, Row] = {}
        under_other_ids = []
        for row in self.table.rows:
            cell = row[self._columns["id"]]
            if student := ids.get(cell) or ids.get(id_key(cell)):
                if student in rows:
                    problem = f"is in row {rows[student].number} too. Keep one of them"
                    raise self.table.bad_cell(row, self._columns["id"], problem)
                rows[student] = row
            elif self._has_entries(row) and (student := others.get(id_key(cell))):
                under_other_ids.append((student, row))
        for student, row in under_other_ids:
            if student not in rows or not self._has_entries(rows[student]):
                rows[student] = row
        return rows

    def _add_row(self, student: Student) -> Row:
        row = Row(len(self.table.rows) + 2, [""] * len(self.table.header.cells))
        row[self._columns["id"]] = as_text(student.id)
        row[self._columns["name"]] = as_text(student.name)
        self.table.rows.append(row)
        return row

    def _update_our_cells(self, row: Row, student: Student) -> None:
        """Update the cells that we fill in, except those that an entered mark refers to."""
        columns, entered, version = self._columns, student.entered, version_of(student)
        if not self._has_entries(row) or not row[columns["submission"]]:
            row[columns["submission"]] = version
        entered.are_stale = row[columns["submission"]].lower() != version
        if entered.override is None or entered.out_of is None:
            entered.out_of = student.class_max
            row[columns["override_out_of"]] = plain_number(entered.out_of)
        automatic, most = student.automatic, sum(each.max_points for each in student.exercises)
        shown = f"{plain_number(automatic)} of {most:g}"
        row[columns["automatic"]] = "no mark" if automatic is None else shown

    def _has_entries(self, row: Row) -> bool:
        return any(row[self._columns[name]] for name in self._entry_columns)

    def _marks_in(self, row: Row) -> EnteredMarks:
        table, columns, written = self.table, self._columns, {}
        for question, points in self._points.items():
            column = columns[mark_column(question)]
            if (mark := table.number(row, column)) is not None:
                if not 0 <= mark <= points:
                    problem = f"is not from 0 to {points:g}. Put a bonus under 'adjustment'"
                    raise table.bad_cell(row, column, problem)
                written[question] = mark
        adjustment, override, out_of = (
            table.number(row, columns[name])
            for name in ("adjustment", "override", "override_out_of")
        )
        if override is not None and override < 0:
            problem = "is below 0. Put a penalty under 'adjustment'"
            raise table.bad_cell(row, columns["override"], problem)
        out_of = out_of if out_of and out_of > 0 else None
        comments = {each: row[columns[comment_column(each)]] for each in self._points}
        comment = row[columns["comment"]]
        return EnteredMarks(written, comments, adjustment, override, out_of, comment)


def _content_of(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return stream.read(min(path.stat().st_size, MAX_TABLE_BYTES) + 1)


def _is_header(row: Row, below: Row) -> bool:
    return row.has("id") and (row.has("override") or row.has("submission"))


def _key(heading: str) -> str:
    """A question's column is found whatever its heading says that it is out of."""
    return re.sub(r"outof\d+$", "", plain_key(heading))
