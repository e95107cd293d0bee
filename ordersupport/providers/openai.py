"""Chat completions, as OpenAI, llama.cpp, vLLM, LM Studio and Ollama's /v1 serve them."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from ordersupport.loop import NORMAL_STOPS
from ordersupport.messages import Message, Reply, StopReason, ToolCall
from ordersupport.model import Requirement, ToolSpec
from ordersupport.providers.deltas import StreamedMessage
from ordersupport.providers.http import HttpModel
from ordersupport.providers.replies import FunctionCall, token_parts
from ordersupport.providers.request_body import chat_message, function_spec, with_schema_in_words
from ordersupport.providers.schemas import for_openai
from ordersupport.providers.services import NEVER_SENT_BACK
from ordersupport.providers.streams import DONE, Collecting, Events


class ContentPart(BaseModel):
    type: str
    text: str = ""


class CompletionMessage(BaseModel):
    content: str | list[ContentPart] | None = None
    refusal: str | None = None
    tool_calls: list[FunctionCall] | None = None


class CompletionChoice(BaseModel):
    message: CompletionMessage
    finish_reason: str | None = None


class CompletionUsage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    def unlisted_tokens(self) -> int:
        """Gemini counts thinking only in the total, and bills it as output."""
        if self.total_tokens is None or self.prompt_tokens is None:
            return 0
        return max(0, self.total_tokens - self.prompt_tokens - (self.completion_tokens or 0))


class Completion(BaseModel):
    choices: list[CompletionChoice] = Field(min_length=1)
    usage: CompletionUsage | None = None


class OpenAIModel(HttpModel):
    provider = "openai"
    path = "/chat/completions"
    # Without the usage, a cut-off reply with a false stop reason would pass.
    stream_fields = {"stream": True, "stream_options": {"include_usage": True}}

    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], required: Requirement
    ) -> dict[str, Any]:
        service, schema = self.service, required.schema
        if schema and service.refuses_json_schema:
            messages = with_schema_in_words(messages, schema)
        written = [chat_message(each, "openai", write_call) for each in messages]
        for name in (*NEVER_SENT_BACK, *service.refuses_back):
            for message in written:
                message.pop(name, None)
        request: dict[str, Any] = {"model": self.settings.model, "messages": written}
        if tools:
            request["tools"] = list(map(function_spec, tools))
        request[service.limit_field] = self.settings.max_output_tokens
        request |= self.settings.temperature_field(service.refuses_temperature)
        if request.get("temperature") == 0:
            request |= service.with_temperature_zero
        if schema and service.refuses_json_schema:
            request["response_format"] = {"type": "json_object"}
        elif schema:
            request["response_format"] = {"type": "json_schema", "json_schema": for_openai(schema)}
        if required.tool:
            request["tool_choice"] = "required"
        return request

    def read_reply(self, body: dict[str, Any], required: Requirement) -> Reply:
        completion = Completion.model_validate(body)
        choice, usage = completion.choices[0], completion.usage or CompletionUsage()
        message, text = choice.message, choice.message.content
        if isinstance(text, list):
            text = "".join(part.text for part in text if part.type == "text")
        stop, output_tokens = self.stop_for(choice.finish_reason), usage.completion_tokens
        parts = token_parts(body.get("usage"))
        if unlisted := usage.unlisted_tokens():
            output_tokens = (output_tokens or 0) + unlisted
            parts["thinking_tokens"] = parts.get("thinking_tokens") or unlisted
        return Reply(
            stop=StopReason.REFUSAL if message.refusal else stop,  # a refusal comes under "stop"
            text=text or message.refusal or "",
            calls=tuple(call.read() for call in message.tool_calls or ()),
            raw_stop=choice.finish_reason,
            prompt_tokens=usage.prompt_tokens,
            output_tokens=output_tokens,
            native={"openai": body["choices"][0]["message"]},
            **parts,
        )

    def collect(self, events: Events) -> Collecting:
        message, finish_reason, usage = StreamedMessage(), None, None
        for event in events:
            usage = event.get("usage") or usage  # it comes after the stop reason
            for choice in event.get("choices") or ():
                if not choice.get("index"):
                    word = choice.get("finish_reason")  # a later one never undoes a cut-off
                    if word and (not finish_reason or self.stop_for(finish_reason) in NORMAL_STOPS):
                        finish_reason = word
                    yield from message.add(choice.get("delta") or {})
                    break
        choice = {"message": message.whole(), "finish_reason": finish_reason}
        return {"choices": [choice], "usage": usage}

    @staticmethod
    def is_last(event: Any) -> bool:
        return bool(event == DONE)


def write_call(call: ToolCall) -> dict[str, Any]:
    """Unreadable arguments go back as {}, or every later request would fail."""
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}
