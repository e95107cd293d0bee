"""Bar charts of what runs cost, in time and in tokens."""

from collections.abc import Mapping, Sequence

from ordersupport.display import wording
from ordersupport.display.bar_chart import Bar, Panel, bar_chart
from ordersupport.display.drawing import COLOURS
from ordersupport.display.spans import SpanRow, rows_of, tokens_of
from ordersupport.display.view import View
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
        groups = [(_step_name(row), runs, row.span, [row.span]) for row in steps]
    else:
        groups = [(name, run, run.spans[0], run.all_spans) for name, run in runs.items()]
    times, tokens = [], []
    for _, run, whole, spans in groups:
        calls = [span for span in spans if span.name == "model.call"]
        if _lacked_the_model(run, calls):
            times.append(NOT_RUN)
            tokens.append(NOT_RUN)
            continue
        total, in_model = whole.milliseconds, sum(span.milliseconds for span in calls)
        times.append(Bar(in_model, wording.duration(total), TIME_COLOUR, total - in_model))
        tokens.append(_token_bar(calls))
    panels = [
        Panel("Time", times, legend=("model", "tools and application")),
        Panel("Tokens", tokens, legend=("in (prompt)", "out (reply)")),
    ]
    return _view([name for name, *_ in groups], panels, runs)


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


def _token_bar(calls: Sequence[Span]) -> Bar:
    counts = [tokens_of(span) for span in calls]
    if any(None in pair for pair in counts):  # a sum with a gap in it would pass for the total
        return UNKNOWN
    prompt, output = (sum(pair[side] or 0 for pair in counts) for side in (0, 1))
    return Bar(prompt, f"{prompt:,} in, {output:,} out" if calls else "none", TOKEN_COLOUR, output)


def _view(names: list[str], panels: list[Panel], runs: Runs) -> View:
    models = wording.model_labels(_named(runs).values())
    title = " and ".join(panel.title.lower() for panel in panels)
    lines = [f"Bar chart of {title} ({models}):"]
    for row, name in enumerate(names):
        lines.append(f"{name}: {'; '.join(panel.bars[row].label for panel in panels)}")
    return bar_chart(names, panels, f"Model: {models}").view("\n".join(lines))
