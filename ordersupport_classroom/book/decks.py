"""A lesson's deck: its title and aims, its tagged cells, its predictions and its key points."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bs4 import Tag
from markupsafe import Markup

from ordersupport_classroom.book.pages import HEADINGS, Cell, Page
from ordersupport_classroom.book.rendering import render
from ordersupport_classroom.book.slide_parts import (
    Part,
    check_found,
    code_parts,
    html_of,
    prose_parts,
)
from ordersupport_classroom.book.slide_tags import WHOLE, SlideTags, slide_tags_of

# The sections whose headings start with these words need no tag.
AIMS, DECISION, KEY_POINTS = "you will learn", "a decision:", "key points"


@dataclass
class Option:
    text: Markup
    why: Markup
    is_right: bool


@dataclass
class Slide:
    kind: str  # opening, cells, question, answer, decision or closing
    title: str
    parts: list[Part] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    notes: list[Markup] = field(default_factory=list)


def deck_of(page: Page, address: str, course_title: str) -> bytes | None:
    """The deck's file, or None if no cell is tagged. `address` is in the page's folder."""
    slides = slides_of(page)
    if not slides:
        return None
    return render("deck.html", address, page=page, slides=slides, course_title=course_title)


def slides_of(page: Page) -> list[Slide]:
    deck, is_tagged = _Deck(page.title), False
    for number, cell in enumerate(page.cells, start=1):
        try:
            tags = slide_tags_of(cell)
            deck.add(cell, tags)
        except ValueError as error:
            start = cell.saved.source.strip().partition("\n")[0][:50]
            raise ValueError(f"{page.source}, cell {number} ({start!r}): {error}") from None
        is_tagged = is_tagged or bool(tags.parts)
    slides = deck.slides if is_tagged else []
    if any(slide.options and not any(each.is_right for each in slide.options) for slide in slides):
        raise ValueError(f"{page.source}: a saved prediction marks no right option. Run it again.")
    return slides


class _Deck:
    """Takes a notebook's cells in order. The prose of a section becomes its slides' notes."""

    def __init__(self, title: str) -> None:
        self.slides = [Slide("opening", title)]
        self._heading = title
        self._has_prose = False  # under that heading, so far
        self._notes = self.slides[0].notes  # where the next prose goes

    def add(self, cell: Cell, tags: SlideTags) -> None:
        if cell.is_prediction:
            self._ask(cell, tags.title or "Predict")
        elif cell.is_code:
            parts = list(code_parts(cell, tags.parts))
            check_found(cell, tags.parts, parts)
            self._show(parts, tags)
        else:
            self._add_prose(cell, tags)

    def _add_prose(self, cell: Cell, tags: SlideTags) -> None:
        found: list[Part] = []
        for heading, blocks in _sections_of(cell):
            if heading:
                self._heading, self._notes, self._has_prose = heading, [], False
            if blocks:
                parts = list(prose_parts(blocks, tags.parts))
                if self._has_prose or not self._show_without_tags(blocks, WHOLE in tags.parts):
                    # The title and slide-join apply to the cell's first slide only.
                    self._show(parts, SlideTags() if found else tags)
                found += parts
                self._notes += map(html_of, blocks)
                self._has_prose = True
        if found or WHOLE not in tags.parts:
            check_found(cell, tags.parts, found)
        elif cell.body:  # a heading alone divides the deck
            self._start(Slide("cells", tags.title or self._heading))

    def _show_without_tags(self, blocks: list[Tag], is_whole: bool) -> bool:
        """Takes a section's first prose. Returns whether that leaves nothing for its tags."""
        opening, heading = self.slides[0], self._heading.lower()
        parts = [Part("prose", html_of(block)) for block in blocks]
        if heading.startswith(AIMS):
            opening.parts += [Part("aims", Markup("<h2>{}</h2>").format(self._heading)), *parts]
        elif heading.startswith(DECISION):
            self._start(Slide("decision", self._heading, parts if is_whole else parts[:1]))
        elif heading.startswith(KEY_POINTS):
            self._start(Slide("closing", self._heading, parts))
        elif self._notes is opening.notes:  # the prose under the notebook's title
            opening.parts += parts if is_whole else parts[:1]
            return is_whole
        else:
            return False
        return True

    def _show(self, parts: list[Part], tags: SlideTags) -> None:
        if parts and tags.joins and self.slides[-1].kind == "cells":
            self.slides[-1].parts += parts
        elif parts:
            self._start(Slide("cells", tags.title or self._heading, parts))

    def _ask(self, cell: Cell, title: str) -> None:
        """The saved card has a line with the question, and then a fold for each option."""
        for output in cell.outputs:
            if folds := output.soup.select("details:has(> div)"):
                question = folds[0].find_previous_siblings("div")[:1]
                parts = [Part("asked", _after_label(each)) for each in question]
                options = list(map(_option_in, folds))
                self._start(Slide("question", title, parts, options))
                self._start(Slide("answer", title, parts, options))

    def _start(self, slide: Slide) -> None:
        if self._notes is not self.slides[-1].notes:  # the section's first slide
            slide.notes += self._notes
        self.slides.append(slide)
        self._notes = slide.notes


def _sections_of(cell: Cell) -> Iterator[tuple[str, list[Tag]]]:
    """Each heading with the blocks under it. What continues an earlier section has no heading."""
    heading, blocks = "", list[Tag]()
    for block in cell.body.soup.find_all(True, recursive=False):
        if _is_heading(block):
            yield heading, blocks
            heading, blocks = " ".join(block.get_text().split()), []
        else:
            blocks.append(block)
    yield heading, blocks


def _is_heading(block: Tag) -> bool:
    """The sections that need no tag are often headed by a bold line, or by their words alone."""
    text = block.get_text().strip().lower().rstrip(":.")
    is_bold = block.strong and block.strong.get_text().strip().lower().rstrip(":.") == text
    is_label = (
        text.startswith((AIMS, DECISION, KEY_POINTS)) if is_bold else text in (AIMS, KEY_POINTS)
    )
    return block.name in HEADINGS or (block.name == "p" and is_label)


def _option_in(fold: Tag) -> Option:
    text, verdict = fold.find_all(True, recursive=False)[:2]
    is_right = "right-option" in fold.get_attribute_list("class")
    return Option(Markup(text.decode_contents()), _after_label(verdict), is_right)


def _after_label(line: Tag) -> Markup:
    """A line's HTML without its first element, which says "Predict." or "Correct"."""
    return Markup(line.decode_contents().replace(str(line.find(True)), "", 1).strip())
