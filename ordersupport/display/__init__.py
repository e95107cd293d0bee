"""What a notebook shows: runs, conversations, diagrams, tables and widgets.

Each name loads its module on first use, so that text and HTML need no plotting library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordersupport.display.answer import render_run
    from ordersupport.display.asking import question_widget
    from ordersupport.display.canvas import picture
    from ordersupport.display.costs import context_growth, time_and_tokens
    from ordersupport.display.diff import loop_diff
    from ordersupport.display.quiz import predict
    from ordersupport.display.sequence import system_diagram
    from ordersupport.display.states import state_diagram
    from ordersupport.display.tables import runs_table, table
    from ordersupport.display.transcript import conversation, conversation_html
    from ordersupport.display.waterfall import timeline

_MODULES = {
    "context_growth": "costs",
    "conversation": "transcript",
    "conversation_html": "transcript",
    "loop_diff": "diff",
    "picture": "canvas",
    "predict": "quiz",
    "question_widget": "asking",
    "render_run": "answer",
    "runs_table": "tables",
    "state_diagram": "states",
    "system_diagram": "sequence",
    "table": "tables",
    "time_and_tokens": "costs",
    "timeline": "waterfall",
}

__all__ = [
    "context_growth",
    "conversation",
    "conversation_html",
    "loop_diff",
    "picture",
    "predict",
    "question_widget",
    "render_run",
    "runs_table",
    "state_diagram",
    "system_diagram",
    "table",
    "time_and_tokens",
    "timeline",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
