"""The whole path, from a download to marks, feedback and a gradebook that is ready to import."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import PositiveInt, validate_call

from ordersupport.display.wording import counted
from ordersupport.storage.files import write_file
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.execution.sandbox import Sandbox, find_sandbox
from ordersupport_classroom.gradebooks.columns import column_named
from ordersupport_classroom.gradebooks.reading import read_export, read_groups
from ordersupport_classroom.intake.archives import files_in
from ordersupport_classroom.intake.downloads import Download, sort_download
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.filled_gradebook import FilledGradebook
from ordersupport_classroom.marks.folder import GRADEBOOK, MarksFolder, check_destination, locked
from ordersupport_classroom.marks.graded_class import GradedClass, open_folder
from ordersupport_classroom.marks.results import GRADING_SEED, Marking
from ordersupport_classroom.marks.saved_exercises import save_exercises
from ordersupport_classroom.marks.totals import Student, handed_in_by_most
from ordersupport_classroom.pages.outputs import write_outputs

log = logging.getLogger("ordersupport")

# Is given the steps of marking and their number, and passes each step on, as a progress bar does.
Progress = Callable[[Iterator[Any], int], Iterable[Any]]


@dataclass
class ClassRun:
    students: list[Student]
    newly_marked: int  # the others had not changed since an earlier run
    filled: FilledGradebook | None
    notes: list[str]


@validate_call
def grade_class(
    submissions: Path | str,
    out: Path | str,
    *,
    exercises: Sequence[str] = (),
    gradebook: Path | str | None = None,
    column: str | None = None,
    groups: Path | str | None = None,
    due: datetime | None = None,
    solutions: Path | str | None = None,
    checks: Sequence[Path | str] = (),
    seed: int | None = None,
    jobs: PositiveInt | None = None,
    sandbox: bool = True,
    again: bool = False,
    progress: Progress = lambda steps, _: steps,
) -> ClassRun:
    """Add `submissions` to the class in `out`, mark whatever has changed, and write the outputs.

    The arguments are the options of `ordersupport grade`. Input that cannot be used raises a
    ValueError or an OSError. A missing sandbox and a guessed encoding are logged as warnings.
    """
    if column and not gradebook:
        raise ValueError("--column names a column of the gradebook. Give --gradebook too.")
    source, out, private = _path(submissions), _path(out), [_path(each) for each in checks]
    export = read_export(_path(gradebook), column) if gradebook else None
    if export and column:
        column_named(export, column)  # a misspelt one is refused before any work is marked
    members = read_groups(_path(groups)) if groups else None
    if solutions and not _path(solutions).is_dir():
        raise BadFile(f"There is no folder {solutions}. Check the path of the solutions.")
    in_checkout = COURSE_ROOT / "solutions"
    solutions = _path(solutions or (in_checkout if in_checkout.is_dir() else "solutions"))
    given = [source, export.table.path] if export else [source]
    check_destination(out, given)

    hidden = [*given, out, solutions, *private]
    found = find_sandbox(hidden) if sandbox else Sandbox(why_not="--no-sandbox")
    seed = GRADING_SEED if seed is None else seed
    grader = Grader(found, exercises, private, seed, jobs or Grader.jobs)
    if found.why_not:
        log.warning("No sandbox (%s): students' code can reach your files.", found.why_not)

    with files_in(source, leave_out=out) as files:
        download = sort_download(files, grader.exercises)
        if not download.submissions:
            raise BadFile(f"{source} contains no submission. Give the LMS download, or notebooks.")
        with locked(out):
            folder = open_folder(out)
            grader = _choose_exercises(folder, download.submissions, grader)
            assignment = folder.assignment
            assignment.due, assignment.groups = due or assignment.due, members or assignment.groups
            folder.remove_outputs()
            folder.save()
            folder.archive.add(download.submissions, source)
            if export:
                write_file(folder.export_copy, export.table.path.read_bytes())

            roster = folder.roster(export)
            save_exercises(folder.exercises_path, grader.exercises.values(), solutions)
            markings, newly_marked = _mark(roster.submissions, folder, grader, again, progress)
            graded = GradedClass(folder, roster, markings)
            graded.save_sheet()

            notes = list(_notes_on(download, roster.submissions, again))
            if not export and assignment.column:
                notes.append(f"There is no {GRADEBOOK}. Give --gradebook to have it filled in.")
            filled = write_outputs(graded, notes, with_gradebook=bool(export), heading=column)
    return ClassRun(graded.students, newly_marked, filled, [*graded.notes, *notes])


def _path(given: Path | str) -> Path:
    return Path(given).expanduser()


def _choose_exercises(
    folder: MarksFolder, handed_in: Sequence[Submission], grader: Grader
) -> Grader:
    """Record which exercises count, and return a grader for them. Refuse another assignment."""
    assignment, named = folder.assignment, [each.name for each in grader.wanted]
    own = set(assignment.exercises)
    if unknown := sorted(own - set(grader.exercises)):
        raise BadFile(f"{folder.path} has the marks of {unknown[0]}. Give its --checks file too.")
    found = handed_in_by_most(map(grader.exercises_in, handed_in))
    is_other = bool(named or found) and own.isdisjoint(named or found)
    # Next week's zips of whole workspaces hold this week's exercise too.
    has_grown = not named and len(handed_in) > 1 and not set(found) <= {*own, *assignment.seen}
    if own and (is_other or has_grown):
        raise BadFile(
            f"{folder.path} has the marks of {', '.join(assignment.exercises)}, and this is "
            f"{', '.join(named or found)}. Give each assignment an --out of its own."
        )
    assignment.exercises = named or assignment.exercises or found
    assignment.are_named |= bool(named)
    assignment.seen = sorted({*assignment.seen, *found})
    if assignment.are_named and not named:
        return replace(grader, only=assignment.exercises)
    return grader


def _mark(
    submissions: Sequence[Submission],
    folder: MarksFolder,
    grader: Grader,
    again: bool,
    progress: Progress,
) -> tuple[dict[str, Marking], int]:
    """Each student's result, and how many had to be run because no saved one still holds."""
    checks, markings, waiting = grader.digest(), {}, []
    for each in submissions:
        markings[each.id] = saved = folder.marks.load(each.id)
        if each.has_copy and (again or (saved.submission, saved.checks) != (each.digest, checks)):
            folder.marks.forget(each.id)  # so that a run that is interrupted carries on afresh
            waiting.append(each)
    with closing(grader.mark_all(waiting)) as arriving:
        for submission, marking in progress(arriving, len(waiting)):
            is_settled = marking.exercises and all(each.is_settled for each in marking.exercises)
            marking.submission, marking.checks = submission.digest, checks if is_settled else ""
            folder.marks.save(submission.id, marking)
            markings[submission.id] = marking
    return markings, len(waiting)


def _notes_on(download: Download, everybody: Sequence[Submission], again: bool) -> Iterator[str]:
    ids = {each.id for each in download.submissions}
    earlier = [each for each in everybody if ids.isdisjoint([each.id, *each.other_ids])]
    if earlier:
        yield f"The class includes {counted(len(earlier), 'submission')} from earlier runs."
    if again and (kept := [each.id for each in earlier if not each.has_copy]):
        yield f"Not marked again, because this folder has no copy of the work: {', '.join(kept)}."
    if download.strays:
        yield f"These files belong to nobody: {', '.join(download.strays)}."
