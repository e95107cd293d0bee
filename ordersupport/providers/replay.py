"""The transport that answers from a recording, and adds to it what a live server says."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import httpx

from ordersupport.model import ModelError
from ordersupport.providers.connect import ADAPTERS
from ordersupport.providers.differences import first_difference
from ordersupport.providers.errors import error_in, one_line
from ordersupport.providers.recording_format import (
    RecordedEvent,
    RecordedExchange,
    RecordedStream,
    Recording,
    add_exchange,
)
from ordersupport.providers.stream_redaction import redact_events
from ordersupport.providers.streams import is_stream, read_events, write_event
from ordersupport.storage.jsonfile import parse_json
from ordersupport.storage.redaction import redact
from ordersupport.tracing import advance_clock

STREAM_FIELDS = ("stream", "stream_options")

Arrivals = list[tuple[float, bytes]]  # each chunk of a body, with the seconds since the request


class MissingRecording(ModelError):
    def __init__(self, message: str) -> None:
        super().__init__("no_recording", message)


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
            return self._record(self.live, request, asked)
        asked, recorded = _unstreamed(asked), [_unstreamed(each.request) for each in candidates]
        if asked in recorded:
            return _replayed(candidates[recorded.index(asked)])
        cause = f"It has no request to {one_line(path)}"
        if recorded:
            cause = f"The nearest recorded request differs in {first_difference(asked, recorded)}"
        raise MissingRecording(
            f"There is no recording for this in {self.path.name}. {cause}. "
            "Undo that change, or use a live model."
        )

    def close(self) -> None:
        if self.live:
            self.live.close()

    def _record(
        self, live: httpx.BaseTransport, request: httpx.Request, asked: Any
    ) -> httpx.Response:
        started, response = perf_counter(), live.handle_request(request)
        if not response.is_success:
            return response
        path, status = request.url.path, response.status_code
        kind = response.headers.get("content-type", "")

        def keep(arrivals: Arrivals) -> None:
            try:
                stream = _stream(path, kind, arrivals) if is_stream(kind) else None
                body = None if stream else _body(arrivals)
            except ValueError:
                return  # a failure that is kept would be replayed long after its cause was fixed
            exchange = RecordedExchange(
                path=path,
                request=asked,
                status=status,
                response=body,
                seconds=arrivals[-1][0],
                stream=stream,
            )
            add_exchange(self.path, self.recording, exchange)

        copy = _TimedCopy(response, started, keep)
        return httpx.Response(status, headers={"content-type": kind}, stream=copy)


class _TimedCopy(httpx.SyncByteStream):
    """A live body that is passed on as it arrives. `keep` gets a timed copy at the end."""

    def __init__(
        self, response: httpx.Response, started: float, keep: Callable[[Arrivals], None]
    ) -> None:
        self.response, self.started, self.keep = response, started, keep
        self.arrivals: Arrivals = []

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self.response.iter_bytes():
            self.arrivals.append((round(perf_counter() - self.started, 3), chunk))
            yield chunk

    def close(self) -> None:
        self.response.close()
        self.keep(self.arrivals)


def _body(arrivals: Arrivals) -> Any:
    """A whole reply, redacted. Raises ValueError if it is unreadable or an error."""
    text = b"".join(chunk for _, chunk in arrivals).decode(errors="replace")
    if error_in(body := parse_json(text, strict=True)):
        raise ValueError("the body is an error")
    return redact(body)


def _stream(path: str, content_type: str, arrivals: Arrivals) -> RecordedStream:
    """A streamed reply, redacted. Raises ValueError if it is not complete."""
    adapters = [each for each in ADAPTERS.values() if path.endswith(each.path)]
    now, times, events = 0.0, [], []

    def chunks() -> Iterator[bytes]:
        nonlocal now
        for seconds, chunk in arrivals:
            now = seconds
            yield chunk

    for event in read_events(content_type, chunks()):
        if error_in(event):
            break
        times.append(now)
        events.append(event)
        if any(each.is_last(event) for each in adapters):
            timed = zip(times, redact_events(events), strict=True)
            safe = [RecordedEvent(seconds=seconds, data=data) for seconds, data in timed]
            return RecordedStream(content_type=content_type, events=safe)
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
