"""Chat completions, as OpenAI, llama.cpp, vLLM, LM Studio and Ollama's /v1 serve them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from ordersupport.messages import Message, Reply, StopReason
from ordersupport.model import ToolSpec
from ordersupport.providers.http import HttpModel
from ordersupport.providers.replies import FunctionCall, function_spec, with_originals

STOPS = {
    "stop": StopReason.END_TURN,
    "tool_calls": StopReason.TOOL_USE,
    "length": StopReason.OUTPUT_LIMIT,
    "content_filter": StopReason.REFUSAL,
}

# OpenAI's reasoning models refuse `temperature` and `max_tokens`. Other servers need both.
OPENAI_REASONING_MODEL = re.compile(r"o\d|gpt-[5-9]")


class ContentPart(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    content: str | list[ContentPart] | None = None
    refusal: str | None = None
    tool_calls: list[FunctionCall] | None = None


class Choice(BaseModel):
    message: ChatMessage
    finish_reason: str | None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None


class OpenAIModel(HttpModel):
    provider = "openai"
    path = "/chat/completions"

    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> dict[str, Any]:
        model, limit = self.settings.model, self.settings.max_output_tokens
        request: dict[str, Any] = {"model": model, "messages": list(map(write_message, messages))}
        if tools:
            request["tools"] = [function_spec(tool) for tool in tools]
        if self.settings.host == "api.openai.com" or OPENAI_REASONING_MODEL.match(model):
            return request | {"max_completion_tokens": limit}
        return request | {"max_tokens": limit, "temperature": 0}

    def read_reply(self, body: dict[str, Any]) -> Reply:
        completion = Completion.model_validate(body)
        choice, usage = completion.choices[0], completion.usage or Usage()
        message, text = choice.message, choice.message.content
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        stop = STOPS.get(choice.finish_reason or "", StopReason.UNKNOWN)
        return Reply(
            stop=StopReason.REFUSAL if message.refusal else stop,  # a refusal comes under "stop"
            text=text or message.refusal or "",
            calls=tuple(call.read() for call in message.tool_calls or ()),
            raw_stop=choice.finish_reason,
            prompt_tokens=usage.prompt_tokens,
            output_tokens=usage.completion_tokens,
            native={"openai": body["choices"][0]["message"]},
        )


def write_message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    original = message.native.get("openai", {})  # keeps the reasoning, under whatever name
    written = {**original, "role": message.role, "content": original.get("content") or message.text}
    written.pop("tool_calls", None)  # an empty list is refused
    if message.calls:
        written["tool_calls"] = [
            {
                **sent,
                "id": call.id,
                "type": "function",
                # Unreadable arguments go back as {}, or every later request would fail.
                "function": {
                    **sent.get("function", {}),
                    "name": call.name,
                    "arguments": json.dumps(call.arguments, ensure_ascii=False),
                },
            }
            for call, sent in with_originals(message, original.get("tool_calls"))
        ]
    return written
