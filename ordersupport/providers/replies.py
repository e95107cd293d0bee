"""The rules for reading a reply that hold in every format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from ordersupport.messages import Message, Reply, StopReason, ToolCall
from ordersupport.model import ToolSpec
from ordersupport.storage.redaction import INLINE_REASONING

# How model families mark a call. Seeing one in the text means that the server failed to parse it.
_CALL_MARKUP = re.compile(
    r"<\|?(tool_call|function_call|function=|invoke name=|python_tag)"
    r"|\[TOOL_(CALLS|REQUEST)\]|```tool_(code|call)|\bcall:\w+\{"
)
_JSON_NAME = re.compile(r"""["'](name|function|tool)["']\s*:\s*["']""")
_JSON_ARGUMENTS = re.compile(r"""["'](arguments|parameters|args|input)["']\s*:""")


class Function(BaseModel):
    name: str
    arguments: Any = None


class FunctionCall(BaseModel):
    """A call as Ollama and OpenAI both write it."""

    id: str | int | None = None
    function: Function

    def read(self) -> ToolCall:
        return read_call(self.id, self.function.name, self.function.arguments)


def read_call(call_id: str | int | None, name: str, arguments: Any) -> ToolCall:
    """Servers send arguments as an object, as JSON text, or not at all, whatever their API says."""
    parsed = arguments
    if isinstance(arguments, str):
        try:
            parsed = from_json(arguments.strip() or "null", allow_inf_nan=False)
        except ValueError:
            parsed = arguments
    if parsed is None or isinstance(parsed, dict):
        return ToolCall(str(call_id or ""), name, parsed or {})
    return ToolCall(str(call_id or ""), name, {}, unreadable_arguments=str(arguments))


def function_spec(tool: ToolSpec) -> dict[str, Any]:
    """A tool as Ollama and OpenAI both want it described."""
    return {"type": "function", "function": vars(tool)}


def with_originals(message: Message, originals: Any) -> list[tuple[ToolCall, dict[str, Any]]]:
    """Each call beside what the server sent for it, which may hold a signature to send back."""
    if len(originals or ()) != len(message.calls):
        originals = [{}] * len(message.calls)
    return list(zip(message.calls, originals or (), strict=True))


def distrust(reply: Reply, max_output_tokens: int, tools: Sequence[ToolSpec]) -> Reply:
    """Correct a reply whose label says that all is well, when its content says otherwise."""
    if reasoning := INLINE_REASONING.match(reply.text):
        reply = replace(reply, text=reply.text[reasoning.end() :])
    if reply.stop not in (StopReason.END_TURN, StopReason.TOOL_USE):
        return reply
    # Some servers label a cut-off as a tool request. The token count gives it away.
    if (reply.output_tokens or 0) >= max_output_tokens:
        return replace(reply, stop=StopReason.OUTPUT_LIMIT)
    if reply.calls:
        return replace(reply, stop=StopReason.TOOL_USE)
    if _looks_like_a_call(reply.text, tools):
        return replace(reply, stop=StopReason.LEAKED_CALL)
    return reply


def _looks_like_a_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    opening = text.lstrip(" \n`[")
    return bool(
        _CALL_MARKUP.search(text)
        or (_JSON_NAME.search(text) and _JSON_ARGUMENTS.search(text))
        or any(opening.startswith((f"{tool.name}(", f"{tool.name}{{")) for tool in tools)
    )
