"""The transport that adds to a recording what a live server says."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import httpx

from ordersupport.providers.connect import ADAPTERS
from ordersupport.providers.errors import error_in
from ordersupport.providers.recording.file import RecordingFile
from ordersupport.providers.recording.format import (
    RecordedEvent,
    RecordedExchange,
    RecordedStream,
    Recording,
)
from ordersupport.providers.recording.matching import streams_alike
from ordersupport.providers.recording.redaction import redact_exchange
from ordersupport.providers.recording.replay import ReplayTransport
from ordersupport.providers.streams import is_stream, read_events
from ordersupport.storage.jsonfile import parse_json

Arrivals = list[tuple[float, bytes]]  # each chunk of a body, with the seconds since the request


class RecordingTransport(ReplayTransport):
    """It replays what the file has. Any other request goes to `live`, and is added."""

    def __init__(self, path: Path, recording: Recording, live: httpx.BaseTransport) -> None:
        super().__init__(path, recording)
        self.live, self._file = live, RecordingFile(path, recording)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        asked = self._stored_form_of(request)
        self._file.refresh()
        if found := self._index.find(request.url.path, asked):
            position, exchange = found
            if streams_alike(exchange.request, asked):
                if exchange.had_secret:  # a tool must not get "[redacted]"
                    return self.live.handle_request(request)
                return self._replay(position, exchange)
        return self._record(request)

    def close(self) -> None:
        self.live.close()

    def _record(self, request: httpx.Request) -> httpx.Response:
        started, response = perf_counter(), self.live.handle_request(request)
        if not response.is_success:
            return response
        path, kind = request.url.path, response.headers.get("content-type", "")

        def keep(arrivals: Arrivals) -> None:
            try:
                stream = _stream(path, kind, arrivals) if is_stream(kind) else None
                body = None if stream else _body(arrivals)
            except ValueError:
                return  # a failure that is kept would be replayed long after its cause was fixed
            exchange = RecordedExchange(
                path=path,
                request=json.loads(request.content),
                status=response.status_code,
                response=body,
                seconds=arrivals[-1][0],
                stream=stream,
            )
            redact_exchange(exchange)
            self._file.add(exchange)

        copy = _TimedCopy(response, started, keep)
        return httpx.Response(response.status_code, headers={"content-type": kind}, stream=copy)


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
    """A whole reply. Raises ValueError for a failure."""
    text = b"".join(chunk for _, chunk in arrivals).decode(errors="replace")
    if error_in(body := parse_json(text, strict=True)):
        raise ValueError("the body is an error")
    return body


def _stream(path: str, content_type: str, arrivals: Arrivals) -> RecordedStream:
    """A streamed reply. One that is not complete is a failure too."""
    adapters = [each for each in ADAPTERS.values() if path.endswith(each.path)]
    now, events = 0.0, []

    def chunks() -> Iterator[bytes]:
        nonlocal now
        for seconds, chunk in arrivals:
            now = seconds
            yield chunk

    for event in read_events(content_type, chunks()):
        if error_in(event):
            break
        events.append(RecordedEvent(seconds=now, data=event))
        if any(each.is_last(event) for each in adapters):
            return RecordedStream(content_type=content_type, events=events)
    raise ValueError("the stream has an error, or no end marker")
