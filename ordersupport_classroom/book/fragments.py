"""HTML from a notebook, reduced to what can neither run a script nor load anything."""

import base64
import re
from html import escape

import nh3
from bs4 import BeautifulSoup, Tag
from pygments.token import STANDARD_TYPES

LONG_CELL = 40  # characters
MATHML = {
    *("math", "menclose", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot"),
    *("mrow", "mspace", "msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext"),
    *("mtr", "munder", "munderover"),
}
MATHML_ATTRIBUTES = {
    *("accent", "columnalign", "display", "displaystyle", "fence", "form", "linethickness"),
    *("lspace", "mathvariant", "maxsize", "minsize", "rspace", "stretchy", "width"),
    "columnspacing",
}
# None of these takes an address, or moves an element out of its place.
STYLES = {
    *("background-color", "border", "border-bottom", "border-collapse", "border-left"),
    *("border-radius", "border-top", "clear", "color", "display", "float", "font-family"),
    *("font-size", "font-style", "font-weight", "height", "line-height", "margin", "margin-left"),
    *(
        "max-height",
        "max-width",
        "min-width",
        "opacity",
        "padding",
        "text-align",
        "text-decoration",
    ),
    *("vertical-align", "white-space", "width", "word-wrap"),
}
_COLOURS = ("red", "green", "yellow", "blue", "magenta", "cyan")
_ANSI = {f"ansi-{name}{shade}-fg" for name in _COLOURS for shade in ("", "-intense")}
# A class of the notebook's own could be one that the book's style sheet uses.
CLASSES = {
    "span": {*STANDARD_TYPES.values(), *_ANSI, "ansi-bold", "ansi-underline", "ansi-yellow-bg"},
    "details": {"right-option"},  # a deck shows it as the answer to a prediction
    "div": {"highlight"},
    "pre": {"printed", "stderr"},
}

_cleaner = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS | MATHML | {"tfoot"}) - {"area", "map", "nav", "header", "footer"},
    clean_content_tags={"script", "style", "title", "iframe", "button", "select", "textarea"},
    attributes={
        **nh3.ALLOWED_ATTRIBUTES,
        **dict.fromkeys(MATHML, MATHML_ATTRIBUTES),
        "*": {"dir", "id", "lang", "style", "title"},
        "a": {"href", "name"},
        "details": {"open"},
    },
    allowed_classes=CLASSES,
    filter_style_properties=STYLES,
    url_schemes={"http", "https", "mailto", "data", "attachment"},  # links.py decides on each
    link_rel=None,
)


class Fragment:
    """Safe HTML. A template shows it as it is, and `soup` is its tree."""

    def __init__(self, html: str) -> None:
        self.soup = BeautifulSoup(_cleaner.clean(_without_inline_svg(html)), "html.parser")
        for tag in self.soup.find_all(True):
            if not tag.get("class"):
                del tag["class"]
            if tag.name == "a" and not tag.attrs.keys() & {"href", "id", "name"}:
                tag.name, tag.attrs = "div", {}  # JupyterLab's scrolling box: a page shows it all
            if tag.name != "img" and "max-height" in (style := str(tag.get("style", ""))):
                tag["style"] = re.sub("max-height:[^;]*;?", "", style)
            if tag.name == "table":
                _label_cells(tag)
            if tag.name in ("img", "table") or tag.get("display") == "block":
                self._let_scroll(tag)

    def __html__(self) -> str:
        return str(self.soup)

    def __bool__(self) -> bool:
        return bool(self.soup.get_text().strip() or self.soup.find(["img", "hr"]))

    def _let_scroll(self, tag: Tag) -> None:
        """A wide thing scrolls in a box of its own, so that the page does not."""
        name = "span" if tag.find_parent("p") else "div"
        kind = "picture" if tag.name == "img" else tag.name
        tag.wrap(self.soup.new_tag(name, attrs={"class": f"scrolls {kind}"}))


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def svg_image(svg: str, alt: str) -> str:
    """In an <img>, an SVG runs no script and loads nothing."""
    if "xmlns=" not in svg:  # optional inside HTML, but not in a picture of its own
        svg = svg.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
    return f'<img alt="{escape(alt)}" src="{data_address("image/svg+xml", svg.encode())}">'


def _label_cells(table: Tag) -> None:
    """On a phone, a column of sentences must stay wide, or else each row becomes a block."""
    headings = [each.get_text() for each in table.select("thead th")]
    for row in table.find_all("tr"):
        for column, cell in enumerate(row.find_all(["th", "td"], recursive=False)):
            if len(cell.get_text()) > LONG_CELL and not cell.details:
                cell["class"] = "long"
            if cell.name == "td" and column < len(headings):
                cell["data-heading"] = headings[column]


def _without_inline_svg(html: str) -> str:
    parts, depth, start = [], 0, 0
    for tag in re.finditer(r"<svg\b[^<>]*(?<!/)>|</svg>", html):
        if tag[0] != "</svg>":
            if not depth:
                parts.append(html[start : tag.start()])
                start = tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                parts.append(svg_image(html[start : tag.end()], "A drawing"))
                start = tag.end()
    return "".join([*parts, html[start:]])
