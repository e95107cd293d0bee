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
from ordersupport.providers.matching import (
    RequestIndex,
    comparable,
    needs_its_secret,
    stored_form,
    streams_alike,
)
from ordersupport.providers.recording_file import RecordingFile
from ordersupport.providers.recording_format import (
    RecordedEvent,
    RecordedExchange,
    RecordedStream,
    Recording,
)
from ordersupport.providers.reply_redaction import ReplyRedactor
from ordersupport.providers.streams import is_stream, read_events, write_event
from ordersupport.storage.jsonfile import parse_json
from ordersupport.tracing import advance_clock

Arrivals = list[tuple[float, bytes]]  # each chunk of a body, with the seconds since the request


class MissingRecording(ModelError):
    def __init__(self, message: str) -> None:
        super().__init__("no_recording", message)


class ReplayTransport(httpx.BaseTransport):
    """A transport that answers from a recording. With a `live` one, it records what is missing.

    On replay, a streamed exchange can answer an unstreamed request, and the reverse, because the
    reply is the same either way.
    """

    def __init__(
        self, path: Path, recording: Recording, live: httpx.BaseTransport | None = None
    ) -> None:
        self.path, self.recording, self.live = path, recording, live
        self.used: set[int] = set()  # the positions of the exchanges that were replayed
        self._index, self._file = RequestIndex(recording), RecordingFile(path, recording)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        path, asked = request.url.path, stored_form(json.loads(request.read()))
        if self.live:
            self._file.refresh()
        found = self._index.find(path, asked)
        exact = [at for at, each in found.items() if streams_alike(each.request, asked)]
        if self.live and not exact:
            return self._record(self.live, request, asked)
        if found:
            position = min(exact or found)
            if self.live and found[position].had_secret:  # a tool must not get "[redacted]"
                return self.live.handle_request(request)
            if found[position].had_secret and needs_its_secret(found[position]):
                raise MissingRecording(
                    f"In {self.path.name}, a question or a call's arguments had a secret, which "
                    "was not stored. Record it without the secret, or use a live model."
                )
            self.used.add(position)
            return _replayed(found[position])
        recorded = [comparable(e.request) for e in self.recording.exchanges if e.path == path]
        cause = f"It has no request to {one_line(path)}"
        if recorded:
            difference = first_difference(comparable(asked), recorded)
            cause = f"The nearest recorded request differs in {difference}"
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
        path, status, sent = request.url.path, response.status_code, json.loads(request.content)
        kind, redactor = response.headers.get("content-type", ""), ReplyRedactor(sent, asked)

        def keep(arrivals: Arrivals) -> None:
            try:
                if is_stream(kind):
                    body, stream = None, _stream(path, kind, arrivals, redactor)
                else:
                    body, stream = redactor.body(_body(arrivals)), None
            except ValueError:
                return  # a failure that is kept would be replayed long after its cause was fixed
            exchange = RecordedExchange(
                path=path,
                request=asked,
                status=status,
                response=body,
                seconds=arrivals[-1][0],
                stream=stream,
                had_secret=redactor.had_secret,
            )
            self._file.add(exchange)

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
    """A whole reply. Raises ValueError for a failure."""
    text = b"".join(chunk for _, chunk in arrivals).decode(errors="replace")
    if error_in(body := parse_json(text, strict=True)):
        raise ValueError("the body is an error")
    return body


def _stream(
    path: str, content_type: str, arrivals: Arrivals, redactor: ReplyRedactor
) -> RecordedStream:
    """A streamed reply, redacted. One that is not complete is a failure too."""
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
            safe = redactor.events(events)
            timed = [RecordedEvent(seconds=s, data=d) for s, d in zip(times, safe, strict=True)]
            return RecordedStream(content_type=content_type, events=timed)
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
