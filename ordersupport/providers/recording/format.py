"""The file format of a recording. Only this module knows its older versions.

A recording is one JSON object. We write each exchange on a line of its own, so that adding one
replaces only the file's last line, and an interrupted write can damage no other.
"""

import json
import logging
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from ordersupport.providers.connect import ADAPTERS
from ordersupport.storage.jsonfile import BadFile, decode_json, read_bytes

VERSION = 2  # version 1 had no `provider`, `base_url` or `stream`, so those have defaults
END_OF_FIRST_LINE = b'"exchanges":['
LAST_LINE = b"]}\n"

log = logging.getLogger("ordersupport")


class RecordedEvent(BaseModel):
    seconds: float = Field(ge=0, le=86_400)  # since the request
    data: Any


class RecordedStream(BaseModel):
    content_type: str
    events: list[RecordedEvent]


class RecordedExchange(BaseModel):
    path: str
    request: Any  # includes the settings. Headers are never kept, because they hold the keys
    status: int
    response: Any  # null if the reply was a stream
    seconds: float = Field(ge=0, le=86_400)
    stream: RecordedStream | None = None
    had_secret: bool = False  # so it differs from what was really sent or received


class Recording(BaseModel):
    format: Literal["ordersupport.recording"] = "ordersupport.recording"
    version: Literal[1, 2] = 2
    model: str
    date: date
    provider: str = Field(default="ollama", pattern=f"^({'|'.join(ADAPTERS)})$")
    base_url: str = "http://localhost"  # never contacted on replay, but it shapes the requests
    exchanges: list[RecordedExchange] = []


def read_recording(path: Path) -> Recording:
    return decode_recording(read_bytes(path, "a recording"), path)


def decode_recording(raw: bytes, path: Path) -> Recording:
    try:
        return decode_json(raw, path, Recording, "a recording", VERSION)
    except BadFile:
        whole_lines, _, last_line = raw.rstrip().rpartition(b"\n")
        if not is_in_lines(whole_lines) or last_line == LAST_LINE.rstrip():
            raise
    recording = decode_json(whole_lines + LAST_LINE, path, Recording, "a recording", VERSION)
    log.warning(f"{path} ends in the middle of a write. Its last exchange is left out.")
    return recording


def is_in_lines(raw: bytes) -> bool:
    return raw.partition(b"\n")[0].rstrip().endswith(END_OF_FIRST_LINE)


def encode_recording(recording: Recording) -> bytes:
    """The whole file, in the newest version."""
    fields = recording.model_dump(mode="json", exclude={"exchanges"}) | {"version": VERSION}
    first_line = _compact(fields).removesuffix(b"}") + b"," + END_OF_FIRST_LINE + b"\n"
    return first_line + b",".join(map(encode_exchange, recording.exchanges)) + LAST_LINE


def encode_exchange(exchange: RecordedExchange) -> bytes:
    """One line. In the file, each but the first has a comma before it."""
    return _compact(exchange.model_dump()) + b"\n"


def _compact(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # for a lone surrogate, a valid JSON escape
