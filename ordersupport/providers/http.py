"""What the three adapters share: one POST, bounded in time and size, with named errors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from time import monotonic
from typing import Any, ClassVar

import httpx
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from ordersupport.messages import Message, Reply
from ordersupport.model import ModelError, ModelInfo, ToolSpec
from ordersupport.providers.errors import ADVICE, TemporaryError, one_line, server_error
from ordersupport.providers.replies import distrust
from ordersupport.providers.retries import with_retries
from ordersupport.providers.settings import Settings, is_this_machine
from ordersupport.storage.jsonfile import first_problem
from ordersupport.storage.redaction import redact_keys
from ordersupport.tracing import seconds_left

MAX_REPLY_BYTES = 5_000_000


class HttpModel(ABC):
    """A model behind an HTTP API. An adapter says how to write a request and read a reply."""

    provider: ClassVar[str]
    path: ClassVar[str]
    how_to_start: ClassVar[str] = "Start the server, or correct the base URL."

    def __init__(self, settings: Settings, transport: httpx.BaseTransport | None = None) -> None:
        self.settings = settings
        shown = {name: value for name, value in vars(settings).items() if name != "api_key"}
        shown["base_url"] = settings.shown_url
        note = f"{settings.model} through {self.provider}"
        self.info = ModelInfo("live", settings.model, self.provider, note, shown)
        root = httpx.URL(settings.base_url)
        self._url = root.copy_with(path=root.path.rstrip("/") + self.path)
        self._headers = httpx.Headers({"content-type": "application/json", **self.headers()})
        # A proxy that is set for the internet cannot reach a server on this machine.
        self._client = httpx.Client(
            transport=transport, trust_env=not is_this_machine(settings.host)
        )
        self._post_with_retries = with_retries(self._post, settings.max_retries)

    @abstractmethod
    def write_request(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> dict[str, Any]: ...

    @abstractmethod
    def read_reply(self, body: dict[str, Any]) -> Reply: ...

    def headers(self) -> dict[str, str]:
        key = self.settings.api_key
        return {"authorization": f"Bearer {key}"} if key else {}

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        # An assistant turn with nothing in it gets a 400 from some servers.
        sendable = [m for m in messages if m.role != "assistant" or m.text.strip() or m.calls]
        request = to_json(self.write_request(sendable, tools), inf_nan_mode="null")
        body = self._post_with_retries(request)
        try:
            reply = self.read_reply(body)
        except ValidationError as error:
            problem = f"is not in {self.provider} format ({first_problem(error)})"
            raise self._unreadable(problem) from None
        return distrust(reply, self.settings.max_output_tokens, tools)

    def close(self) -> None:
        self._client.close()

    def __repr__(self) -> str:
        return f"<{self.info.label}>"

    def _post(self, content: bytes) -> dict[str, Any]:
        seconds = min(self.settings.timeout_seconds, seconds_left())
        try:
            response, raw = self._exchange(content, seconds)
        except httpx.HTTPError as error:
            raise self._network_error(error, seconds) from None
        try:
            # A server can echo the key. It goes no further than this line.
            body = from_json(redact_keys(raw.decode(errors="replace")), allow_inf_nan=False)
        except ValueError:
            body = None
        if not response.is_success or (isinstance(body, dict) and body.get("error")):
            raise server_error(response, body, self.provider, self.settings.model)
        if not isinstance(body, dict):
            kind = one_line(response.headers.get("content-type", "no content type"))
            raise self._unreadable(f"is not a JSON object ({kind})")
        return body

    def _exchange(self, content: bytes, seconds: float) -> tuple[httpx.Response, bytearray]:
        if seconds <= 0:
            raise httpx.TimeoutException("no time left")
        deadline = monotonic() + seconds
        timeouts = {"timeout": httpx.Timeout(seconds).as_dict()}
        request = httpx.Request(
            "POST", self._url, content=content, headers=self._headers, extensions=timeouts
        )
        response = self._client.send(request, stream=True)
        raw = bytearray()
        try:
            for chunk in response.iter_bytes():
                raw += chunk
                if len(raw) > MAX_REPLY_BYTES:
                    size = f"The reply is over {MAX_REPLY_BYTES // 10**6} MB."
                    raise ModelError("reply_too_large", f"{size} {ADVICE['wrong_url']}")
                if monotonic() > deadline:  # httpx times each read, so a trickle would never end
                    raise httpx.ReadTimeout("the reply came too slowly")
        finally:
            response.close()
        return response, raw

    def _network_error(self, error: httpx.HTTPError, seconds: float) -> ModelError:
        where = self.settings.shown_url
        if isinstance(error, httpx.TimeoutException):
            if seconds < self.settings.timeout_seconds:
                return ModelError("deadline", "The run was out of time. Raise Limits.max_seconds.")
            advice = "Choose a smaller model, or raise timeout_seconds."
            return ModelError("timeout", f"No reply from {where} in {seconds:g} s. {advice}")
        if isinstance(error, httpx.ConnectError | httpx.ProxyError):
            cause = one_line(str(error))
            return ModelError("unreachable", f"Cannot reach {where} ({cause}). {self.how_to_start}")
        if isinstance(error, httpx.DecodingError):
            return self._unreadable("cannot be decompressed")
        advice = ADVICE["server_error"]
        return TemporaryError("connection_lost", f"{where} broke off the reply. {advice}")

    def _unreadable(self, problem: str) -> ModelError:
        message = f"The reply from {self.settings.shown_url} {problem}. {ADVICE['wrong_url']}"
        return ModelError("unreadable_reply", message)
