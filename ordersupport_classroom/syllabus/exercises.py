"""A course's own exercises: how they are released, and what the grader needs for them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ordersupport.course.handin import read_side_files, written_answers
from ordersupport.course.registry import exercise_names, exercises_in, load_exercise
from ordersupport.storage.jsonfile import BadFile, read_bytes
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.release import Released, exercise_from, release, templates_from
from ordersupport_classroom.syllabus.course import Course
from ordersupport_classroom.syllabus.course_file import suggestion
from ordersupport_classroom.syllabus.private import refuse_answers, refuse_private, refuse_unmarked
from ordersupport_classroom.syllabus.sources import existing, own_files


def checks_of(course: Course, given: Iterable[Path] = (), *, private: bool = True) -> list[Path]:
    """`given`, then the course's checks. Where two files define one exercise, the first counts."""
    hidden, public = [], []
    for entry in course.entries:
        if private and (path := entry.sources.private_checks):
            hidden.append(existing(course, entry, "private_checks", path))
        if path := entry.sources.checks:
            public.append(existing(course, entry, "checks", path))
            if entry.name not in exercises_in(path):
                raise BadFile(
                    f"{path} holds the checks of [lessons.{entry.name}], so it must define "
                    f'EXERCISE = Exercise("{entry.name}", ...).'
                )
    return list(dict.fromkeys(path.resolve() for path in [*given, *hidden, *public]))


def solution_folders(course: Course) -> dict[str, Path]:
    """The folder of each solution that the course file names, by its exercise."""
    return {
        entry.name: existing(course, entry, "solution", entry.sources.solution).parent
        for entry in course.entries
        if entry.sources.solution
    }


def refuse_unfit_solutions(course: Course, names: Iterable[str]) -> None:
    """Each answer that the checks ask for must be in the solution, and marked. This loads them."""
    folders, checks = solution_folders(course), checks_of(course)
    known = {*exercise_names(), *(name for path in checks for name in exercises_in(path))}
    for name in names:
        refuse_unmarked(solution := folders[name] / f"{name}.ipynb")
        if name not in known:
            continue
        exercise, folder = load_exercise(name, checks), folders[name] / name
        exercise_from(solution, exercise.answer_names)
        solved, templates = read_side_files(exercise, folder), templates_from(folder)
        for file, prose in written_answers(exercise, {}, templates).items():
            if file in exercise.side_files and file not in solved:
                raise BadFile(f"The checks ask for {folder / file}. Add it, or correct its name.")
            if prose and templates[file] == solved.get(file):
                raise BadFile(
                    f"{folder / file} marks no answer, so students would get all of it. Put the "
                    "answer between the lines <!-- BEGIN SOLUTION --> and <!-- END SOLUTION -->."
                )


def handout(course: Course) -> Handout:
    files = {}
    for entry in course.entries:
        if own := dict(own_files(course, entry)):
            refuse_private(course, own.values())  # a student's code can read these
            if entry.exercise in own:  # the grader runs its cells, so it must be blank
                refuse_answers(entry)
            files[entry.name] = {name: read_bytes(path, "a course") for name, path in own.items()}
    return Handout(files)


def release_own(course: Course, names: Sequence[str] = ()) -> list[Released]:
    folders = solution_folders(course)
    if_ours = "For an exercise in the clone's solutions/, run this in the clone without --course."
    if not folders:
        raise BadFile(
            f"{course.file} has no lesson with a solution in its parts. {if_ours} "
            'For your own, list your lesson in a part, and give it solution = "PATH".'
        )
    names = [Path(name).stem for name in names] or list(folders)
    for name in names:
        if name not in folders:
            advice = f"{suggestion(name, folders)} {if_ours}"
            raise BadFile(f"{course.file} has no solution {name!r}. {advice}")
    refuse_unfit_solutions(course, names)
    return [
        released
        for entry in course.entries
        if entry.name in names and entry.sources.exercise
        for released in release(folders[entry.name], entry.sources.exercise.parent, [entry.name])
    ]
