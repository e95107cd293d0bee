"""The rules for reading a reply that hold in every format."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from ordersupport.messages import Reply, StopReason, ToolCall
from ordersupport.model import ToolSpec
from ordersupport.providers.leaks import looks_like_a_call
from ordersupport.storage.jsonfile import parse_json
from ordersupport.storage.reasoning import without_reasoning


class CalledFunction(BaseModel):
    name: str
    arguments: Any = None


class FunctionCall(BaseModel):
    """A call as Ollama and OpenAI both write it."""

    id: str | int | None = None
    function: CalledFunction

    def read(self) -> ToolCall:
        return read_call(self.id, self.function.name, self.function.arguments)


def read_call(call_id: str | int | None, name: str, arguments: Any) -> ToolCall:
    """Servers send arguments as an object, as JSON text, or not at all, whatever their API says."""
    parsed = arguments
    if isinstance(arguments, str):
        with suppress(ValueError):
            parsed = parse_json(arguments.strip() or "null", strict=True)
    if parsed is None or isinstance(parsed, dict):
        return ToolCall(str(call_id or ""), name, parsed or {})
    return ToolCall(str(call_id or ""), name, {}, unreadable_arguments=str(arguments))


def correct_reply(reply: Reply, max_output_tokens: int, tools: Sequence[ToolSpec]) -> Reply:
    """The reply without inline reasoning, and with the stop reason that its content shows."""
    answer, stop = without_reasoning(reply.text), reply.stop
    if stop in (StopReason.END_TURN, StopReason.TOOL_USE):
        # Some servers label a cut-off as a tool request. Only the token count shows it.
        if (reply.output_tokens or 0) >= max_output_tokens:
            stop = StopReason.OUTPUT_LIMIT
        elif reply.calls:
            stop = StopReason.TOOL_USE
        elif looks_like_a_call(answer or reply.text, tools):
            stop = StopReason.LEAKED_CALL
    is_right = (answer, stop) == (reply.text, reply.stop)
    return reply if is_right else replace(reply, text=answer, stop=stop)
