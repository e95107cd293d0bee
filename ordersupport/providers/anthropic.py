"""Anthropic's Messages API, which Ollama and llama.cpp also serve."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from ordersupport.messages import Message, Reply, ToolCall
from ordersupport.model import Requirement, ToolSpec, current_requirement
from ordersupport.providers.http import HttpModel
from ordersupport.providers.replies import read_call, token_parts
from ordersupport.providers.request_body import system_text, with_calls, with_schema_in_words
from ordersupport.providers.schemas import for_a_tool, for_anthropic
from ordersupport.providers.streams import Collecting, Events

THINKING_TYPES = ("thinking", "redacted_thinking")
PREFIX = "anthropic_prefix"  # in `native`: a hash of all that came before a reply's thinking

# The field that each kind of delta adds to.
DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class ContentBlock(BaseModel):
    type: str
    text: str | None = None
    id: str | int | None = None
    name: str = ""
    input: Any = None


class AnthropicUsage(BaseModel):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None

    def prompt_tokens(self) -> int | None:
        """`input_tokens` leaves out what the cache held, but the model read that too."""
        cached = (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        return None if self.input_tokens is None else self.input_tokens + cached


class AnthropicReply(BaseModel):
    content: list[ContentBlock] | None
    stop_reason: str | None = None
    usage: AnthropicUsage | None = None


class AnthropicModel(HttpModel):
    provider = "anthropic"
    path = "/v1/messages"

    def headers(self) -> dict[str, str]:
        key = {"x-api-key": self.settings.api_key} if self.settings.api_key else {}
        return {"anthropic-version": "2023-06-01", **key}

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        """Thinking is left out once the instructions, the tools or an earlier message change."""
        if not self.service.binds_thinking:
            return super().reply(messages, tools)
        instructions = [each for each in messages if each.role == "system"]
        start = self.write_request(instructions, tools, current_requirement())
        prefix = sha256(json.dumps([start.get("system"), start.get("tools")]).encode())
        sendable = []
        for message in messages:
            if message.native.get(PREFIX) not in (None, prefix.hexdigest()):
                message = _without_thinking(message)
            sendable.append(message)
            prefix.update(json.dumps([message.role, write_blocks(message)]).encode())
        reply = super().reply(sendable, tools)
        if any(block["type"] in THINKING_TYPES for block in reply.native["anthropic"] or ()):
            return replace(reply, native=reply.native | {PREFIX: prefix.hexdigest()})
        return reply

    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], required: Requirement
    ) -> dict[str, Any]:
        schema = for_anthropic(required.schema) if required.schema else None
        if required.schema and not schema:
            messages = with_schema_in_words(messages, required.schema)
        conversation = [message for message in messages if message.role != "system"]
        # Tool results count as the user's, and those of one reply must share one message.
        turns = groupby(conversation, lambda m: "assistant" if m.role == "assistant" else "user")
        request: dict[str, Any] = {
            "model": self.settings.model,
            "max_tokens": self.settings.max_output_tokens,
            "messages": [
                {"role": role, "content": [block for each in turn for block in write_blocks(each)]}
                for role, turn in turns
            ],
        }
        if system := system_text(messages):
            request["system"] = system
        if tools:
            request["tools"] = list(map(write_tool, tools))
        request |= self.settings.temperature_field(self.service.refuses_temperature)
        if schema:
            request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        if required.tool:
            request["tool_choice"] = {"type": "any"}
        return request

    def read_reply(self, body: dict[str, Any], required: Requirement) -> Reply:
        response = AnthropicReply.model_validate(body)
        blocks, usage = response.content or [], response.usage or AnthropicUsage()
        return Reply(
            stop=self.stop_for(response.stop_reason),
            text="".join(block.text or "" for block in blocks if block.type == "text"),
            calls=tuple(read_call(b.id, b.name, b.input) for b in blocks if b.type == "tool_use"),
            raw_stop=response.stop_reason,
            prompt_tokens=usage.prompt_tokens(),
            output_tokens=usage.output_tokens,
            native={"anthropic": body["content"]},
            **token_parts(body.get("usage")),
        )

    def collect(self, events: Events) -> Collecting:
        """Blocks are found by index, because some servers keep several open at once."""
        blocks: dict[int, dict[str, Any]] = {}
        pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
        usage: dict[str, Any] = {}
        stop_reason = None
        for event in events:
            kind = event.get("type")
            if kind == "content_block_delta":
                if field := DELTA_FIELDS.get(event["delta"]["type"]):
                    pieces[event["index"], field].append(piece := event["delta"][field])
                    yield piece if field == "text" else ""
            elif kind == "content_block_start":
                if event["index"] in blocks:
                    raise ValueError("a second block at this index would replace the first")
                block = blocks[event["index"]] = event["content_block"]
                if block["type"] == "tool_use" or block.get("text"):
                    yield "" if block["type"] == "tool_use" else block["text"]
            elif kind == "message_start":
                usage |= _known_counts(event["message"])
                usage.pop("output_tokens", None)  # only a placeholder at this point
            elif kind == "message_delta":
                stop_reason = event["delta"].get("stop_reason") or stop_reason
                usage |= _known_counts(event)
        for (index, field), texts in pieces.items():
            _add_to_block(blocks[index], field, "".join(texts))
        content = [blocks[index] for index in sorted(blocks)]
        return {"content": content, "stop_reason": stop_reason, "usage": usage}

    @staticmethod
    def is_last(event: Any) -> bool:
        return isinstance(event, dict) and event.get("type") == "message_stop"


def _without_thinking(message: Message) -> Message:
    blocks = message.native.get("anthropic") or ()
    kept = [block for block in blocks if block["type"] not in THINKING_TYPES]
    return replace(message, native={"anthropic": kept})


def _known_counts(holder: dict[str, Any]) -> dict[str, Any]:
    return {name: count for name, count in (holder.get("usage") or {}).items() if count is not None}


def _add_to_block(block: dict[str, Any], field: str, text: str) -> None:
    if field != "partial_json":
        block[field] = (block.get(field) or "") + text
    elif text:  # arguments that are cut off stay as they came, and are never repaired
        call = read_call("", "", text)
        block["input"] = call.unreadable_arguments or call.arguments


def write_blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
        return [{**result, "is_error": True} if message.is_error else result]
    blocks = message.native.get("anthropic") or [{"type": "text", "text": message.text}]
    # The API refuses a block of blank text.
    blocks = [b for b in blocks if b["type"] != "text" or (b.get("text") or "").strip()]
    return with_calls(blocks, "tool_use", list(map(write_call, message.calls)))


def write_tool(tool: ToolSpec) -> dict[str, Any]:
    schema = for_a_tool(tool.parameters)
    return {"name": tool.name, "description": tool.description, "input_schema": schema}


def write_call(call: ToolCall) -> dict[str, Any]:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
