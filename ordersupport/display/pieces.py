"""Text in the pieces that a model reads or writes: what they are, how likely, and how late."""

from collections.abc import Callable, Mapping, Sequence

from ordersupport.display import wording
from ordersupport.display.bar_chart import Bar, Panel, bar_chart
from ordersupport.display.drawing import COLOURS, FAINT, MARGIN, SOFT_INK, WASH, WIDTH, Drawing
from ordersupport.display.view import View

MAX_PIECES = 300  # in one row; the rest are counted but not drawn
LETTER, BOX_HEIGHT = 8.5, 24
VISIBLE_SPACES = str.maketrans({" ": "·", "\n": "↵"})


def pieces_diagram(rows: Mapping[str, Sequence[str]], caption: str = "") -> View:
    """A box for each piece, such as a token or a fragment, under the name of its row."""
    titles, boxes, y = [], [], 4.0
    for name, pieces in rows.items():
        titles.append((y + 12, f"{wording.shorten(name, 80)} ({len(pieces):,})"))
        x, y = float(MARGIN), y + 26
        for piece in pieces if len(pieces) <= MAX_PIECES else [*pieces[:MAX_PIECES], "…"]:
            label = wording.shorten(piece.translate(VISIBLE_SPACES), 70)
            width = 12 + LETTER * wording.columns(label)
            if x + width > WIDTH - MARGIN:
                x, y = MARGIN, y + BOX_HEIGHT + 4
            boxes.append((x, y, width, label))
            x += width + 4
        y += BOX_HEIGHT + 10
    drawing = Drawing(y, f"A dot is a space. {caption}")
    for middle, title in titles:
        drawing.text(MARGIN, middle, title, bold=True)
    for x, top, width, label in boxes:
        drawing.box(x, top, width, BOX_HEIGHT, WASH, radius=4, outline=COLOURS["model"])
        drawing.text(x + width / 2, top + BOX_HEIGHT / 2, label, anchor="middle")
    lines = [f"{name} ({len(pieces):,}): {'|'.join(pieces)}" for name, pieces in rows.items()]
    return drawing.view("\n".join([*lines, caption]).rstrip())


def arrival_chart(arrivals: Sequence[tuple[float, str]], caption: str = "") -> View:
    """When a reader sees text, with a stream and without. An arrival is (seconds, piece)."""
    times = [seconds for seconds, piece in arrivals if piece]
    if not times:
        raise ValueError(
            "No text arrived, so there is nothing to draw. Pass (seconds, piece) pairs."
        )
    first, end = min(times), max(seconds for seconds, _ in arrivals)
    left, right = 110, WIDTH - 50
    whole_text = "".join(piece for _, piece in arrivals)

    def x(seconds: float) -> float:
        return left + (right - left) * seconds / (end or 1)

    drawing = Drawing(150, f"Each mark is a piece of text. {caption}")
    drawing.text(MARGIN, 14, wording.shorten(f"“{whole_text}”", 115), SOFT_INK)
    for name, y, marks in (("Streamed", 62, times), ("Not streamed", 104, [end])):
        drawing.text(MARGIN, y, name, bold=True)
        drawing.line([(left, y), (x(marks[0]), y)], SOFT_INK, dashed=True)
        drawing.text(left + 6, y - 18, f"nothing to read for {marks[0]:.1f} s", size=12)
        for seconds in marks[:MAX_PIECES]:
            drawing.box(x(seconds) - 1.5, y - 9, 3, 18, COLOURS["model"])
    drawing.line([(left, 124), (right, 124)], FAINT)
    for seconds in (0, end / 2, end):
        drawing.line([(x(seconds), 121), (x(seconds), 127)], FAINT)
        drawing.text(x(seconds), 138, f"{seconds:.1f} s", SOFT_INK, 11.5, anchor="middle")
    return drawing.view(
        f"Chart of when text arrives. Streamed: {len(times):,} pieces, from {first:.1f} s on."
        f" Not streamed: all of it after {end:.1f} s. {caption}".rstrip()
    )


def candidates_chart(
    so_far: str, candidates: Mapping[str, float], allowed: Callable[[str], bool], caption: str = ""
) -> View:
    """The probability of each token that could follow `so_far`, and whether a schema allows it."""
    ranked = sorted(candidates.items(), key=lambda each: -each[1])[:MAX_PIECES]
    title = f"The next token after {wording.shorten(so_far.translate(VISIBLE_SPACES), 70)}"
    names, bars, lines = [], [], [f"Bar chart. {title}"]
    for token, probability in ranked:
        mark, verdict, colour = (
            ("✓", "allowed", COLOURS["good"]) if allowed(token) else ("✗", "removed", SOFT_INK)
        )
        names.append(wording.shorten(token.translate(VISIBLE_SPACES), 16))
        label = f"{probability:.1%}"
        bars.append(Bar(probability, label, colour, note=f"{mark} {verdict} by the schema"))
        lines.append(f"{names[-1]}: {label}, {verdict} by the schema")
    chart = bar_chart(names, [Panel(title, bars)], f"A dot is a space. {caption}", maximum=1)
    return chart.view("\n".join([*lines, caption]).rstrip())
