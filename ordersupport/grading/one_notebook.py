"""One saved notebook, marked as a class run would mark it."""

from dataclasses import replace
from pathlib import Path

from ordersupport.grading.archives import File, disk_file, files_in
from ordersupport.grading.batch import Grader
from ordersupport.grading.marks import ExerciseMark
from ordersupport.grading.notebook import read_cells
from ordersupport.grading.work import SUPPORTING
from ordersupport.storage.jsonfile import BadFile


def check_notebook(path: Path, grader: Grader) -> ExerciseMark:
    if not path.is_file():
        raise BadFile(f"There is no notebook {path}. Give the path of a saved .ipynb file.")
    notebook = disk_file(path, [path.with_suffix(".ipynb").name])
    source = "\n".join(cell.source for cell in read_cells(notebook.read(), str(path)))
    marking = grader.mark([notebook, *_files_beside(path, source, grader)])
    for mark in marking.exercises:
        if mark.file:
            return mark
    raise BadFile(
        " ".join(marking.review)
        or f"{path} is no exercise that we know. Name its exercise with --exercise."
    )


def _files_beside(notebook: Path, source: str, grader: Grader) -> list[File]:
    """The neighbours that the notebook names, and the folder of an exercise such as the lab."""
    files = [
        disk_file(path, [path.name])
        for path in notebook.parent.iterdir()
        if path.suffix in SUPPORTING and path.is_file()
        if (path.stem if path.suffix == ".py" else path.name) in source
    ]
    for name, exercise in grader.exercises.items():
        folder = notebook.parent / name
        is_this = any(answer in source for answer in exercise.answer_names)
        if exercise.side_files and is_this and folder.is_dir():
            with files_in(folder) as inside:
                files += [replace(file, parts=(name, *file.parts)) for file in inside]
    return [file for file in files if file.suffix in SUPPORTING]
