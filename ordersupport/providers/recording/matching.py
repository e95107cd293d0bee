"""Finding a request in a recording, in a time that does not grow with the recording."""

import json
from collections import defaultdict
from hashlib import sha256
from threading import Lock
from typing import Any

from ordersupport.providers.recording.format import RecordedExchange, Recording
from ordersupport.providers.recording.redaction import stored_form
from ordersupport.providers.request_body import with_history
from ordersupport.storage.reasoning_fields import hide_all, without_redacted_reasoning

STREAM_FIELDS = ("stream", "stream_options")
THINKING_SETTINGS = ("reasoning", "thinking")  # older recordings have their values redacted


class RequestIndex:
    """A request must match in full, so a changed prompt can never get a stale reply."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self._lock = recording, Lock()
        self._exchanges: list[RecordedExchange] = []
        self._count = 0  # how many of them are in the index
        self._by_hash: dict[tuple[str, bytes], list[int]] = defaultdict(list)
        self._redacts_again = False

    def find(self, path: str, request: Any) -> tuple[int, RecordedExchange] | None:
        """The first exchange that matches this stored form of a request, and its position.

        One that was streamed as this request asks comes before one that was not.
        """
        key = path, _hash(request)
        with self._lock:
            self._update()
            if key not in self._by_hash and not self._redacts_again:
                # An older version redacted less. Allowing for that is slow, so it waits for a miss.
                self._redacts_again, self._exchanges = True, []
                self._update()
            found = [(at, self._exchanges[at]) for at in self._by_hash.get(key, ())]
        found = [(at, each) for at, each in found if _thinks_alike(each.request, request)]
        exact = [(at, each) for at, each in found if streams_alike(each.request, request)]
        return next(iter(exact or found), None)

    def _update(self) -> None:
        if self._exchanges is not self.recording.exchanges:  # the file was read again
            self._exchanges, self._count = self.recording.exchanges, 0
            self._by_hash.clear()
        for exchange in self._exchanges[self._count :]:
            request = stored_form(exchange.request) if self._redacts_again else exchange.request
            self._by_hash[exchange.path, _hash(request)].append(self._count)
            self._count += 1


def streams_alike(recorded: Any, request: Any) -> bool:
    return all(_field(recorded, name) == _field(request, name) for name in STREAM_FIELDS)


def comparable(request: Any) -> Any:
    """A stored request without what may differ on replay: streaming, and signed reasoning."""
    if not isinstance(request, dict):
        return request
    kept = {name: value for name, value in request.items() if name not in STREAM_FIELDS}
    if kept.get("temperature") == 0 and kept.get("top_p") == 1:  # no effect, but Mistral wants it
        del kept["top_p"]
    return with_history(kept, without_redacted_reasoning)


def _hash(request: Any) -> bytes:
    request = comparable(request)
    if isinstance(request, dict):
        request = {name: value for name, value in request.items() if name not in THINKING_SETTINGS}
    plain = json.loads(json.dumps(request), parse_float=_whole_if_possible)
    return sha256(json.dumps(plain, sort_keys=True).encode()).digest()


def _whole_if_possible(text: str) -> float:
    """0.0 must match 0."""
    return int(number) if (number := float(text)).is_integer() else number


def _thinks_alike(recorded: Any, request: Any) -> bool:
    return all(
        _field(recorded, name) in (_field(request, name), hide_all(_field(request, name)))
        for name in THINKING_SETTINGS
    )


def _field(request: Any, name: str) -> Any:
    return request.get(name) if isinstance(request, dict) else None
