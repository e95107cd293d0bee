"""The instructor's sheet, as a CSV file. Their own columns, rows and order are kept."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import Row, as_text, plain_key, read_table
from ordersupport_classroom.marks.decisions import OUT_OF
from ordersupport_classroom.marks.events import Change, Value
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.marks.totals import QuestionId, columns_of, mark_column
from ordersupport_classroom.spreadsheets import NUMBER, id_key, new_table, number_at, number_in

HEADINGS = ("id", "name", "adjustment", "override", "comment", "submission")
LAST_HEADINGS = ("automatic", OUT_OF, "belongs_to")  # after the written questions
REVISION = "revision"  # says what the row held when we wrote it; added with the first decision


@dataclass
class TypedRow:
    values: dict[str, Value]  # by field, for the columns that the file has
    submission: str | None  # None if the file has no such column
    revision: str


class Sheet:
    """The sheet at `path`. `points` has what each written question is out of."""

    def __init__(self, path: Path, points: Mapping[QuestionId, float]) -> None:
        self.stamp = stamp_of(path)  # first, so that a save while we read is noticed
        self.table, self.content = new_table(path, [HEADINGS]), b""
        if self.stamp:
            self.table = read_table(path, _is_header, "the columns id and override")
            self.content = path.read_bytes()
        self._points = {mark_column(question): most for question, most in points.items()}
        self._headings = {name: name for name in HEADINGS}
        for question, most in points.items():
            mark, comment = columns_of(question)
            self._headings |= {mark: f"{mark} (out of {most:g})", comment: comment}
        self._headings |= {name: name for name in (*LAST_HEADINGS, REVISION)}
        spellings = defaultdict(list)
        for heading in self.table.headings:
            spellings[_key(heading)].append(heading)
        found = {n: self.table.column(*spellings[_key(h)]) for n, h in self._headings.items()}
        self.columns = {name: at for name, at in found.items() if at is not None}
        ours = ("id", "name", "submission", "automatic", REVISION)
        self.fields = [name for name in self._headings if name not in ours]
        self.rows: dict[str, Row] = {}  # by id
        self.strays: list[Row] = []  # rows with entries and an id that is nobody's

    def read(self, ids: Collection[str], record: Record) -> dict[str, TypedRow]:
        """What stands in the row of each of these ids. A slip is refused, with its place."""
        self._refuse_another_assignment(record)
        self._refuse_lost_headings(record.sheet.columns)
        if self.table.warning:
            changes = (each for each in record.events if isinstance(each, Change))
            self._refuse_a_guess({*ids, *(e.value for each in changes for e in each.entries)})
        known = {id_key(id_): id_ for id_ in ids}
        exact = {id_.strip(): id_ for id_ in ids}  # "Ann" and "ann" may be two people
        for row in self.table.rows:
            cell = row[self.columns["id"]]
            if (id_ := exact.get(cell) or known.get(id_key(cell))) in self.rows:
                problem = f"is in row {self.rows[str(id_)].number} too. Keep one of them"
                raise self.table.bad_cell(row, self.columns["id"], problem)
            if id_:
                self.rows[id_] = row
            elif any(row[self.columns.get(name)] for name in self.fields if name != OUT_OF):
                self.strays.append(row)
        return {id_: self._typed(row) for id_, row in self.rows.items()}

    def put(self, id_: str, cells: Mapping[str, Value]) -> None:
        """A cell that has the value already keeps its spelling."""
        if id_ not in self.rows:
            self.rows[id_] = Row(len(self.table.rows) + 2, [""] * len(self.table.header.cells))
            self.table.rows.append(self.rows[id_])
            cells = {"id": id_, **cells}
        for name, heading in self._headings.items():
            if name not in self.columns and (name != REVISION or cells.get(name)):
                self.columns[name] = self.table.add_column(heading)
        row = self.rows[id_]
        for name, value in cells.items():
            old = row[self.columns.get(name)]
            if value != (number_in(old) if isinstance(value, float) else old or None):
                row[self.columns[name]] = self._text_of(value)

    def save(self) -> None:
        """Write the sheet as UTF-8, if that changes it."""
        self.table.has_bom = True
        if (content := self.table.to_bytes()) == self.content:
            return
        if stamp_of(self.table.path) != self.stamp:
            raise BadFile(f"Another program has just saved {self.table.path}. Try again.")
        write_file(self.table.path, content)
        self.content, self.stamp = content, stamp_of(self.table.path)

    def _typed(self, row: Row) -> TypedRow:
        values: dict[str, Value] = {}
        for name in filter(self.columns.__contains__, self.fields):
            column = self.columns[name]
            if name not in (*self._points, "adjustment", "override", OUT_OF):
                values[name] = row[column] or None
                continue
            values[name] = number = number_at(self.table, row, column)
            if number and name in self._points and not 0 <= number <= self._points[name]:
                problem = f"is not from 0 to {self._points[name]:g}. Put a bonus under 'adjustment'"
                raise self.table.bad_cell(row, column, problem)
            if number and name != "adjustment" and number < 0:
                problem = "is below 0. Put a penalty under 'adjustment'"
                raise self.table.bad_cell(row, column, problem)
        if values.get("override") is None or not values.get(OUT_OF):
            values.pop(OUT_OF, None)  # without an override, it only shows the class's maximum
        submission = plain_key(row[self.columns.get("submission")])
        revision = plain_key(row[self.columns.get(REVISION)])
        return TypedRow(values, submission if "submission" in self.columns else None, revision)

    def _text_of(self, value: Value) -> str:
        if isinstance(value, str):
            return value if NUMBER.fullmatch(value) else as_text(value)
        # A spreadsheet that saves with semicolons would read 1.5 as the first of May.
        decimal_mark = "," if self.table.separator == ";" else "."
        return "" if value is None else f"{value:.10g}".replace(".", decimal_mark)

    def _refuse_a_guess(self, known: Collection[Value]) -> None:
        """New text outside ASCII would be a guess at the code page, which a student would read."""
        for row in (*self.table.above, self.table.header, *self.table.rows):
            cells = (row[at] for at in range(len(row.cells)) if at != self.columns.get("name"))
            if not all(cell.isascii() or cell in known for cell in cells):
                raise BadFile(
                    f"Row {row.number} of {self.table.path} has letters that cannot be read for "
                    'certain. Open the file, and save it as "CSV UTF-8". Nothing was lost.'
                )

    def _refuse_another_assignment(self, record: Record) -> None:
        """Each folder's sheet has the same name, so one is easily saved in the wrong folder."""
        own = {*record.settings.exercises, *record.settings.seen}
        for column, heading in enumerate(self.table.headings if record.sheet.columns else []):
            is_new = column not in self.columns.values() and heading not in record.sheet.columns
            question = re.fullmatch(r"(\S+): .+ \(out of [\d.]+\)", heading)
            if is_new and question and question[1] not in own:
                raise BadFile(
                    f"{self.table.path} has a column for {question[1]}, so it is another "
                    "assignment's sheet. Move it away. This folder's own is then written again."
                )

    def _refuse_lost_headings(self, earlier_columns: list[str]) -> None:
        """A column that is gone is put back from the record. A renamed one may have new marks."""
        lost = [f for f in self.fields if f in earlier_columns and f not in self.columns]
        for column, heading in enumerate(self.table.headings if lost and self.stamp else []):
            is_new = column not in self.columns.values() and heading not in earlier_columns
            if is_new and any(row[column] for row in self.table.rows):
                raise BadFile(
                    f"{self.table.path} has lost the headings {', '.join(map(repr, lost))}, and "
                    f"has entries under {heading!r}, which would not count. Put each heading back."
                )


def stamp_of(path: Path) -> tuple[int, ...]:
    facts = path.stat() if path.exists() else None
    return (facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size, facts.st_ino) if facts else ()


def _is_header(row: Row, below: Row) -> bool:
    return row.has("id") and (row.has("override") or row.has("submission"))


def _key(heading: str) -> str:
    """A question's column is found whatever its heading says that it is out of."""
    return re.sub(r"outof\d+$", "", plain_key(heading))
