"""All the files that a student gets, fitted to the course."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from ordersupport.course.registry import checks_file, exercise_names
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile, read_bytes
from ordersupport.storage.text import read_text
from ordersupport_classroom.file_sets import Files
from ordersupport_classroom.notebook_file import (
    Notebook,
    notebook_bytes,
    read_notebook,
    source_of,
    with_source,
)
from ordersupport_classroom.release import as_released
from ordersupport_classroom.syllabus import fitting, writing
from ordersupport_classroom.syllabus.blanks import remade_files
from ordersupport_classroom.syllabus.course import GLOSSARY, MAP, PRIMER, Course
from ordersupport_classroom.syllabus.private import refuse_answers, refuse_private, refuse_stale
from ordersupport_classroom.syllabus.sources import own_files, source_files
from ordersupport_classroom.workspace import CONTENTS

MAX_TOTAL_BYTES = 200_000_000
CONTENTS_CELL = "course-contents"
# Jupyter asks for a kernel if a notebook names none.
KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
_CHECK_CALL = re.compile(r"""^check\(\s*["']([\w-]+)["'](?:,\s*["']([^"']+))?""", re.M)


def student_files(course: Course) -> dict[str, bytes]:
    """By their paths in a workspace. Raises BadFile rather than give a solution or a dead link."""
    # These come first, because a solution in their place would cause other, misleading errors.
    named = (path for e in course.entries for path in (e.sources.notebook, e.sources.exercise))
    refuse_private(course, [path for path in named if path and _is_own(path)])
    remade = remade_files(course)
    sources = {name: path for name, path in source_files(course).items() if name not in remade}
    if sum(path.stat().st_size for path in sources.values()) > MAX_TOTAL_BYTES:
        limit = MAX_TOTAL_BYTES // 10**6
        raise BadFile(f"{course.file} hands out over {limit} MB. Shorten its `files`.")
    files = {name: read_bytes(path, "a course") for name, path in sources.items()} | remade
    own = {name: path for entry in course.entries for name, path in own_files(course, entry)}
    refuse_private(course, own.values())
    for entry in course.entries:
        refuse_answers(entry)
        refuse_stale(course, entry, remade)

    lessons = {PRIMER, *(entry.lesson for entry in course.entries if entry.lesson)}
    exercises = {entry.exercise for entry in course.entries if entry.exercise}
    left_out = _left_out(course, files)
    for name in lessons | exercises:
        notebook = given = (
            json.loads(remade[name]) if name in remade else read_notebook(sources[name])
        )
        if name in lessons:
            notebook = fitting.fit_lesson(notebook, course, name)
        notebook = _without_links(notebook, name, left_out)
        if name in exercises:
            notebook = as_released(notebook)  # without outputs, which could show an answer
        if notebook != given:
            files[name] = notebook_bytes(notebook)
    files[MAP] = writing.map_picture(course).encode()
    if course.is_shaped:
        files[GLOSSARY] = fitting.without_links(
            read_text(sources[GLOSSARY]), GLOSSARY, left_out
        ).encode()
        files[CONTENTS] = notebook_bytes(_contents(course))
    for name in own.keys() & (lessons | exercises):
        _refuse_dead_links(own[name], name, files)
    return dict(sorted(files.items()))


def _is_own(path: Path) -> bool:
    return (
        path.parent not in (COURSE_ROOT / "notebooks", COURSE_ROOT / "exercises") and path.is_file()
    )


def _left_out(course: Course, files: Collection[str]) -> set[str]:
    kinds = ("notebooks", "exercises")
    pages = (f"{kind}/{entry.name}.ipynb" for entry in course.known for kind in kinds)
    return {page for page in pages if page not in files}


def _without_links(notebook: Notebook, page: str, left_out: Collection[str]) -> Notebook:
    cells = []
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            text = fitting.without_links(source_of(cell), page, left_out)
            if text != source_of(cell):
                cell = with_source(cell, text)
        cells.append(cell)
    return notebook | {"cells": cells}


def _contents(course: Course) -> Notebook:
    empty = {"cells": [], "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}
    cell = fitting.markdown_cell(writing.contents_page(course), CONTENTS_CELL, empty)
    return empty | {"cells": [cell]}


def _refuse_dead_links(path: Path, page: str, files: Files) -> None:
    def refuse(target: str, advice: str) -> None:
        if target not in files and not any(name.startswith(f"{target}/") for name in files):
            raise BadFile(
                f"{path} becomes {page} in a workspace. It refers to {target}, "
                f"which students would not have. {advice}"
            )

    for cell in json.loads(files[page])["cells"]:
        if cell["cell_type"] == "markdown":
            for target in fitting.linked_files(source_of(cell), page):
                refuse(target, "Add it to the lesson's `files`, or correct the link.")
        elif cell["cell_type"] == "code":
            for name, given in _CHECK_CALL.findall(source_of(cell)):
                if given:
                    advice = "Remove it from the call: check() finds the file named in `checks`."
                    refuse(fitting.path_of(given, page) or given, advice)
                elif page.startswith("exercises/") and name not in exercise_names():
                    refuse(checks_file(name), f"Give [lessons.{name}] its `checks`.")
