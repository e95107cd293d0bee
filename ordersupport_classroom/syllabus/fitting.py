"""Fits a notebook to a course: its map, its next steps, and what it says of other lessons."""

import posixpath
import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from ordersupport_classroom.notebook_file import Cell, Notebook, source_of, tags_of, with_source
from ordersupport_classroom.syllabus import writing
from ordersupport_classroom.syllabus.course import Course

# The tags of the cells that are generated. Each is also its cell's id.
MAP_CELL, NEXT_CELL, NOTE_CELL = "course-map", "course-next", "course-note"

_CODE_OR_LINK = re.compile(
    r"(`+)[\s\S]*?\1|(?<!!)\[(?P<text>[^\[\]]*)\]\((?P<target>[^()\s]*)(?: \"[^\"]*\")?\)"
)
_MENTION = re.compile(r"\b[Ll]essons? (\d\d(?:(?:, | and | to )\d\d)*)\b")


def markdown_cell(text: str, tag: str, notebook: Notebook) -> Cell:
    cell = {"cell_type": "markdown", "id": tag, "metadata": {"tags": [tag]}}
    if notebook.get("nbformat_minor", 0) < 5:  # its format has no ids
        del cell["id"]
    return with_source(cell, text)


def fit_lesson(notebook: Notebook, course: Course, page: str) -> Notebook:
    cells = [cell for cell in notebook["cells"] if not {NEXT_CELL, NOTE_CELL} & {*tags_of(cell)}]
    prose = (c for c in cells if c["cell_type"] == "markdown" and MAP_CELL not in tags_of(c))
    note = _note_on_mentions("\n".join(map(source_of, prose)), course, page)
    for at, cell in enumerate(cells):
        if MAP_CELL in tags_of(cell):
            cells[at] = with_source(cell, writing.map_section(course, page))
    if note:
        cells.insert(1, markdown_cell(note, NOTE_CELL, notebook))
    cells.append(markdown_cell(writing.next_section(course, page), NEXT_CELL, notebook))
    return notebook | {"cells": cells}


def without_links(text: str, page: str, left_out: Collection[str]) -> str:
    """`text`, in which each link to a file that was left out has become plain words."""

    def replacement(found: re.Match[str]) -> str:
        if found["target"] and path_of(found["target"], page) in left_out:
            return f"{found['text']} (not in this course)"
        return found[0]

    return _CODE_OR_LINK.sub(replacement, text)


def linked_files(text: str, page: str) -> Iterator[str]:
    """The workspace path of each file that this Markdown links to or shows."""
    html = BeautifulSoup(MarkdownIt("commonmark").enable("table").render(text), "html.parser")
    for tag in html.select("[href], [src]"):
        if path := path_of(str(tag.get("href") or tag.get("src") or ""), page):
            yield path


def path_of(target: str, page: str) -> str:
    """The workspace path that a link on `page` leads to. It is empty for a URL or an attachment."""
    if re.match(r"[a-zA-Z][\w+.-]+:|//", target):
        return ""
    path = unquote(re.split("[?#]", target)[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), path)) if path else page


def _note_on_mentions(text: str, course: Course, page: str) -> str:
    """Our lessons say "as in lesson 07". A note corrects that, and leaves their sentences whole."""
    numbers = {number for found in _MENTION.findall(text) for number in re.findall(r"\d\d", found)}
    pages, usual = [e.page for e in course.entries], [e.page for e in course.known]
    # A lecturer writes for their own order.
    is_ours = any(each.is_ours and each.page == page for each in course.entries)
    absent: list[str] = []
    later: list[str] = []
    earlier: list[str] = []
    for entry in (each for each in course.known if each.is_ours and each.number in numbers):
        if entry.page not in pages:
            absent.append(entry.number)
        elif is_ours:
            is_later = pages.index(entry.page) > pages.index(page)
            if is_later != (usual.index(entry.page) > usual.index(page)):
                (later if is_later else earlier).append(entry.number)
    sentences = [
        f"{'Lessons' if len(found) > 1 else 'Lesson'} {writing.listed(found)} "
        f"{many if len(found) > 1 else one}."
        for found, one, many in [
            (absent, "is not in your course", "are not in your course"),
            (later, "comes later in your course", "come later in your course"),
            (earlier, "came earlier in your course", "came earlier in your course"),
        ]
        if found
    ]
    if sentences:
        sentences.insert(0, "This notebook mentions other lessons.")
    has_no_exercise = any(each.page == page and not each.exercise for each in course.entries)
    if is_ours and has_no_exercise and re.search(r"\b[Tt]he exercise\b", text):
        sentences.append("The exercise that it mentions is not in your course.")
    return f"> {' '.join(sentences)}" if sentences else ""
