"""Our own files show what a student was given, and so what they have added."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from ordersupport.course.exercise import Exercise
from ordersupport.course.handin import read_side_files
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.file_sets import read_files
from ordersupport_classroom.intake.notebook import Cell, names_defined, read_notebook
from ordersupport_classroom.merging.notebooks import Note
from ordersupport_classroom.release import EXERCISES, SOLUTIONS, blank_notebook, templates_from
from ordersupport_classroom.workspace.history import CONTENTS, RELEASES

LESSONS = COURSE_ROOT / "notebooks"


@dataclass(frozen=True)
class Starter:
    cells: list[Cell]
    earlier_cells: Sequence[Cell] = ()  # a student may have been given these instead

    @cached_property
    def given(self) -> list[Cell]:
        return [*self.cells, *self.earlier_cells]

    @cached_property
    def sources(self) -> set[str]:
        return {cell.source for cell in self.given}

    @cached_property
    def lines(self) -> set[str]:
        return {line.strip() for cell in self.given for line in cell.source.split("\n")}

    @cached_property
    def code_cells(self) -> set[tuple[str, ...]]:
        return set(map(code_of, self.given))

    @cached_property
    def code_lines(self) -> set[str]:
        return {line for code in self.code_cells for line in code}

    @cached_property
    def names_in_text(self) -> set[str]:
        texts = (cell.source for cell in self.given if not cell.is_code)
        return {name for text in texts for name in names_defined(text)}

    @cached_property
    def modules(self) -> dict[str, list[str]]:
        """What it imports from our package: the names, by their module."""
        found = {} if self.cells else {"ordersupport": ["Assistant", "recorded"]}  # the usual ones
        code = "\n".join(cell.source for cell in self.cells if cell.is_code)
        for module, names in re.findall(r"(?m)^from (ordersupport\S*) import (\([^)]*|.*)", code):
            found.setdefault(module, []).extend(re.findall(r"\w+", names))
        return found


def code_of(cell: Cell) -> tuple[str, ...]:
    """A code cell's lines, without indentation, comment lines and empty lines."""
    return _code_lines(cell.source) if cell.is_code else ()


@lru_cache(maxsize=256)  # most cells are the same for the whole class
def _code_lines(source: str) -> tuple[str, ...]:
    return tuple(line for line in map(str.strip, source.split("\n")) if line and line[0] != "#")


@cache
def our_starter(name: str) -> Starter:
    notes = [Cell(0, False, note.value) for note in Note]  # an update of a workspace adds these
    return Starter(_blank_cells(name), [*_earlier_cells(name), *notes])


@cache
def our_lessons() -> dict[str, Starter]:
    found = {}
    for path in sorted(LESSONS.glob("*.ipynb")):
        with suppress(BadFile):  # the user's own notebook may be here, even an empty one
            found[path.stem] = Starter(read_notebook(path.read_bytes(), str(path)).cells)
    return found


def our_templates(exercise: Exercise) -> dict[str, str]:
    """In a clone, exercises/ may have been worked in, so these come from the solution."""
    solved = _templates_in(SOLUTIONS / exercise.name)
    return solved or read_side_files(exercise, EXERCISES / exercise.name)


_templates_in = cache(templates_from)


@cache
def our_file_names() -> set[str]:
    folders = (EXERCISES, LESSONS, COURSE_ROOT / "data")
    return {CONTENTS, *(path.name.lower() for folder in folders for path in folder.rglob("*"))}


@cache
def course_data() -> dict[str, bytes]:
    return {f"data/{name}": content for name, content in read_files(COURSE_ROOT / "data").items()}


def _blank_cells(name: str) -> list[Cell]:
    with suppress(BadFile, OSError):
        blank = blank_notebook(EXERCISES / f"{name}.ipynb", SOLUTIONS / f"{name}.ipynb")
        return read_notebook(json.dumps(blank).encode(), name).cells
    return []


def _earlier_cells(name: str) -> Iterator[Cell]:
    for path in sorted(RELEASES.glob("*.zip")):
        with zipfile.ZipFile(path) as release, suppress(KeyError):
            yield from read_notebook(release.read(f"exercises/{name}.ipynb"), name).cells
