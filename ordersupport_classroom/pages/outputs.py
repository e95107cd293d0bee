"""What a class run leaves in its folder, to be read, imported and returned."""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.marks import events
from ordersupport_classroom.marks.exports import MarkChange, Preview
from ordersupport_classroom.marks.filled_gradebook import FilledGradebook
from ordersupport_classroom.marks.folder import (
    CLASS_PAGE,
    FEEDBACK,
    FEEDBACK_ZIP,
    GRADEBOOK,
    MARKS,
    OUTPUT_FILES,
    RESULTS,
    SHEET,
)
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.results import VERSION
from ordersupport_classroom.marks.totals import Student, areas_of
from ordersupport_classroom.pages.rendering import class_page, feedback_page, page_name
from ordersupport_classroom.pages.returned import as_returned
from ordersupport_classroom.similarity.saved import similar_work_in
from ordersupport_classroom.spreadsheets import id_key, new_table

DRAFTS = ".outputs.draft"
TABLES = (GRADEBOOK, MARKS)  # the outputs that invite typing


class GradebookNotFilled(BadFile):
    """The gradebook could not be filled in. Every other output was written."""


@dataclass
class ClassRun:
    """What was written, and what to tell the instructor."""

    students: list[Student]
    filled: FilledGradebook | None
    notes: list[str]
    changes: list[MarkChange]  # the marks that differ from the export before
    newly_marked: int = 0  # the others had not changed since an earlier run


def write_outputs(
    graded: GradedClass,
    more_notes: Sequence[str] = (),
    report: Callable[[ClassRun], None] = lambda written: None,
) -> ClassRun:
    """Write every output. The changes are listed again next time, unless `report` returns."""
    out, record = graded.path, graded.record
    _refuse_open_files(out)
    notes = list(more_notes)
    try:
        graded.write_sheet()
    except PermissionError:
        notes.append(
            f"{SHEET} is open in another program, so it does not show this run. What you saved in "
            "it counts. Close it, and the next run brings it up to date."
        )
    notes = list(dict.fromkeys([*graded.notes, *notes, *_keep_edited_tables(graded)]))
    preview = Preview(graded)
    filled, problem = preview.filled, preview.problem
    if problem:
        notes.append(f"The gradebook was not filled in: {problem}")
    if not filled and (out / GRADEBOOK).exists():
        notes.append(
            f"{GRADEBOOK} is from an earlier run, and lacks any change since. "
            "Give --gradebook to have it filled in again."
        )
    if filled and filled.heading != record.settings.column:
        graded.note(record.settings.model_copy(update={"column": filled.heading, "said": []}))
    changes, differing = ([], {}) if problem else (preview.changes, preview.differing)
    written = ClassRun(graded.reported, filled, notes, changes)

    drafts = out / DRAFTS
    shutil.rmtree(drafts, ignore_errors=True)
    try:
        files = _write_drafts(drafts, graded, written)
        earlier = {name for each in record.exports for name in each.files}
        tables = [sha256((drafts / name).read_bytes()) for name in TABLES if name in files]
        graded.note(events.Export(marks=differing, files=files, tables=tables))
        (out / FEEDBACK).mkdir(exist_ok=True)
        for name in files:
            if (out / name).exists():
                shutil.copymode(out / name, drafts / name)
            (drafts / name).replace(out / name)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
    for name in earlier - {*files, *OUTPUT_FILES}:  # the pages of work that no longer counts
        (out / FEEDBACK / Path(name).name).unlink(missing_ok=True)
    if problem:
        raise GradebookNotFilled(problem)
    report(written)
    graded.note(events.Reported())
    return written


def are_outputs_current(graded: GradedClass) -> bool:
    """Whether the last writing ended, nothing has been decided since, and its files are there."""
    unchanging = (events.SheetCopy, events.Upgraded)
    last = next((e for e in reversed(graded.record.events) if not isinstance(e, unchanging)), None)
    if not isinstance(last, events.Reported):
        return False
    files = {*graded.record.exports[-1].files, *OUTPUT_FILES[1:]}
    if not graded.roster.export and (graded.path / GRADEBOOK).exists():
        return False  # that file cannot be brought up to date
    return all((graded.path / name).exists() for name in files)


