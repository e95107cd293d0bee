"""The whole path, from a download to marks, feedback and a gradebook that is ready to import."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ordersupport.display.wording import counted
from ordersupport.storage.files import write_file
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.gradebooks.gradebook import Filled, Gradebook
from ordersupport_classroom.gradebooks.groups import read_groups
from ordersupport_classroom.intake.archives import files_in
from ordersupport_classroom.intake.downloads import sort_download
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.intake.work import find_work
from ordersupport_classroom.marks.folder import GRADEBOOK, Folder, check_destination, opened
from ordersupport_classroom.marks.graded_class import GradedClass, last_gradebook, roster_of
from ordersupport_classroom.marks.oral import add_oral_questions
from ordersupport_classroom.marks.outlines import save_outlines
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.totals import Student, handed_in_by_most
from ordersupport_classroom.pages.outputs import publish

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
    groups: Path | None = None,
    again: bool = False,
) -> ClassRun:
    """Add what is in `source` to the class in `out`, and mark whatever has changed."""
    check_destination(out, [source, gradebook.table.path] if gradebook else [source])
    members = read_groups(groups) if groups else None
    with files_in(source, leave_out=out) as files:
        download = sort_download(files, grader.exercises)
        if not download.submissions:
            raise BadFile(f"{source} contains no submission. Give the LMS download, or notebooks.")
        with opened(out) as folder:
            grader = _settle_exercises(folder, download.submissions, grader)
            assignment = folder.assignment
            assignment.due, assignment.groups = due or assignment.due, members or assignment.groups
            folder.remove_outputs()
            folder.save()
            folder.archive.add(download.submissions, source)
            if gradebook:
                write_file(folder.export_copy, gradebook.table.path.read_bytes())

            # Without a gradebook, the last one still says who is who.
            roster = roster_of(folder, gradebook or last_gradebook(folder))
            submissions = roster.of(folder.archive.submissions())
            exercises = save_outlines(folder.outlines, grader.exercises.values(), solutions)
            markings: dict[str, Marking] = {}
            with closing(_mark(submissions, folder, grader, markings, again)) as steps:
                newly_marked = sum(progress(steps, len(submissions)))
            marked = [(each, markings[each.id]) for each in submissions]
            graded = GradedClass(folder, marked, exercises, roster, gradebook)
            graded.save_sheet()

            notes = [*graded.notes]
            notes += _about(download.submissions, submissions, download.strays, again)
            if not gradebook and assignment.column:
                notes.append(f"There is no {GRADEBOOK}. Give --gradebook to have it filled in.")
            filled = publish(graded, notes)
    return ClassRun(graded.students, newly_marked, filled, notes)


def _settle_exercises(folder: Folder, handed_in: Sequence[Submission], grader: Grader) -> Grader:
    """Refuse another assignment. Returns the grader with the exercises that the folder names."""
    assignment, named = folder.assignment, [each.name for each in grader.wanted]
    own = set(assignment.exercises)
    if unknown := sorted(own - set(grader.exercises)):
        raise BadFile(f"{folder.path} has the marks of {unknown[0]}. Give its --checks file too.")
    found = handed_in_by_most(_exercises_in(each, grader) for each in handed_in)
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


def _exercises_in(submission: Submission, grader: Grader) -> list[str]:
    with suppress(Exception):  # marking meets the same trouble, and lists the student
        works, _ = find_work(submission.files, list(grader.exercises.values()), [])
        return [work.exercise.name for work in works]
    return []


def _mark(
    submissions: Sequence[Submission],
    folder: Folder,
    grader: Grader,
    markings: dict[str, Marking],
    again: bool,
) -> Generator[bool, None, None]:
    """Yields once for each submission: whether it had to be run."""
    checks, waiting = grader.digest(), []
    for each in submissions:
        saved = folder.marks.load(each.id)
        is_current = not again and (saved.submission, saved.checks) == (each.digest, checks)
        if is_current or not each.has_copy:
            markings[each.id] = saved
            yield False
        else:
            folder.marks.forget(each.id)  # so that a run that is interrupted carries on afresh
            waiting.append(each)
    with closing(grader.mark_all(waiting)) as arriving:
        for submission, marking in arriving:
            is_settled = marking.exercises and all(each.is_settled for each in marking.exercises)
            marking.submission, marking.checks = submission.digest, checks if is_settled else ""
            add_oral_questions(marking, submission, grader.exercises, grader.wanted)
            folder.marks.save(submission.id, marking)
            markings[submission.id] = marking
            yield True


def _about(
    new: Sequence[Submission], everybody: Sequence[Submission], strays: list[str], again: bool
) -> Iterator[str]:
    ids = {each.id for each in new}
    earlier = [each for each in everybody if ids.isdisjoint([each.id, *each.other_ids])]
    if earlier:
        yield f"The class includes {counted(len(earlier), 'submission')} from earlier runs."
    if again and (kept := [each.id for each in earlier if not each.has_copy]):
        yield f"Not marked again, because this folder has no copy of the work: {', '.join(kept)}."
    if strays:
        yield f"These files belong to nobody: {', '.join(strays)}."
