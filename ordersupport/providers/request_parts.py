"""The parts of a request that several APIs write in the same way."""

from collections.abc import Callable, Sequence
from typing import Any

from ordersupport.messages import Message, ToolCall
from ordersupport.model import ToolSpec

Json = dict[str, Any]


def system_text(messages: Sequence[Message]) -> str:
    return "\n\n".join(each.text for each in messages if each.role == "system")


def function_spec(tool: ToolSpec) -> Json:
    return {"type": "function", "function": vars(tool)}


def chat_message(message: Message, api: str, write_call: Callable[[ToolCall], Json]) -> Json:
    """A message for Ollama or Chat Completions. Its reasoning and signatures go back with it."""
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    original = message.native.get(api, {})
    written = {**original, "role": message.role, "content": original.get("content") or message.text}
    received = written.pop("tool_calls", None) or ()  # an empty list is refused
    if len(received) != len(message.calls):
        received = [{}] * len(message.calls)
    if message.calls:
        written["tool_calls"] = [
            theirs | ours | {"function": theirs.get("function", {}) | ours["function"]}
            for theirs, ours in zip(received, map(write_call, message.calls), strict=True)
        ]
    return written


def with_calls(parts: list[Json], call_type: str, calls: list[Json]) -> list[Json]:
    """A reply's parts, with `calls` in place of those of `call_type`.

    Reasoning and its signature must go back unchanged, and in their places among the calls.
    """
    remaining, written = iter(calls), []
    for part in parts:
        if part.get("type") != call_type:
            written.append(part)
        elif call := next(remaining, None):
            written.append(part | call)
    return [*written, *remaining]
