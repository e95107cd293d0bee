"""OpenAI's Responses API, which Ollama, llama.cpp and vLLM also serve."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from ordersupport.messages import Message, Reply, StopReason, ToolCall
from ordersupport.model import Requirement, ToolSpec
from ordersupport.providers.http import HttpModel
from ordersupport.providers.replies import read_call, token_parts
from ordersupport.providers.request_body import system_text, tool_fields, with_calls
from ordersupport.providers.schemas import for_openai
from ordersupport.providers.streams import Collecting, Events

UNFINISHED = ("incomplete", "in_progress")
LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
MODEL_WITHOUT_REASONING = re.compile(r"gpt-[34]")


class OutputPart(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None


class OutputItem(BaseModel):
    type: str
    status: str | None = None
    phase: str | None = None
    content: list[OutputPart] | None = None
    call_id: str | int | None = None
    name: str = ""
    arguments: Any = None


class ResponsesUsage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None


class IncompleteDetails(BaseModel):
    reason: str | None = None


class ResponsesReply(BaseModel):
    output: list[OutputItem] | None
    status: str | None = None
    incomplete_details: IncompleteDetails | None = None
    usage: ResponsesUsage | None = None

    def raw_stop(self) -> str | None:
        if self.incomplete_details and self.incomplete_details.reason:
            return self.incomplete_details.reason
        if self.status == "completed":  # believed only if no item says otherwise
            statuses = (item.status for item in self.output or () if item.type != "reasoning")
            return next((each for each in statuses if each in UNFINISHED), self.status)
        return self.status


class ResponsesModel(HttpModel):
    provider = "openai-responses"
    path = "/responses"

    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], required: Requirement
    ) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self.settings.model,
            "input": [i for each in messages if each.role != "system" for i in write_items(each)],
            "max_output_tokens": self.settings.max_output_tokens,
            "store": False,  # the default keeps the conversation on the server for 30 days
        }
        if not MODEL_WITHOUT_REASONING.match(self.settings.model):
            request["include"] = ["reasoning.encrypted_content"]  # unstored, it must be sent back
        if system := system_text(messages):
            request["instructions"] = system
        if tools:  # without `strict`, the server makes optional arguments required
            request["tools"] = [
                {"type": "function", **tool_fields(t), "strict": False} for t in tools
            ]
        request |= self.settings.temperature_field(self.service.refuses_temperature)
        if required.schema:
            request["text"] = {"format": {"type": "json_schema", **for_openai(required.schema)}}
        if required.tool:
            request["tool_choice"] = "required"
        return request

    def read_reply(self, body: dict[str, Any], required: Requirement) -> Reply:
        response = ResponsesReply.model_validate(body)
        items, usage = response.output or [], response.usage or ResponsesUsage()
        said = [item for item in items if item.type == "message"]
        answers = [item for item in said if item.phase != "commentary"]
        parts = [part for item in answers or said for part in item.content or ()]
        raw_stop = response.raw_stop()
        stop = self.stop_for(raw_stop)
        if any(part.type == "refusal" for item in said for part in item.content or ()):
            stop = StopReason.REFUSAL  # a refusal comes under "completed"
        elif stop == StopReason.END_TURN and said and not answers:
            stop = StopReason.TOOL_USE  # commentary announces a call, and is never the answer
        calls = [item for item in items if item.type == "function_call"]
        return Reply(
            stop=stop,
            text="".join(part.text or part.refusal or "" for part in parts),
            calls=tuple(read_call(call.call_id, call.name, call.arguments) for call in calls),
            raw_stop=raw_stop,
            prompt_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            native={self.provider: body["output"]},
            **token_parts(body.get("usage")),
        )

    def collect(self, events: Events) -> Collecting:
        """The last event contains the whole reply, so the others matter only for showing text."""
        items = []
        for event in events:
            kind = event.get("type", "")
            if kind in ("response.output_text.delta", "response.refusal.delta"):
                if event["delta"]:
                    yield event["delta"]
            elif kind.endswith(".delta"):
                yield ""
            elif kind == "response.output_item.done":
                items.append(event["item"])
        response: dict[str, Any] = event["response"]
        if kind != "response.completed" and response.get("status") in (None, "completed"):
            response["status"] = kind.removeprefix("response.")
        return response | {"output": response.get("output") or items}

    @staticmethod
    def is_last(event: Any) -> bool:
        return isinstance(event, dict) and event.get("type") in LAST_EVENTS


def write_items(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        result = {"call_id": message.call_id, "output": message.text}
        return [{"type": "function_call_output", **result}]
    plain = [{"role": message.role, "content": message.text}] if message.text else []
    items = message.native.get(ResponsesModel.provider) or plain
    return with_calls(items, "function_call", list(map(write_call, message.calls)))


def write_call(call: ToolCall) -> dict[str, Any]:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}
