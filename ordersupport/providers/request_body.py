"""The rules for writing a request's body that hold in more than one format."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from ordersupport.messages import Message, ToolCall
from ordersupport.model import ToolSpec
from ordersupport.providers.schemas import for_a_tool
from ordersupport.storage.reasoning_fields import REDACTED, without_redacted_reasoning

# Each API's name for the output limit. `extra_body` may change the name or the number.
LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")

Json = dict[str, Any]


def system_text(messages: Sequence[Message]) -> str:
    return "\n\n".join(each.text for each in messages if each.role == "system")


def with_schema_in_words(messages: Sequence[Message], schema: Json) -> Sequence[Message]:
    """For a server that cannot enforce the schema: the instructions ask for it."""
    written = json.dumps(schema, ensure_ascii=False)
    if written in system_text(messages):
        return messages
    words = f"{system_text(messages)}\n\nReply only with JSON that fits this schema: {written}"
    return [Message("system", words.lstrip()), *(m for m in messages if m.role != "system")]


def tool_fields(tool: ToolSpec) -> Json:
    return vars(tool) | {"parameters": for_a_tool(tool.parameters)}


def function_spec(tool: ToolSpec) -> Json:
    return {"type": "function", "function": tool_fields(tool)}


def chat_message(message: Message, api: str, write_call: Callable[[ToolCall], Json]) -> Json:
    """A message for Ollama or Chat Completions. Its reasoning and signatures go back with it."""
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    original = message.native.get(api, {})
    written = {**original, "role": message.role, "content": original.get("content") or message.text}
    received = written.pop("tool_calls", None) or ()  # an empty list is refused
    if len(received) > len(message.calls):
        received = _distinct(received)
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
    is_repeated = [part.get("type") for part in parts].count(call_type) > len(calls)
    for part in _distinct(parts) if is_repeated else parts:
        if part.get("type") != call_type:
            written.append(part)
        elif call := next(remaining, None):
            written.append(part | call)
    return [*written, *remaining]


def _distinct(parts: Sequence[Json]) -> list[Json]:
    """A call that the server repeated has run once, so it goes back once."""
    return list({json.dumps(part, sort_keys=True): part for part in parts}.values())


def merged_with(request: Json, extra: Json) -> Json:
    """`extra` laid over the request, object by object. None removes a field."""
    merged = dict(request)
    for name, value in extra.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = merged_with(merged[name], value)
        else:
            merged[name] = value
    return merged


def output_limit_of(request: Json) -> int | None:
    options = request.get("options")
    fields = request | options if isinstance(options, dict) else request
    limits = map(fields.get, LIMIT_FIELDS)
    return min((each for each in limits if isinstance(each, int) and each > 0), default=None)


def with_history(request: Any, change: Callable[[list[Any]], list[Any]]) -> Any:
    """The request with its history changed, under whichever name its API has for that."""
    if not isinstance(request, dict):
        return request
    names = (name for name in ("messages", "input") if isinstance(request.get(name), list))
    return request | {name: change(request[name]) for name in names}


def encoded(request: Json) -> bytes:
    content = _as_json(request)
    if REDACTED.encode() in content:  # part of the history may come from a saved run or a recording
        return _as_json(with_history(request, without_redacted_reasoning))
    return content


def _as_json(request: Json) -> bytes:
    try:
        return to_json(request, inf_nan_mode="null")
    except PydanticSerializationError:  # half of a surrogate pair, which UTF-8 cannot hold
        halves = json.dumps(request, ensure_ascii=False).encode("utf-16", "surrogatepass")
        return to_json(json.loads(halves.decode("utf-16", "replace")), inf_nan_mode="null")
