"""The changes that were made on the page, one to a line, so that they can be undone on any day."""

import os
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from ordersupport.storage.jsonfile import MAX_FILE_BYTES, BadFile, first_problem
from ordersupport_classroom.marks.sheet import Sheet, SheetCell, cell_value

VERSION = 1
OUR_COLUMNS = ("submission", "override_out_of")  # grading keeps these up to date by itself


class CellEdit(NamedTuple):
    cell: SheetCell
    before: str
    after: str


class SheetChange(BaseModel):
    version: int = VERSION
    what: str  # in words, with no name in it if it is a mark for an answer
    place: str  # the address of the page on which it was made
    edits: list[CellEdit]

    def is_intact_in(self, sheet: Sheet) -> bool:
        """Whether the cells that the instructor typed still hold what this change put there."""
        typed = [(cell, after) for cell, _, after in self.edits if cell.column not in OUR_COLUMNS]
        return all(c in sheet and cell_value(sheet[c]) == cell_value(text) for c, text in typed)


class ChangeLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.changes: list[SheetChange] = []
        self._ends = [0]  # where each change's text ends in the file
        if not path.exists():
            return
        if path.stat().st_size > MAX_FILE_BYTES:
            raise self._unusable(f"is over {MAX_FILE_BYTES // 10**6} MB")
        lines, start = path.read_bytes().splitlines(keepends=True), 0
        for number, line in enumerate(lines, 1):
            try:
                self.changes.append(SheetChange.model_validate_json(line))
                self._ends.append(start + len(line.rstrip()))
            except ValidationError as error:
                # A line with no ending is the half that a killed server left.
                if line.strip() and line.endswith((b"\n", b"\r")):
                    problem = f"is damaged in line {number}: {first_problem(error)}"
                    raise self._unusable(problem) from None
            start += len(line)
        if (version := max((each.version for each in self.changes), default=0)) > VERSION:
            raise BadFile(f"{path} has format version {version}. Upgrade ordersupport.")

    def add(self, what: str, url: str, edits: list[CellEdit]) -> None:
        """Record the edits that changed a cell, if there are any."""
        if all(each.before == each.after for each in edits):
            return
        # An override that is put back needs its maximum, even if that did not change.
        edits = [e for e in edits if e.before != e.after or e.cell.column == "override_out_of"]
        change = SheetChange(what=what, place=url, edits=edits)
        self._ends.append(self._write(change.model_dump_json().encode() + b"\n") - 1)
        self.changes.append(change)

    def drop_last(self) -> None:
        del self._ends[-1], self.changes[-1]
        self._write(b"")

    def lost_from(self, sheet: Sheet) -> dict[SheetCell, str]:
        """The saved texts whose cells have an older value again, as when an old copy is saved."""
        latest: dict[SheetCell, str] = {}
        older: set[tuple[SheetCell, object]] = set()
        for change in self.changes:
            for cell, before, after in change.edits:
                latest[cell] = after
                older.add((cell, cell_value(before)))
        return {
            cell: text
            for cell, text in latest.items()
            if cell.column not in OUR_COLUMNS and cell in sheet
            if (now := cell_value(sheet[cell])) != cell_value(text) and (cell, now) in older
        }

    def last_saved(self, cell: SheetCell) -> str | None:
        edits = (edit for change in reversed(self.changes) for edit in change.edits)
        return next((edit.after for edit in edits if edit.cell == cell), None)

    def _write(self, line: bytes) -> int:
        """Write `line` over all that follows the last change, and return the file's new size."""
        line = b"\n" + line if self.changes else line
        with self.path.open("ab") as stream:
            stream.truncate(self._ends[-1])
            stream.write(line)
            stream.flush()
            os.fsync(stream.fileno())
        return self._ends[-1] + len(line)

    def _unusable(self, problem: str) -> BadFile:
        return BadFile(f"{self.path} {problem}. Delete it: you lose Undo, and no mark.")
