"""Who said what to whom in one run: user, application, model and tool."""

from collections.abc import Iterator
from dataclasses import dataclass

from ordersupport.display import wording
from ordersupport.display.drawing import COLOURS, FAINT, LINE, PAPER, Drawing
from ordersupport.display.spans import rows_of
from ordersupport.display.view import View
from ordersupport.loop import NORMAL_STOPS
from ordersupport.messages import Reply, ToolCall
from ordersupport.run import Run, Span

MAX_ARROWS = 60
TOP = 56
POSITIONS = {"User": 56, "Application": 280, "Model": 584, "Tool": 704}
PARTY_COLOURS = {"User": "plain", "Application": "other", "Model": "model", "Tool": "good"}


@dataclass(frozen=True)
class MessageArrow:
    sender: str
    receiver: str
    words: str
    colour: str = ""  # the sender's, unless something went wrong

    def label(self) -> list[str]:
        words = self.words.replace(',"', ', "')  # gives compact JSON somewhere to break
        return wording.wrap(words, 30 if "User" in (self.sender, self.receiver) else 43, 4)


def system_diagram(run: Run) -> View:
    """The run as numbered arrows. None joins the model to a tool: all pass the application."""
    arrows = list(_arrows(run))
    shown = arrows[:MAX_ARROWS]
    labels = [arrow.label() for arrow in shown]
    heights = [LINE * len(lines) + 22 for lines in labels]
    left_out = f"The first {MAX_ARROWS} of {len(arrows):,} steps. " if shown != arrows else ""
    bottom = TOP + sum(heights) + 4
    drawing = Drawing(bottom, f"{left_out}Model: {run.model.label}")
    for name, x in POSITIONS.items():
        drawing.line([(x, 42), (x, bottom)], FAINT, 1.5)
        drawing.box(x - 46, 12, 92, 30, COLOURS[PARTY_COLOURS[name]], radius=8)
        drawing.text(x, 27, name, PAPER, anchor="middle")
    y = TOP - 10
    for number, (arrow, lines, height) in enumerate(zip(shown, labels, heights, strict=True), 1):
        y += height
        _draw_arrow(drawing, number, arrow, lines, y)
    steps = [
        f"{number}. {arrow.sender} -> {arrow.receiver}: {wording.shorten(arrow.words, 160)}"
        for number, arrow in enumerate(arrows, start=1)
    ]
    text = "\n".join([f"Sequence diagram ({run.model.label}):", *steps])
    return drawing.view(text)


def _arrows(run: Run) -> Iterator[MessageArrow]:
    yield MessageArrow("User", "Application", run.question)
    replies = iter(run.replies)
    offer = f"the history, and {wording.counted(len(run.tools), 'tool definition')}"
    for row in rows_of(run):
        span = row.span
        if span.name == "model.call":
            yield MessageArrow("Application", "Model", offer if run.tools else "the history")
            yield _reply_arrow(span, None if span.error else next(replies, None))
        elif row.call:
            yield from _tool_arrows(row.call, span, run)
        elif row.depth == 1:
            yield MessageArrow("Application", "Application", f"{span.name} {row.detail}")
    if run.answer is None:
        words = f"no answer: {wording.status_of(run)}"
        yield MessageArrow("Application", "User", words, wording.tone_of_ending(run))
    else:
        yield MessageArrow("Application", "User", run.answer)


def _reply_arrow(span: Span, reply: Reply | None) -> MessageArrow:
    if reply is None:
        return MessageArrow("Model", "Application", f"no reply: {span.error}", "error")
    calls = ", ".join(map(wording.call_as_text, reply.calls))
    words = f"asks for {calls}" if calls else reply.text or "an empty reply"
    if reply.stop in NORMAL_STOPS:
        return MessageArrow("Model", "Application", words)
    return MessageArrow("Model", "Application", f"({reply.stop}) {words}", "stopped")


def _tool_arrows(call: ToolCall, span: Span, run: Run) -> Iterator[MessageArrow]:
    outcome = span.attributes.get("tool.outcome", "")
    tone = wording.tone_of_outcome(outcome)
    if not span.attributes.get("tool.ran"):
        yield MessageArrow(
            "Application", "Application", f"does not run {call.name} ({outcome})", tone
        )
        return
    content = next((each.content for each in run.results if each.call_id == call.id), "")
    yield MessageArrow("Application", "Tool", f"runs {wording.call_as_text(call)}")
    yield MessageArrow("Tool", "Application", f"{outcome}: {span.error or content}", tone)


def _draw_arrow(
    drawing: Drawing, number: int, arrow: MessageArrow, lines: list[str], y: float
) -> None:
    colour = COLOURS[arrow.colour or PARTY_COLOURS[arrow.sender]]
    start, end = POSITIONS[arrow.sender], POSITIONS[arrow.receiver]
    left = min(start, end)
    if start == end:
        corners = [(start, y - 8), (start + 26, y - 8), (start + 26, y + 4), (start, y + 4)]
        drawing.arrow(corners, colour, 1.5)
    else:
        drawing.arrow([(start, y), (end, y)], colour, 1.5, dashed=end < start)
    top = y - LINE * len(lines) + 2 - (6 if start == end else 0)
    drawing.box(left + 7, top - 9, 18, 18, colour, radius=9)
    drawing.text(left + 16, top, str(number), PAPER, 11, anchor="middle")
    drawing.paragraph(left + 32, top, lines, size=12)
