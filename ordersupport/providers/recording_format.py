"""The file format of a recording. Only this module knows its older versions."""

from datetime import date
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from pydantic import BaseModel, Field

from ordersupport.providers.connect import ADAPTERS
from ordersupport.storage.jsonfile import read_json, write_json

VERSION = 2  # version 1 had no `provider`, `base_url` or `stream`, so those have defaults

_adding = Lock()  # several threads may record into one file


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


class Recording(BaseModel):
    format: Literal["ordersupport.recording"] = "ordersupport.recording"
    version: Literal[1, 2] = 2
    model: str
    date: date
    provider: str = Field(default="ollama", pattern=f"^({'|'.join(ADAPTERS)})$")
    base_url: str = "http://localhost"  # never contacted on replay, but it shapes the requests
    exchanges: list[RecordedExchange] = []


def read_recording(path: Path) -> Recording:
    return read_json(path, Recording, "a recording", VERSION)


def add_exchange(path: Path, recording: Recording, exchange: RecordedExchange) -> None:
    """Add to the recording and to its file, which is then in the newest version."""
    with _adding:
        if path.exists():  # another model in the same notebook may have added to it
            recording.exchanges = read_recording(path).exchanges
        recording.version = 2
        recording.exchanges.append(exchange)
        write_json(path, recording.model_dump(mode="json"))
