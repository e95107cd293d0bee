"""Runs for a student's answer to read."""

from collections.abc import Iterable
from typing import Any

from opentelemetry.trace import NoOpTracer

from ordersupport._runtime.harness import Harness
from ordersupport.loop import tool_loop
from ordersupport.messages import Message
from ordersupport.model import Model, ScriptedModel
from ordersupport.run import Limits, Run, Span, Status
from ordersupport.tools import Tool


def real_run(
    model: Model, tools: list[Tool], history: list[Message], limits: Limits, user: str = ""
) -> Run:
    """A run through the real loop and tracing, so that its spans are those a student has seen."""
    return Harness(model, tools, user, NoOpTracer()).run(tool_loop, history, limits)


def run_with(
    spans: Iterable[tuple[str, dict[str, Any]]], answered: bool = True, trace_id: str = "0"
) -> Run:
    """A run as a log has it: an ending and spans. Each span is a name and its attributes."""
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
