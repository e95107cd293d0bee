"""The events of a stream, read from its bytes wherever the network split them."""

import json
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from ordersupport.storage.jsonfile import parse_json

SERVER_SENT_EVENTS = "text/event-stream"
JSON_LINES = "application/x-ndjson"
DONE = "[DONE]"  # the one event that is not JSON

Events = Iterable[dict[str, Any]]
# A generator of a stream's pieces of text, which returns the body of the same reply unstreamed.
Collecting = Generator[str, None, dict[str, Any]]


def is_stream(content_type: str) -> bool:
    return content_type.lower().startswith((SERVER_SENT_EVENTS, JSON_LINES))


def read_events(content_type: str, chunks: Iterable[bytes]) -> Iterator[Any]:
    """Each event's JSON, or DONE. Raises ValueError at an event that is neither."""
    if content_type.lower().startswith(SERVER_SENT_EVENTS):
        return _server_sent_events(_lines(chunks))
    return (_parse_event(line) for line in _lines(chunks) if line.strip())


def write_event(content_type: str, event: Any) -> bytes:
    data = DONE if event == DONE else json.dumps(event, separators=(",", ":"))
    if not content_type.lower().startswith(SERVER_SENT_EVENTS):
        return f"{data}\n".encode()
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {data}\n\n".encode()


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Bytes are split before they are decoded: as text, U+2028 would end a line too."""
    unfinished = bytearray()
    after_cr = False
    for chunk in filter(None, chunks):
        rest = chunk.removeprefix(b"\n") if after_cr else chunk  # a CRLF split in the middle
        after_cr = chunk.endswith(b"\r")
        lines = rest.splitlines()
        last = lines.pop() if lines and not rest.endswith((b"\n", b"\r")) else b""
        if lines and unfinished:
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
        unfinished += last
        yield from lines
    if unfinished.endswith(b"}"):  # the last JSON line needs no line end
        yield bytes(unfinished)


def _server_sent_events(lines: Iterable[bytes]) -> Iterator[Any]:
    """A blank line ends an event. One that is unfinished at the end of the body is dropped."""
    name, data = b"", []
    for line in lines:
        field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if field == b"data":
            data.append(value)
        elif field == b"event":
            name = value.strip()
        elif not line:
            if joined := b"\n".join(data).strip():
                yield _parse_event(joined, name)
            name, data = b"", []


def _parse_event(data: bytes, name: bytes = b"") -> Any:
    text = data.decode(errors="replace")
    if name == b"error":  # it is an error, whatever its data
        error = parse_json(text, strict=True) if text.startswith("{") else {"message": text}
        return {"error": error.get("error") or error or text}
    return DONE if text == DONE else parse_json(text, strict=True)
