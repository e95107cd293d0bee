"""The whole path, from a download to marks, feedback and a gradebook that is ready to import."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ordersupport.grading import outputs
from ordersupport.grading.archives import files_in
from ordersupport.grading.batch import Grader, SavedMarks
from ordersupport.grading.downloads import sort_download
from ordersupport.grading.gradebook import Filled, Gradebook
from ordersupport.grading.pages import class_page
from ordersupport.grading.sheet import Sheet
from ordersupport.grading.totals import Student, students_of
from ordersupport.storage.files import write_file
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile

RESULTS, MARKS, CLASS_PAGE = "results.json", "marks.csv", "class.html"
SHEET, GRADEBOOK = "your_marks.csv", "gradebook_filled.csv"
FEEDBACK, FEEDBACK_ZIP, SAVED = "feedback", "feedback.zip", ".saved"
REWRITTEN = (RESULTS, MARKS, CLASS_PAGE, GRADEBOOK, FEEDBACK, FEEDBACK_ZIP)

Progress = Callable[[Iterator[bool], int], Iterable[bool]]  # is given the steps, and how many


@dataclass
class ClassRun:
    students: list[Student]
    newly_marked: int  # the others had not changed since an earlier run
    filled: Filled | None
    notes: list[str]


def grade_class(
    source: Path,
    out: Path,
    grader: Grader,
    gradebook: Gradebook | None = None,
    *,
    due: datetime | None = None,
    solutions: Path = COURSE_ROOT / "solutions",
    progress: Progress = lambda steps, _: steps,
) -> ClassRun:
    _check_folder(out, source, gradebook)
    saved = SavedMarks(out / SAVED)
    with files_in(source, leave_out=out) as files:
        download = sort_download(files, grader.exercises, due)
        submissions = download.submissions
        if not submissions:
            raise BadFile(f"{source} holds no submission. Give the LMS download, or notebooks.")
        saved.folder.mkdir(parents=True, exist_ok=True)
        newly_marked = sum(progress(grader.mark_all(submissions, saved), len(submissions)))

    marked = [(submission, saved.load(submission.id)) for submission in submissions]
    students = students_of(marked, grader.exercises, grader.wanted)
    rows = gradebook.match(students) if gradebook else {}
    for student in students:
        if gradebook and student.id in rows:  # a download squeezes "Doe, Jane" into "doejane"
            student.submission.name = gradebook.name_in(rows[student.id]) or student.name

    sheet = Sheet(out / SHEET)
    notes = sheet.apply_to(students)
    sheet.save(backup=out / SAVED / SHEET)
    if download.strays:
        notes.append(f"These files belong to nobody: {', '.join(download.strays[:20])}.")
    if not gradebook and (out / GRADEBOOK).exists():
        notes.append(f"{GRADEBOOK} is from an earlier run. Give --gradebook to fill it in again.")

    filled = None
    try:
        if gradebook:
            filled = gradebook.fill(students, rows)
            write_file(out / GRADEBOOK, gradebook.to_bytes())
    finally:  # a gradebook that cannot be filled in takes nothing else with it
        outputs.write_results(out / RESULTS, students, filled)
        outputs.write_marks(out / MARKS, students)
        outputs.write_feedback(out / FEEDBACK, out / FEEDBACK_ZIP, students)
        write_file(out / CLASS_PAGE, class_page(students, filled, notes, solutions))
    return ClassRun(students, newly_marked, filled, notes)


def _check_folder(out: Path, source: Path, gradebook: Gradebook | None) -> None:
    """Nothing of the instructor's may stand where we write."""
    ours = [(out / name).resolve() for name in REWRITTEN]
    given = [source, gradebook.table.path] if gradebook else [source]
    if out.is_file() or out.resolve() == source.resolve():
        raise BadFile(f"The marks cannot go into {out}. Give --out a folder of its own.")
    for path in given:
        if path.resolve() in ours:
            raise BadFile(f"{path} would be written over. Move it, or choose another --out.")
    if not (out / SAVED).is_dir() and (taken := next(filter(Path.exists, ours), None)):
        raise BadFile(f"{taken} is not from an earlier run. Move it, or choose another --out.")
