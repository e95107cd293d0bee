"""How long a student waits: python benchmarks/lessons.py [lessons] [checks] [redraws]

The baselines, from the same run, are an empty notebook and a plain matplotlib chart.
"""

import io
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from statistics import median
from time import perf_counter, process_time
from typing import Any

import nbclient
import nbformat
from matplotlib.figure import Figure

from ordersupport.display import background, question_widget
from ordersupport.display.forms.progress import Progress, ProgressPanel
from ordersupport.display.threshold import threshold_slider
from ordersupport.shop.help_centre import HelpCentre
from ordersupport.shop.relevance import scored_questions

ROOT = Path(__file__).resolve().parent.parent
EMPTY_NOTEBOOK = '{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": []}'
REDRAWS = 15


def seconds_of(work: Callable[[], object], clock: Callable[[], float] = perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def execute(source: str, folder: Path) -> tuple[float, list[tuple[str, float]]]:
    """The seconds that a notebook takes in a fresh kernel, and each cell's code and seconds."""
    notebook: Any = nbformat.reads(source, as_version=4)  # type: ignore[no-untyped-call]
    client = nbclient.NotebookClient(
        notebook,
        kernel_name="python3",
        resources={"metadata": {"path": str(folder)}},
        extra_arguments=["--log-level=ERROR"],
    )
    whole = seconds_of(client.execute)
    run = [cell for cell in notebook.cells if "execution" in cell.metadata]
    return whole, [(cell.source, seconds_between(cell.metadata.execution)) for cell in run]


def seconds_between(stamps: dict[str, str]) -> float:
    start, end = stamps["iopub.execute_input"], stamps["shell.execute_reply"]
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def time_lessons() -> None:
    # Now and then a kernel needs seconds more to start, so one run is no baseline.
    empty = median(execute(EMPTY_NOTEBOOK, ROOT)[0] for _ in range(5))
    paths, total = sorted(ROOT.glob("notebooks/*.ipynb")), 0.0
    for path in paths:
        whole, cells = execute(path.read_text(encoding="utf-8"), path.parent)
        total += whole
        print(f"{path.stem:<29}{whole:5.1f} s   slowest cell {max(s for _, s in cells):.2f} s")
    ratio = total / (empty * len(paths))
    print(f"all {len(paths)}: {total:.1f} s, {ratio:.1f} times as many empty ones ({empty:.2f} s)")


def time_checks() -> None:
    """The `check` cells of the solved exercises. A notebook's last one checks all of its tasks."""
    baseline, every = median(seconds_of(plain_chart) for _ in range(REDRAWS)), []
    for path in sorted(ROOT.glob("solutions/[0-9]*.ipynb")):
        _, cells = execute(path.read_text(encoding="utf-8"), path.parent)
        checks = [seconds for code, seconds in cells if code.startswith("check(")]
        every += checks
        print(f"{path.stem:<29}check cells: {', '.join(f'{each:.2f}' for each in checks)} s")
    for name, seconds in (("median", median(every)), ("slowest", max(every))):
        ratio = seconds / baseline
        print(f"{name} of {len(every)} check cells: {seconds:.2f} s, {ratio:.1f} times a chart")


def plain_chart() -> None:
    figure = Figure()
    figure.subplots().barh(["a", "b", "c", "d"], [4, 2, 1, 2])
    figure.savefig(io.BytesIO(), format="png")


def time_redraws() -> None:
    """CPU from the click to the finished HTML. The browser's painting is not counted."""

    def cpu_of(work: Callable[[], object]) -> float:
        return median(seconds_of(work, process_time) for _ in range(REDRAWS))

    def report(name: str, work: Callable[[], object]) -> None:
        seconds = cpu_of(work)
        print(f"{name:<29}{seconds * 1000:5.1f} ms, {seconds / baseline:.2f} times a plain chart")

    def ask() -> None:
        form.ask.click()
        form.job.done.wait()

    baseline = cpu_of(plain_chart)
    background.DOUBLE_CLICK_SECONDS = 0  # the same question is asked again at once
    form = question_widget(question="Where are orders 1042 and 1043?").widget
    form.picker.choice.value = "practice"  # also where the built-in model is installed
    for view in form.panel.view.options:
        form.new.click()  # each view is timed over one conversation of REDRAWS questions
        form.panel.view.value = view
        report(f"ask, {view}", ask)
        assert form.last_run.answer and form.panel.body.value

    progress = Progress("Where are orders 1042 and 1043?", "C-100", form.job)
    progress.pieces, progress.spans = ["word "] * 1000, form.last_run.spans[1:]
    report("progress, 1,000 words", lambda: ProgressPanel().show(progress))

    slider = threshold_slider(scored_questions(HelpCentre.load())).widget.children[0]
    report("threshold slider", lambda: setattr(slider, "value", slider.value + 0.1))


if __name__ == "__main__":
    parts = {"lessons": time_lessons, "checks": time_checks, "redraws": time_redraws}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
