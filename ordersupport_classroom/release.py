"""Makes exercises from solutions, and never writes over one that somebody has worked in."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ordersupport.course.exercise import PLACEHOLDER, Exercise
from ordersupport.course.handin import GENERATED, generated_block, read_side_files
from ordersupport.storage.files import write_file
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile, read_json, write_json
from ordersupport.storage.text import read_text
from ordersupport_classroom.file_sets import sha256, visible_paths_in
from ordersupport_classroom.notebook_file import (
    Cell,
    Notebook,
    parse_cell,
    read_notebook,
    source_of,
    statements_in,
    tags_of,
    with_source,
)
from ordersupport_classroom.unmarked import (
    SOLUTION_ONLY,
    refuse_given_answers,
    refuse_misspelt_tags,
)

VERSION = 1
EXERCISES, SOLUTIONS = COURSE_ROOT / "exercises", COURSE_ROOT / "solutions"
MANIFEST = ".released.json"  # in a side folder: what each file held when it was released

_BLOCK = re.compile(
    r"^( *)(#|<!--) BEGIN SOLUTION(?: -->)? *\n(.*?)^ *(?:#|<!--) END SOLUTION(?: -->)? *$",
    re.M | re.S,
)
_LINE = re.compile(r"""^( *(?:"[^"]*":|\w+ =|\w+=) ?).*?(,?) +# SOLUTION *$""", re.M)
_STARTER = re.compile(r"^ *# STARTER:(?: (.*))?$", re.M)
_MARKER = re.compile(r"(#|<!--) *((?:BEGIN|END)[ _-]*SOLUTION|SOLUTION\b|STARTER:)", re.I)
# These files are output, so they have no starter.
_OUTPUT = re.compile(r'"format": *"ordersupport\.(run|recording|experiment)"')


@dataclass(frozen=True)
class Released:
    path: Path
    action: Literal["written", "current", "kept"]  # kept: somebody has worked in it


@dataclass
class _Manifest:
    files: dict[str, str]


def release(solutions: Path, exercises: Path, names: list[str] | None = None) -> list[Released]:
    """Release the named exercises, or all. Every solution is read before anything is written."""
    known = sorted(path.stem for path in solutions.glob("*.ipynb"))
    if not known:
        raise FileNotFoundError(f"{solutions} holds no notebook. Name the folder with --solutions.")
    if solutions.resolve() == exercises.resolve():
        raise ValueError(f"{solutions} cannot hold the exercises too. Choose another --out.")
    names = [Path(name).stem for name in names] if names else known
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"There is no solution {unknown[0]!r}. Choose from: {', '.join(known)}.")
    made = [
        (name, exercise_from(solutions / f"{name}.ipynb"), templates_from(solutions / name))
        for name in names
    ]
    for name, _, templates in made:
        if binary := [path for path, text in templates.items() if "\0" in text]:
            raise BadFile(
                f"{solutions / name / binary[0]} is not text, so it cannot be released. "
                "Move it beside the exercise, and list it in the course file's `files`."
            )
    report = []
    for name, notebook, templates in made:
        exercise = exercises / f"{name}.ipynb"
        report += [_write_notebook(exercise, notebook), *_write_templates(exercise, templates)]
    return report


def exercise_from(solution: Path, answers: Sequence[str] = ()) -> Notebook:
    """`answers` are the names that its checks ask for, if those have been loaded."""
    notebook = read_notebook(solution)
    refuse_misspelt_tags(solution, notebook["cells"])
    cells = []
    for number, cell in enumerate(notebook["cells"], 1):
        if SOLUTION_ONLY not in tags_of(cell):
            where = f"{solution}, cell {number}"
            source = without_solutions(source_of(cell), where)
            was_python = cell["cell_type"] == "code" and parse_cell(source_of(cell))
            if was_python and not parse_cell(source):
                raise BadFile(f"{where} is not Python once released. Correct its STARTER lines.")
            cells.append(with_source(cell, source))
    refuse_given_answers(solution, notebook["cells"], cells, answers)
    return as_released(notebook | {"cells": cells})


def blank_notebook(exercise: Path, solution: Path) -> Notebook:
    """In a clone, the user works in exercises/, so the blank one may have to be made again."""
    return read_notebook(exercise) if is_as_released(exercise) else exercise_from(solution)


def as_released(notebook: Notebook) -> Notebook:
    """The notebook without its outputs, and with the stamp that `is_untouched` reads."""
    not_run: Notebook = {"outputs": [], "execution_count": None}
    cells = [cell | not_run if "outputs" in cell else cell for cell in notebook["cells"]]
    stamp = {"version": VERSION, "released": _cells_digest(cells)}
    metadata = notebook.get("metadata", {}) | {"ordersupport": stamp}
    metadata.pop("widgets", None)  # saved widget state is output too
    return notebook | {"cells": cells, "metadata": metadata}


