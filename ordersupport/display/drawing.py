"""Pictures written directly as SVG: quick, safe on any thread, and light or dark like the page."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Literal

from markupsafe import Markup

from ordersupport.display import wording
from ordersupport.display.view import View, render

WIDTH, MARGIN, LINE = 760, 12, 15
NARROW = 720  # below this many pixels, a picture with two layouts shows its narrow one
NARROWEST = 380  # and below this many, that layout shrinks as a whole
MAX_ALT_TEXT = 900
INK, SOFT_INK, FAINT, WASH, PAPER = "#1c2430", "#566070", "#c3c9d2", "#f3f5f8", "#ffffff"
COLOURS = {
    "plain": SOFT_INK,
    "good": "#00795a",
    "no": "#96620a",
    "stopped": "#96620a",
    "error": "#c0301c",
    "model": "#2873c8",
    "other": "#8058b0",
}
IN_THE_DARK = {
    INK: "#e8ebf0",
    SOFT_INK: "#aab3c0",
    FAINT: "#525b68",
    WASH: "#262b33",
    PAPER: "#1a1d22",
    COLOURS["good"]: "#4cc9a0",
    COLOURS["no"]: "#e3b05a",
    COLOURS["error"]: "#ff8b78",
    COLOURS["model"]: "#74b1f5",
    COLOURS["other"]: "#bb9ae6",
}

Point = tuple[float, float]


def image(svg: str, alt: str, width: int, fluid_size: Point | None = None) -> Markup:
    """The SVG as an <img>, which an untrusted notebook shows, and in which no script can run."""
    encoded = base64.b64encode(wording.printable(svg).encode()).decode()
    return render("picture", encoded=encoded, alt=alt, width=width, fluid_size=fluid_size)


class Drawing:
    """A picture that is drawn in pixels, from the top left.

    A narrow page shrinks a drawing as a whole. A `fluid` one keeps its size of text for as long
    as that fits, and has two layouts: see `layout`.
    """

    def __init__(self, height: float, footnote: str = "", *, fluid: bool = False) -> None:
        lines = wording.wrap(footnote, 68 if fluid else 130, 5)
        self.height, self.fluid = height + LINE * len(lines) + 10, fluid
        self._parts: list[str] = []
        self._stretching = False
        self.paragraph(MARGIN, height + LINE - 2, lines, SOFT_INK, 11.5)

    @contextmanager
    def layout(self, name: Literal["wide", "narrow"]) -> Iterator[None]:
        """The text and boxes drawn in this block show at that width only, and stretch with it."""
        self._parts.append(f'<g class="{name}">')
        self._stretching = True
        yield
        self._stretching = False
        self._parts.append("</g>")

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str = INK,
        size: float = 13,
        *,
        anchor: Literal["middle", "end"] | None = None,
        bold: bool = False,
    ) -> None:
        """Draw one line, with `y` through its middle. `anchor` is the part of it that is at `x`."""
        if text:
            font = {"font_size": size, "font_weight": "bold" if bold else None}
            place = {"x": self._across(x), "y": y + size * 0.35, "text_anchor": anchor}
            self._add("text", text, **place, fill=colour, **font)

    def paragraph(
        self, x: float, y: float, lines: Sequence[str], colour: str = INK, size: float = 13
    ) -> None:
        """Draw lines of text, with `y` through the middle of the first."""
        for number, line in enumerate(lines):
            self.text(x, y + number * LINE, line, colour, size)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str,
        *,
        radius: float | None = None,
        outline: str | None = None,
        thickness: float | None = None,
        dashed: bool = False,
    ) -> None:
        place = {"x": self._across(x), "y": y, "width": self._across(width), "height": height}
        self._add("rect", "", **place, rx=radius, fill=fill, **_stroke(outline, thickness, dashed))

    def line(
        self,
        points: Sequence[Point],
        colour: str = FAINT,
        thickness: float = 1,
        dashed: bool = False,
    ) -> None:
        stroke = _stroke(colour, thickness, dashed)
        self._add("polyline", "", points=_listed(points), fill="none", **stroke)

    def arrow(
        self, points: Sequence[Point], colour: str, thickness: float = 1, dashed: bool = False
    ) -> None:
        """Draw a line through `points`, with a head on the last."""
        before, tip = (complex(x, y) for x, y in points[-2:])
        forwards = (tip - before) / abs(tip - before)
        base = tip - 9 * forwards
        head = [tip, base + 4.5j * forwards, base - 4.5j * forwards]
        self.line([*points[:-1], (base.real, base.imag)], colour, thickness, dashed)
        corners = [(each.real, each.imag) for each in head]
        self._add("polygon", "", points=_listed(corners), fill=colour)

    def view(self, text: str) -> View:
        """`text` says in words what was drawn. Its beginning is the alt text."""
        svg = render(
            "drawing",
            drawing=self,
            shapes=Markup("".join(self._parts)),
            sizes={"width": WIDTH, "narrow": NARROW, "narrowest": NARROWEST},
            paper=PAPER,
            dark=IN_THE_DARK,
        )
        alt = wording.shorten(text, MAX_ALT_TEXT)
        return View(image(svg, alt, WIDTH, (NARROWEST, self.height) if self.fluid else None), text)

    def _across(self, pixels: float) -> float | str:
        return f"{pixels / WIDTH:.2%}" if self._stretching else pixels

    def _add(self, tag: str, text: str, **attributes: float | str | None) -> None:
        written = "".join(
            f' {name.replace("_", "-")}="{escape(v) if isinstance(v, str) else round(v, 1)}"'
            for name, v in attributes.items()
            if v is not None
        )
        self._parts.append(f"<{tag}{written}>{escape(text)}</{tag}>")


def _stroke(colour: str | None, width: float | None, dashed: bool) -> dict[str, float | str | None]:
    dashes = "5 3" if dashed else None
    return {"stroke": colour, "stroke_width": width, "stroke_dasharray": dashes}


def _listed(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
