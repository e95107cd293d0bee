"""How long a student waits: for a lesson, for its slowest cell, and for a widget to redraw.

The baselines, from the same run, are an empty notebook and a plain matplotlib chart.
"""

import io
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import nbclient
import nbformat
from matplotlib.figure import Figure

from ordersupport.display import question_widget

LESSONS = Path(__file__).resolve().parent.parent / "notebooks"
EMPTY_NOTEBOOK = '{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": []}'
REDRAWS = 15


def seconds_of(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def execute(source: str) -> tuple[float, float]:
    """The seconds that a notebook takes in a fresh kernel, and those of its slowest cell."""
    notebook: Any = nbformat.reads(source, as_version=4)  # type: ignore[no-untyped-call]
    resources = {"metadata": {"path": str(LESSONS)}}
    client = nbclient.NotebookClient(notebook, kernel_name="python3", resources=resources)
    whole = seconds_of(client.execute)
    stamps = [cell.metadata.execution for cell in notebook.cells if cell.cell_type == "code"]
    cells = [
        datetime.fromisoformat(each["shell.execute_reply"])
        - datetime.fromisoformat(each["iopub.execute_input"])
        for each in stamps
    ]
    return whole, max((each.total_seconds() for each in cells), default=0)


def time_lessons() -> None:
    empty, _ = execute(EMPTY_NOTEBOOK)
    paths, total = sorted(LESSONS.glob("*.ipynb")), 0.0
    for path in paths:
        whole, slowest = execute(path.read_text(encoding="utf-8"))
        total += whole
        print(f"{path.stem:<26}{whole:5.1f} s   slowest cell {slowest:.2f} s")
    ratio = total / (empty * len(paths))
    print(f"all {len(paths)}: {total:.1f} s, {ratio:.1f} times as many empty ones ({empty:.2f} s)")


def plain_chart() -> None:
    figure = Figure()
    figure.subplots().barh(["a", "b", "c", "d"], [4, 2, 1, 2])
    figure.savefig(io.BytesIO(), format="png")


def time_redraws() -> None:
    """From the click to the finished HTML, in the kernel. The browser's painting is not counted."""
    form = question_widget(question="Where are orders 1042 and 1043?").widget
    baseline = median(seconds_of(plain_chart) for _ in range(REDRAWS))
    for view in form.panel.view.options:
        form.panel.view.value = view
        redraw = median(seconds_of(form.ask.click) for _ in range(REDRAWS))
        assert form.last_run.answer and form.panel.body.value
        print(
            f"ask, {view:<14}{redraw * 1000:4.0f} ms, {redraw / baseline:.1f} times a plain chart"
        )


if __name__ == "__main__":
    time_lessons()
    time_redraws()
