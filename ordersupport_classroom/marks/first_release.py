"""Reads the class from a marks folder of the first release, which kept no copy of the work."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.lms_names import from_lms_name
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.totals import handed_in_by_most


@dataclass
class ExerciseResult:
    name: str
    written: dict[str, float | None]


@dataclass
class StudentResult:
    id: str
    name: str
    max_score: float
    late: bool
    feedback: str
    exercises: list[ExerciseResult]
    score: float | None = None


@dataclass
class Results:
    version: int
    students: list[StudentResult]

    def exercises(self) -> list[str]:
        return handed_in_by_most([each.name for each in s.exercises] for s in self.students)

    def question_headings(self) -> dict[str, bool]:
        """Those of the sheet under which the instructor had put marks."""
        return {
            f"{exercise.name}: {question}": True
            for student in self.students
            for exercise in student.exercises
            for question, mark in exercise.written.items()
            if mark is not None
        }


def students_in(results: Results, feedback_zip: Path) -> list[Submission]:
    """The zip has a page for each student, in the same order, under the name that the LMS gave."""
    names: list[str] = []
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(feedback_zip) as archive:
        names = archive.namelist()
    found = []
    for place, each in enumerate(results.students):
        submission = Submission(each.id, each.name, late=each.late, has_copy=False)
        for name in names[place : place + 1]:
            named = from_lms_name(File(tuple(name.split("/")), 0, (), bytes), {})
            if named and named.id == each.id:
                submission = replace(submission, source=named.source, return_as=name)
        found.append(submission)
    return found
