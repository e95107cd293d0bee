"""Views of an evaluation: every case with its trace, two versions side by side, and a chart."""

from collections.abc import Mapping, Sequence

from ordersupport.display.bar_chart import Bar, Panel, bar_chart
from ordersupport.display.drawing import COLOURS
from ordersupport.display.text import timeline_as_text
from ordersupport.display.view import View, render
from ordersupport.evals.comparison import Comparison
from ordersupport.evals.evaluation import Evaluation


def scorecard(evaluation: Evaluation) -> View:
    """One row for each case, failures first. A verdict opens to show its answer and trace."""
    results = sorted(evaluation.results, key=lambda result: result.passed)
    rows = [(result.id, [result], "") for result in results]
    return _card([("result", evaluation)], rows, repr(evaluation))


def side_by_side(comparison: Comparison) -> View:
    """Two versions on each case: regressions first, then fixes, then what stayed the same."""
    after, changes = {each.id: each for each in comparison.after.results}, comparison.changes
    rows = [
        (old.id, [old, after[old.id]], changes.get(old.id, "")) for old in comparison.before.results
    ]
    rows.sort(key=lambda row: (not row[2], row[2] == "fixed", row[1][1].passed))
    versions = list(zip(comparison.names, (comparison.before, comparison.after), strict=True))
    return _card(versions, rows, repr(comparison))


def _card(versions: list[tuple[str, Evaluation]], rows: Sequence[object], text: str) -> View:
    html = render("scorecard", versions=versions, rows=rows, timeline=timeline_as_text)
    return View(html, text)


def failure_chart(evaluations: Mapping[str, Evaluation]) -> View:
    """How many cases fail in each way, with one panel for each version."""
    counts = [each.categories for each in evaluations.values()]
    categories = list(dict.fromkeys(name for each in counts for name in each))
    most = max((count for each in counts for count in each.values()), default=1)
    models = "; ".join(dict.fromkeys(each.model for each in evaluations.values()))
    footnote = f"Cases that fail in each way; one can fail in several. Model: {models}"
    panels, lines = [], []
    for (name, evaluation), failed in zip(evaluations.items(), counts, strict=True):
        amounts = [failed.get(category, 0) for category in categories]
        bars = [Bar(amount, str(amount), COLOURS["error"]) for amount in amounts]
        panels.append(Panel(name, bars, subtitle=evaluation.score))
        failures = "".join(f"; {category} {count}" for category, count in failed.items())
        lines.append(f"{name}: {evaluation.score}{failures}")
    return bar_chart(categories, panels, footnote, most).view("\n".join([*lines, footnote]))
