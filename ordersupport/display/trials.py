"""Pictures for lesson 17: what several loops did with the same scripted replies.

A trial is a list of steps, such as ("reply", "length") or ("tool", "1042"). Its last step is
("returned", the text) or ("raised", the exception's name).
"""

from collections.abc import Mapping, Sequence

from ordersupport.display import wording
from ordersupport.display.drawing import COLOURS, FAINT, SOFT_INK, WASH, WIDTH, Drawing
from ordersupport.display.view import View

Trial = Sequence[tuple[str, str]]

FOOTNOTE = "Real frameworks on a scripted server: replies written in advance, no language model"
NAMES_WIDTH, MAX_STEPS = 112, 4
STEPS = {
    "reply": ("The model replies", "model"),
    "tool": ("The tool runs", "other"),
    "returned": ("Returned", "plain"),
    "raised": ("Raised", "stopped"),
}


def steps_chart(trials: Mapping[str, Trial]) -> View:
    """One row for each loop, with its steps from left to right."""
    drawing = Drawing(12 + 68 * len(trials), FOOTNOTE)
    width = (WIDTH - NAMES_WIDTH) / MAX_STEPS
    lines = []
    for row, (name, trial) in enumerate(trials.items()):
        top = 8 + 68 * row
        drawing.text(12, top + 30, wording.shorten(name, 14), bold=True)
        steps = _labelled(trial)
        for column, (title, detail, colour) in enumerate(steps):
            left = NAMES_WIDTH + column * width
            if column:
                drawing.arrow([(left - 16, top + 30), (left - 1, top + 30)], SOFT_INK)
            drawing.box(left, top, width - 18, 60, WASH, radius=5, outline=colour)
            drawing.text(left + 8, top + 14, title, colour, 12, bold=True)
            drawing.paragraph(left + 8, top + 32, wording.wrap(detail, 21, 2), size=12)
        lines.append(f"{name}: " + " -> ".join(f"{title} ({detail})" for title, detail, _ in steps))
    return drawing.view("\n".join([*lines, FOOTNOTE]))


def stops_grid(trials: Mapping[str, Mapping[str, Trial]]) -> View:
    """One row for each abnormal reply, and one column for each loop. Each should have stopped."""
    loops = list(next(iter(trials.values())))
    drawing = Drawing(56 + 44 * len(trials), FOOTNOTE)
    width = (WIDTH - NAMES_WIDTH) / len(loops)
    lines = []
    for row, (case, by_loop) in enumerate(trials.items()):
        top = 50 + 44 * row
        drawing.line([(8, top), (WIDTH - 8, top)], FAINT)
        name = wording.wrap(case, 14, 2)
        drawing.paragraph(12, top + 30 - 8 * len(name), name)
        for column, loop in enumerate(loops):
            left, trial = NAMES_WIDTH + column * width, by_loop[loop]
            verdict, detail = _verdict(trial), _detail(*trial[-1])
            mark, colour = ("✓", "good") if verdict == "stopped" else ("✗", "error")
            drawing.text(left, top + 14, f"{mark} {verdict}", COLOURS[colour], bold=True)
            drawing.text(left, top + 31, wording.shorten(detail, 26), SOFT_INK, 11.5)
        lines.append(f"{case}: " + "; ".join(f"{n} {_verdict(by_loop[n])}" for n in loops))
    scores = []
    for column, loop in enumerate(loops):
        stopped = sum(_verdict(by_loop[loop]) == "stopped" for by_loop in trials.values())
        score = f"stopped {stopped} of {len(trials)}"
        drawing.text(NAMES_WIDTH + column * width, 16, loop, bold=True)
        drawing.text(NAMES_WIDTH + column * width, 34, score, SOFT_INK)
        scores.append(f"{loop} {score}")
    return drawing.view("\n".join(["; ".join(scores), *lines, FOOTNOTE]))


def _verdict(trial: Trial) -> str:
    if any(kind == "tool" for kind, _ in trial):
        return "ran the tool"
    return "stopped" if trial[-1][0] == "raised" else "gave an answer"


def _detail(kind: str, text: str) -> str:
    return f'"{text}"' if kind == "returned" else text


def _labelled(trial: Trial) -> list[tuple[str, str, str]]:
    """A title, a detail and a colour for each step. The middle of a long trial is left out."""
    steps = [(STEPS[kind][0], _detail(kind, text), COLOURS[STEPS[kind][1]]) for kind, text in trial]
    if len(steps) <= MAX_STEPS:
        return steps
    left_out = ("And so on", f"{len(steps) - MAX_STEPS + 1} more steps", SOFT_INK)
    return [*steps[: MAX_STEPS - 2], left_out, steps[-1]]
