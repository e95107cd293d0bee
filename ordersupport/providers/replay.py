"""The transport that answers from a recording, and adds to it what a live server says."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import httpx

from ordersupport.model import ModelError
from ordersupport.providers.connect import ADAPTERS
from ordersupport.providers.differences import first_difference
from ordersupport.providers.errors import error_in, one_line
from ordersupport.providers.stream_redaction import redact_events
from ordersupport.providers.streams import is_stream, parse_event, read_events, write_event
from ordersupport.providers.tape import (
    RecordedEvent,
    RecordedExchange,
    RecordedStream,
    Recording,
    add_exchange,
)
from ordersupport.storage.jsonfile import parse_json
from ordersupport.storage.redaction import redact
from ordersupport.tracing import advance_clock

STREAM_FIELDS = ("stream", "stream_options")


class ReplayTransport(httpx.BaseTransport):
    """A transport that answers from a recording. With a `live` one, it records what is missing.

    A request must match in full, so a changed prompt can never get a stale reply. Only streaming
    may differ on replay, because the reply is the same either way.
    """

    def __init__(
        self, path: Path, recording: Recording, live: httpx.BaseTransport | None = None
    ) -> None:
        self.path, self.recording, self.live = path, recording, live

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        path, asked = request.url.path, redact(json.loads(request.read()))
        candidates = [each for each in self.recording.exchanges if each.path == path]
        for exchange in candidates:
            if exchange.request == asked:
                return _replayed(exchange)
        if self.live:
            started, response = perf_counter(), self.live.handle_request(request)
            if not response.is_success:
                return response
            body = _RecordingBody(self, path, asked, response, started)
            headers = {"content-type": body.content_type}
            return httpx.Response(response.status_code, headers=headers, stream=body)
        asked, recorded = _unstreamed(asked), [_unstreamed(each.request) for each in candidates]
        if asked in recorded:
            return _replayed(candidates[recorded.index(asked)])
        cause = f"It has no request to {one_line(path)}"
        if recorded:
            cause = f"The nearest recorded request differs in {first_difference(asked, recorded)}"
        raise ModelError(
            "no_recording",
            f"There is no recording for this in {self.path.name}. {cause}. "
            'Undo that change, or use connect("practice") or a live model.',
        )

    def close(self) -> None:
        if self.live:
            self.live.close()


@dataclass
class _RecordingBody(httpx.SyncByteStream):
    """A live body that is passed on as it arrives, and added to the recording when it is closed."""

    transport: ReplayTransport
    path: str
    request: Any
    response: httpx.Response
    started: float
    arrivals: list[tuple[float, bytes]] = field(default_factory=list)  # seconds since `started`

    @property
    def content_type(self) -> str:
        return str(self.response.headers.get("content-type", ""))

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self.response.iter_bytes():
            self.arrivals.append((round(perf_counter() - self.started, 3), chunk))
            yield chunk

    def close(self) -> None:
        self.response.close()
        try:
            body, stream = self._reply()
        except ValueError:
            return  # a failure that is kept would be replayed long after its cause was fixed
        exchange = RecordedExchange(
            path=self.path,
            request=self.request,
            status=self.response.status_code,
            response=body,
            seconds=self.arrivals[-1][0],
            stream=stream,
        )
        add_exchange(self.transport.path, self.transport.recording, exchange)

    def _reply(self) -> tuple[Any, RecordedStream | None]:
        """The body or the stream, redacted. Raises ValueError unless it is a whole reply."""
        if is_stream(self.content_type):
            return None, RecordedStream(content_type=self.content_type, events=self._events())
        raw = b"".join(chunk for _, chunk in self.arrivals)
        if error_in(body := parse_json(raw.decode(errors="replace"), strict=True)):
            raise ValueError("the body is an error")
        return redact(body), None

    def _events(self) -> list[RecordedEvent]:
        collectors = [each.collector for each in ADAPTERS.values() if self.path.endswith(each.path)]
        now, times, events = 0.0, [], []

        def chunks() -> Iterator[bytes]:
            nonlocal now
            for seconds, chunk in self.arrivals:
                now = seconds
                yield chunk

        for name, data in read_events(self.content_type, chunks()):
            times.append(now)
            events.append(event := parse_event(name, data))
            if error_in(event):
                break
            if any(each.is_last(event) for each in collectors):
                timed = zip(times, redact_events(events), strict=True)
                return [RecordedEvent(seconds=seconds, data=data) for seconds, data in timed]
        raise ValueError("the stream has an error, or no end marker")


def _replayed(exchange: RecordedExchange) -> httpx.Response:
    if (stream := exchange.stream) is None:
        advance_clock(exchange.seconds)
        return httpx.Response(exchange.status, json=exchange.response)

    def chunks() -> Iterator[bytes]:
        elapsed = 0.0
        for event in stream.events:
            advance_clock(max(0, event.seconds - elapsed))
            elapsed = event.seconds
            yield write_event(stream.content_type, event.data)

    headers = {"content-type": stream.content_type}
    return httpx.Response(exchange.status, headers=headers, content=chunks())


def _unstreamed(request: Any) -> Any:
    if not isinstance(request, dict):
        return request
    return {name: value for name, value in request.items() if name not in STREAM_FIELDS}
