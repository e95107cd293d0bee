"""Reads the tags that put a cell on a slide. docs/book.md lists them."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches

from ordersupport_classroom.book.pages import Cell

WHOLE, JOIN = "slide", "slide-join"
TITLE = "slide_title"  # in the cell's metadata, because a tag cannot have spaces
FOR_CODE = ("slide-code", "slide-output", "slide-plain")
FOR_MARKDOWN = ("slide-term", "slide-quote", "slide-table", "slide-list", "slide-picture")
TAKE_A_NAME = ("slide-code", "slide-term")  # as in slide-code:run_call
ALL = (WHOLE, *FOR_CODE, *FOR_MARKDOWN, JOIN)
# JupyterLab's own menu, "Slide Type".
SLIDE_TYPES = {"slide": [WHOLE], "subslide": [WHOLE], "fragment": [WHOLE, JOIN]}


@dataclass
class SlideTags:
    parts: dict[str, list[str]] = field(default_factory=dict)  # each tag, and the names after it
    joins: bool = False  # the parts go on the slide before
    title: str = ""


def slide_tags_of(cell: Cell) -> SlideTags:
    metadata = cell.saved.metadata.model_extra or {}
    for key in get_close_matches(TITLE, metadata.keys() - {TITLE}, cutoff=0.8):
        raise ValueError(f"its metadata has {key!r}. Write {TITLE}.")
    title = metadata.get(TITLE, "")
    if not isinstance(title, str):
        raise ValueError(f"its {TITLE} is not text. Put the title in double quotes.")
    read = SlideTags(title=title.strip())
    for tag in list(filter(_is_for_slides, cell.tags)) or _of_slide_type(metadata.get("slideshow")):
        kind, _, name = tag.partition(":")
        _check(tag, kind, name, cell)
        if kind == JOIN:
            read.joins = True
        else:
            read.parts.setdefault(kind, []).extend(filter(None, [name]))
    if read.joins and not read.parts:
        raise ValueError(f"it has {JOIN}, but no tag says what to show. Add one, such as {WHOLE}.")
    return read


def _is_for_slides(tag: str) -> bool:
    """Also true of a misspelling, but not of other tools' tags, such as hide-output."""
    first_word = re.split("[^a-z]", tag.strip().lower())[0]
    is_near = get_close_matches(first_word[: len(WHOLE)], [WHOLE], cutoff=0.8) and _nearest(tag)
    return first_word in (WHOLE, "slides") or bool(is_near)


def _nearest(tag: str) -> list[str]:
    return get_close_matches(tag.partition(":")[0].lower(), ALL, n=1, cutoff=0.8)


def _of_slide_type(slideshow: object) -> list[str]:
    chosen = slideshow.get("slide_type") if isinstance(slideshow, dict) else None
    return SLIDE_TYPES.get(str(chosen), [])


def _check(tag: str, kind: str, name: str, cell: Cell) -> None:
    suitable = (WHOLE, *(FOR_CODE if cell.is_code else FOR_MARKDOWN), JOIN)
    if kind not in suitable:
        guess = "".join(f" Did you mean {each}?" for each in _nearest(tag) if each in suitable)
        raise ValueError(
            f"{tag!r} is not a slide tag of a {'code' if cell.is_code else 'Markdown'} cell.{guess}"
            f" The tags are: {', '.join(suitable)}."
        )
    if name and kind not in TAKE_A_NAME:
        raise ValueError(f"the tag {tag!r} takes no name. Write {kind}.")
