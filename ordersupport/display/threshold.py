"""What a relevance threshold does to labelled questions: a plot, and a slider that redraws it."""

import math
from collections import Counter
from collections.abc import Sequence

import ipywidgets as widgets

from ordersupport.display.drawing import COLOURS, FAINT, INK, PAPER, SOFT_INK, WASH, WIDTH, Drawing
from ordersupport.display.live import LiveView
from ordersupport.display.tables import table
from ordersupport.display.view import View, announced, render
from ordersupport.shop.relevance import GateOutcome, ScoredQuestion, tally

LEFT, RIGHT, TOP, ROW_HEIGHT = 120, WIDTH - 12, 34, 112
AXIS = TOP + 2 * ROW_HEIGHT
MARK = 11  # pixels: marks that would overlap are stacked
MISTAKES = (GateOutcome.WRONGLY_ANSWERED, GateOutcome.WRONGLY_ESCALATED)
KEY = "A cross is a mistake by the relevance gate. The shaded part is escalated to a person."

# The name of each row, by whether the search found the answer.
ROW_NAMES = {True: ("Search found", "the right article"), False: ("Wrong article,", "or none")}


def score_plot(questions: Sequence[ScoredQuestion], threshold: float) -> View:
    """Each question at its top score, with the threshold as a line through them."""
    highest = max(_highest(questions), math.ceil(threshold))
    counts = tally(questions, threshold)
    drawing = Drawing(AXIS + 28, f"{len(questions)} model-labelled questions, one mark each. {KEY}")

    def x_of(score: float) -> float:
        return LEFT + 14 + (RIGHT - LEFT - 28) * score / highest

    drawing.box(LEFT, TOP, x_of(threshold) - LEFT, AXIS - TOP, WASH)
    drawing.line([(x_of(threshold), TOP - 8), (x_of(threshold), AXIS)], INK, 1.5)
    label_x = min(x_of(threshold), WIDTH - 55)
    drawing.text(label_x, TOP - 19, f"threshold {threshold:.2f}", bold=True, anchor="middle")
    for top, (found, name) in zip((TOP, TOP + ROW_HEIGHT), ROW_NAMES.items(), strict=True):
        bottom = top + ROW_HEIGHT
        drawing.line([(12, bottom), (RIGHT, bottom)], FAINT)
        drawing.paragraph(12, top + 49, name)
        for answered in False, True:
            outcome = GateOutcome.of(answered, found)
            words, bold = f"{counts[outcome]} {outcome}", outcome in MISTAKES
            width = 7 * len(words) + 8  # a backing, as the threshold's line may pass behind
            left = RIGHT - 4 - width if answered else LEFT + 4
            drawing.box(left, top + 7, width, 20, PAPER, outline=FAINT)
            middle = left + width / 2
            drawing.text(middle, top + 17, words, _colour(outcome), anchor="middle", bold=bold)
        row = [each for each in questions if each.found_the_answer == found]
        _draw_marks(drawing, [(x_of(each.score), each.outcome(threshold)) for each in row], bottom)
    for tick in range(0, highest + 1, math.ceil(highest / 12)):
        drawing.text(x_of(tick), AXIS + 14, str(tick), SOFT_INK, 12, anchor="middle")
    drawing.text(12, AXIS + 14, "Top score", SOFT_INK, 12)
    text = f"Top scores of {len(questions)} model-labelled questions. At {threshold:.2f}: "
    text += "; ".join(f"{count} {outcome}" for outcome, count in counts.items()) + "."
    return drawing.view(text)


def threshold_slider(questions: Sequence[ScoredQuestion], threshold: float = 1) -> LiveView:
    """The plot under a slider, with the questions that the gate gets wrong."""
    slider = widgets.FloatSlider(
        threshold,
        max=max(_highest(questions), threshold),
        step=0.05,
        continuous_update=False,  # a drawing for each pixel of a drag would lag behind it
        readout=False,
        layout={"width": f"{WIDTH}px", "max_width": "98%"},
    )
    # ipywidgets gives a slider's handle no label, so a screen reader needs this box.
    box = widgets.BoundedFloatText(
        max=slider.max, step=slider.step, description="Threshold", layout={"width": "170px"}
    )
    widgets.link((slider, "value"), (box, "value"))
    start = _plot_and_mistakes(questions, threshold)
    panel = widgets.HTML(start.html)

    def redraw(_: object) -> None:
        panel.value = announced(_plot_and_mistakes(questions, round(slider.value, 2)).html)

    slider.observe(redraw, "value")
    html = start.html + render("needs_kernel")
    return LiveView(html, start.text, widgets.VBox([slider, box, panel]))


def _plot_and_mistakes(questions: Sequence[ScoredQuestion], threshold: float) -> View:
    plot = score_plot(questions, threshold)
    mistakes = table(
        {
            "score": f"{each.score:.2f}",
            "question": each.question,
            "found": each.found or "none",
            "mistake": each.outcome(threshold),
        }
        for each in sorted(questions, key=lambda each: each.score)
        if each.outcome(threshold) in MISTAKES
    )
    return View(plot.html + mistakes.html, f"{plot.text}\n{mistakes.text}")


def _draw_marks(drawing: Drawing, marks: list[tuple[float, GateOutcome]], bottom: float) -> None:
    columns = [round(x / MARK) for x, _ in marks]
    tallest = max(Counter(columns).values(), default=1)
    rise = min(MARK, (ROW_HEIGHT - 42) / tallest)
    for index, (x, outcome) in enumerate(marks):
        y = bottom - 10 - rise * columns[:index].count(columns[index])
        if outcome in MISTAKES:
            for side in (-4, 4):
                drawing.line([(x - 4, y - side), (x + 4, y + side)], _colour(outcome), 2.6)
        else:
            drawing.box(x - 5, y - 5, 10, 10, _colour(outcome), radius=5, outline=PAPER)


def _colour(outcome: GateOutcome) -> str:
    return COLOURS["error" if outcome in MISTAKES else "good"]


def _highest(questions: Sequence[ScoredQuestion]) -> int:
    """A whole number above every score, so that the slider can escalate them all."""
    return math.floor(max((each.score for each in questions), default=0)) + 1
