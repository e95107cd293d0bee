"""What the adapters share: one POST, read whole or as a stream, with named errors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, ClassVar

import httpx
from pydantic import ValidationError
from pydantic_core import to_json

from ordersupport.messages import Message, Reply
from ordersupport.model import (
    Listener,
    ModelInfo,
    Requirement,
    ToolSpec,
    current_listener,
    current_requirement,
)
from ordersupport.providers.errors import error_in, one_line, server_error, unreadable
from ordersupport.providers.replies import correct_reply
from ordersupport.providers.retries import with_retries
from ordersupport.providers.settings import Settings
from ordersupport.providers.streams import DONE, Collecting, Events, is_stream, read_events
from ordersupport.providers.transfer import Transfer
from ordersupport.providers.transports import transport_to
from ordersupport.providers.visible_text import VisibleText
from ordersupport.storage.jsonfile import first_problem, parse_json
from ordersupport.storage.redaction import without_keys

# Each API's name for the output limit. `extra_body` may change the name or the number.
LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")


class HttpModel(ABC):
    """A model behind an HTTP API. An adapter says how to write a request and read a reply."""

    provider: ClassVar[str]
    path: ClassVar[str]
    how_to_start: ClassVar[str] = "Start the server, or correct the base URL."
    stream_fields: ClassVar[dict[str, Any]] = {"stream": True}

    def __init__(self, settings: Settings, transport: httpx.BaseTransport | None = None) -> None:
        self.settings = settings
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
        self.transport = transport or transport_to(settings.base_url)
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
        listener, required = current_listener(), current_requirement()
        if required.tool and not tools:
            required = Requirement(required.schema)
        # An assistant turn with nothing in it gets a 400 from some servers.
        sendable = [m for m in messages if m.role != "assistant" or m.text.strip() or m.calls]
        request = self.write_request(sendable, tools, required)
        if listener.on_text and not required.tool:  # a forced call has no text to show
            request |= self.stream_fields
        request = _merged(request, self.settings.extra_body)
        limit = _output_limit(request) or self.settings.max_output_tokens
        content, retries = to_json(request, inf_nan_mode="null"), self.settings.max_retries
        body = with_retries(lambda: self._post(content, limit, listener), retries, listener)
        try:
            reply = self.read_reply(body, required)
        except ValidationError as error:
            problem = f"is not in {self.provider} format ({first_problem(error)})"
            raise unreadable(self.settings.shown_url, problem) from None
        return correct_reply(reply, limit, tools)

    def close(self) -> None:
        self.transport.close()

    def __repr__(self) -> str:
        return f"<{self.info.label}>"

    def _post(self, content: bytes, output_limit: int, listener: Listener) -> dict[str, Any]:
        request = httpx.Request("POST", self._url, content=content, headers=self._headers)
        transfer = Transfer(self.settings, listener, output_limit, self._if_unreachable)
        with closing(transfer.send(self.transport, request)) as response:
            # What came decides how it is read: some servers ignore a request for a stream.
            kind = response.headers.get("content-type", "no content type")
            if response.is_success and is_stream(kind):
                body = self._read_stream(transfer, response)
            else:
                body = _json_or_none(b"".join(transfer.chunks(response)))
        body = without_keys(body)  # a server can echo the key
        if not response.is_success or error_in(body):
            raise server_error(response, body, self.provider, self.settings.model)
        if not isinstance(body, dict):
            problem = f"is not a valid JSON object ({one_line(kind)})"
            raise unreadable(self.settings.shown_url, problem)
        return body

    def _read_stream(self, transfer: Transfer, response: httpx.Response) -> Any:
        """The body of a streamed reply. The listener gets its text on the way."""
        chunks, visible = transfer.chunks(response), VisibleText(self.settings.keys)
        pieces = self.collect(self._events(transfer, response, chunks))
        while True:
            try:
                shown = visible.add(piece) if (piece := next(pieces)) else ""
            except StopIteration as end:
                if rest := visible.finish():
                    transfer.listener.hear(rest)
                transfer.discard(chunks)
                return end.value
            except (ValueError, TypeError, LookupError, AttributeError):
                problem = f"has an event that is not in {self.provider} format"
                raise unreadable(self.settings.shown_url, problem) from None
            transfer.listener.hear(shown)  # outside the `try`: its errors are not the server's

    def _events(
        self, transfer: Transfer, response: httpx.Response, chunks: Iterator[bytes]
    ) -> Events:
        for event in read_events(response.headers["content-type"], chunks):
            if error_in(event):
                raise server_error(response, event, self.provider, self.settings.model)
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


def _merged(request: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """`extra` laid over the request, object by object. None removes a field."""
    merged = dict(request)
    for name, value in extra.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = _merged(merged[name], value)
        else:
            merged[name] = value
    return merged


def _output_limit(request: dict[str, Any]) -> int | None:
    options = request.get("options")
    fields = request | options if isinstance(options, dict) else request
    limits = map(fields.get, LIMIT_FIELDS)
    return min((each for each in limits if isinstance(each, int) and each > 0), default=None)
