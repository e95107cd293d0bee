"""Our exercises without answers, also from a clone in which somebody has worked."""

from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.notebook_file import notebook_bytes
from ordersupport_classroom.release import (
    EXERCISES,
    SOLUTIONS,
    exercise_from,
    is_as_released,
    released_digests,
    templates_from,
)
from ordersupport_classroom.syllabus.course import Course, Entry


def has_our_exercise(entry: Entry) -> bool:
    return entry.is_ours and entry.sources.exercise == EXERCISES / f"{entry.name}.ipynb"


def released_files(name: str) -> dict[str, Path]:
    """By their paths in a workspace. A file that somebody added beside them is not among them."""
    listed = (f"{name}/{each}" for each in released_digests(EXERCISES / name))
    # The list keeps the name of a file that has been removed from both folders.
    sides = [each for each in listed if (EXERCISES / each).exists() or (SOLUTIONS / each).exists()]
    return {f"exercises/{each}": EXERCISES / each for each in [f"{name}.ipynb", *sides]}


def remade_files(course: Course) -> dict[str, bytes]:
    """The blank form of each file that was worked in or removed. The clone is left as it is."""
    remade = {}
    for entry in filter(has_our_exercise, course.entries):
        for place, path in released_files(entry.name).items():
            side_file = place.partition(f"exercises/{entry.name}/")[2]  # empty for the notebook
            if not is_as_released(EXERCISES / f"{entry.name}.ipynb", side_file):
                remade[place] = _from_solution(path, entry.name, side_file)
    return remade


def _from_solution(path: Path, name: str, side_file: str) -> bytes:
    if not SOLUTIONS.is_dir():  # a clone has it, and a wheel does not
        raise BadFile(
            f"{path} may hold answers, and this installation has no solutions/ to make a blank "
            "one from. In the clone, run `pip install -e .`, and try again. Your work stays there."
        )
    source = SOLUTIONS / path.relative_to(EXERCISES)
    if not source.is_file():
        raise BadFile(f"{path} is made from {source}, which is missing. Restore that with git.")
    if side_file:
        return templates_from(SOLUTIONS / name)[side_file].encode()
    return notebook_bytes(exercise_from(source))


def solution_of(entry: Entry) -> Path | None:
    return SOLUTIONS / f"{entry.name}.ipynb" if has_our_exercise(entry) else entry.sources.solution