def is_untouched(notebook: Notebook) -> bool:
    """Whether its cells are still as some release of the exercise wrote them."""
    stamp = notebook.get("metadata", {}).get("ordersupport")
    return isinstance(stamp, dict) and stamp.get("released") == _cells_digest(notebook["cells"])


def is_as_released(exercise: Path, side_file: str = "") -> bool:
    """Whether this exercise's notebook, or that file of its side folder, is there with no work."""
    with suppress(BadFile, OSError):
        if not side_file:
            return is_untouched(read_notebook(exercise))
        folder = exercise.with_suffix("")
        return released_digests(folder).get(side_file) == digest_of(read_text(folder / side_file))
    return False


def released_digests(folder: Path) -> dict[str, str]:
    """The digest of each side file as it was released, by its path inside the folder."""
    if not (folder / MANIFEST).exists():
        return {}
    return read_json(folder / MANIFEST, _Manifest, "a list of released files", VERSION).files


def templates_from(folder: Path) -> dict[str, str]:
    """The starter of each side file, by its path inside the folder."""
    return {
        name: without_solutions(text, str(path))
        for name, path in visible_paths_in(folder).items()
        if not _OUTPUT.search(text := read_text(path))
    }


def without_solutions(text: str, where: str) -> str:
    text = GENERATED.sub(generated_block(), text)
    try:
        text = _LINE.sub(r"\1...\2", _BLOCK.sub(_starter_for, text))
    except SyntaxError as error:
        raise BadFile(f"{where} has a solution that is not Python ({error.msg}).") from None
    if left := _MARKER.search(text):
        raise BadFile(
            f"{where} has a stray '{left[0]}', so a solution could leak. Put BEGIN SOLUTION and "
            "END SOLUTION in capitals on lines of their own, and # SOLUTION after one value."
        )
    return text


def without_markers(text: str) -> str:
    """A solution as its reader should see it."""
    return _BLOCK.sub(lambda block: _STARTER.sub("", block[3]).strip("\n"), text)


def has_solutions(folder: Path) -> bool:
    notebooks = (path.read_text("utf-8", errors="replace") for path in folder.glob("*.ipynb"))
    return any(map(_MARKER.search, notebooks))


def model_answers(exercise: Exercise, solutions: Path = SOLUTIONS) -> dict[str, str]:
    """The model answer to each written question, read from the solution without running it."""
    found = {
        name: without_markers(text)
        for name, text in read_side_files(exercise, solutions / exercise.name).items()
    }
    notebook = solutions / f"{exercise.name}.ipynb"
    for cell in read_notebook(notebook)["cells"] if notebook.is_file() else []:
        if cell["cell_type"] == "code" and "# BEGIN SOLUTION" in source_of(cell):
            for statement in statements_in(source_of(cell)):
                match statement:
                    case ast.Assign([ast.Name(name)], ast.Constant(str(text))):
                        found[name] = text
    return {
        each.name: (each.model_answer or found.get(each.name, "")).strip()
        for each in exercise.written
    }


def _starter_for(block: re.Match[str]) -> str:
    indent, comment, body = block.groups()
    if _MARKER.search(_STARTER.sub("", body)):
        return block[0]  # a lost END SOLUTION: left in place, to be reported as stray
    if starter := _STARTER.findall(body):
        # Indented from BEGIN SOLUTION, because a formatter moves the comments at a block's end.
        return "\n".join((indent + line).rstrip() for line in starter)
    if comment == "<!--":
        return PLACEHOLDER
    if indent:
        return f"{indent}raise NotImplementedError  # replace this line with your code"
    lines = []
    for statement in ast.parse(body).body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if "\n" in text:
                lines.append(f'{name} = """\n{PLACEHOLDER}\n"""')
            case ast.Assign([ast.Name(name)]):
                lines.append(f"{name} = ...  # replace the dots with your answer")
    return "\n".join(lines) or "# Write your code here."


def _write_notebook(exercise: Path, notebook: Notebook) -> Released:
    if exercise.exists():
        if not is_as_released(exercise):
            return Released(exercise, "kept")
        if read_notebook(exercise) == notebook:
            return Released(exercise, "current")
    write_json(exercise, notebook)
    return Released(exercise, "written")


def _write_templates(exercise: Path, templates: dict[str, str]) -> list[Released]:
    folder = exercise.with_suffix("")
    digests, report = released_digests(folder), []
    for name, text in templates.items():
        path = folder / name
        if path.exists() and read_text(path) == text:
            report.append(Released(path, "current"))
        elif path.exists() and not is_as_released(exercise, name):
            report.append(Released(path, "kept"))
            continue
        else:
            write_file(path, text.encode())
            report.append(Released(path, "written"))
        digests[name] = digest_of(text)
    if templates:
        write_json(folder / MANIFEST, {"version": VERSION, "files": digests})
    return report


def _cells_digest(cells: list[Cell]) -> str:
    """Running a notebook is not working in it: outputs and empty cells do not count."""
    texts = ("".join(cell["source"]).strip() for cell in cells)  # stamps keep the line endings
    return digest_of("\0".join(filter(None, texts)))


def digest_of(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace"))
