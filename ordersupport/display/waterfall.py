"""The timeline: one bar for each span, nested as the spans are."""

from matplotlib.ticker import MaxNLocator

from ordersupport.display import wording
from ordersupport.display.canvas import COLOURS, FAINT, LINE, SOFT_INK, WASH, WIDTH, Canvas, wrap
from ordersupport.display.spans import Row, rows_of
from ordersupport.display.text import timeline_as_text
from ordersupport.display.view import View
from ordersupport.run import Run

MAX_ROWS = 120
TOP = 28
BARS_LEFT, BARS_RIGHT = 400, WIDTH - 66
THINNEST_BAR = 3  # or a 1 ms tool would vanish beside a 7 s model call
SPAN_COLOURS = {"assistant.request": "plain", "model.call": "model", "tool.call": "good"}


def timeline(run: Run) -> View:
    """Where a run's time went, and what came of each step."""
    every_row = rows_of(run)
    rows = every_row[:MAX_ROWS]
    details = [wrap(f"{wording.MARKS[row.tone]} {row.detail}", 60, 3) for row in rows]
    heights = [LINE * (1 + len(lines)) + 8 for lines in details]
    left_out = f"The first {MAX_ROWS} of {len(every_row):,} spans. " if rows != every_row else ""
    canvas = Canvas(TOP + sum(heights), f"{left_out}Model: {run.model.label}")
    start_ns = min((span.start_ns for span in run.spans), default=0)
    end_ns = max((span.end_ns for span in run.spans), default=0)
    total_ms = max((end_ns - start_ns) / 1e6, 0.01)
    pixels_per_ms = (BARS_RIGHT - BARS_LEFT) / total_ms

    tops = [TOP + sum(heights[:index]) for index in range(len(rows))]
    for top, height in zip(tops[::2], heights[::2], strict=True):
        canvas.box(0, top, WIDTH, height, facecolor=WASH)
    _draw_scale(canvas, total_ms, TOP + sum(heights))
    for row, lines, top, height in zip(rows, details, tops, heights, strict=True):
        _draw_label(canvas, row, lines, top)
        left = BARS_LEFT + (row.span.start_ns - start_ns) / 1e6 * pixels_per_ms
        _draw_bar(canvas, row, left, top + height / 2, row.span.milliseconds * pixels_per_ms)

    return canvas.view(timeline_as_text(run))


def _draw_scale(canvas: Canvas, total_ms: float, bottom: float) -> None:
    for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, total_ms):
        if tick <= total_ms:
            x = BARS_LEFT + tick / total_ms * (BARS_RIGHT - BARS_LEFT)
            label = f"{tick / 1000:g} s" if total_ms >= 1000 else f"{tick:g} ms"
            canvas.line([(x, TOP - 4), (x, bottom)], FAINT, linewidth=0.6)
            canvas.text(x, TOP - 14, label, SOFT_INK, 11, ha="center")


def _draw_label(canvas: Canvas, row: Row, lines: list[str], top: float) -> None:
    x = 12 + 14 * min(row.depth, 4)
    title = f"{row.span.name} · {row.subject}" if row.subject else row.span.name
    canvas.text(x, top + 12, wording.shorten(title, 58))
    for number, line in enumerate(lines, start=1):
        canvas.text(x, top + 12 + number * LINE, line, COLOURS[row.tone], 12)


def _draw_bar(canvas: Canvas, row: Row, left: float, middle: float, width: float) -> None:
    width = max(width, THINNEST_BAR)
    own_colour = COLOURS[SPAN_COLOURS.get(row.span.name, "other")]
    colour = own_colour if row.tone in ("plain", "good") else COLOURS[row.tone]
    if row.tone in ("error", "stopped"):  # hatched or hollow, for those who see no colour
        hatch = "////" if row.tone == "error" else None
        style = {"facecolor": "white", "edgecolor": colour, "linewidth": 1.3, "hatch": hatch}
        canvas.box(left, middle - 7, max(width, 7), 14, 0, **style)
    else:
        canvas.box(left, middle - 7, width, 14, facecolor=colour)
    canvas.text(left + max(width, 7) + 6, middle, wording.duration(row.span.milliseconds), size=12)
