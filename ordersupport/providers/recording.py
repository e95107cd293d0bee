"""Real HTTP exchanges with a real model, kept in a file and replayed through the real adapter."""

import json
import os
from datetime import date
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

import httpx
from pydantic import BaseModel, Field

from ordersupport.model import ModelError, ModelInfo
from ordersupport.providers.connect import ADAPTERS, settings_for
from ordersupport.providers.http import HttpModel
from ordersupport.providers.settings import BadSetting, Settings, default_url, setting
from ordersupport.storage.folders import data_folder
from ordersupport.storage.jsonfile import read_json, write_json
from ordersupport.storage.redaction import redact
from ordersupport.tracing import advance_clock

VERSION = 1
RECORD_SWITCH = "ORDERSUPPORT_RECORD"


class Exchange(BaseModel):
    path: str
    request: Any  # holds the settings too. Headers are never kept: that is where keys travel
    status: int
    response: Any
    seconds: float = Field(ge=0, le=86_400)


class Recording(BaseModel):
    format: Literal["ordersupport.recording"] = "ordersupport.recording"
    version: Literal[1] = 1
    model: str
    date: date
    exchanges: list[Exchange] = []


class Tape(httpx.BaseTransport):
    """Answers a request from the recording. Given a `live` transport, it records what is missing.

    A request must match in full, so a changed prompt can never get a stale reply.
    """

    def __init__(
        self, path: Path, recording: Recording, live: httpx.BaseTransport | None = None
    ) -> None:
        self.path, self.recording, self.live = path, recording, live

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        asked = (request.url.path, redact(json.loads(request.read())))
        for exchange in self.recording.exchanges:
            if (exchange.path, exchange.request) == asked:
                advance_clock(exchange.seconds)
                return httpx.Response(exchange.status, json=exchange.response)
        if self.live is None:
            raise ModelError(
                "no_recording",
                f"There is no recording for this in {self.path.name}: the question, instructions, "
                'tools or settings differ. Use connect("practice") or a live model for new ones.',
            )
        started = perf_counter()
        response = self.live.handle_request(request)
        response.read()
        seconds = round(perf_counter() - started, 3)
        # A failure that is kept would be replayed for ever, long after its cause was mended.
        if response.is_success and "json" in response.headers.get("content-type", ""):
            self._keep(asked, response, seconds)
        return response

    def _keep(self, asked: tuple[str, Any], response: httpx.Response, seconds: float) -> None:
        if self.path.exists():  # another model in the same notebook may have added to it
            self.recording = _read(self.path)
        self.recording.exchanges.append(
            Exchange(
                path=asked[0],
                request=asked[1],
                status=response.status_code,
                response=redact(response.json()),
                seconds=seconds,
            )
        )
        write_json(self.path, self.recording.model_dump(mode="json"))


def tape(name: str | Path) -> Tape:
    """The transport for data/recordings/NAME.json, or for a path that ends in .json.

    With ORDERSUPPORT_RECORD=1, what the file lacks is asked of Ollama and added to it.
    """
    path = Path(name) if str(name).endswith(".json") else data_folder() / f"recordings/{name}.json"
    if not _recording_now():
        return Tape(path, _read(path))
    model = settings_for("ollama").model
    recording = _read(path) if path.exists() else Recording(model=model, date=date.today())
    if recording.model != model:
        raise BadSetting(
            f"{path} was made with {recording.model}, and OLLAMA_MODEL is {model}. "
            "Move the file away to record it again, or set OLLAMA_MODEL to match."
        )
    return Tape(path, recording, httpx.HTTPTransport())


def recorded(name: str | Path, provider: str = "ollama", **options: Any) -> HttpModel:
    """A model that replays a recording, in the given API's format. `options` as for `connect`."""
    if provider not in ADAPTERS:
        raise BadSetting(f"Unknown format {provider!r}. Choose one of: {', '.join(ADAPTERS)}.")
    transport = tape(name)
    recording = transport.recording
    # Ollama serves all three formats, so one server makes every recording.
    root = httpx.URL(default_url("ollama") if transport.live else "http://localhost")
    url = str(root.copy_with(path="/v1" if provider == "openai" else "/"))
    key = setting("ollama", "API_KEY") if transport.live else ""
    model = ADAPTERS[provider](Settings(recording.model, url, key, **options), transport)
    note = f"{recording.model} on {recording.date}, {provider} format"
    settings = {key: value for key, value in model.info.settings.items() if key != "base_url"}
    model.info = ModelInfo("recorded", recording.model, provider, note, settings)
    return model


def _recording_now() -> bool:
    return os.environ.get(RECORD_SWITCH) == "1"


def _read(path: Path) -> Recording:
    return read_json(path, Recording, "a recording", VERSION)
