"""Chat completions, as OpenAI, llama.cpp, vLLM, LM Studio and Ollama's /v1 serve them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, Field

from ordersupport.messages import Message, Reply, StopReason, ToolCall
from ordersupport.model import Requirement, ToolSpec
from ordersupport.providers.http import HttpModel
from ordersupport.providers.output_schemas import for_openai
from ordersupport.providers.replies import FunctionCall, read_call
from ordersupport.providers.request_parts import chat_message, function_spec
from ordersupport.providers.settings import Settings
from ordersupport.providers.streams import DONE, Collecting, Events

STOPS = {
    "stop": StopReason.END_TURN,
    "tool_calls": StopReason.TOOL_USE,
    "length": StopReason.OUTPUT_LIMIT,
    "content_filter": StopReason.REFUSAL,
}

# OpenAI's reasoning models refuse `temperature` and `max_tokens`. Other servers need both.
OPENAI_REASONING_MODEL = re.compile(r"o\d|gpt-[5-9]")

# The fields of a streamed message that arrive in pieces. Any other field arrives whole.
JOINED_FIELDS = ("content", "refusal", "reasoning", "reasoning_content")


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


class Completion(BaseModel):
    choices: list[CompletionChoice] = Field(min_length=1)
    usage: CompletionUsage | None = None


class StreamedCall:
    """One call, as its fragments arrive."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}  # the id, the type and any signature
        self.name = ""
        self.arguments: list[str] = []

    def add(self, fragment: dict[str, Any]) -> None:
        self.fields |= {k: v for k, v in fragment.items() if v and k not in ("index", "function")}
        name, arguments = _name_and_arguments(fragment)
        if name != self.name:  # some servers repeat the name in every fragment
            self.name += name
        self.arguments.append(arguments)

    def ends_before(self, fragment: dict[str, Any]) -> bool:
        """Whether this fragment opens another call. Some servers give every call the same index."""
        if fragment.get("id") and self.fields.get("id") not in (None, fragment["id"]):
            return True
        name, arguments = _name_and_arguments(fragment)
        if not (name and arguments.startswith("{")):
            return False
        so_far = "".join(self.arguments)
        return bool(so_far) and read_call("", name, so_far).unreadable_arguments is None

    def whole(self) -> dict[str, Any]:
        return self.fields | {"function": {"name": self.name, "arguments": "".join(self.arguments)}}


def _name_and_arguments(fragment: dict[str, Any]) -> tuple[str, str]:
    function = fragment.get("function") or {}
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return function.get("name") or "", arguments


class StreamedMessage:
    """One message, as its deltas arrive."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {"role": "assistant", "content": None}
        self.pieces: dict[str, list[str]] = defaultdict(list)
        self.calls: list[StreamedCall] = []
        self.open_calls: dict[tuple[str, Any], StreamedCall] = {}

    def add(self, delta: dict[str, Any]) -> Iterator[str]:
        """Take one delta, and yield its text, or "" for other output."""
        for name, value in delta.items():
            if value == "" and name in JOINED_FIELDS:
                self.pieces[name].append("")  # some servers want even empty reasoning sent back
            if not value or name == "role":
                continue
            if name == "tool_calls":
                for fragment in value:
                    self._call_for(fragment).add(fragment)
            elif name in JOINED_FIELDS:
                if isinstance(value, list):
                    value = "".join(part["text"] for part in value if part["type"] == "text")
                self.pieces[name].append(value)
            elif isinstance(value, list):
                self.fields.setdefault(name, []).extend(value)
            else:
                self.fields[name] = value
            yield value if name in ("content", "refusal") else ""

    def _call_for(self, fragment: dict[str, Any]) -> StreamedCall:
        """Fragments of several calls may alternate. They go by index, else by id, else in order."""
        keys = [(name, fragment.get(name)) for name in ("index", "id")]
        keys = [key for key in keys if key[1] not in (None, "")] + [("latest", None)]
        call = self.open_calls.get(keys[0])
        if call is None or call.ends_before(fragment):
            self.calls.append(call := StreamedCall())
        self.open_calls |= dict.fromkeys(keys, call)
        return call

    def whole(self) -> dict[str, Any]:
        texts = {name: "".join(pieces) for name, pieces in self.pieces.items()}
        calls = {"tool_calls": [call.whole() for call in self.calls]} if self.calls else {}
        return self.fields | texts | calls


class OpenAIModel(HttpModel):
    provider = "openai"
    path = "/chat/completions"
    # Without the usage, a cut-off reply with a false stop reason would pass.
    stream_fields = {"stream": True, "stream_options": {"include_usage": True}}

    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], required: Requirement
    ) -> dict[str, Any]:
        written = [chat_message(each, "openai", write_call) for each in messages]
        request: dict[str, Any] = {"model": self.settings.model, "messages": written}
        if tools:
            request["tools"] = list(map(function_spec, tools))
        reasons = may_be_reasoning_model(self.settings)
        limit_field = "max_completion_tokens" if reasons else "max_tokens"
        request[limit_field] = self.settings.max_output_tokens
        request |= self.settings.temperature_field(refused=reasons)
        if required.schema:
            schema = for_openai(required.schema)
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if required.tool:
            request["tool_choice"] = "required"
        return request

    def read_reply(self, body: dict[str, Any], required: Requirement) -> Reply:
        completion = Completion.model_validate(body)
        choice, usage = completion.choices[0], completion.usage or CompletionUsage()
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

    def collect(self, events: Events) -> Collecting:
        message, finish_reason, usage = StreamedMessage(), None, None
        for event in events:
            usage = event.get("usage") or usage  # it comes after the stop reason
            for choice in event.get("choices") or ():
                if not choice.get("index"):
                    if finish_reason in (None, "stop", "tool_calls"):  # never undo a cut-off
                        finish_reason = choice.get("finish_reason") or finish_reason
                    yield from message.add(choice.get("delta") or {})
                    break
        choice = {"message": message.whole(), "finish_reason": finish_reason}
        return {"choices": [choice], "usage": usage}

    @staticmethod
    def is_last(event: Any) -> bool:
        return bool(event == DONE)


def may_be_reasoning_model(settings: Settings) -> bool:
    return bool(
        settings.host == "api.openai.com"
        or OPENAI_REASONING_MODEL.match(settings.model)
        or settings.extra_body.get("max_completion_tokens")  # an Azure deployment has any name
    )


def write_call(call: ToolCall) -> dict[str, Any]:
    """Unreadable arguments go back as {}, or every later request would fail."""
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}
