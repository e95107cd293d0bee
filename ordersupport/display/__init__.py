"""What a notebook shows: runs, conversations, diagrams, tables and widgets.

Each function returns a View, from view.py. Pictures are drawn with drawing.py, and forms/ has the
question form. Each name loads its module on first use, so that a view needs no widget library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ordersupport.display.costs import context_growth as context_growth
    from ordersupport.display.costs import time_and_tokens as time_and_tokens
    from ordersupport.display.diff import loop_diff as loop_diff
    from ordersupport.display.figures import picture as picture
    from ordersupport.display.forms.question import question_widget as question_widget
    from ordersupport.display.forms.returns import desk_table as desk_table
    from ordersupport.display.forms.returns import returns_widget as returns_widget
    from ordersupport.display.model_download import model_offer as model_offer
    from ordersupport.display.quiz import predict as predict
    from ordersupport.display.sequence import system_diagram as system_diagram
    from ordersupport.display.states import state_diagram as state_diagram
    from ordersupport.display.tables import runs_table as runs_table
    from ordersupport.display.tables import table as table
    from ordersupport.display.timeline_chart import timeline as timeline
    from ordersupport.display.transcript import conversation as conversation

_MODULES = {
    "context_growth": "costs",
    "conversation": "transcript",
    "desk_table": "forms.returns",
    "loop_diff": "diff",
    "model_offer": "model_download",
    "picture": "figures",
    "predict": "quiz",
    "question_widget": "forms.question",
    "returns_widget": "forms.returns",
    "runs_table": "tables",
    "state_diagram": "states",
    "system_diagram": "sequence",
    "table": "tables",
    "time_and_tokens": "costs",
    "timeline": "timeline_chart",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
