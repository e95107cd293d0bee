"""What a relevance threshold does to labelled questions: a plot, and a slider that redraws it."""

import math
from collections import Counter
from collections.abc import Sequence

import ipywidgets as widgets

from ordersupport.display.canvas import COLOURS, FAINT, INK, SOFT_INK, WASH, WIDTH, Canvas
from ordersupport.display.tables import table
from ordersupport.display.view import View
from ordersupport.shop.relevance import Fate, ScoredQuestion, tally

LEFT, RIGHT, TOP, LANE_HEIGHT = 120, WIDTH - 12, 34, 112
AXIS = TOP + 2 * LANE_HEIGHT
MARK = 11  # pixels: marks that would overlap are stacked
MISTAKES = (Fate.MISLED, Fate.WASTED)
KEY = "A cross is a mistake by the gate. The shaded part goes to a person."

# By whether the search found the answer: a lane's top, its name, and its fates left and right.
LANES = {
    True: (TOP, ("Search found", "the right article"), Fate.WASTED, Fate.ANSWERED),
    False: (TOP + LANE_HEIGHT, ("Wrong article,", "or none"), Fate.SPARED, Fate.MISLED),
}


def score_plot(questions: Sequence[ScoredQuestion], threshold: float) -> View:
    """Each question at its top score, with the threshold as a line through them."""
    highest = max(_highest(questions), math.ceil(threshold))
    counts = tally(questions, threshold)
    canvas = Canvas(AXIS + 28, f"{len(questions)} model-labelled questions, one mark each. {KEY}")

    def x_of(score: float) -> float:
        return LEFT + 14 + (RIGHT - LEFT - 28) * score / highest

    canvas.box(LEFT, TOP, x_of(threshold) - LEFT, AXIS - TOP, facecolor=WASH)
    canvas.line([(x_of(threshold), TOP - 8), (x_of(threshold), AXIS)], INK, linewidth=1.5)
    label_x = min(x_of(threshold), WIDTH - 55)
    canvas.text(label_x, TOP - 19, f"threshold {threshold:.2f}", weight="bold", ha="center")
    for found, (top, name, below, above) in LANES.items():
        floor = top + LANE_HEIGHT
        canvas.line([(12, floor), (RIGHT, floor)], FAINT)
        for index, line in enumerate(name):
            canvas.text(12, top + 48 + 17 * index, line)
        for fate, x, side in ((below, LEFT + 8, "left"), (above, RIGHT - 8, "right")):
            weight = "bold" if fate in MISTAKES else "normal"
            backing = {"facecolor": "white", "edgecolor": FAINT, "pad": 3}
            words = f"{counts[fate]} {fate}"
            canvas.text(x, top + 17, words, _colour(fate), ha=side, weight=weight, bbox=backing)
        lane = [each for each in questions if each.found_the_answer == found]
        _draw_marks(canvas, [(x_of(each.score), each.fate(threshold)) for each in lane], floor)
    for tick in range(0, highest + 1, math.ceil(highest / 12)):
        canvas.text(x_of(tick), AXIS + 14, str(tick), SOFT_INK, 12, ha="center")
    canvas.text(12, AXIS + 14, "Top score", SOFT_INK, 12)
    text = f"Top scores of {len(questions)} model-labelled questions. At {threshold:.2f}: "
    text += "; ".join(f"{count} {fate}" for fate, count in counts.items()) + "."
    return canvas.view(text)


def threshold_slider(questions: Sequence[ScoredQuestion], threshold: float = 1) -> View:
    """The plot under a slider, with the questions that the gate gets wrong."""
    slider = widgets.FloatSlider(
        threshold,
        max=max(_highest(questions), threshold),
        step=0.05,
        description="Threshold",
        continuous_update=False,  # a drawing for each pixel of a drag would lag behind it
        layout={"width": f"{WIDTH}px", "max_width": "98%"},
    )
    start = _plot_and_mistakes(questions, threshold)
    panel = widgets.HTML(start.html)

    def redraw(_: object) -> None:
        panel.value = _plot_and_mistakes(questions, round(slider.value, 2)).html

    slider.observe(redraw, "value")
    return View(start.html, start.text, widgets.VBox([slider, panel]))


def _plot_and_mistakes(questions: Sequence[ScoredQuestion], threshold: float) -> View:
    plot = score_plot(questions, threshold)
    mistakes = table(
        {
            "score": f"{each.score:.2f}",
            "question": each.question,
            "found": each.found or "none",
            "mistake": each.fate(threshold),
        }
        for each in sorted(questions, key=lambda each: each.score)
        if each.fate(threshold) in MISTAKES
    )
    return View(plot.html + mistakes.html, f"{plot.text}\n{mistakes.text}")


def _draw_marks(canvas: Canvas, marks: list[tuple[float, Fate]], floor: float) -> None:
    columns = [round(x / MARK) for x, _ in marks]
    tallest = max(Counter(columns).values(), default=1)
    rise = min(MARK, (LANE_HEIGHT - 42) / tallest)
    for index, (x, fate) in enumerate(marks):
        y = floor - 10 - rise * columns[:index].count(columns[index])
        marker = "X" if fate in MISTAKES else "o"
        canvas.line([(x, y)], _colour(fate), marker=marker, markersize=10, markeredgecolor="white")


def _colour(fate: Fate) -> str:
    return COLOURS["error" if fate in MISTAKES else "good"]


def _highest(questions: Sequence[ScoredQuestion]) -> int:
    """A whole number above every score, so that the slider can escalate them all."""
    return math.floor(max((each.score for each in questions), default=0)) + 1
