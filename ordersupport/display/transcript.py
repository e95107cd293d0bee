"""The conversation as the model saw it, with each call beside its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ordersupport.display import wording
from ordersupport.display.view import View, render
from ordersupport.messages import Message, ToolCall, ToolResult
from ordersupport.run import Run

SPEAKERS = {"system": "System prompt", "user": "User", "assistant": "Model", "tool": "Tool"}
NO_RESULT = "This call never got a result."
NO_CALL = "No call was waiting for this result."


@dataclass
class PairedCall:
    call: ToolCall
    result: Message | None = None
    outcome: str = ""  # from the trace: the model never sees it


@dataclass
class TranscriptEntry:
    """A message, with the results of its calls. A tool message is an entry only if unpaired."""

    message: Message
    calls: list[PairedCall] = field(default_factory=list)

    @property
    def speaker(self) -> str:
        return SPEAKERS.get(self.message.role, str(self.message.role))


def conversation(source: Run | Sequence[Message]) -> View:
    """Show a run's conversation, or any list of messages."""
    if isinstance(source, Run):
        entries, label = pair_up(source.messages, source.results), source.model.label
    else:
        entries, label = pair_up(source), ""
    html = render(
        "conversation", entries=entries, label=label, no_result=NO_RESULT, no_call=NO_CALL
    )
    return View(html, _as_text(entries, label))


def pair_up(
    messages: Sequence[Message], results: Sequence[ToolResult] = ()
) -> list[TranscriptEntry]:
    """Pair by id, as a server does: a result answers a call of the reply just before it."""
    if problem := wrong_item_in(messages):
        raise TypeError(problem)
    outcomes = {result.call_id: str(result.outcome) for result in results}
    entries: list[TranscriptEntry] = []
    waiting: list[PairedCall] = []
    for message in messages:
        if message.role != "tool":
            waiting = [PairedCall(call, None, outcomes.get(call.id, "")) for call in message.calls]
            entries.append(TranscriptEntry(message, waiting))
            continue
        for paired in waiting:
            if paired.result is None and paired.call.id == message.call_id:
                paired.result = message
                break
        else:
            entries.append(TranscriptEntry(message))
    return entries


def wrong_item_in(messages: Sequence[object]) -> str:
    """A loop can append anything. This names the first item that is not a Message, if any."""
    for position, item in enumerate(messages):
        if not isinstance(item, Message):
            return (
                f"messages[{position}] is a {type(item).__name__}, not a Message. "
                "For a reply or a result, append its .message."
            )
    return ""


def _as_text(entries: list[TranscriptEntry], label: str) -> str:
    lines = []
    for entry in entries:
        lines.append(f"{entry.speaker}: {entry.message.text}".rstrip())
        if entry.message.role == "tool":
            lines.append(f"  [{entry.message.call_id}] {NO_CALL}")
        for each in entry.calls:
            outcome = f" (trace: {each.outcome})" if each.outcome else ""
            lines.append(f"  [{each.call.id}] {wording.call_as_text(each.call)}")
            lines.append(f"    -> {each.result.text if each.result else NO_RESULT}{outcome}")
    return "\n".join([*lines, f"({label})"] if label else lines)
