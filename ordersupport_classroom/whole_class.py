"""The whole path, from a download to marks, feedback and a gradebook that is ready to import."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import PositiveInt, validate_call

from ordersupport.display.wording import counted
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.execution.sandbox import choose_sandbox
from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.gradebooks.columns import column_named
from ordersupport_classroom.gradebooks.reading import export_to_json, read_export, read_groups
from ordersupport_classroom.intake.archives import files_in
from ordersupport_classroom.intake.downloads import Download, sort_download
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks import settings as options
from ordersupport_classroom.marks.events import Checked, Settings, version_of
from ordersupport_classroom.marks.folder import check_destination, is_graded, locked
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.hand_ins import add_hand_ins
from ordersupport_classroom.marks.older_folders import open_record
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.marks.results import GRADING_SEED
from ordersupport_classroom.marks.roster import Roster, recorded_export
from ordersupport_classroom.marks.saved_exercises import outline_of, saved_handout
from ordersupport_classroom.marks.totals import handed_in_by_most
from ordersupport_classroom.pages.outputs import ClassRun, write_outputs
from ordersupport_classroom.release import SOLUTIONS, has_solutions
from ordersupport_classroom.similarity.saved import save_similar_work, similar_work_notes
from ordersupport_classroom.syllabus import Course, load_course
from ordersupport_classroom.syllabus.exercises import checks_of, handout, solution_folders

SAVE_SECONDS = 2  # results wait this long to be saved together, since each save waits for the disk

# Is given the steps of marking and their number, and passes each step on, as a progress bar does.
Progress = Callable[[Iterator[Any], int], Iterable[Any]]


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
    course: Path | str | None = None,
    seed: int | None = None,
    jobs: PositiveInt | None = None,
    sandbox: bool = True,
    again: bool = False,
    forget: Sequence[str] = (),
    progress: Progress = lambda steps, _: steps,
    report: Callable[[ClassRun], None] = lambda run: None,
) -> ClassRun:
    """Add `submissions` to the class in `out`, mark whatever has changed, and write the outputs.

    The arguments are the options of `ordersupport grade`. Input that cannot be used raises a
    ValueError or an OSError. A guessed encoding is logged as a warning.
    """
    source, out = _path(submissions), _path(out)
    if solutions and not has_solutions(_path(solutions)):
        raise BadFile(
            f"There is no solution notebook in {solutions}. Give --solutions the folder that has "
            "them, such as a clone's solutions/."
        )
    inputs = [source, _path(gradebook)] if gradebook else [source]
    check_destination(out, inputs)
    record, private = None, [_path(each).resolve() for each in checks]
    syllabus = None if course is None else load_course(course)
    if is_graded(out):
        with locked(out):
            record = open_record(out, checks_of(syllabus, private) if syllabus else private)
    old = record.settings if record else Settings()

    new = options.updated(
        old,
        out,
        forget,
        checks=dict.fromkeys(map(str, private), ""),
        course=syllabus.source if syllabus else None,
        seed=seed,
        groups=read_groups(_path(groups)) if groups else None,
        due=due,
        solutions=str(_path(solutions).resolve()) if solutions else None,
        no_sandbox=None if sandbox else options.this_place(out),
    )
    given: dict[str, object] = {
        "exercise": exercises,
        "checks": checks,
        "course": course,
        "seed": seed is not None,
        "due": due,
    }
    given |= {"gradebook": gradebook, "column": column, "groups": groups, "no-sandbox": not sandbox}
    remembered = options.remembered(new, [name for name in given if not given[name]])
    export = recorded_export(record) if record and new.gradebook else None
    if gradebook:
        export = read_export(_path(gradebook), column or new.column)
    elif export and export.table.warning:
        logging.getLogger("ordersupport").warning(export.table.warning)
    if column:
        if not export:
            raise ValueError("--column names a column of the gradebook. Give --gradebook too.")
        new.column = export.table.header[column_named(export, column)]

    answers = Path(new.solutions or (SOLUTIONS if SOLUTIONS.is_dir() else "solutions"))
    syllabus = syllabus or _remembered_course(out, new.course)
    private, own_answers = checks_of(syllabus, map(Path, new.checks)), solution_folders(syllabus)
    new.course_checks = [sha256(p.read_bytes()) for p in private if str(p) not in new.checks]
    hidden = [*inputs, out, answers, *own_answers.values(), *private]
    found = choose_sandbox(hidden, wanted=not new.no_sandbox)
    seed = GRADING_SEED if new.seed is None else new.seed
    grader = Grader(found, exercises, private, seed, jobs or Grader.jobs, handout(syllabus))

    with grader.starting_workers(), files_in(source, leave_out=out) as files:
        download = sort_download(files, grader.exercises, source.name)
        if not download.submissions:
            only = f", only {', '.join(download.strays[:5])}" if download.strays else ""
            advice = "Give the LMS download, or notebooks."
            raise BadFile(f"{source} contains no submission{only}. {advice}")
        handed_in = [grader.exercises_in(each) for each in download.submissions]
        grader = _choose_exercises(out, new, handed_in, grader)
        unknown = [] if new.are_named else _on_unknown_exercises(handed_in, grader, old)
        if not (new.checks or new.course or {"checks", "course"} & set(forget)):
            _refuse_lost_checks(out, old, grader)
        new.outlines = [
            outline_of(each, own_answers.get(name, answers), old.outlines)
            for name, each in grader.exercises.items()
        ]
        new.handout = saved_handout(grader.handout, grader.exercises.values())
        with locked(out):
            record = record or open_record(out)
            record.refresh()
            if record.settings.number != old.number:
                raise BadFile(f"Another command has just changed {out}. Run this one again.")
            # What was typed into the sheet is about the work so far, so it is read first.
            notes = GradedClass(record).sheet_notes if record.hand_ins else []
            if export:
                new.gradebook = record.keep(export_to_json(export))
                new.gradebook_name = export.table.path.name
            notes += options.save(record, new)
            notes += add_hand_ins(record, download.submissions, source, export)
            everybody = Roster(record).submissions
            newly_marked = _mark(everybody, record, grader, again, progress)
            notes += [*unknown, *_notes_on(download, everybody, again)]
            graded = GradedClass(record)
            save_similar_work(graded, lambda name: own_answers.get(name, answers))
            notes += similar_work_notes(graded)

            def run_of(written: ClassRun) -> ClassRun:
                said = [*written.notes, *remembered]
                return replace(written, notes=said, newly_marked=newly_marked)

            return run_of(write_outputs(graded, notes, lambda written: report(run_of(written))))


def _path(given: Path | str) -> Path:
    return Path(given).expanduser()


def _remembered_course(out: Path, source: str) -> Course:
    try:
        return load_course(source or None)
    except BadFile as error:
        if not source:
            raise
        advice = (
            f"{out} was graded with that course. If you want it no longer, give --forget course."
        )
        raise BadFile(f"{error} {advice}") from None


def _refuse_lost_checks(out: Path, old: Settings, grader: Grader) -> None:
    """Earlier releases did not record --checks. A lower maximum shows that it was given."""
    for each in (outline.as_exercise() for outline in old.outlines):
        now = grader.exercises.get(each.name)
        if each.name in old.exercises and now and now.max_points < each.max_points:
            raise BadFile(
                f"{out} has marks out of {each.max_points:g} for {each.name}, and the checks now "
                f"give {now.max_points:g}. Give the same --checks as before, or --forget checks."
            )


def _choose_exercises(
    out: Path, settings: Settings, handed_in: Sequence[list[str]], grader: Grader
) -> Grader:
    """Set which exercises count, and return a grader for them. Refuse another assignment."""
    named, own = [each.name for each in grader.wanted], set(settings.exercises)
    if unknown := sorted(own - set(grader.exercises)):
        raise BadFile(
            f"{out} has the marks of {unknown[0]}. Give its --checks file or --course too."
        )
    found = handed_in_by_most(grader.exercises.keys() & names for names in handed_in)
    is_other = bool(named or found) and own.isdisjoint(named or found)
    # Next week's zips of whole workspaces hold this week's exercise too.
    has_grown = not named and len(handed_in) > 1 and not set(found) <= {*own, *settings.seen}
    if own and (is_other or has_grown):
        raise BadFile(
            f"{out} has the marks of {', '.join(settings.exercises)}, and this is "
            f"{', '.join(named or found)}. Give each assignment an --out of its own."
        )
    settings.exercises = named or settings.exercises or found
    settings.are_named |= bool(named)
    settings.seen = sorted({*settings.seen, *found})
    if settings.are_named and not named:
        return replace(grader, only=settings.exercises)
    return grader


def _on_unknown_exercises(
    handed_in: Sequence[list[str]], grader: Grader, old: Settings
) -> list[str]:
    """Advice for the instructor alone. If most of a class needs it, nothing is marked."""
    counts = Counter(name for names in handed_in for name in names if name not in grader.exercises)
    if not counts:
        return []
    [(name, count)] = counts.most_common(1)
    advice = (
        f"The exercise {name} is in {counted(count, 'submission')}, but not in the course. "
        "If it is your own, give --course with its course file, or --checks. "
        "If it has been renamed, or another one counts, name the right one with --exercise."
    )
    is_late_file = len(handed_in) == 1 and old.exercises
    if count > len(handed_in) / 2 and not is_late_file:
        raise BadFile(advice)
    return [advice]


def _mark(
    submissions: Sequence[Submission],
    record: Record,
    grader: Grader,
    again: bool,
    progress: Progress,
) -> int:
    """Run those for whom no recorded result still holds, and return how many they were."""
    checks, waiting = grader.digest(), []
    for each in submissions:
        saved = record.markings.get((each.id, version_of(each.digest)))
        if each.has_copy and (again or not saved or saved.checks != checks):
            waiting.append(each)
    results: list[Checked] = []
    saved_at = time.monotonic()
    try:
        with closing(grader.mark_all(waiting)) as arriving:
            for submission, marking in progress(arriving, len(waiting)):
                is_settled = marking.exercises and all(e.is_settled for e in marking.exercises)
                marking.submission, marking.checks = submission.digest, checks if is_settled else ""
                if marking != record.markings.get((submission.id, version_of(submission.digest))):
                    results.append(Checked(student=submission.id, marking=marking))
                if time.monotonic() > saved_at + SAVE_SECONDS:
                    record.add(*results)
                    results, saved_at = [], time.monotonic()
    finally:
        record.add(*results)
    return len(waiting)


def _notes_on(download: Download, everybody: Sequence[Submission], again: bool) -> Iterator[str]:
    ids = {each.id for each in download.submissions}
    earlier = [each for each in everybody if ids.isdisjoint(each.ids)]
    if earlier:
        yield f"The class includes {counted(len(earlier), 'submission')} from earlier runs."
    if again and (kept := [each.id for each in earlier if not each.has_copy]):
        yield f"Not marked again, because this folder has no copy of the work: {', '.join(kept)}."
    if download.strays:
        yield f"These files belong to nobody: {', '.join(download.strays)}."
