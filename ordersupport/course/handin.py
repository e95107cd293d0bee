"""What is handed in beside code: side files and written answers."""

import ast
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ordersupport.course.exercise import PLACEHOLDER, Exercise
from ordersupport.course.release import GENERATED, read_notebook, source_of, without_markers
from ordersupport.storage.folders import COURSE_ROOT

MAX_SIDE_FILE_BYTES = 2_000_000

_TEMPLATE_PARTS = re.compile(r"^#.*|^\*[^*\s][^*]*\*[ \r]*$", re.M)


def read_side_files(exercise: Exercise, folder: Path) -> dict[str, str]:
    """The exercise's side files that are in `folder`, by the paths that the exercise gives them."""
    files = {}
    for name in exercise.side_files:
        path = folder / name
        if path.is_file():
            if path.stat().st_size > MAX_SIDE_FILE_BYTES:
                raise ValueError(f"{path} is over {MAX_SIDE_FILE_BYTES // 10**6} MB. Shorten it.")
            files[name] = path.read_text(encoding="utf-8-sig", errors="replace")
    return files


def written_answers(
    exercise: Exercise, answers: Mapping[str, Any], files: Mapping[str, str]
) -> dict[str, str]:
    """The text of each written answer, or "" where the starter is untouched or missing."""
    texts = {}
    for name in (each.name for each in exercise.written):
        text = files.get(name, answers.get(name))
        texts[name] = text.strip() if isinstance(text, str) and _has_prose(text) else ""
    return texts


def _has_prose(text: str) -> bool:
    """Whether there is more than a template holds: headings, prompts in italics, placeholders."""
    if PLACEHOLDER not in text:
        return bool(text.strip())
    return bool(own_words(text))


def own_words(text: str) -> list[str]:
    """The words that neither a template nor `write_evidence` put there."""
    return _TEMPLATE_PARTS.sub("", GENERATED.sub("", text)).replace(PLACEHOLDER, "").split()


def model_answers(
    exercise: Exercise, solutions: Path = COURSE_ROOT / "solutions"
) -> dict[str, str]:
    """The model answer to each written question, read from the solution without running it."""
    found = {
        name: without_markers(text)
        for name, text in read_side_files(exercise, solutions / exercise.name).items()
    }
    notebook = solutions / f"{exercise.name}.ipynb"
    for cell in read_notebook(notebook)["cells"] if notebook.is_file() else []:
        if cell["cell_type"] == "code" and "# BEGIN SOLUTION" in source_of(cell):
            for statement in ast.parse(source_of(cell)).body:
                match statement:
                    case ast.Assign([ast.Name(name)], ast.Constant(str(text))):
                        found[name] = text
    return {
        each.name: (each.model_answer or found.get(each.name, "")).strip()
        for each in exercise.written
    }
