"""Calls a tool's gate, and its handler within a time limit. Turns what that returns into text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import isawaitable
from time import monotonic
from typing import Any, Generic, Protocol, TypeVar

from pydantic_core import PydanticSerializationError, to_json

from ordersupport._runtime.context import RunContext, current_context
from ordersupport._runtime.resuming import Restartable, current_steps, once, until_finished
from ordersupport._runtime.threads import GaveUp, wait_for
from ordersupport.messages import ToolCall
from ordersupport.model import ModelError

T = TypeVar("T")

MAX_RESULT_CHARACTERS = 100_000
THREAD_ADVICE = "If it must run on the caller's thread, make it with Tool(..., same_thread=True)."


class UnusableResult(ValueError):
    """The handler has done its work, but a model cannot be sent what it returned."""


class _Tool(Protocol):
    name: str
    handler: Callable[..., Any]
    timeout_seconds: float
    same_thread: bool


@dataclass
class _Finished(Generic[T]):
    value: T


def reason_not_to_start(context: RunContext) -> str | None:
    """A call that started in time is not refused when it is resumed after the deadline."""
    return once("start a call", context.reason_to_stop)


def call_gate(gate: Callable[[ToolCall], T], call: ToolCall) -> T:
    def ask() -> T:
        refusal = gate(call)
        # The data may have changed during a pause, so that the gate now refuses without asking.
        if refusal is not None and (steps := current_steps()):
            steps.drop_the_rest()
        return refusal

    return until_finished(("gate", call.name, call.arguments), ask)


def call_handler(
    tool: _Tool, arguments: dict[str, Any], finish: Callable[[Any], T], context: RunContext
) -> T:
    """`finish` of the handler's value. Raises GaveUp if it is late, or `context` stops first.

    A lazy value does its work when it is read, so `finish` is within the time limit too.
    """
    if isinstance(tool, Restartable):
        return _call_handler(tool, arguments, finish, context)
    name = ("handler", tool.name, arguments)
    finished: T = once(name, _call_handler, tool, arguments, finish, context)
    return finished


def _call_handler(
    tool: _Tool, arguments: dict[str, Any], finish: Callable[[Any], T], context: RunContext
) -> T:
    context, same_thread = context.limited(monotonic() + tool.timeout_seconds), tool.same_thread

    def work() -> Any:
        value = tool.handler(**arguments)
        return value if isawaitable(value) else _Finished(finish(value))

    def wait(job: Callable[[], Any]) -> Any:
        return context.run(wait_for, job, context.deadline, context.is_cancelled, same_thread)

    try:
        value = wait(work)
        finished: T = value.value if isinstance(value, _Finished) else wait(lambda: finish(value))
    except ModelError as error:
        if error.reason in ("deadline", "cancelled"):  # a model inside the handler noticed first
            raise GaveUp from error
        raise
    except Exception as error:
        if not same_thread and re.search(r"\bthread\b", str(error)):  # as sqlite3 says
            error.add_note(THREAD_ADVICE)
        raise
    return finished


def as_text(content: Any) -> str:
    """The text that a model is sent. Raises UnusableResult if it is empty, too long or not JSON."""
    text = content if isinstance(content, str) else _as_json(_read_whole(content))
    if content is None or not text.strip():
        raise UnusableResult('It returned nothing. Return some text, such as "Done."')
    if len(text) > MAX_RESULT_CHARACTERS:
        raise UnusableResult(f"It returned over {MAX_RESULT_CHARACTERS:,} characters. Return less.")
    return text


def _read_whole(value: Any) -> Any:
    """The value, with a list in place of each iterator. Reading stops when the call does."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: _read_whole(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_read_whole(each) for each in value]
    if not isinstance(value, Iterator):
        return value
    items, context = [], current_context()
    while not context.reason_to_stop():
        try:
            items.append(next(value))
        except StopIteration:
            return _read_whole(items)
        if len(items) > MAX_RESULT_CHARACTERS:  # it may be endless, and its work is not finished
            raise ValueError(f"It gave over {MAX_RESULT_CHARACTERS:,} items. Return fewer.")
    raise GaveUp


def _as_json(content: Any) -> str:
    try:
        return to_json(content, fallback=_from_numpy).decode()
    except (PydanticSerializationError, UnusableResult) as error:
        raise UnusableResult(f"Its result is not JSON: {error}") from None


def _from_numpy(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    raise UnusableResult(f"Return text, a dict or a list, and not a {type(value).__name__}.")
