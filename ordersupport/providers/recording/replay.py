"""The transport that answers from a recording."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from ordersupport.model import ModelError
from ordersupport.providers.errors import one_line
from ordersupport.providers.recording.differences import first_difference
from ordersupport.providers.recording.format import RecordedExchange, RecordedStream, Recording
from ordersupport.providers.recording.matching import RequestIndex, comparable
from ordersupport.providers.recording.redaction import needs_its_secret, stored_form
from ordersupport.providers.streams import write_event
from ordersupport.tracing import advance_clock

ADVICE = "Undo that change, or use a live model."


class MissingRecording(ModelError):
    def __init__(self, message: str) -> None:
        super().__init__("no_recording", message)


class ReplayTransport(httpx.BaseTransport):
    """It answers only requests that the recording has, whether or not they ask for a stream."""

    def __init__(self, path: Path, recording: Recording) -> None:
        self.path, self.recording = path, recording
        self.used: set[int] = set()  # the positions of the exchanges that were replayed
        self._index = RequestIndex(recording)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        path, asked = request.url.path, self._stored_form_of(request)
        if not (found := self._index.find(path, asked)):
            raise MissingRecording(
                f"There is no recording for this in {self.path.name}. "
                f"{self._why_missing(path, asked)}. {ADVICE}"
            )
        return self._replay(*found)

    def _stored_form_of(self, request: httpx.Request) -> Any:
        try:
            body = json.loads(request.read())
        except ValueError:  # such as a GET
            problem = f"{self.path.name} can hold only requests that have a JSON body."
            raise MissingRecording(f"{problem} Send this one to a live server.") from None
        return stored_form(body)

    def _why_missing(self, path: str, asked: Any) -> str:
        recorded = [comparable(e.request) for e in self.recording.exchanges if e.path == path]
        if not recorded:
            return f"It has no request to {one_line(path)}"
        difference = first_difference(comparable(asked), recorded)
        return f"The nearest recorded request differs in {difference}"

    def _replay(self, position: int, exchange: RecordedExchange) -> httpx.Response:
        if exchange.had_secret and needs_its_secret(exchange):
            raise MissingRecording(
                f"In {self.path.name}, a question or a call's arguments had a secret, which "
                "was not stored. Record it without the secret, or use a live model."
            )
        self.used.add(position)
        if (stream := exchange.stream) is None:
            advance_clock(exchange.seconds)
            return httpx.Response(exchange.status, json=exchange.response)
        headers = {"content-type": stream.content_type}
        return httpx.Response(exchange.status, headers=headers, content=_chunks(stream))


def _chunks(stream: RecordedStream) -> Iterator[bytes]:
    elapsed = 0.0
    for event in stream.events:
        advance_clock(max(0, event.seconds - elapsed))
        elapsed = event.seconds
        yield write_event(stream.content_type, event.data)
