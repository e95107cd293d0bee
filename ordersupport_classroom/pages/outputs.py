"""What a class run leaves in its folder, to be read, imported and returned."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile, write_json
from ordersupport.storage.tables import new_table
from ordersupport_classroom.marks.filled_gradebook import FilledGradebook
from ordersupport_classroom.marks.folder import (
    CLASS_PAGE,
    FEEDBACK,
    FEEDBACK_ZIP,
    GRADEBOOK,
    MARKS,
    RESULTS,
)
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.results import VERSION
from ordersupport_classroom.marks.totals import Student, areas_of
from ordersupport_classroom.pages.rendering import class_page, feedback_page, page_name


class GradebookNotFilled(BadFile):
    """The gradebook could not be filled in. Every other output was written."""


def write_outputs(
    graded: GradedClass,
    more_notes: Sequence[str] = (),
    with_gradebook: bool = True,
    heading: str | None = None,
) -> FilledGradebook | None:
    """Write every output, even if the gradebook cannot be filled in under `heading`."""
    folder, out, students = graded.folder, graded.folder.path, graded.students
    notes = [*graded.encoding_warnings, *graded.notes, *more_notes]
    filled = problem = None
    try:
        filled = graded.fill_gradebook(heading) if with_gradebook else None
    except BadFile as error:
        problem = GradebookNotFilled(error)
        notes.append(f"There is no {GRADEBOOK}: {error}")
    folder.remove_outputs()
    if filled:
        folder.assignment.column = filled.heading
    folder.assignment.pages = [*map(page_name, students)]
    folder.save()
    _write_results(out / RESULTS, students, filled)
    _write_marks(out / MARKS, students)
    _write_feedback(out / FEEDBACK, out / FEEDBACK_ZIP, students)
    write_file(out / CLASS_PAGE, class_page(students, filled, notes))
    if filled:
        write_file(out / GRADEBOOK, filled.content)
    if problem:
        raise problem
    return filled


def _write_results(path: Path, students: Sequence[Student], filled: FilledGradebook | None) -> None:
    content: dict[str, object] = {"version": VERSION, "students": list(map(_as_json, students))}
    if filled:
        content["handed_in_nothing"] = filled.absent
        content["not_in_gradebook"] = [student.id for student in filled.unmatched]
    write_json(path, content)


def _write_marks(path: Path, students: Sequence[Student]) -> None:
    headings = ["id", "name", "score", "max_score", "late", "needs_review", "reasons", "comment"]
    areas = areas_of(students)
    rows: list[Sequence[str | float | None]] = [[*headings, *areas]]
    for each in students:
        flags = ["yes" if flag else "no" for flag in (each.submission.late, each.review)]
        words = [
            " ".join(each.review),
            each.entered.comment,
            *(each.stages.get(a, "") for a in areas),
        ]
        rows.append([each.id, each.name, each.score, each.max_score, *flags, *words])
    write_file(path, new_table(path, rows).to_bytes())


def _write_feedback(folder: Path, archive: Path, students: Sequence[Student]) -> None:
    """Write each student's page, and a zip of them all under the names that the LMS expects."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as pages:
        for student in students:
            page = feedback_page(student)
            write_file(folder / page_name(student), page)
            pages.writestr(student.submission.return_as or page_name(student), page)
    write_file(archive, packed.getvalue())


def _as_json(student: Student) -> dict[str, object]:
    return {
        "id": student.id,
        "name": student.name,
        "score": student.score,
        "max_score": student.max_score,
        "late": student.submission.late,
        "needs_review": bool(student.review),
        "reasons": student.review,
        "automatic_score": student.automatic,
        "comment": student.entered.comment,
        "stages": student.stages,
        "feedback": f"feedback/{page_name(student)}",
        "exercises": [
            {
                "name": exercise.name,
                "file": mark.file,
                "score": mark.score,
                "side_files": mark.side_files,
                "unread_files": mark.unread,
                "checks": [
                    {"id": each.check, "verdict": each.verdict, "mistake": each.mistake}
                    for each in mark.results
                ],
                "written": {
                    name: student.entered.written.get((exercise.name, name))
                    for name in mark.written
                },
                "comments": {
                    name: student.entered.comments.get((exercise.name, name), "")
                    for name in mark.written
                },
                "oral_questions": [each.question for each in mark.oral],
            }
            for exercise, mark in student.parts
        ],
    }
