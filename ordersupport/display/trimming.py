"""Which messages of a history are sent, and which pairs of a call and a result a cut has broken."""

from collections.abc import Sequence

from ordersupport.display import wording
from ordersupport.display.drawing import COLOURS, FAINT, INK, SOFT_INK, WASH, WIDTH, Drawing
from ordersupport.display.view import View
from ordersupport.messages import Message

MAX_ROWS, ROW_HEIGHT = 120, 24
SENT, DROPPED = "sent", "dropped"


def trimming_diagram(messages: Sequence[Message], kept: Sequence[Message]) -> View:
    """One row for each message. `kept` contains some of the same objects, not copies of them."""
    sent = set(map(id, kept))
    calls = {call.id for message in kept for call in message.calls}
    results = {message.call_id for message in kept if message.role == "tool"}

    def status_of(message: Message) -> str:
        if id(message) not in sent:
            return DROPPED
        if message.role == "tool" and message.call_id not in calls:
            return "sent without its call"
        has_results = all(call.id in results for call in message.calls)
        return SENT if has_results else "sent without its result"

    rows = [
        (status_of(message), message.role, _content(message)) for message in messages[-MAX_ROWS:]
    ]
    summary = f"{len(kept):,} of {len(messages):,} messages are sent."
    if len(rows) < len(messages):
        summary += f" The last {MAX_ROWS} are shown."
    drawing = Drawing(ROW_HEIGHT * len(rows) + 8, f"{summary} A line starts each exchange.")
    for number, (status, role, content) in enumerate(rows):
        top = 4 + number * ROW_HEIGHT
        middle, ink = top + ROW_HEIGHT / 2, SOFT_INK if status == DROPPED else INK
        mark, colour = {SENT: ("✓", COLOURS["good"]), DROPPED: ("–", SOFT_INK)}.get(
            status, ("✗", COLOURS["error"])
        )
        if status != DROPPED:
            drawing.box(0, top, WIDTH, ROW_HEIGHT, WASH)
            drawing.box(0, top, 4, ROW_HEIGHT, colour)
        if role == "user":
            drawing.line([(0, top), (WIDTH, top)], FAINT, 1.5)
        drawing.text(12, middle, role, ink, 12.5, bold=True)
        drawing.text(84, middle, content, ink, 12.5)
        drawing.text(WIDTH - 10, middle, f"{mark} {status}", colour, 12.5, anchor="end")
    lines = [f"{status}: {role}: {content}" for status, role, content in rows]
    return drawing.view("\n".join([summary, *lines]))


def _content(message: Message) -> str:
    calls = [
        f"{call.name}({', '.join(map(repr, call.arguments.values()))})" for call in message.calls
    ]
    return wording.shorten(f"asks for {', '.join(calls)}" if calls else message.text, 80)
