"""The open folder. It is kept in memory, and read again whenever something else has changed it.

A change goes to the sheet first, then to the change log, and only then is it reported.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.marking_page.answers import WrittenQuestion
from ordersupport_classroom.marking_page.change_log import CellEdit, ChangeLog, SheetChange
from ordersupport_classroom.marking_page.review_list import ReviewList
from ordersupport_classroom.marking_page.urls import key_of, student_url
from ordersupport_classroom.marks.folder import (
    CHANGE_LOG,
    EXERCISES,
    RECORD,
    RESULTS,
    SHEET,
    is_graded,
    locked,
)
from ordersupport_classroom.marks.graded_class import GradedClass, open_folder
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.sheet import Entry, SheetCell
from ordersupport_classroom.marks.totals import Student, exercises_of
from ordersupport_classroom.pages.outputs import GradebookNotFilled, write_outputs


class PageOutOfDate(Exception):
    """The page that asked for a change showed something that is no longer so."""


class MarkingSession:
    def __init__(self, path: Path) -> None:
        if not is_graded(path):
            raise BadFile(f"{path} is not a graded folder. Give the --out of `ordersupport grade`.")
        self.path = path
        self.questions: dict[str, WrittenQuestion] = {}  # by url
        self._markings: dict[str, Marking] = {}
        self._grading_run: object = None
        self._loaded_stamps: object = None  # of the files, when we last read or wrote them
        with locked(path):
            self._load()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Lock the folder for one request only, so that `grade` can run while the page is open."""
        with locked(self.path):
            is_current = self._loaded_stamps == self._stamps(RECORD, CHANGE_LOG)
            if not (is_current and self.graded.sheet.is_current):
                self._load()
            yield

    @property
    def last_change(self) -> str:
        """A digest of the latest change, so that an old page cannot undo a different one."""
        changes = self.log.changes
        return key_of(len(changes), *((each.what, each.place) for each in changes[-1:]))

    @property
    def state(self) -> str:
        """A digest that changes whenever the sheet or the folder's record is saved."""
        return key_of(self._stamps(RECORD, SHEET))

    @property
    def are_outputs_current(self) -> bool:
        """Whether the outputs were written after the sheet was last saved."""
        sheet, results = self._stamps(SHEET, RESULTS)
        return bool(results) and sheet[:1] <= results[:1]

    def state_of(self, student: Student) -> str:
        """A digest of all that the form on this student's page shows."""
        owner = self.graded.sheet[SheetCell(student.id, "belongs_to")]
        totals = student.score, student.class_max
        return key_of(student.marking.submission, *totals, student.entered, owner)

    def question_at(self, url: str) -> WrittenQuestion | None:
        """The question at this address, or the one whose answer is or was there."""
        return self.questions.get(url) or self.questions.get(url.rpartition("/")[0])

    def change(self, what: str, url: str, entries: Mapping[SheetCell, Entry]) -> None:
        sheet = self.graded.sheet
        # Grading renews `submission` in a row that is emptied. Undo has to put that back too.
        cells = dict.fromkeys([*entries, *(SheetCell(cell.id, "submission") for cell in entries)])
        before = {cell: sheet[cell] for cell in cells}
        with self._writing(entries):
            edits = [CellEdit(cell, text, sheet[cell]) for cell, text in before.items()]
            self.log.add(what, url, edits)

    def undo(self, seen: str) -> SheetChange:
        if seen != self.last_change or not self.log.changes:
            raise PageOutOfDate(
                "Another tab has made or undone a change since, so nothing was undone."
            )
        change = self.log.changes[-1]
        is_intact = change.is_intact_in(self.graded.sheet)
        with self._writing({e.cell: e.before for e in change.edits} if is_intact else {}):
            self.log.drop_last()
        self.lost = self.log.lost_from(self.graded.sheet)
        if not is_intact:
            raise PageOutOfDate(
                f"Not undone: {change.what}. It has been changed in {SHEET} since, and stays as it "
                "is there. Undo now goes on to the change before it."
            )
        return change

    def restore_lost(self, url: str) -> None:
        entries = dict(self.lost)
        for cell in self.lost:
            maximum = SheetCell(cell.id, "override_out_of")
            if cell.column == "override" and (out_of := self.log.last_saved(maximum)):
                entries[maximum] = out_of
        self.change("Put back what was missing from the sheet", url, entries)

    def accept_lost(self, url: str) -> None:
        edits = [CellEdit(cell, text, self.graded.sheet[cell]) for cell, text in self.lost.items()]
        with self._writing({}):
            self.log.add("Kept the sheet as it was saved", url, edits)
        self.lost = {}

    def write_outputs(self) -> bool:
        """Write every output, and return whether there is a gradebook file among them."""
        with self._writing({}), suppress(GradebookNotFilled):  # the preview says why
            return bool(write_outputs(self.graded))
        return False

    @contextmanager
    def _writing(self, entries: Mapping[SheetCell, Entry]) -> Iterator[None]:
        """Save the entries, let the caller log them, and then update what is in memory."""
        self._loaded_stamps = None  # so that after a failure the folder is read again
        changed = self.graded.sheet.put(entries)
        self.graded.save_sheet()
        _flush(self.path / SHEET)
        yield
        if any(cell.column == "belongs_to" for cell in entries):
            self._load()
            return
        self.review.update(changed)
        for question in self.questions.values():
            question.update(changed)
        for cell in entries:
            self.lost.pop(cell, None)
        self._loaded_stamps = self._stamps(RECORD, CHANGE_LOG)

    def _load(self) -> None:
        self._loaded_stamps = None
        if self._grading_run != (run := self._stamps(EXERCISES)):
            self._grading_run, self._markings = run, {}
        folder = open_folder(self.path)
        self.graded = GradedClass(folder, folder.roster(), self._markings)
        students = [each for each in self.graded.students if not each.is_off_topic]
        letters = {each.id: each.letters for each in self.questions.values()}
        questions = [
            WrittenQuestion(exercise, written, students, letters)
            for exercise in exercises_of(students)
            for written in exercise.written
        ]
        self.questions = {each.url: each for each in questions}
        self.answers = {answer.url: answer for each in questions for answer in each.answers}
        self.students = {student_url(each): each for each in self.graded.students}
        self.review = ReviewList(self.graded)
        self.log = ChangeLog(self.path / CHANGE_LOG)
        self.lost = self.log.lost_from(self.graded.sheet)
        self._loaded_stamps = self._stamps(RECORD, CHANGE_LOG)

    def _stamps(self, *names: str) -> list[tuple[int, ...]]:
        paths = [self.path / name for name in names]
        facts = [path.stat() if path.exists() else None for path in paths]
        return [(each.st_mtime_ns, each.st_size, each.st_ino) if each else () for each in facts]


def _flush(path: Path) -> None:
    """Force the file and its folder's entry onto the disk, so that a power cut loses no mark."""
    targets = [(path, os.O_RDWR)] if os.name == "nt" else [(path, 0), (path.resolve().parent, 0)]
    for target, mode in targets:
        descriptor = os.open(target, mode)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
