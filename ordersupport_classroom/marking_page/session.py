"""The open folder: the class as its record shows it, with each thing's address on the page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ordersupport_classroom.marking_page.answers import WrittenQuestion
from ordersupport_classroom.marking_page.comparisons import comparisons_in
from ordersupport_classroom.marking_page.drafts import Draft, Drafts
from ordersupport_classroom.marking_page.review_list import ReviewList
from ordersupport_classroom.marking_page.urls import history_url, key_of, student_url
from ordersupport_classroom.marks.events import Change, Value
from ordersupport_classroom.marks.exports import MarkChange
from ordersupport_classroom.marks.folder import locked, require_graded
from ordersupport_classroom.marks.graded_class import CannotUndo, GradedClass
from ordersupport_classroom.marks.older_folders import open_record
from ordersupport_classroom.marks.totals import Student, exercises_of
from ordersupport_classroom.pages.outputs import (
    ClassRun,
    GradebookNotFilled,
    are_outputs_current,
    write_outputs,
)


class PageOutOfDate(Exception):
    """The page that asked for a change showed something that is no longer so."""


class MarkingSession:
    def __init__(self, path: Path) -> None:
        require_graded(path)
        self.path = path
        self.questions: dict[str, WrittenQuestion] = {}  # by url
        self.is_sheet_behind = False
        self.last_written: list[MarkChange] = []  # what Finish changed, when it was last used
        with locked(path):
            self.record = open_record(path)
            self._load()
        self.drafts = Drafts(self.record)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Lock the folder for one request only, so that `grade` can run while the page is open."""
        with locked(self.path):
            if not (self._is_whole and self.graded.is_current):
                self._load()
            yield

    @property
    def last_change(self) -> Change | None:
        return next(reversed(self.record.undoable), None)

    @property
    def state(self) -> str:
        """It changes with every decision, result or setting, and not when the sheet is written."""
        return key_of(
            *(self.state_of(each) for each in self.students.values()), self.record.settings
        )

    @property
    def notes(self) -> list[str]:
        return [*self.graded.roster.warnings, *self.graded.notes]

    @property
    def are_outputs_current(self) -> bool:
        return are_outputs_current(self.graded)

    def state_of(self, student: Student) -> str:
        """A digest of all that the form on this student's page shows."""
        owner = self.graded.roster.owners.get(student.id)
        totals = student.score, student.class_max
        return key_of(student.version, *totals, student.entered, student.older, owner)

    def question_at(self, url: str) -> WrittenQuestion | None:
        """The question at this address, or the one whose answer is or was there."""
        return self.questions.get(url) or self.questions.get(url.rpartition("/")[0])

    def change(
        self,
        what: str,
        url: str,
        values: Mapping[str, Mapping[str, Value]],
        drafts: Sequence[Draft] = (),
    ) -> None:
        """The values, by student and field, take the place of the drafts in one step."""
        self._follow(lambda: self.graded.decide(what, url, values, [each.key for each in drafts]))

    def undo(self, seen: str) -> Change:
        if not (change := self.last_change) or seen != str(change.number):
            raise PageOutOfDate(
                "Another tab has made or undone a change since, so nothing was undone."
            )
        try:
            self._follow(self.graded.undo)
        except CannotUndo as error:
            self._load()
            raise PageOutOfDate(f"{error} Undo now goes on to the change before it.") from None
        return change

    def write_sheet(self) -> None:
        """This takes a time that grows with the class, so it is not a part of saving a mark."""
        if self.is_sheet_behind:
            with self.in_use():
                self.graded.write_sheet()
            self.is_sheet_behind = False

    def write_outputs(self) -> ClassRun | None:
        """Write every output. Returns None if all but the gradebook file were written."""
        self.last_written = []
        with suppress(GradebookNotFilled):  # the preview says why
            written = write_outputs(self.graded)
            self.last_written = written.changes
            return written
        return None

    def _follow(self, change: Callable[[], list[Student]]) -> None:
        """Make the change, and update the page's lists for the students whom it returns."""
        self._is_whole, self.is_sheet_behind = False, True  # so that after a failure all is read
        students = self.graded.students
        changed = change()
        if self.graded.students is not students:  # whose work is whose has changed
            self._index()
        self.review.update(changed)
        for question in self.questions.values():
            question.update(changed)
        self._is_whole = True

    def _load(self) -> None:
        self._is_whole = False
        self.graded = GradedClass(self.record)
        self._index()
        self.is_sheet_behind |= bool(self.record.undoable)  # as it is after a kill
        self._is_whole = True

    def _index(self) -> None:
        students = [each for each in self.graded.students if not each.is_off_topic]
        letters = {each.id: each.letters for each in self.questions.values()}
        questions = [
            WrittenQuestion(exercise, written, students, letters)
            for exercise in exercises_of(students)
            for written in exercise.written
        ]
        everybody = list(self.graded.by_id.values())
        self.questions = {each.url: each for each in questions}
        self.answers = {answer.url: answer for each in questions for answer in each.answers}
        self.students = {student_url(each): each for each in everybody}
        self.histories = {history_url(each): each for each in everybody}
        self.comparisons = {each.url: each for each in comparisons_in(self.graded)}
        self.review = ReviewList(everybody)
