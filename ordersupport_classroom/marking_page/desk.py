"""The open folder. It is kept in memory, and read again whenever something else has changed it.

A change goes to the sheet first, then to the history, and only then is it reported.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.gradebooks.gradebook import Filled
from ordersupport_classroom.marking_page.cases import Cases, place_of
from ordersupport_classroom.marking_page.history import OUR_COLUMNS, Change, Edit, History, meaning
from ordersupport_classroom.marking_page.keys import key_of
from ordersupport_classroom.marking_page.piles import Pile
from ordersupport_classroom.marking_page.saved_class import open_class
from ordersupport_classroom.marks.folder import (
    OUTLINES,
    RECORD,
    RESULTS,
    SAVED,
    SHEET,
    is_graded,
    locked,
)
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.sheet import Cell
from ordersupport_classroom.marks.totals import exercises_of
from ordersupport_classroom.pages.outputs import NotFilled, publish

HISTORY = f"{SAVED}/changes.jsonl"


class Conflict(Exception):
    """The page that asked for a change showed something that is no longer so."""


class Desk:
    def __init__(self, path: Path) -> None:
        if not is_graded(path):
            raise BadFile(f"{path} is not a graded folder. Give the --out of `ordersupport grade`.")
        self.path = path
        self.piles: dict[str, Pile] = {}  # by place
        self._results: dict[str, Marking] = {}
        self._grading_run: object = None
        self._files: object = None  # how they stood when we last read or wrote them
        with locked(path):
            self._load()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Locked for one request, so that `grade` can run while the page is open."""
        with locked(self.path):
            if self._files != self._stamps(RECORD, HISTORY) or not self.graded.sheet.is_current:
                self._load()
            yield

    @property
    def last_change(self) -> str:
        """It tells an Undo from an old page that it is too late."""
        changes = self.history.changes
        return key_of(len(changes), *((each.what, each.place) for each in changes[-1:]))

    @property
    def state(self) -> str:
        return key_of(self._stamps(RECORD, SHEET))

    @property
    def is_published(self) -> bool:
        """Whether the outputs were written after the sheet was last saved."""
        sheet, results = self._stamps(SHEET, RESULTS)
        return bool(results) and sheet[:1] <= results[:1]

    def change(self, what: str, place: str, texts: Mapping[Cell, str]) -> None:
        sheet = self.graded.sheet
        # Grading renews `submission` in a row that is emptied. Undo has to put that back too.
        cells = dict.fromkeys([*texts, *(Cell(cell.id, "submission") for cell in texts)])
        before = {cell: sheet[cell] for cell in cells}
        with self._writing(texts):
            edits = [Edit(cell, text, sheet[cell]) for cell, text in before.items()]
            changed = [each for each in edits if each.before != each.after]
            if changed:
                scales = [
                    e for e in edits if e.cell.column == "override_out_of" and e not in changed
                ]
                self.history.add(Change(what=what, place=place, edits=changed + scales))

    def undo(self, seen: str) -> Change:
        if seen != self.last_change or not self.history.changes:
            raise Conflict("Another tab has made or undone a change since, so nothing was undone.")
        change, sheet = self.history.changes[-1], self.graded.sheet
        typed = [each for each in change.edits if each.cell.column not in OUR_COLUMNS]
        is_ours = all(c in sheet and meaning(sheet[c]) == meaning(after) for c, _, after in typed)
        with self._writing({e.cell: e.before for e in change.edits} if is_ours else {}):
            self.history.drop_last()
        self.lost = self.history.lost_from(self.graded.sheet)
        if not is_ours:
            raise Conflict(
                f"Not undone: {change.what}. It has been changed in {SHEET} since, and stays as it "
                "is there. Undo now goes on to the change before it."
            )
        return change

    def restore_lost(self, place: str) -> None:
        texts = dict(self.lost)
        for cell in self.lost:
            scale = Cell(cell.id, "override_out_of")
            if cell.column == "override" and (out_of := self.history.last_saved(scale)):
                texts[scale] = out_of
        self.change("Put back what was missing from the sheet", place, texts)

    def accept_lost(self, place: str) -> None:
        edits = [Edit(cell, text, self.graded.sheet[cell]) for cell, text in self.lost.items()]
        with self._writing({}):
            self.history.add(
                Change(what="Kept the sheet as it was saved", place=place, edits=edits)
            )
        self.lost = {}

    def publish(self) -> Filled | None:
        with self._writing({}), suppress(NotFilled):  # the preview says why
            return publish(self.graded, [*self.graded.notes])
        return None

    @contextmanager
    def _writing(self, texts: Mapping[Cell, str]) -> Iterator[None]:
        self._files = None  # if anything below fails, memory is dropped and the disk is read again
        changed = self.graded.sheet.put(texts)
        self.graded.save_sheet()
        _flush(self.path / SHEET)
        yield
        if any(cell.column == "belongs_to" for cell in texts):
            self._load()
            return
        self.cases.update(changed)
        for pile in self.piles.values():
            pile.update(changed)
        for cell in texts:
            self.lost.pop(cell, None)
        self._files = self._stamps(RECORD, HISTORY)

    def _load(self) -> None:
        self._files = None
        if self._grading_run != (run := self._stamps(OUTLINES)):
            self._grading_run, self._results = run, {}
        self.graded = open_class(self.path, self._results)
        students = [each for each in self.graded.students if not each.is_off_topic]
        letters = {place: pile.letters for place, pile in self.piles.items()}
        piles = (Pile(e, w, students, letters) for e in exercises_of(students) for w in e.written)
        self.piles = {pile.place: pile for pile in piles}
        self.students = {place_of(each): each for each in self.graded.students}
        self.cases = Cases(self.graded)
        self.history = History(self.path / HISTORY)
        self.lost = self.history.lost_from(self.graded.sheet)
        self._files = self._stamps(RECORD, HISTORY)

    def _stamps(self, *names: str) -> list[tuple[int, ...]]:
        paths = [self.path / name for name in names]
        facts = [path.stat() if path.exists() else None for path in paths]
        return [(each.st_mtime_ns, each.st_size, each.st_ino) if each else () for each in facts]


def _flush(path: Path) -> None:
    """To the disk itself, with the folder's entry for it, so that a power cut loses no mark."""
    places = [(path, os.O_RDWR)] if os.name == "nt" else [(path, 0), (path.resolve().parent, 0)]
    for place, mode in places:
        descriptor = os.open(place, mode)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
