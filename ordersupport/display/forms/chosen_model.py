"""How the model that the student chooses takes the place of the agent's own."""

from collections import deque
from collections.abc import Sequence
from copy import copy
from typing import Any

from ordersupport.messages import Message, Reply
from ordersupport.model import (
    Listener,
    Model,
    ModelInfo,
    ScriptedModel,
    ToolSpec,
    current_listener,
    info_of,
)
from ordersupport.streaming import pass_on
from ordersupport.tracing import advance_clock, current_span


class ChosenModel:
    """The model that the agent is made with. It passes each call to the student's choice."""

    def __init__(self) -> None:
        self.use(ScriptedModel(), [])

    def use(self, chosen: Model, replies: list[tuple[Reply, float]]) -> None:
        """Give `replies` again first, and then add each reply of `chosen` to them."""
        self.info = info_of(chosen)
        self._chosen, self._replies, self._repeating = chosen, replies, deque(replies)
        self._listener = Listener()

    @property
    def answering(self) -> ModelInfo:
        """A lesson's recording can pass a call on to a live model."""
        return self._listener.answered_by or self.info

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        if self._repeating:
            reply, seconds = self._repeating.popleft()
            advance_clock(seconds)
            return reply
        replies, opened, self._listener = self._replies, current_span(), current_listener()
        reply = pass_on(self, self._chosen, messages, tools)
        replies.append((reply, (opened.trace.now() - opened.start_ns) / 1e9 if opened else 0))
        return reply


def innermost(model: Model) -> Model:
    """The model inside any wrappers, such as `fitted`. A wrapper keeps it in `.model`."""
    inner: Any = getattr(model, "__dict__", {}).get("model")
    return innermost(inner) if hasattr(inner, "reply") else model


def with_innermost(model: Model, other: Model) -> Model:
    """Copies of the same wrappers, around another model."""
    if innermost(model) is model:
        return other
    wrapper = copy(model)
    vars(wrapper)["model"] = with_innermost(vars(model)["model"], other)
    return wrapper
