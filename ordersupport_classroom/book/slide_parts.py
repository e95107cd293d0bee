"""Picks out the parts of a cell that its slide tags name."""

import ast
import copy
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from bs4 import BeautifulSoup, Tag
from markupsafe import Markup

from ordersupport_classroom.book import markup
from ordersupport_classroom.book.fragments import Fragment
from ordersupport_classroom.book.pages import Cell, anchor_for
from ordersupport_classroom.book.slide_tags import WHOLE
from ordersupport_classroom.notebook_file import parse_cell

Wanted = Mapping[str, list[str]]  # each tag, and the names after it

SELECTORS = {
    "slide-quote": "blockquote",
    "slide-table": ".table",
    "slide-list": "ul, ol",
    "slide-picture": "p:has(img), .picture",
}
MAX_DIFF_LINES = 18
MAX_WHOLE_LINE = 100  # characters. A longer printed line wraps, or its slide would be too small
SENTENCE_END = re.compile(r"(?:(?<=[.?!])|(?<=[.?!]</em>))\s+(?=[A-Z<])")
POINTS_BACK = re.compile(r"^(This|That|These|Such|It)\b|^The \w+ is called|named them")


@dataclass
class Part:
    kind: str  # its CSS classes, such as prose, code or output
    html: Markup
    tag: str = WHOLE  # the tag that asked for it


def html_of(*tags: Tag) -> Markup:
    """For pieces of a Fragment. They lose their ids, because a piece can be on several slides."""
    copies = [copy.copy(tag) for tag in tags]
    for each in (inner for tag in copies for inner in (tag, *tag.find_all(id=True))):
        each.attrs.pop("id", None)
    return Markup("".join(map(str, copies)))


def code_parts(cell: Cell, wanted: Wanted) -> Iterator[Part]:
    if names := wanted.get("slide-code"):
        code = markup.code(_definitions(cell.saved.source, names), "python")
        yield Part("code", html_of(code.soup), "slide-code")
    elif cell.body and (WHOLE in wanted or "slide-code" in wanted):
        yield Part("code", html_of(cell.body.soup), "slide-code")
    if "slide-plain" in wanted:
        texts = (each.text or str(each.data.get("text/plain", "")) for each in cell.saved.outputs)
        for printed in filter(None, map(markup.printed, texts)):
            yield _output(printed.soup, "slide-plain")
    elif WHOLE in wanted or "slide-output" in wanted:
        for output in cell.outputs:
            yield _output(_with_short_diff(output), "slide-output")


def prose_parts(blocks: list[Tag], wanted: Wanted) -> Iterator[Part]:
    for block in blocks:
        tags = (tag for tag, css in SELECTORS.items() if tag in wanted and block.css.match(css))
        if tag := next(tags, WHOLE if WHOLE in wanted else ""):
            yield Part("prose", html_of(block), tag)
        elif block.name == "p" and "slide-term" in wanted:
            for sentence in _defining_sentences(block, wanted["slide-term"]):
                yield Part("prose term", Markup("<p>{}</p>").format(sentence), "slide-term")


def check_found(cell: Cell, wanted: Wanted, parts: list[Part]) -> None:
    """A tag that shows nothing is a mistake, or is left from an earlier version of its cell."""
    terms = _terms_in(cell.body.soup)
    for name in wanted.get("slide-term", []):
        if anchor_for(name) not in terms:
            raise ValueError(f"it has no bold term {name!r}. It has: {', '.join(terms) or 'none'}.")
    for tag in wanted:
        if not any(tag in (WHOLE, part.tag) for part in parts):
            fix = "Run the notebook and save it" if cell.is_code else "Choose another tag"
            raise ValueError(f"it has nothing for {tag} to show. {fix}, or remove the tag.")


def _output(soup: Tag, tag: str) -> Part:
    fits = all(len(line) <= MAX_WHOLE_LINE for line in soup.get_text().split("\n"))
    return Part("output whole-lines" if fits else "output", html_of(soup), tag)


def _definitions(source: str, names: list[str]) -> str:
    """The source of the named functions, classes and variables."""
    lines = source.split("\n")
    if not (tree := parse_cell(source)):
        raise ValueError("its code is not plain Python. Use slide-code with no name.")
    spans: dict[str, tuple[int, int | None]] = {}
    for node in ast.walk(tree):  # from the outside in
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            start = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            spans.setdefault(node.name, (start - 1, node.end_lineno))
        elif isinstance(node, ast.Assign) and node in tree.body:
            spans.setdefault(ast.unparse(node.targets[0]), (node.lineno - 1, node.end_lineno))
    for name in names:
        if name not in spans:
            raise ValueError(f"it does not define {name!r}. It has: {', '.join(spans) or 'none'}.")
    pieces, previous_end = [], None
    for start, end in sorted({spans[name] for name in names}):
        gap = "" if previous_end in (None, start) else "\n"
        pieces.append(gap + textwrap.dedent("\n".join(lines[start:end])))
        previous_end = end
    return "\n".join(pieces)


def _with_short_diff(output: Fragment) -> Tag:
    """A long `loop_diff` keeps its changed lines, and one line on each side of them."""
    soup = copy.copy(output.soup)
    lines = soup.select('div[style*="monospace"] > div[style*="pre-wrap"]')
    changed = [at for at, line in enumerate(lines) if line.get_text().startswith(("+", "-", "~"))]
    if changed and len(lines) > MAX_DIFF_LINES:
        kept = {at + step for at in changed for step in (-1, 0, 1)}
        for is_kept, run in groupby(range(len(lines)), kept.__contains__):
            first, *rest = (lines[at] for at in run)
            if rest and not is_kept:
                first.string = f"      ⋮ {1 + len(rest)} unchanged lines"
                for line in rest:
                    line.decompose()
    return soup


def _terms_in(tag: Tag) -> list[str]:
    return [anchor_for(term.get_text()) for term in tag.find_all("strong")]


def _defining_sentences(paragraph: Tag, names: list[str]) -> Iterator[Markup]:
    """Each sentence with a bold term. "This is called ..." comes with the sentence before it."""
    pieces = SENTENCE_END.split(paragraph.decode_contents())
    sentences = [BeautifulSoup(piece, "html.parser") for piece in pieces]  # closes any open tags
    shown = -1
    for at, sentence in enumerate(sentences):
        terms = set(_terms_in(sentence))
        if terms & set(map(anchor_for, names)) if names else terms:
            start = at - 1 if at - 1 > shown and POINTS_BACK.search(sentence.get_text()) else at
            yield Markup(" ").join(map(html_of, sentences[start : at + 1]))
            shown = at
