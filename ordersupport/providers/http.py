"""What the adapters share: one POST, read whole or as a stream, with named errors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, ClassVar

import httpx
from pydantic import ValidationError

from ordersupport.messages import Message, Reply, StopReason
from ordersupport.model import (
    Listener,
    ModelInfo,
    Requirement,
    ToolSpec,
    current_listener,
    current_requirement,
)
from ordersupport.providers.errors import error_in, one_line, server_error, unreadable
from ordersupport.providers.replies import check_that_all_was_read, correct_reply
from ordersupport.providers.request_body import encoded, merged_with, output_limit_of
from ordersupport.providers.retries import with_retries
from ordersupport.providers.services import OLLAMA_PORT, STARTS_IN_REASONING, STOPS
from ordersupport.providers.settings import Settings
from ordersupport.providers.streams import DONE, Collecting, Events, is_stream, read_events
from ordersupport.providers.tool_names import ToolNames
from ordersupport.providers.transfer import Transfer
from ordersupport.providers.transports import transport_to
from ordersupport.storage.jsonfile import first_problem, parse_json
from ordersupport.storage.reasoning import AnswerFilter, has_unopened_reasoning


class HttpModel(ABC):
    """A model behind an HTTP API. An adapter says how to write a request and read a reply."""

    provider: ClassVar[str]
    path: ClassVar[str]
    how_to_start: ClassVar[str] = "Start the server, or correct the base URL."
    stream_fields: ClassVar[dict[str, Any]] = {"stream": True}

    def __init__(self, settings: Settings, transport: httpx.BaseTransport | None = None) -> None:
        self.settings, self.service = settings, settings.service
        note = f"{settings.model} through {self.provider}"
        self.info = ModelInfo("live", settings.model, self.provider, note, settings.shown())
        root = httpx.URL(settings.base_url)
        self._url = root.copy_with(path=root.path.rstrip("/") + self.path)
        self._headers = httpx.Headers({"content-type": "application/json", **self.headers()})
        if root.userinfo:
            login = httpx.BasicAuth(root.username, root.password)
            signed = next(login.auth_flow(httpx.Request("POST", root)))
            self._headers["authorization"] = signed.headers["authorization"]
        self._headers.update(settings.headers)
        self._headers.setdefault("host", self._url.netloc.decode())
        self.transport = transport or transport_to(settings.base_url)
        self._may_shorten_prompts = root.port == OLLAMA_PORT and self.provider != "ollama"
        self._starts_in_reasoning = bool(STARTS_IN_REASONING.search(settings.model))
        # A transport may know better why it cannot connect: a proxy, or a browser's rules.
        self._if_unreachable = getattr(self.transport, "if_unreachable", "") or self.how_to_start

    @abstractmethod
    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], required: Requirement
    ) -> dict[str, Any]:
        """The body of the request. A tool that is required is the only one in `tools`."""

    @abstractmethod
    def read_reply(self, body: dict[str, Any], required: Requirement) -> Reply: ...

    @abstractmethod
    def collect(self, events: Events) -> Collecting:
        """Yield each piece of text, or "" for other output. Then return the body of the reply."""

    @staticmethod
    @abstractmethod
    def is_last(event: Any) -> bool:
        """Whether this is the API's end marker. Nothing else shows that a reply is complete."""

    def headers(self) -> dict[str, str]:
        key = self.settings.api_key
        return {"authorization": f"Bearer {key}"} if key else {}

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        names, required = ToolNames(messages, tools), current_requirement()
        if not names.sent_as:
            return self._reply(messages, tools, required)
        if required.tool:
            required = replace(required, tool=names.sent_as.get(required.tool, required.tool))
        renamed = list(map(names.in_message, messages))
        return names.restored(self._reply(renamed, names.in_tools(tools), required))

    def _reply(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], required: Requirement
    ) -> Reply:
        listener = current_listener(self)
        if required.tool and not tools:
            required = Requirement(required.schema)
        # An assistant turn with nothing in it gets a 400 from some servers.
        sendable = [m for m in messages if m.role != "assistant" or m.text.strip() or m.calls]
        request = self.write_request(sendable, tools, required)
        if listener.on_text and not required.tool:  # a forced call has no text to show
            request |= self.stream_fields
        request = merged_with(request, self.settings.extra_body)
        limit = output_limit_of(request) or self.settings.max_output_tokens
        content, retries = encoded(request), self.settings.max_retries
        body = with_retries(lambda: self._post(content, limit, listener), retries, listener)
        try:
            reply = self.read_reply(body, required)
        except ValidationError as error:
            problem = f"is not in {self.provider} format ({first_problem(error)})"
            raise unreadable(self.settings.shown_url, problem) from None
        if self._may_shorten_prompts:
            check_that_all_was_read(sendable, reply)
        if listener.on_text and has_unopened_reasoning(reply.text):
            self._starts_in_reasoning = True
        return correct_reply(reply, limit, tools, wants_json=bool(required.schema))

    def stop_for(self, word: str | None) -> StopReason:
        return STOPS[self.provider].get(word or "", StopReason.UNKNOWN)

    def close(self) -> None:
        self.transport.close()

    def __repr__(self) -> str:
        return f"<{self.info.label}>"

    def _post(self, content: bytes, output_limit: int, listener: Listener) -> dict[str, Any]:
        # With `content=`, httpx would work out the same headers again for each request.
        stream = httpx.ByteStream(content)
        request = httpx.Request("POST", self._url, headers=self._headers, stream=stream)
        request.headers["content-length"] = str(len(request.read()))
        transfer = Transfer(self.settings, listener, output_limit, self._if_unreachable)
        with closing(transfer.send(self.transport, request)) as response:
            # What came decides how it is read: some servers ignore a request for a stream.
            kind = response.headers.get("content-type", "no content type")
            if response.is_success and is_stream(kind):
                body = self._read_stream(transfer, response)
            else:
                body = _json_or_none(b"".join(transfer.chunks(response)))
        if not response.is_success or error_in(body):
            raise server_error(response, body, self.provider, self.settings)
        if not isinstance(body, dict):
            problem = f"is not a valid JSON object ({one_line(kind)})"
            raise unreadable(self.settings.shown_url, problem)
        return body

    def _read_stream(self, transfer: Transfer, response: httpx.Response) -> Any:
        """The body of a streamed reply. The listener gets its text on the way."""
        chunks, visible = transfer.chunks(response), AnswerFilter()
        pieces = self.collect(self._events(transfer, response, chunks))
        # With no marker before it, reasoning looks like an answer, so the text comes at the end.
        is_held, has_text = self._starts_in_reasoning, False
        while True:
            try:
                shown = visible.add(piece) if (piece := next(pieces)) else ""
            except StopIteration as end:
                if (rest := visible.finish()) and not is_held:
                    transfer.listener.hear(rest)
                transfer.discard(chunks)
                return end.value
            except (ValueError, TypeError, LookupError, AttributeError):
                problem = f"has an event that is not in {self.provider} format"
                raise unreadable(self.settings.shown_url, problem) from None
            has_text = has_text or bool(piece)
            if not has_text:  # other output comes first, so this server separates the reasoning
                is_held = False
            # Outside the `try`: the listener's errors are not the server's.
            transfer.listener.hear("" if is_held else shown)

    def _events(
        self, transfer: Transfer, response: httpx.Response, chunks: Iterator[bytes]
    ) -> Events:
        for event in read_events(response.headers["content-type"], chunks):
            if error_in(event):
                raise server_error(response, event, self.provider, self.settings)
            if event != DONE:
                yield event
            if self.is_last(event):
                return
        raise transfer.connection_lost()


def _json_or_none(raw: bytes) -> Any:
    try:
        return parse_json(raw.decode(errors="replace"), strict=True)
    except ValueError:
        return None
