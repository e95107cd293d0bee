"""Runs as they might come back from a log: spans and an ending, and nothing else."""

from collections.abc import Iterable
from typing import Any

from ordersupport.model import ScriptedModel
from ordersupport.run import Limits, Run, Span, Status


def run_with(
    spans: Iterable[tuple[str, dict[str, Any]]], answered: bool = True, trace_id: str = "0"
) -> Run:
    """Each span is a name and its attributes."""
    inside = [Span(name, str(n), "root", 0, 1, dict(each)) for n, (name, each) in enumerate(spans)]
    return Run(
        Status.COMPLETED if answered else Status.UNFINISHED,
        answer="Here is what I found." if answered else None,
        question="Where are my orders?",
        customer_id="C-100",
        model=ScriptedModel.info,
        limits=Limits(),
        tools=[],
        messages=[],
        replies=[],
        results=[],
        trace_id=trace_id,
        spans=[Span("assistant.request", "root", None, 0, 1), *inside],
    )
