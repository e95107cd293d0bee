"""What a class run leaves in its folder, to be read, imported and returned."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile, write_json
from ordersupport.storage.tables import new_table
from ordersupport_classroom.gradebooks.gradebook import Filled
from ordersupport_classroom.marks.folder import (
    CLASS_PAGE,
    FEEDBACK,
    FEEDBACK_ZIP,
    GRADEBOOK,
    MARKS,
    RESULTS,
    Folder,
)
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.results import VERSION
from ordersupport_classroom.marks.totals import Student, areas_of
from ordersupport_classroom.pages.rendering import class_page, feedback_page, page_name


class NotFilled(BadFile):
    """The gradebook could not be filled in. Everything else was written."""


def publish(graded: GradedClass, notes: list[str]) -> Filled | None:
    """Write every output. A gradebook that cannot be filled in takes nothing else with it."""
    filled = None
    try:
        filled, _ = graded.fill_gradebook()
    except BadFile as error:
        notes.append(f"There is no {GRADEBOOK}: {error}")
        raise NotFilled(error) from None
    finally:
        _write_outputs(graded.folder, graded.students, filled, notes)
    return filled


def _write_outputs(
    folder: Folder, students: Sequence[Student], filled: Filled | None, notes: Sequence[str]
) -> None:
    out = folder.path
    folder.remove_outputs()
    if filled:
        folder.assignment.column = filled.column
    folder.assignment.pages = [*map(page_name, students)]
    folder.save()
    _write_results(out / RESULTS, students, filled)
    _write_marks(out / MARKS, students)
    _write_feedback(out / FEEDBACK, out / FEEDBACK_ZIP, students)
    write_file(out / CLASS_PAGE, class_page(students, filled, notes))
    if filled:
        write_file(out / GRADEBOOK, filled.content)


def _write_results(path: Path, students: Sequence[Student], filled: Filled | None) -> None:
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
        words = [" ".join(each.review), each.own.comment, *(each.stages.get(a, "") for a in areas)]
        rows.append([each.id, each.name, each.score, each.max_score, *flags, *words])
    write_file(path, new_table(path, rows).to_bytes())


def _write_feedback(folder: Path, archive: Path, students: Sequence[Student]) -> None:
    """A page for each student, and all of them in a zip under the names that the LMS expects."""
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
        "comment": student.own.comment,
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
                    name: student.own.written.get((exercise.name, name)) for name in mark.written
                },
                "comments": {
                    name: student.own.comments.get((exercise.name, name), "")
                    for name in mark.written
                },
                "oral_questions": [each.question for each in mark.oral],
            }
            for exercise, mark in student.parts
        ],
    }
