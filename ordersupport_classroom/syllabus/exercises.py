"""A course's own exercises: how they are released, and what the grader needs for them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ordersupport.course.registry import exercises_in
from ordersupport.storage.jsonfile import BadFile, read_bytes
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.release import Released, release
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
    if not folders:
        raise BadFile(f'{course.file} names no solution. Add solution = "PATH" to your lesson.')
    names = [Path(name).stem for name in names] or list(folders)
    for name in names:
        if name not in folders:
            raise BadFile(f"{course.file} has no solution {name!r}. {suggestion(name, folders)}")
        refuse_unmarked(folders[name] / f"{name}.ipynb")
    return [
        released
        for entry in course.entries
        if entry.name in names and entry.sources.exercise
        for released in release(folders[entry.name], entry.sources.exercise.parent, [entry.name])
    ]
