"""A run as plain text: for a terminal, and for those who cannot see its picture."""

from ordersupport.display import wording
from ordersupport.display.spans import rows_of
from ordersupport.run import Run


def run_as_text(run: Run) -> str:
    """The answer or why there is none, the model, the timeline and the trace id."""
    if run.answer is not None:
        lines = [run.answer]
    else:
        lines = [f"No answer. {wording.why_no_answer(run)}"]
        if run.partial_text:
            lines.append(f"Partial text, not an answer: {run.partial_text}")
    return "\n".join([*lines, "", timeline_as_text(run), f"Trace id: {run.trace_id}"])


def timeline_as_text(run: Run) -> str:
    """One line for each span. Only the durations differ between two runs of one script."""
    rows = rows_of(run, nested=True)
    names = ["  " * row.depth + wording.shorten(row.span.name, 40) for row in rows]
    width = max(map(len, names), default=0)
    lines = [f"Model: {run.model.label}"]
    for name, row in zip(names, rows, strict=True):
        notes = filter(None, [wording.shorten(row.subject, 240), wording.shorten(row.detail, 200)])
        lines.append(f"{name:<{width}}{row.duration:>9}  {' -> '.join(notes)}".rstrip())
    return "\n".join(lines)
