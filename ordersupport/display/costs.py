"""Bar charts of what runs cost, in time and in tokens."""

from collections.abc import Mapping, Sequence

from ordersupport.display import wording
from ordersupport.display.bar_chart import Bar, Panel, bar_chart
from ordersupport.display.drawing import COLOURS
from ordersupport.display.spans import SpanRow, rows_of
from ordersupport.display.view import View
from ordersupport.evals.cost import tokens_of
from ordersupport.evals.not_run import why_not_run
from ordersupport.run import Run, Span

TIME_COLOUR, TOKEN_COLOUR = COLOURS["model"], COLOURS["other"]
UNKNOWN = Bar(0, "tokens not reported", TOKEN_COLOUR)
NOT_RUN = Bar(0, "not run", TOKEN_COLOUR)  # its few milliseconds would look like the best result

Runs = Run | Mapping[str, Run]


def time_and_tokens(runs: Runs) -> View:
    """For one run, what each step took. For a dict of runs, what each run took."""
    if isinstance(runs, Run):
        steps = [row for row in rows_of(runs) if row.depth == 1]
        names, bars = list(map(_step_name, steps)), [_bars(runs, row.span) for row in steps]
    else:
        names, bars = list(runs), [_bars(run) for run in runs.values()]
    times, tokens = [time for time, _ in bars], [count for _, count in bars]
    panels = [
        Panel("Time", times, legend=("model", "tools and application")),
        Panel("Tokens", tokens, legend=("in (prompt)", "out (reply)")),
    ]
    return _view(names, panels, runs)


def context_growth(runs: Runs) -> View:
    """The prompt of each model call, which holds all that came before it."""
    names, bars = [], []
    for name, run in _named(runs).items():
        before = None
        for turn, span in enumerate(run.spans_named("model.call"), start=1):
            prompt, _ = tokens_of(span)
            names.append(f"{wording.shorten(name, 19)}, turn {turn}" if name else f"turn {turn}")
            if prompt is None:
                bars.append(NOT_RUN if _lacked_the_model(run, [span]) else UNKNOWN)
            elif before is None:
                bars.append(Bar(prompt, f"{prompt:,}", TOKEN_COLOUR))
            else:
                label = f"{prompt:,} ({prompt - before:+,})"
                bars.append(Bar(min(before, prompt), label, TOKEN_COLOUR, max(prompt - before, 0)))
            before = prompt
    legend = ("the prompt so far", "added since the turn before")
    return _view(names, [Panel("Prompt tokens", bars, legend=legend)], runs)


def _named(runs: Runs) -> Mapping[str, Run]:
    return {"": runs} if isinstance(runs, Run) else runs


def _lacked_the_model(run: Run, calls: Sequence[Span]) -> bool:
    return bool(why_not_run(run)) and any(call.error for call in calls)


def _step_name(row: SpanRow) -> str:
    if row.call:
        return row.call.name
    return f"model, {row.subject}" if row.span.name == "model.call" else row.span.name


def _bars(run: Run, step: Span | None = None) -> tuple[Bar, Bar]:
    """The time and the tokens of one step, or of the whole run."""
    calls = [span for span in ([step] if step else run.all_spans) if span.name == "model.call"]
    if _lacked_the_model(run, calls):
        return NOT_RUN, NOT_RUN
    total, in_model = (step or run.spans[0]).milliseconds, sum(span.milliseconds for span in calls)
    time = Bar(in_model, wording.duration(total), TIME_COLOUR, total - in_model)
    if not calls:
        return time, Bar(0, "none", TOKEN_COLOUR)
    prompt, output = tokens_of(step or run)
    if prompt is None or output is None:
        return time, UNKNOWN
    return time, Bar(prompt, f"{prompt:,} in, {output:,} out", TOKEN_COLOUR, output)


def _view(names: list[str], panels: list[Panel], runs: Runs) -> View:
    models = wording.model_labels(_named(runs).values())
    title = " and ".join(panel.title.lower() for panel in panels)
    lines = [f"Bar chart of {title} ({models}):"]
    for row, name in enumerate(names):
        lines.append(f"{name}: {'; '.join(panel.bars[row].label for panel in panels)}")
    return bar_chart(names, panels, f"Model: {models}").view("\n".join(lines))
