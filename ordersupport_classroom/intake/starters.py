"""The course's own files show what a student was given, and so what they have added."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ordersupport.course.exercise import Exercise
from ordersupport.course.handin import read_side_files
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.intake.notebook import Cell, names_defined, read_notebook

EXERCISES, LESSONS = COURSE_ROOT / "exercises", COURSE_ROOT / "notebooks"


@dataclass(frozen=True)
class Starter:
    cells: list[Cell]

    @cached_property
    def sources(self) -> set[str]:
        return {cell.source for cell in self.cells}

    @cached_property
    def lines(self) -> set[str]:
        return {line.strip() for cell in self.cells for line in cell.source.split("\n")}

    @cached_property
    def code_lines(self) -> set[str]:
        return {line for cell in self.cells for line in code_of(cell)}

    @cached_property
    def names_in_text(self) -> set[str]:
        texts = (cell.source for cell in self.cells if not cell.is_code)
        return {name for text in texts for name in names_defined(text)}


def code_of(cell: Cell) -> tuple[str, ...]:
    """A code cell's lines, without indentation, comment lines and empty lines."""
    lines = (line.strip() for line in cell.source.split("\n") if cell.is_code)
    return tuple(line for line in lines if line and not line.startswith("#"))


@cache
def starter_of(name: str) -> Starter:
    """The blank exercise. An instructor's own exercise has none."""
    return _read(EXERCISES / f"{name}.ipynb")


@cache
def lessons() -> dict[str, Starter]:
    return {path.stem: _read(path) for path in sorted(LESSONS.glob("*.ipynb"))}


def templates_of(exercise: Exercise) -> dict[str, str]:
    return read_side_files(exercise, EXERCISES / exercise.name)


@cache
def course_file_names() -> set[str]:
    """A zip of a whole workspace has these files besides the student's work."""
    folders = (EXERCISES, LESSONS, COURSE_ROOT / "data")
    return {path.name.lower() for folder in folders for path in folder.rglob("*")}


@cache
def course_data() -> dict[str, bytes]:
    paths = filter(Path.is_file, (COURSE_ROOT / "data").rglob("*"))
    return {path.relative_to(COURSE_ROOT).as_posix(): path.read_bytes() for path in paths}


def _read(path: Path) -> Starter:
    return Starter(read_notebook(path.read_bytes(), str(path)).cells if path.is_file() else [])
