"""Build and own an LLM tool-use loop.

Read these five files first, in this order:

1. messages.py  What passes between the application, the model and the tools.
2. model.py     What a model is, and a scripted one whose replies you write yourself.
3. tools.py     How a function becomes a tool, and the toolbox that runs each call.
4. run.py       What limits a run, how it ends, and the record that it leaves.
5. loop.py      `tool_loop`, the function that lesson 06 ends with.

After them, agent.py puts a model, its tools and a loop together for one user's question.
You can finish the course without reading anything else in this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ordersupport.loop import tool_loop
from ordersupport.messages import Message, Outcome, Reply, StopReason, ToolCall, ToolResult
from ordersupport.model import Model, ModelError, ScriptedModel, asks, requiring, says
from ordersupport.run import Ending, Limits, Run, Status, completed, unfinished
from ordersupport.tools import Tool, ToolAnswer, Toolbox, ToolError

__version__ = "2.0.0"

if TYPE_CHECKING:
    from ordersupport.agent import Agent
    from ordersupport.course.experiments import lesson_model
    from ordersupport.guardrails.answers import with_guard
    from ordersupport.guardrails.approval import needs_approval
    from ordersupport.history import fit_history, fitted
    from ordersupport.providers.connect import connect
    from ordersupport.providers.recording import recorded
    from ordersupport.shop.assistant import Assistant
    from ordersupport.storage.run_store import RunStore
    from ordersupport.storage.saved_run import load_run, save_run

# Loaded on first use, so that checking an exercise does not wait for an HTTP client.
_LAZY = {
    "Agent": "agent",
    "fit_history": "history",
    "fitted": "history",
    "needs_approval": "guardrails.approval",
    "with_guard": "guardrails.answers",
    "Assistant": "shop.assistant",
    "connect": "providers.connect",
    "lesson_model": "course.experiments",
    "recorded": "providers.recording",
    "RunStore": "storage.run_store",
    "load_run": "storage.saved_run",
    "save_run": "storage.saved_run",
}

__all__ = [
    "Agent",
    "Assistant",
    "Ending",
    "Limits",
    "Message",
    "Model",
    "ModelError",
    "Outcome",
    "Reply",
    "Run",
    "RunStore",
    "ScriptedModel",
    "Status",
    "StopReason",
    "Tool",
    "ToolAnswer",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Toolbox",
    "asks",
    "completed",
    "connect",
    "fit_history",
    "fitted",
    "lesson_model",
    "load_run",
    "needs_approval",
    "recorded",
    "requiring",
    "save_run",
    "says",
    "tool_loop",
    "unfinished",
    "with_guard",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'ordersupport' has no attribute {name!r}")
    return getattr(import_module(f"ordersupport.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


def _render(run: Run, **_: object) -> dict[str, str]:
    from ordersupport.display.run_view import run_view  # loaded only once a run is shown

    return run_view(run)._repr_mimebundle_()


# How a notebook shows a run. It is set here, so that the core imports no drawing code.
Run._repr_mimebundle_ = _render  # type: ignore[attr-defined]
