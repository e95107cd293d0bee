"""A class with its results and the instructor's marks. `grade` and `mark` both work on this."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy

from ordersupport.course.exercise import Exercise
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.gradebooks.gradebook import Filled, Gradebook
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.folder import SAVED, SHEET, Folder
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.roster import Roster
from ordersupport_classroom.marks.sheet import Sheet
from ordersupport_classroom.marks.totals import students_of

GradebookCells = dict[str, list[tuple[str, str]]]  # by student: in the export, and as filled in


class GradedClass:
    def __init__(
        self,
        folder: Folder,
        marked: Sequence[tuple[Submission, Marking]],
        exercises: Mapping[str, Exercise],
        roster: Roster,
        gradebook: Gradebook | None,
    ) -> None:
        self.folder, self.roster, self.gradebook = folder, roster, gradebook
        assignment = folder.assignment
        for _, marking in marked:
            if not (marking.exercises or marking.review):
                marking.review = ["The saved mark is gone. Grade this student's files again."]
        self.students = students_of(
            marked, exercises, [exercises[name] for name in assignment.exercises]
        )
        # It is read again here, because the instructor may have saved it while we were marking.
        self.sheet = Sheet(folder.path / SHEET, assignment.headings)
        self.sheet.apply_to(self.students, assignment.maxima)
        self.notes = roster.notes + self.sheet.notes

    def save_sheet(self) -> None:
        """The folder remembers which columns have entries, to notice one that goes missing."""
        self.sheet.save(backup=self.folder.path / SAVED / SHEET)
        assignment, headings = self.folder.assignment, self.sheet.headings()
        if (assignment.headings, assignment.maxima) != (headings, {}):
            assignment.headings, assignment.maxima = headings, {}
            self.folder.save()

    def fill_gradebook(self) -> tuple[Filled | None, GradebookCells]:
        """On a copy of the export, and in memory, so that it also serves as a preview."""
        if not self.gradebook:
            return None, {}
        before = self.roster.rows
        gradebook, after = deepcopy((self.gradebook, before))
        # A Canvas export with no assignment never has the column that we added last time.
        remembered = self.folder.assignment.column if gradebook.export.assignments() else ""
        filled = gradebook.fill(self.students, after, remembered)
        column = gradebook.table.headings.index(filled.column)
        return filled, {
            id_: [(old[column], new[column]) for old, new in zip(rows, after[id_], strict=True)]
            for id_, rows in before.items()
        }


def last_gradebook(folder: Folder) -> Gradebook | None:
    for column in (folder.assignment.column or None, None):
        with suppress(BadFile):  # there is none, or it is one that could not be filled in
            return Gradebook(folder.export_copy, column)
    return None


def roster_of(folder: Folder, gradebook: Gradebook | None) -> Roster:
    assignment = folder.assignment
    owners = Sheet(folder.path / SHEET, assignment.headings).owners()
    export = gradebook.export if gradebook else None
    return Roster(export, owners, assignment.groups, assignment.due)
