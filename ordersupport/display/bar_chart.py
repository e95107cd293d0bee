"""The bar chart: one row for each name, across one or more panels."""

from collections.abc import Sequence
from dataclasses import dataclass

from ordersupport.display import wording
from ordersupport.display.drawing import MARGIN, PAPER, SOFT_INK, WASH, WIDTH, Drawing

ROW_HEIGHT, BAR_HEIGHT = 28, 14
MAX_NAME_COLUMNS = 28
COLUMN_PIXELS = 6.5  # about the width of a letter


@dataclass(frozen=True)
class Bar:
    """An amount, and the label after it. `stacked` is a second amount, which is drawn hollow."""

    amount: float
    label: str
    colour: str
    stacked: float = 0
    note: str = ""  # at the right edge of the panel, in the bar's colour


@dataclass(frozen=True)
class Panel:
    """A bar for each row, under a title with either a subtitle or a legend."""

    title: str
    bars: Sequence[Bar]
    subtitle: str = ""
    legend: Sequence[str] = ()  # what the solid part and the hollow part stand for


def bar_chart(
    names: Sequence[str], panels: Sequence[Panel], footnote: str, maximum: float | None = None
) -> Drawing:
    """The panels share a scale that ends at `maximum`. Without one, each has its own scale."""
    names = [wording.shorten(name, MAX_NAME_COLUMNS) for name in names]
    top = 52 if any(panel.subtitle or panel.legend for panel in panels) else 34
    drawing = Drawing(top + ROW_HEIGHT * len(names), footnote)
    middles = [top + (row + 0.5) * ROW_HEIGHT for row in range(len(names))]
    for middle in middles[::2]:
        drawing.box(0, middle - ROW_HEIGHT / 2, WIDTH, ROW_HEIGHT, WASH)
    for name, middle in zip(names, middles, strict=True):
        drawing.text(MARGIN, middle, name, size=12.5)

    names_width = max(_widest(names) + 2 * MARGIN, 150)
    width = (WIDTH - names_width) / max(len(panels), 1)
    every_bar = [bar for panel in panels for bar in panel.bars]
    for index, panel in enumerate(panels):
        left = names_width + index * width
        _draw_heading(drawing, panel, left, width)
        on_this_scale = every_bar if maximum else panel.bars
        room = width - 2 * MARGIN - _widest([bar.label + bar.note for bar in on_this_scale])
        longest = maximum or max((bar.amount + bar.stacked for bar in panel.bars), default=0)
        for bar, middle in zip(panel.bars, middles, strict=True):
            _draw_bar(drawing, bar, left, middle, max(room, MARGIN) / (longest or 1))
            drawing.text(left + width - MARGIN, middle, bar.note, bar.colour, anchor="end")
    return drawing


def _widest(texts: Sequence[str]) -> float:
    return COLUMN_PIXELS * max(map(wording.columns, texts), default=0)


def _draw_heading(drawing: Drawing, panel: Panel, x: float, width: float) -> None:
    drawing.text(x, 17, wording.shorten(panel.title, int(width / COLUMN_PIXELS) - 2), bold=True)
    drawing.text(x, 37, panel.subtitle, SOFT_INK)
    colour = panel.bars[0].colour if panel.bars else SOFT_INK
    for words, fill in zip(panel.legend, (colour, PAPER), strict=False):
        drawing.box(x, 32, 10, 10, fill, outline=colour)
        drawing.text(x + 15, 37, words, SOFT_INK, 11.5)
        x += 32 + 6 * len(words)


def _draw_bar(drawing: Drawing, bar: Bar, left: float, middle: float, scale: float) -> None:
    x, top = left, middle - BAR_HEIGHT / 2
    for amount, fill in (bar.amount, bar.colour), (bar.stacked, PAPER):
        if amount > 0:
            length = max(amount * scale, 0.1)  # a browser draws no outline round an empty box
            drawing.box(x, top, length, BAR_HEIGHT, fill, outline=bar.colour)
            x += length
    drawing.text(x + 6 if x > left else x, middle, bar.label, size=12)
