"""What a class run leaves in its folder, apart from the instructor's own two tables."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from ordersupport.grading.gradebook import Filled
from ordersupport.grading.marks import VERSION
from ordersupport.grading.pages import feedback_page, page_name
from ordersupport.grading.tables import new_table
from ordersupport.grading.totals import Student
from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import write_json


def write_results(path: Path, students: Sequence[Student], filled: Filled | None) -> None:
    content: dict[str, object] = {"version": VERSION, "students": list(map(_as_json, students))}
    if filled:
        content["handed_in_nothing"] = filled.absent
        content["not_in_gradebook"] = [student.id for student in filled.unmatched]
    write_json(path, content)


def write_marks(path: Path, students: Sequence[Student]) -> None:
    headings = ["id", "name", "score", "max_score", "late", "needs_review", "reasons", "comment"]
    rows: list[Sequence[str | float | None]] = [headings]
    for each in students:
        flags = ["yes" if flag else "no" for flag in (each.submission.late, each.review)]
        words = [" ".join(each.review), each.own.comment]
        rows.append([each.id, each.name, each.score, each.max_score, *flags, *words])
    write_file(path, new_table(path, rows).to_bytes())


def write_feedback(folder: Path, archive: Path, students: Sequence[Student]) -> None:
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
        "feedback": f"feedback/{page_name(student)}",
        "exercises": [
            {
                "name": exercise.name,
                "file": mark.file,
                "score": mark.score,
                "checks": [
                    {"id": each.check, "verdict": each.verdict, "mistake": each.mistake}
                    for each in mark.results
                ],
                "written": {
                    name: student.own.written.get((exercise.name, name)) for name in mark.written
                },
            }
            for exercise, mark in student.parts
        ],
    }
