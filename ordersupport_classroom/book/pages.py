"""A notebook or a text file, read into the cells of one page."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from pathlib import PurePosixPath
from urllib.parse import quote

from bs4 import Tag

from ordersupport.storage.text import decode
from ordersupport_classroom.book import markup
from ordersupport_classroom.book.fragments import Fragment
from ordersupport_classroom.book.outputs import has_prediction, outputs_of
from ordersupport_classroom.book.saved import SavedCell, SavedNotebook, decode_notebook
from ordersupport_classroom.syllabus.fitting import MAP_CELL, NEXT_CELL
from ordersupport_classroom.syllabus.writing import PREVIOUS

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
_IMPORTS = re.compile(r"(?:(?:from [\w.]+ )?import (?:\([^()]*\)|[\w., *]+)(?:[\r\n]\s*+|\Z))+")


@dataclass
class Cell:
    is_code: bool
    body: Fragment  # the prose, or the highlighted code
    outputs: list[Fragment] = field(default_factory=list)
    saved: SavedCell = field(default_factory=lambda: SavedCell(cell_type="raw", source=""))
    is_prediction: bool = False
    is_answer: bool = False  # it follows a prediction, in the same section

    @property
    def tags(self) -> list[str]:
        return self.saved.metadata.tags

    @property
    def only_imports(self) -> bool:
        return self.is_code and not self.outputs and bool(_IMPORTS.fullmatch(self.saved.source))

    @property
    def only_asks(self) -> bool:
        """Whether its code is one call of `predict`, which tells a reader nothing."""
        return self.is_prediction and bool(re.fullmatch(r"predict\(.*\)\s*", self.saved.source))

    @property
    def hides_body(self) -> bool:
        return self.saved.metadata.jupyter.source_hidden or (self.is_answer and not self.is_code)

    @property
    def hides_outputs(self) -> bool:
        return bool(self.outputs) and (self.saved.metadata.jupyter.outputs_hidden or self.is_answer)


@dataclass
class Page:
    source: str  # its path in a workspace, such as notebooks/02_single_tool.ipynb
    address: str  # its path in the book, such as notebooks/02_single_tool.html
    title: str
    cells: list[Cell]
    heading: Cell | None = None  # the title as its cell had it, with any code or mathematics

    @property
    def lacks_outputs(self) -> bool:
        code = [cell for cell in self.cells if cell.is_code and cell.body]
        return bool(code) and not any(cell.outputs for cell in code)

    def link_to(self, address: str) -> str:
        """The relative URL of another file of the book."""
        return quote(posixpath.relpath(f"/{address}", f"/{posixpath.dirname(self.address)}"))

    def fragments(self) -> Iterator[Fragment]:
        for cell in self.cells:
            yield from (cell.body, *cell.outputs)

    def sections(self) -> list[Tag]:
        return [tag for cell in self.cells for tag in cell.body.soup.find_all("h2")]

    def groups(self) -> Iterator[tuple[bool, list[Cell]]]:
        """The cells in runs, each with whether it is folded."""
        for is_folded, run in groupby(self._parts(), lambda c: c.hides_body or c.hides_outputs):
            first, *rest = run
            if (
                is_folded and not first.hides_body
            ):  # a reader sees the code, and predicts its output
                yield False, [replace(first, outputs=[])]
                first = replace(first, body=Fragment(""))
            yield is_folded, [first, *rest]

    def _parts(self) -> Iterator[Cell]:
        for cell in self.cells:
            if cell.hides_body and cell.outputs and not cell.hides_outputs:
                yield replace(cell, outputs=[])
                yield Cell(cell.is_code, Fragment(""), cell.outputs)
            elif cell.body or cell.outputs:
                yield cell


def read_page(source: str, address: str, content: bytes, title: str = "") -> Page:
    """The file's first top heading becomes the page's title. `title` is for a file with none."""
    suffix = PurePosixPath(source).suffix.lower()
    if suffix == ".ipynb":
        cells = list(_cells_of(decode_notebook(content, source)))
    elif suffix == ".md":
        cells = [Cell(False, markup.markdown(decode(content, source).text))]
    else:
        cells = [Cell(True, markup.code(decode(content, source).text, suffix[1:]))]
    page = Page(source, address, title or PurePosixPath(source).name, cells)
    for cell in cells:
        if (heading := cell.body.soup.h1) and (words := heading.get_text().split()):
            page.title = " ".join(words)
            page.heading = replace(cell, body=Fragment(heading.extract().decode_contents()))
            break
    _name_anchors(page)
    return page


def anchor_for(text: str) -> str:
    """Jupyter's form of a heading in a link, `#Who-is-asking?`, and GitHub's give the same."""
    return re.sub(r"[\W_]+", "-", re.sub("['’]", "", text.lower())).strip("-") or "section"


def term_of(tag: Tag) -> str:
    """The term that a table's row defines, as in the glossary: its first cell starts in bold."""
    cell = tag.td if tag.name == "tr" else None
    start = next(cell.children, None) if cell else None
    return start.get_text() if isinstance(start, Tag) and start.name == "strong" else ""


def _cells_of(notebook: SavedNotebook) -> Iterator[Cell]:
    language = notebook.metadata.language_info.name
    is_answer = False
    for saved in notebook.cells:
        text, outputs = saved.source, saved.outputs
        if saved.cell_type == "code":
            body = markup.code(text, "ipython3" if language == "python" else language)
            cell = Cell(True, body, outputs_of(outputs), saved, has_prediction(outputs))
        elif saved.cell_type == "markdown":
            cell = Cell(False, markup.markdown(_for_the_book(saved)), saved=saved)
        else:
            cell = Cell(False, markup.printed(text), saved=saved)
        # As in the notebook, a prediction's answer reaches to the next heading.
        ends_answer = cell.is_prediction or bool(cell.body.soup.find(["h1", "h2"]))
        cell.is_answer = is_answer and not ends_answer
        is_answer = cell.is_answer or cell.is_prediction
        yield cell


def _for_the_book(cell: SavedCell) -> str:
    """Two generated cells repeat what the contents page and the Previous link say."""
    if MAP_CELL in cell.metadata.tags:
        folded = r"<details><summary>All the lessons</summary>\n\n\g<0>\n</details>\n"
        return re.sub(r"(?m)(?:^\|.*\n?)+", folded, cell.source)
    if NEXT_CELL in cell.metadata.tags:
        return cell.source.partition(f"\n\n{PREVIOUS} ")[0]
    return cell.source


def _name_anchors(page: Page) -> None:
    """Give each heading and term an id. Each is unique: the templates' own start with _."""
    taken: set[str] = set()
    for fragment in page.fragments():
        for tag in fragment.soup.find_all(True):
            name = tag.attrs.pop("name", None) or tag.get("id") or term_of(tag)
            if name or tag.name in HEADINGS:
                plain = anchor_for(str(name or tag.get_text()))
                names = (f"{plain}-{number}" if number else plain for number in count())
                tag["id"] = unique = next(each for each in names if each not in taken)
                taken.add(unique)
