"""Ollama's own API, /api/chat."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from ordersupport.messages import Message, Reply, ToolCall
from ordersupport.model import Requirement, ToolSpec
from ordersupport.providers.http import HttpModel
from ordersupport.providers.replies import CalledFunction, FunctionCall
from ordersupport.providers.request_body import chat_message, function_spec
from ordersupport.providers.streams import Collecting, Events
from ordersupport.storage.jsonfile import parse_json


class OllamaMessage(BaseModel):
    content: str | None = None
    tool_calls: list[FunctionCall] | None = None


class OllamaReply(BaseModel):
    message: OllamaMessage
    done: bool = False
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None


class OllamaModel(HttpModel):
    provider = "ollama"
    path = "/api/chat"
    how_to_start = "Start Ollama with `ollama serve`, or correct OLLAMA_BASE_URL."

    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], required: Requirement
    ) -> dict[str, Any]:
        schema = _schema_of_a_call(tools[0]) if required.tool else required.schema
        request = {
            "model": self.settings.model,
            "messages": [write_message(message) for message in messages],
            "tools": [function_spec(tool) for tool in tools],
            "stream": False,
            "think": False,
            # Left on, these two drop the oldest messages in silence: often the question itself.
            "truncate": False,
            "shift": False,
            "options": {
                **self.settings.temperature_field(),
                "num_predict": self.settings.max_output_tokens,
                "num_ctx": self.settings.context_tokens,
            },
        }
        return request | {"format": schema} if schema else request

    def read_reply(self, body: dict[str, Any], required: Requirement) -> Reply:
        response = OllamaReply.model_validate(body)
        if required.tool and (call := _forced_call(response.message, required.tool)):
            body = body | {"message": body["message"] | {"content": "", "tool_calls": [call]}}
            response = OllamaReply.model_validate(body)
        raw_stop = response.done_reason if response.done else "done: false"
        return Reply(
            stop=self.stop_for(raw_stop),
            text=response.message.content or "",
            calls=tuple(call.read() for call in response.message.tool_calls or ()),
            raw_stop=raw_stop,
            prompt_tokens=response.prompt_eval_count,
            output_tokens=response.eval_count,
            native={"ollama": body["message"]},
        )

    def collect(self, events: Events) -> Collecting:
        """Every line is a small reply. Calls come whole, and the last line has the counts."""
        content, thinking = [], []
        calls: list[Any] = []
        for event in events:
            message = event.get("message") or {}
            content.append(message.get("content") or "")
            thinking.append(message.get("thinking") or "")
            calls.extend(message.get("tool_calls") or ())
            if content[-1] or thinking[-1] or message.get("tool_calls"):
                yield content[-1]
        whole = {"role": "assistant", "content": "".join(content)}
        optional = {"thinking": "".join(thinking), "tool_calls": calls}
        return event | {"message": whole | {k: v for k, v in optional.items() if v}}

    @staticmethod
    def is_last(event: Any) -> bool:
        return isinstance(event, dict) and event.get("done") is True


def _schema_of_a_call(tool: ToolSpec) -> dict[str, Any]:
    """This API has no tool choice. So a tool is forced by making the text fit this schema."""
    arguments = dict(tool.parameters)
    shared = {"$defs": arguments.pop("$defs")} if "$defs" in arguments else {}
    fields = {"name": {"enum": [tool.name]}, "arguments": arguments}
    return {"type": "object", "properties": fields, "required": list(fields), **shared}


def _forced_call(message: OllamaMessage, tool_name: str) -> dict[str, Any] | None:
    """The call of the forced tool, if the server left it in the text."""
    try:
        function = CalledFunction.model_validate(parse_json(message.content or "", strict=True))
    except ValueError:
        return None
    is_the_call = function.name == tool_name and not message.tool_calls
    return {"function": function.model_dump()} if is_the_call else None


def write_message(message: Message) -> dict[str, Any]:
    written = chat_message(message, "ollama", write_call)
    return written | {"tool_name": message.tool_name} if message.role == "tool" else written


def write_call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
