"""Calls a tool's handler within a time limit, and turns what it returns into text."""

import re
from collections.abc import Callable
from inspect import isgenerator
from itertools import islice
from typing import Any

from pydantic_core import to_json

from ordersupport._runtime.context import RunContext
from ordersupport._runtime.threads import GaveUp, wait_for
from ordersupport.model import ModelError

MAX_RESULT_CHARACTERS = 100_000
THREAD_ADVICE = "If it must run on the caller's thread, make it with Tool(..., same_thread=True)."


def call_handler(
    handler: Callable[..., Any], arguments: dict[str, Any], context: RunContext, same_thread: bool
) -> Any:
    """The handler's value. Raises GaveUp if `context` runs out of time or is cancelled first."""

    def work() -> Any:
        value = handler(**arguments)
        # A generator does its work when it is read, so read it within the time limit.
        return list(islice(value, MAX_RESULT_CHARACTERS)) if isgenerator(value) else value

    try:
        return context.run(wait_for, work, context.deadline, context.is_cancelled, same_thread)
    except ModelError as error:
        if error.reason in ("deadline", "cancelled"):  # a model inside the handler noticed first
            raise GaveUp from error
        raise
    except Exception as error:
        if not same_thread and re.search(r"\bthread\b", str(error)):  # as sqlite3 says
            error.add_note(THREAD_ADVICE)
        raise


def as_text(content: Any, tool_name: str) -> str:
    """The text that a model is sent. Raises if the content is empty, too long or not JSON."""
    text = content if isinstance(content, str) else to_json(content, fallback=_from_numpy).decode()
    if content is None or not text.strip():
        raise ValueError(f"{tool_name} returned nothing, which a model would take for success.")
    if len(text) > MAX_RESULT_CHARACTERS:
        raise ValueError(f"{tool_name} returned over {MAX_RESULT_CHARACTERS:,} characters.")
    return text


def _from_numpy(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} is not JSON. Return text, a dict or a list.")
