"""The timeline: one bar for each span, nested as the spans are."""

import math
from dataclasses import dataclass
from itertools import accumulate

from ordersupport.display import wording
from ordersupport.display.drawing import COLOURS, FAINT, LINE, PAPER, SOFT_INK, WASH, WIDTH, Drawing
from ordersupport.display.spans import SpanRow, rows_of
from ordersupport.display.text import timeline_as_text
from ordersupport.display.view import View
from ordersupport.run import Run

MAX_ROWS = 120
TOP = 28
BARS_LEFT, BARS_RIGHT = 416, WIDTH - 66
THINNEST_BAR = 3  # or a 1 ms tool would vanish beside a 7 s model call
SPAN_COLOURS = {"assistant.request": "plain", "model.call": "model", "tool.call": "good"}


@dataclass(frozen=True)
class TimeScale:
    """Where a time goes, between two edges."""

    start_ns: int
    total_ms: float
    left: float
    right: float

    def x(self, milliseconds: float) -> float:
        return self.left + (self.right - self.left) * milliseconds / self.total_ms

    def bar(self, row: SpanRow) -> tuple[float, float]:
        """The left edge and the width of a span's bar."""
        width = self.x(row.span.milliseconds) - self.left
        return self.x((row.span.start_ns - self.start_ns) / 1e6), max(width, THINNEST_BAR)


def timeline(run: Run) -> View:
    """Where a run's time went, and what came of each step."""
    every_row = rows_of(run, nested=True)
    rows = every_row[:MAX_ROWS]
    labels = [_label(row) for row in rows]
    edges = list(accumulate((LINE * sum(map(len, each)) + 14 for each in labels), initial=TOP))
    places = list(zip(rows, edges, edges[1:], strict=False))
    left_out = f"The first {MAX_ROWS} of {len(every_row):,} spans. " if rows != every_row else ""
    drawing = Drawing(edges[-1], f"{left_out}Model: {run.model.label}", fluid=True)
    start_ns = min((span.start_ns for span in run.spans), default=0)
    total_ms = max((max((span.end_ns for span in run.spans), default=0) - start_ns) / 1e6, 0.01)

    for _, top, bottom in places[::2]:
        drawing.box(0, top, WIDTH, bottom - top, WASH)
    with drawing.layout("wide"):  # bars beside their labels
        scale = TimeScale(start_ns, total_ms, BARS_LEFT, BARS_RIGHT)
        _draw_ticks(drawing, scale, edges[-1])
        for row, top, bottom in places:
            end = _draw_bar(drawing, row, scale, (top + bottom) / 2 - 7, 14)
            drawing.text(end + 6, (top + bottom) / 2, row.duration, size=12)
    with drawing.layout("narrow"):  # bars under their labels
        scale = TimeScale(start_ns, total_ms, 24, WIDTH - 36)
        _draw_ticks(drawing, scale, TOP)
        for row, _, bottom in places:
            _draw_bar(drawing, row, scale, bottom - 9, 6)
            drawing.text(WIDTH - 10, bottom - 18, row.duration, size=12, anchor="end")
    for (row, top, _), (title, detail) in zip(places, labels, strict=True):
        x = 12 + 14 * min(row.depth, 4)
        drawing.paragraph(x, top + 12, title)
        drawing.paragraph(x, top + 12 + LINE * len(title), detail, COLOURS[row.tone], 12)
    return drawing.view(timeline_as_text(run))


def _label(row: SpanRow) -> tuple[list[str], list[str]]:
    """The lines of a row's title and of its detail. A call's arguments wrap, to stay in sight."""
    title = f"{row.span.name} · {row.subject}" if row.subject else row.span.name
    return wording.wrap(title, 54, 5), wording.wrap(
        f"{wording.MARKS[row.tone]} {row.detail}", 54, 5
    )


def _draw_ticks(drawing: Drawing, scale: TimeScale, bottom: float) -> None:
    power = 10 ** math.floor(math.log10(scale.total_ms / 4))
    step = next(power * each for each in (1, 2, 5, 10) if scale.total_ms / (power * each) <= 4)
    for tick in (step * number for number in range(int(scale.total_ms / step) + 1)):
        label = f"{tick / 1000:g} s" if scale.total_ms >= 1000 else f"{tick:g} ms"
        drawing.box(scale.x(tick), TOP - 4, 0.8, bottom - TOP + 4, FAINT)
        drawing.text(scale.x(tick), TOP - 14, label, SOFT_INK, 11, anchor="middle")


def _draw_bar(drawing: Drawing, row: SpanRow, scale: TimeScale, top: float, height: float) -> float:
    """Draw the span's bar, and return where it ends."""
    left, width = scale.bar(row)
    own_colour = COLOURS[SPAN_COLOURS.get(row.span.name, "other")]
    colour = own_colour if row.tone in ("plain", "good") else COLOURS[row.tone]
    if row.tone in ("error", "stopped"):  # hollow, and dashed for an error: not colour alone
        width, dashed = max(width, 7), row.tone == "error"
        drawing.box(left, top, width, height, PAPER, outline=colour, thickness=1.5, dashed=dashed)
    else:
        drawing.box(left, top, width, height, colour)
    if (waited := row.span.attributes.get("model.first_token_ms")) is not None:
        x = left + scale.x(waited) - scale.left
        drawing.box(x - 0.75, top - 3, 1.5, height + 6, SOFT_INK)
    return left + width
