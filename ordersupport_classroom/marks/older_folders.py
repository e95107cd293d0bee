"""Opens a marks folder of release 1.0.0, which kept only its outputs, its sheet and its results."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import all_exercises
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.lms_names import from_lms_name
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.folder import (
    FEEDBACK_ZIP,
    RECORD,
    RESULTS,
    Assignment,
    MarksFolder,
    WrittenTotal,
    read_totals,
)
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.saved_exercises import with_answers
from ordersupport_classroom.marks.sheet import ENTRY_HEADINGS, Sheet, mark_column
from ordersupport_classroom.marks.totals import Student, handed_in_by_most


def upgrade(folder: MarksFolder) -> None:
    """Give a folder that has no record of its assignment one, made from its results.json."""
    if (folder.path / RECORD).exists() or not (folder.path / RESULTS).exists():
        return
    totals = read_totals(folder.path)
    folder.archive.add(list(_submissions(totals, folder.path / FEEDBACK_ZIP)), source=None)
    exercises = handed_in_by_most([each.name for each in total.exercises] for total in totals)
    marked_questions = {
        mark_column((exercise.name, question)): True
        for total in totals
        for exercise in total.exercises
        for question, mark in exercise.written.items()
        if mark is not None
    }
    folder.assignment = Assignment(
        exercises=exercises,
        seen=exercises,
        headings=dict.fromkeys(ENTRY_HEADINGS, False) | marked_questions,
        maxima={each.id: each.max_score for each in totals},
        pages=[Path(each.feedback).name for each in totals],
    )
    folder.save()


def exercises_for(markings: Mapping[str, Marking]) -> dict[str, Exercise]:
    """The course's exercises whose points are still what these results were out of."""
    maxima = {
        (mark.exercise, sum(result.max_points for result in mark.results))
        for each in markings.values()
        for mark in each.exercises
    }
    return {
        each.name: with_answers(each, COURSE_ROOT / "solutions")
        for each in all_exercises()
        if all(most == each.max_points for name, most in maxima if name == each.name)
    }


def restore_override_maxima(
    sheet: Sheet, students: Sequence[Student], maxima: Mapping[str, float]
) -> None:
    """The old sheet did not say what an override was out of, so the old results supply that."""
    for each in students:
        if each.entered.override is not None and maxima.get(each.id):
            sheet.put(sheet.cells(each, {"override_out_of": maxima[each.id]}))


def _submissions(totals: Sequence[WrittenTotal], feedback_zip: Path) -> Iterator[Submission]:
    """The zip has a page for each student, in the same order, under the name that the LMS gave."""
    names: list[str] = []
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(feedback_zip) as archive:
        names = archive.namelist()
    for index, each in enumerate(totals):
        submission = Submission(each.id, each.name, late=each.late, has_copy=False)
        if index < len(names):
            named = from_lms_name(File(tuple(names[index].split("/")), 0, (), bytes), {})
            if named and named.id == each.id:
                submission = replace(submission, source=named.source, return_as=names[index])
        yield submission
