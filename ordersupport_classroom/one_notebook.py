"""This module marks one saved notebook, as a class run would mark it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.intake.archives import File, disk_file, files_in
from ordersupport_classroom.intake.layout import named_in
from ordersupport_classroom.intake.notebook import read_notebook
from ordersupport_classroom.intake.recognition import candidate_for
from ordersupport_classroom.intake.work import work_on
from ordersupport_classroom.marks.results import ExerciseMark
from ordersupport_classroom.release import EXERCISES, SOLUTIONS


class UnknownExercise(BadFile):
    """The notebook is of an exercise that needs its own course file."""


def is_users_own(notebook: Path) -> bool:
    """Whether it is an exercise of the clone that this program runs from, so needs no sandbox.

    A workspace proves nothing, because a student may have handed in the whole of theirs.
    """
    return notebook.resolve().parent in (EXERCISES, SOLUTIONS)


def check_notebook(path: Path, grader: Grader) -> ExerciseMark:
    if not path.is_file():
        raise BadFile(f"There is no notebook {path}. Give the path of a saved .ipynb file.")
    file = disk_file(path, [path.name])
    notebook = read_notebook(file.read(), str(path))
    known, handout = list(grader.exercises.values()), grader.handout
    found = candidate_for(file, notebook, known, grader.wanted, handout.lessons)
    if found.unknown:
        raise UnknownExercise(f"{found.description}.")
    if not found.exercise or found.exercise not in (grader.wanted or [found.exercise]):
        advice = "Check the file in exercises/." if found.lesson else "See --exercise."
        raise BadFile(f"{found.description}. {advice}")
    code = "\n".join(cell.source for cell in notebook.cells if cell.is_code)
    beside = _files_beside(path, f"{code} {found.exercise.name}")
    side_files = [each for each in beside if each.parts[0] == found.exercise.name]
    work = work_on(found.exercise, handout, [found], list({*named_in(code, beside), *side_files}))
    assert work
    marking = grader.mark(work)
    if marking.is_our_failure:
        raise OSError(marking.review[0])
    return marking.exercises[0]


def _files_beside(notebook: Path, code: str) -> list[File]:
    """The notebook may be in a home folder, so only folders that the code names are listed."""
    files = []
    for path in notebook.parent.iterdir():
        if path.is_file() and path != notebook:
            files.append(disk_file(path, [path.name]))
        elif path.is_dir() and path.name in code and not path.name.startswith("."):
            with suppress(OSError, BadFile), files_in(path) as inside:
                files += [replace(file, parts=(path.name, *file.parts)) for file in inside]
    return files
