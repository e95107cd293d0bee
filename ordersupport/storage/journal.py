"""What a paused run needs in order to go on. A store keeps it until the run has been resumed."""

import json
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from ordersupport.messages import Message, Reply, ToolCall, ToolResult
from ordersupport.run import Limits, WaitingCall


@dataclass
class Step:
    """A tool call and its result. While its handler runs, the result is an unknown effect."""

    call: ToolCall
    result: ToolResult
    raised: bool = False  # whether `toolbox.execute` raised the result as an exception

    @property
    def is_unfinished(self) -> bool:
        """A handler that times out or fails is raised. This one has not come back at all."""
        return self.result.effect_unknown and not self.raised


@dataclass
class Journal:
    """All that the model and the tools have told a question's loop so far."""

    history: list[Message]  # what the loop started from, without the instructions
    limits: Limits  # for the whole question
    left: Limits
    is_budget_shared: bool = False  # with agents that it has delegated to
    replies: list[Reply] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    reported: int = 0  # how many steps are in a stored run; any others are from before a crash
    waiting: list[WaitingCall] = field(default_factory=list)  # each leaves once it is a step


def _plain(value: Any) -> Any:
    if is_dataclass(value) and hasattr(value, "__dict__"):
        return vars(value)
    return to_jsonable_python(value, fallback=repr)


# Unlike pydantic's encoder, it keeps NaN and half of a surrogate pair as they are.
as_json = json.JSONEncoder(default=_plain, separators=(",", ":")).encode
