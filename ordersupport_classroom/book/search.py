"""What static/search.js looks through: the text of each section, and of each defined term."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

from bs4 import Tag

from ordersupport_classroom.book.pages import Page, term_of

MAX_NESTING = 100
INLINE = {"a", "b", "code", "em", "i", "span", "strong", "sub", "sup"}
# Folded text is searched, but a result never quotes it.
KINDS = PROSE, CODE, FOLDED = "prose", "code", "folded"


@dataclass
class Section:
    anchor: str = ""
    heading: str = ""
    texts: dict[str, list[str]] = field(default_factory=lambda: {kind: [] for kind in KINDS})


def search_index(pages: Iterable[Page]) -> bytes:
    """A script and not JSON, because a page that is opened from a folder may not fetch a file."""
    entries = [
        {
            "url": quote(page.address) + (f"#{quote(section.anchor)}" if section.anchor else ""),
            "page": page.title,
            "heading": section.heading,
            **{kind: " ".join("".join(parts).split()) for kind, parts in section.texts.items()},
        }
        for page in pages
        for section in _sections_of(page)
    ]
    return f"const SECTIONS = {json.dumps(entries, separators=(',', ':'))};\n".encode()


def _sections_of(page: Page) -> list[Section]:
    sections = [Section()]
    for cell in page.cells:
        kind = CODE if cell.is_code else PROSE
        _collect(cell.body.soup, FOLDED if cell.hides_body else kind, sections)
        for output in cell.outputs:
            _collect(output.soup, FOLDED if cell.hides_outputs else CODE, sections)
    return sections


def _collect(parent: Tag, kind: str, sections: list[Section], depth: int = 0) -> None:
    """Add the text in `parent` to the last section. A heading starts another."""
    for node in parent.children:
        own_kind = FOLDED if parent.name == "details" and node is not parent.summary else kind
        if not isinstance(node, Tag):
            sections[-1].texts[own_kind].append(str(node))
        elif depth > MAX_NESTING:
            sections[-1].texts[own_kind].append(node.get_text())
        elif own_kind == PROSE and node.name in ("h1", "h2", "h3"):
            sections.append(Section(str(node["id"]), node.get_text()))
        elif own_kind == PROSE and (term := term_of(node)):
            definition = Section(str(node["id"]), term)
            cells = (cell.get_text() for cell in node.find_all("td")[1:])
            definition.texts[PROSE] = [f"{text} " for text in cells if not text.isdigit()]
            sections.insert(-1, definition)  # the section around the table goes on after it
        else:
            _collect(node, own_kind, sections, depth + 1)
            if node.name not in INLINE:
                sections[-1].texts[own_kind].append(" ")
