"""How the model that the student chooses takes the place of the agent's own."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from ordersupport._runtime.resuming import once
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


class ChosenModel:
    """The model that the agent is made with. It passes each call to the student's choice."""

    def __init__(self) -> None:
        self.use(ScriptedModel())

    def use(self, chosen: Model) -> None:
        self.info, self._chosen, self._listener = info_of(chosen), chosen, Listener()

    @property
    def answering(self) -> ModelInfo:
        """A lesson's recording can pass a call on to a live model."""
        return self._listener.answered_by or self.info

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        self._listener = current_listener()
        # A gate or a loop may ask this model directly.
        return once("chosen model", pass_on, self, self._chosen, messages, tools)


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
