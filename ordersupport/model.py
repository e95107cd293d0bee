"""A model is anything that turns a history into one reply. The scripted one is the simplest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ordersupport.messages import Message, Reply, StopReason, ToolCall


@dataclass(frozen=True)
class ToolSpec:
    """All that a model learns of a tool."""

    name: str
    description: str
    parameters: dict[str, Any]  # a JSON Schema


class Model(Protocol):
    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply: ...


@dataclass(frozen=True)
class ModelInfo:
    """Where replies came from. A model carries one as `info`, and every view prints its label."""

    kind: str  # scripted, practice, recorded or live
    name: str
    provider: str = "ordersupport"
    note: str = ""
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.kind}: {self.note or self.name}"


def info_of(model: Model) -> ModelInfo:
    return getattr(model, "info", None) or ModelInfo("custom", type(model).__name__)


class ModelError(Exception):
    """The model could not be reached or understood. The message says what to do."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class ScriptExhausted(AssertionError):
    """A loop asked for more replies than its script holds."""


class ScriptedModel:
    """Plays its steps in order. A step is a reply, an error, or a function of the history."""

    info = ModelInfo("scripted", "script", note="replies written in advance, no language model")

    def __init__(self, *steps: Reply | Exception | Callable[[Sequence[Message]], Reply]) -> None:
        self.steps = steps
        self.requests: list[list[Message]] = []  # the history as it stood at each call

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        self.requests.append(list(messages))
        if len(self.requests) > len(self.steps):
            raise ScriptExhausted(
                f"The loop asked for reply {len(self.requests)}, but the script holds "
                f"{len(self.steps)}. Add a step, or make a new ScriptedModel for each run."
            )
        step = self.steps[len(self.requests) - 1]
        if isinstance(step, Exception):
            raise step
        return step if isinstance(step, Reply) else step(messages)


def says(text: str) -> Reply:
    """A scripted step: a finished answer."""
    return Reply(StopReason.END_TURN, text)


def asks(*calls: ToolCall, text: str = "") -> Reply:
    """A scripted step: a request for tools."""
    return Reply(StopReason.TOOL_USE, text, calls)