def _keep_edited_tables(graded: GradedClass) -> Iterator[str]:
    ours = {digest for each in graded.record.exports for digest in each.tables}
    written = {name for each in graded.record.exports for name in each.files}
    for path in (graded.path / name for name in TABLES if ours and name in written):
        if path.exists() and (digest := sha256(path.read_bytes())) not in ours:
            copy = shutil.copyfile(path, path.with_stem(f"{path.stem}.edited-{digest[:8]}"))
            yield (
                f"{path.name} was edited, and is written again from your marks. The edited file "
                f"is kept as {copy.name}. To change a mark, use {SHEET} or the marking page."
            )


def _refuse_open_files(out: Path) -> None:
    """Windows lets nobody replace a file that a spreadsheet has open. Find that out first."""
    for path in filter(Path.exists, (out / name for name in OUTPUT_FILES)):
        try:
            path.open("r+b").close()
        except PermissionError:
            raise PermissionError(
                f"{path} cannot be replaced. If it is open in a spreadsheet, close it and try "
                "again. Your marks are saved, and the old files are as they were."
            ) from None


def _write_drafts(drafts: Path, graded: GradedClass, written: ClassRun) -> list[str]:
    students, filled = written.students, written.filled
    (drafts / FEEDBACK).mkdir(parents=True)
    _write_results(drafts / RESULTS, students, filled)
    _write_marks(drafts / MARKS, students)
    with zipfile.ZipFile(drafts / FEEDBACK_ZIP, "w", zipfile.ZIP_DEFLATED) as archive:
        for student in students:
            page = feedback_page(student)
            (drafts / FEEDBACK / page_name(student)).write_bytes(page)
            if not student.is_absent:  # an LMS returns feedback only on a submission
                archive.writestr(*as_returned(student, page))
    notes = [*graded.roster.warnings, *written.notes]
    page = class_page(students, filled, notes, written.changes, similar_work_in(graded))
    (drafts / CLASS_PAGE).write_bytes(page)
    if filled:
        (drafts / GRADEBOOK).write_bytes(filled.content)
    pages = [f"{FEEDBACK}/{page_name(each)}" for each in students]
    return [*pages, *(name for name in OUTPUT_FILES if (drafts / name).exists())]


def _write_results(path: Path, students: Sequence[Student], filled: FilledGradebook | None) -> None:
    content: dict[str, object] = {"version": VERSION, "students": list(map(_as_json, students))}
    if filled:
        content["handed_in_nothing"] = filled.absent
        content["not_in_gradebook"] = [student.id for student in filled.unmatched]
    # `write_json` has a limit of size, which a large class must not meet.
    text = json.dumps(content, indent=1, ensure_ascii=False)
    path.write_bytes(f"{text}\n".encode(errors="backslashreplace"))


def _write_marks(path: Path, students: Sequence[Student]) -> None:
    headings = ["id", "name", "score", "max_score", "late", "needs_review", "reasons", "comment"]
    areas = areas_of(students)
    has_other_ids = any(each.gradebook_ids not in ([], [id_key(each.id)]) for each in students)
    last = ["gradebook_id"] if has_other_ids else []
    rows: list[Sequence[str | float | None]] = [[*headings, *areas, *last]]
    for each in students:
        flags = ["yes" if flag else "no" for flag in (each.submission.late, each.review)]
        words = [
            " ".join(each.review),
            each.entered.comment,
            *(each.stages.get(a, "") for a in areas),
            *(["; ".join(each.gradebook_ids)] if has_other_ids else []),
        ]
        rows.append([each.id, each.name, each.score, each.max_score, *flags, *words])
    path.write_bytes(new_table(path, rows).to_bytes())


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
        "gradebook_ids": student.gradebook_ids,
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
