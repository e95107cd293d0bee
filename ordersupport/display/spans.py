"""A run's spans as the rows of a timeline, for the picture and the text alike."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ordersupport.display import wording
from ordersupport.display.wording import Tone
from ordersupport.evals.cost import tokens_of
from ordersupport.loop import NORMAL_STOPS
from ordersupport.messages import ToolCall
from ordersupport.run import Run, Span
from ordersupport.storage.jsonfile import parse_json


@dataclass(frozen=True)
class SpanRow:
    span: Span
    depth: int
    call: ToolCall | None  # for a tool.call span only
    subject: str  # what the span worked on
    detail: str  # what came of it
    tone: Tone

    @property
    def duration(self) -> str:
        return wording.duration(self.span.milliseconds)


def rows_of(run: Run, nested: bool = False) -> list[SpanRow]:
    """Each span, followed by those inside it. `nested` adds the runs that its tools started."""
    ids = {span.id for span in run.spans}
    children: dict[str | None, list[Span]] = defaultdict(list)
    for span in run.spans:
        children[span.parent_id if span.parent_id in ids else None].append(span)

    def rows_under(parent_id: str | None, depth: int) -> Iterator[SpanRow]:
        for span in children.pop(parent_id, []):
            call = _call_of(span) if span.name == "tool.call" else None
            subject, details, tone = _describe(span, call, run)
            if span.error and span.name != "assistant.request":  # the root's is the run's message
                details, tone = [*details, f"error: {span.error}"], "error"
            yield SpanRow(span, depth, call, subject, ", ".join(filter(None, details)), tone)
            yield from rows_under(span.id, depth + 1)
            for child in run.children if nested else ():
                if child.spans and child.spans[0].parent_id == span.id:
                    for row in rows_of(child, nested):
                        yield replace(row, depth=row.depth + depth + 1)

    return list(rows_under(None, 0))


def _call_of(span: Span) -> ToolCall:
    """The call as it was run. A saved run and a run in progress have it only in the span."""
    call_id, name, written = (
        span.attributes.get(f"tool.{key}", "") for key in ("call_id", "name", "arguments")
    )
    try:
        return ToolCall(call_id, name, {**parse_json(written)})
    except (ValueError, TypeError):
        return ToolCall(call_id, name, unreadable_arguments=written)


def _describe(span: Span, call: ToolCall | None, run: Run) -> tuple[str, list[str], Tone]:
    if span.name == "assistant.request":
        return run.customer_id, [wording.status_of(run)], wording.tone_of_ending(run)
    if span.name == "model.call":
        prompt, output = tokens_of(span)
        calls = span.attributes.get("model.tool_calls", 0)
        waited = span.attributes.get("model.first_token_ms")
        details = [
            span.attributes.get("model.stop_reason", ""),
            f"{calls} calls" if calls > 1 else "",
            "" if prompt is None else f"{wording.counted(prompt, 'token')} in",
            "" if output is None else f"{output:,} out",
            "" if waited is None else f"first token after {wording.duration(waited)}",
        ]
        normal = details[0] in NORMAL_STOPS
        turn = run.spans_named("model.call").index(span) + 1
        return f"turn {turn}", details, "plain" if normal else "stopped"
    if call:
        outcome = span.attributes.get("tool.outcome", "")
        return wording.call_as_text(call), [outcome], wording.tone_of_outcome(outcome)
    notes = [
        str(value)
        for ending in (".outcome", ".summary")
        for name, value in span.attributes.items()
        if name.endswith(ending)
    ]
    return "", notes, "plain"
