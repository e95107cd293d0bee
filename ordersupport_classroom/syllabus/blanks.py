"""Our exercises without answers, also from a clone in which somebody has worked."""

from contextlib import suppress
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import read_text
from ordersupport_classroom.notebook_file import notebook_bytes, read_notebook
from ordersupport_classroom.release import (
    EXERCISES,
    SOLUTIONS,
    digest_of,
    exercise_from,
    is_untouched,
    released_digests,
    templates_from,
)
from ordersupport_classroom.syllabus.course import Course, Entry


def has_our_exercise(entry: Entry) -> bool:
    return entry.is_ours and entry.sources.exercise == EXERCISES / f"{entry.name}.ipynb"


def our_solution(entry: Entry) -> Path:
    """A clone has it, and a wheel does not."""
    return SOLUTIONS / f"{entry.name}.ipynb"


def released_files(name: str) -> dict[str, Path]:
    """By their paths in a workspace. A file that somebody added beside them is not among them."""
    listed = (f"{name}/{each}" for each in released_digests(EXERCISES / name))
    # The list keeps the name of a file that has been removed from both folders.
    sides = [each for each in listed if (EXERCISES / each).exists() or (SOLUTIONS / each).exists()]
    return {f"exercises/{each}": EXERCISES / each for each in [f"{name}.ipynb", *sides]}


def remade_files(course: Course) -> dict[str, bytes]:
    """The blank form of each file that was worked in or removed. The clone is left as it is."""
    return {
        place: _from_solution(entry.name, path)
        for entry in filter(has_our_exercise, course.entries)
        for place, path in released_files(entry.name).items()
        if not _is_blank(entry.name, path)
    }


def _is_blank(name: str, path: Path) -> bool:
    with suppress(BadFile, OSError):
        if path.parent == EXERCISES:
            return is_untouched(read_notebook(path))
        inside = path.relative_to(EXERCISES / name).as_posix()
        return digest_of(read_text(path)) == released_digests(EXERCISES / name)[inside]
    return False


def _from_solution(name: str, path: Path) -> bytes:
    if not SOLUTIONS.is_dir():
        raise BadFile(
            f"{path} may hold answers, and this installation has no solutions/ to make a blank "
            "one from. In the clone, run `pip install -e .`, and try again. Your work stays there."
        )
    source = SOLUTIONS / path.relative_to(EXERCISES)
    if not source.is_file():
        raise BadFile(f"{path} is made from {source}, which is missing. Restore that with git.")
    if path.parent == EXERCISES:
        return notebook_bytes(exercise_from(source))
    return templates_from(SOLUTIONS / name)[path.relative_to(EXERCISES / name).as_posix()].encode()
