"""A class with its results and the instructor's marks. `grade` and `mark` both open it here."""

from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks import older_folders
from ordersupport_classroom.marks.filled_gradebook import FilledGradebook
from ordersupport_classroom.marks.folder import SAVED, SHEET, MarksFolder
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.roster import Roster
from ordersupport_classroom.marks.saved_exercises import load_exercises
from ordersupport_classroom.marks.totals import students_of

RESULT_IS_GONE = "The saved mark is gone. Grade this student's files again."
NOT_RUN_YET = (
    "These files have no result yet: they were joined or changed, or grading did not finish. "
    "Run `ordersupport grade` again."
)


def open_folder(path: Path) -> MarksFolder:
    """The marks folder, brought up to date if an earlier release made it. Lock it first."""
    folder = MarksFolder(path)
    older_folders.upgrade(folder)
    return folder


class GradedClass:
    """The students of a roster, from what the folder has saved. No student's code is run.

    `markings` has the results that are already in memory, by student, and gains the others.
    """

    def __init__(self, folder: MarksFolder, roster: Roster, markings: dict[str, Marking]) -> None:
        self.folder, self.roster, assignment = folder, roster, folder.assignment
        for each in roster.submissions:
            if each.id not in markings:
                markings[each.id] = folder.marks.load(each.id)
        exercises = load_exercises(folder.exercises_path) or older_folders.exercises_for(markings)
        if unknown := [name for name in assignment.exercises if name not in exercises]:
            raise BadFile(
                f"{folder.path} does not say what the checks of {unknown[0]} were. Run "
                "`ordersupport grade` on it once more, with your --checks file if you have one."
            )
        marked = [(each, _current_marking(each, markings[each.id])) for each in roster.submissions]
        self.students = students_of(marked, exercises, assignment.exercises)
        self.sheet = folder.sheet()
        self.sheet.apply_to(self.students)
        older_folders.restore_override_maxima(self.sheet, self.students, assignment.maxima)

    @property
    def notes(self) -> list[str]:
        return [*self.roster.notes, *self.sheet.notes]

    @property
    def encoding_warnings(self) -> list[str]:
        """A warning for each table whose encoding was a guess. Reading it has logged the same."""
        tables = [each.table for each in (self.roster.export, self.sheet) if each]
        return [each.warning for each in tables if each.warning]

    def save_sheet(self) -> None:
        """Save the sheet, and remember which columns have entries, to notice if one is lost."""
        self.sheet.save(backup=self.folder.path / SAVED / SHEET)
        assignment, headings = self.folder.assignment, self.sheet.headings()
        if (assignment.headings, assignment.maxima) != (headings, {}):
            assignment.headings, assignment.maxima = headings, {}
            self.folder.save()

    def fill_gradebook(self, heading: str | None = None) -> FilledGradebook | None:
        """The export, if there is one, with marks under `heading` or else in last time's column."""
        if not self.roster.export:
            return None
        heading = heading or self.folder.assignment.column
        return FilledGradebook(self.roster.export, self.roster.rows, self.students, heading)


def _current_marking(submission: Submission, saved: Marking) -> Marking:
    """The saved result if it is for these files, and otherwise one that says why there is none."""
    if submission.has_copy and saved.submission != submission.digest:
        return Marking(submission=submission.digest, review=[NOT_RUN_YET], is_our_failure=True)
    if not (saved.exercises or saved.review):
        return saved.model_copy(update={"review": [RESULT_IS_GONE]})
    return saved
