"""The loop's state diagram, with the paths that runs really took highlighted."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ordersupport.display import wording
from ordersupport.display.drawing import COLOURS, FAINT, INK, PAPER, SOFT_INK, WASH, Drawing, Point
from ordersupport.display.paths import ending_state, path_of
from ordersupport.display.view import View
from ordersupport.run import Run

Edge = tuple[str, str]

ROW, TOOLS_ROW, ENDINGS_LEFT, BOX_HEIGHT = 150, 42, 592, 42


@dataclass(frozen=True)
class StateBox:
    name: str
    tone: str  # its colour when a run has visited it
    middle: float
    left: float = ENDINGS_LEFT
    width: float = 158
    cause: str = ""  # for an ending: the label of the arrow to it


BOXES = {
    "question": StateBox("Question", "plain", ROW, left=12, width=76),
    "model": StateBox("Ask the model", "model", ROW, left=122, width=124),
    "reply": StateBox("Read the reply", "model", ROW, left=304, width=116),
    "tools": StateBox("Run the tools", "model", TOOLS_ROW, left=240, width=156),
    "completed": StateBox("Completed", "good", 42, cause="an answer"),
    "completed_with_errors": StateBox(
        "Completed with errors", "no", 96, cause="after a failed call"
    ),
    "abnormal": StateBox("Unfinished: abnormal", "stopped", ROW, cause="cut off, refused, …"),
    "limit": StateBox("Unfinished: limit", "stopped", 204, cause="cap or deadline"),
    "error": StateBox("Error", "error", 258, cause="model call failed"),
    "other": StateBox("Unfinished: other", "stopped", 312, cause="the loop's own rule"),
}
# The arrows inside the loop: their corners, and where their label goes.
ROUTES: dict[Edge, tuple[list[Point], Point, str]] = {
    ("question", "model"): ([(88, ROW), (122, ROW)], (103, ROW - 12), ""),
    ("model", "reply"): ([(246, ROW), (304, ROW)], (273, ROW - 12), ""),
    ("reply", "tools"): ([(362, 129), (362, 63)], (322, 96), "tool calls"),
    ("tools", "model"): ([(240, 52), (216, 52), (216, 129)], (184, 96), "results"),
    ("failed_tools", "model"): ([(240, 32), (140, 32), (140, 129)], (188, 20), "a failed call"),
    ("reply", "model"): ([(362, 171), (362, 200), (216, 200), (216, 171)], (289, 212), "ask again"),
    ("model", "model"): ([(136, 171), (136, 200), (160, 200), (160, 171)], (140, 212), "retry"),
}
# From each state, the way to the upright line that leads to the endings.
WAYS_OUT: dict[str, list[Point]] = {
    "reply": [(420, ROW), (452, ROW)],
    "tools": [(396, TOOLS_ROW), (436, TOOLS_ROW)],
    "failed_tools": [(396, TOOLS_ROW), (436, TOOLS_ROW)],
    "model": [(184, 171), (184, 258), (444, 258)],
    "question": [(50, 171), (50, 312), (428, 312)],
}
# The rest, such as a loop that asks again with no tool run, are drawn only when taken.
USUAL_EDGES = [
    *(edge for edge in ROUTES if edge not in {("reply", "model"), ("model", "model")}),
    *(("reply", ending) for ending in ("completed", "completed_with_errors", "abnormal", "limit")),
    ("model", "error"),
]
PLAIN_TEXT = (
    "State diagram. A question goes to the model, and its reply is read. Tool calls are run and "
    "their results go back to the model. The run ends completed, completed with errors, "
    "unfinished (an abnormal stop or a limit) or in error."
)


def state_diagram(*runs: Run) -> View:
    """The plain diagram; or, given runs, the same with their paths highlighted and counted."""
    paths = [path_of(run) for run in runs]
    taken = Counter(_edge(*step) for path in paths for step in pairwise(path))
    visited = {state.removeprefix("failed_") for path in paths for state in path}
    tall = any(end == "other" or (start == "question" and end != "model") for start, end in taken)
    labels = wording.model_labels(runs)
    key = f"Thick arrows: the path of {wording.counted(len(runs), 'run')}. Model: {labels}"
    drawing = Drawing(340 if tall else 286, key if runs else "")

    for edge in USUAL_EDGES:
        if edge not in taken:
            drawing.arrow(_corners(edge), FAINT if runs else SOFT_INK, dashed=bool(runs))
    for edge in taken:
        drawing.arrow(_corners(edge), INK, 2.6)
    _draw_labels(drawing, taken, always_count=len(runs) > 1)
    for state in BOXES:
        if state != "other" or state in visited:
            reasons = (run.reason or "" for run in runs if ending_state(run) == state)
            note = ", ".join(dict.fromkeys(reasons))
            _draw_state(drawing, BOXES[state], note, visited=state in visited, faded=bool(runs))
    if not runs:
        return drawing.view(PLAIN_TEXT)

    names = {state: box.name for state, box in BOXES.items()}
    names["failed_tools"] = f"{names['tools']} (one failed)"
    lines = [
        " -> ".join(names[state] for state in path) + (f" ({run.reason})" if run.reason else "")
        for run, path in zip(runs, paths, strict=True)
    ]
    text = "\n".join([f"State diagram, with the paths taken ({labels}):", *lines])
    return drawing.view(text)


def _edge(start: str, end: str) -> Edge:
    return start, end.removeprefix("failed_")


def _corners(edge: Edge) -> list[Point]:
    if edge in ROUTES:
        return ROUTES[edge][0]
    way_out, y = WAYS_OUT[edge[0]], BOXES[edge[1]].middle
    return [*way_out, (way_out[-1][0], y), (ENDINGS_LEFT, y)]


def _draw_labels(drawing: Drawing, taken: Counter[Edge], always_count: bool) -> None:
    labels = [
        (place, label, taken[edge])
        for edge, (_, place, label) in ROUTES.items()
        if edge in USUAL_EDGES or edge in taken
    ]
    for ending, box in BOXES.items():
        sources = Counter({start: n for (start, end), n in taken.items() if end == ending})
        if box.cause and (ending != "other" or sources):
            other_error = ending == "error" and set(sources) - {"model"}
            label = "something failed" if other_error else box.cause
            labels.append(((520, box.middle - 12), label, sources.total()))
    for (x, y), label, count in labels:
        times = f" ×{count}" if count > 1 or (count and always_count) else ""
        drawing.text(
            x, y, f"{label}{times}".strip(), INK if count else SOFT_INK, 12, anchor="middle"
        )


def _draw_state(drawing: Drawing, box: StateBox, note: str, visited: bool, faded: bool) -> None:
    colour = COLOURS[box.tone]
    if visited:
        fill, outline, ink = colour, colour, PAPER
    else:
        fill, outline, ink = (PAPER, FAINT, SOFT_INK) if faded else (WASH, colour, INK)
    top, centre = box.middle - BOX_HEIGHT / 2, box.left + box.width / 2
    drawing.box(
        box.left, top, box.width, BOX_HEIGHT, fill, radius=8, outline=outline, thickness=1.3
    )
    drawing.text(centre, box.middle - (8 if note else 0), box.name, ink, anchor="middle")
    drawing.text(centre, box.middle + 9, wording.shorten(note, 24), ink, 11.5, anchor="middle")
