"""Tables, of runs or of anything."""

from collections.abc import Iterable, Mapping
from numbers import Number

from ordersupport.display import wording
from ordersupport.display.view import View, notice, render
from ordersupport.evals.not_run import why_not_run
from ordersupport.run import Run


def table(rows: Iterable[Mapping[str, object]], caption: str = "") -> View:
    """One row for each dict, and one column for each key. None is an empty cell."""
    rows = list(rows)
    if not rows:
        return notice("No rows.")
    headings = list(dict.fromkeys(key for row in rows for key in row))
    cells = [["" if row.get(key) is None else str(row[key]) for key in headings] for row in rows]
    numeric = [
        all(
            type(row.get(key)) is not bool and isinstance(row.get(key) or 0, Number) for row in rows
        )
        for key in headings
    ]
    html = render("table", headings=headings, cells=cells, numeric=numeric, caption=caption)
    # Not padded into columns: one duration that is a digit longer would move every other line.
    lines = [" | ".join(map(str, line)) for line in (headings, *cells)]
    return View(html, "\n".join([*lines, caption]).rstrip())


def runs_table(runs: Mapping[str, Run]) -> View:
    """How each run ended, side by side."""
    one_model = len({run.model.label for run in runs.values()}) == 1
    rows = (
        {
            "run": name,
            "status": wording.status_of(run),
            "model calls": run.total_model_calls,
            "tool results": ", ".join(result.outcome for result in run.results) or "none",
            "answer": _answer_cell(run),
            **({} if one_model else {"model": run.model.kind}),
        }
        for name, run in runs.items()
    )
    return table(rows, f"Model: {wording.model_labels(runs.values())}")


def _answer_cell(run: Run) -> str:
    answer = "none" if run.answer is None else wording.shorten(run.answer, 160)
    if why := why_not_run(run):
        # A parent can still answer, after an agent that it asked could not be run.
        return f"not run. {why}" + ("" if run.answer is None else f" Answer without it: {answer}")
    return answer
