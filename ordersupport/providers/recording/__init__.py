"""Real HTTP exchanges with a real model, kept in a file and replayed through the real adapter."""

import os
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import httpx

from ordersupport.model import ModelInfo
from ordersupport.providers import builtin
from ordersupport.providers.connect import ADAPTERS, connect
from ordersupport.providers.http import HttpModel
from ordersupport.providers.recording.format import Recording, read_recording
from ordersupport.providers.recording.recorder import RecordingTransport
from ordersupport.providers.recording.replay import ReplayTransport
from ordersupport.providers.settings import BadSetting, Settings, family, setting
from ordersupport.storage.folders import data_folder

RECORD_SWITCH = "ORDERSUPPORT_RECORD"
SOURCES = (*ADAPTERS, "local")


def recorded(
    name: str | Path,
    provider: str | None = None,
    *,
    record: bool = False,
    model: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    transport: httpx.BaseTransport | None = None,
    **options: Any,
) -> HttpModel:
    """A model that replays data/recordings/NAME.json, or a path that ends in .json.

    `provider` is the API's format, by default the one that the file was made with. With
    `record=True`, a request that the file lacks goes to the provider's server and is added.
    The other arguments are those of `connect`.
    """
    if provider and provider not in SOURCES:
        raise BadSetting(f"Unknown format {provider!r}. Choose one of: {', '.join(SOURCES)}.")
    path = recording_path(name)
    if record and not provider and path.exists():
        provider = read_recording(path).provider
    source = _source(provider, record, named=bool(model or base_url))
    if source is None:
        if provider == "local" and str(model).endswith(".gguf"):
            model = builtin.model_name(model)
        return replaying(path, provider, model=model, **options)
    live = _live_model(source, model, base_url, api_key=api_key, transport=transport, **options)
    return _on(_recording_transport(path, live), provider, live.provider, live.settings)


def replaying(
    path: Path,
    provider: str | None = None,
    *,
    model: str | None = None,
    recording: Recording | None = None,
    **options: Any,
) -> HttpModel:
    """Like `recorded`, but it never records. With a `recording`, `path` only names it."""
    recording = recording or read_recording(path)
    server = Settings(model or recording.model, recording.base_url, **options)
    return _on(ReplayTransport(path, recording), provider, recording.provider, server)


def tape(name: str | Path) -> ReplayTransport:
    """The same recording as a transport, for an `httpx.Client` of your own."""
    path = recording_path(name)
    if source := switched_on():
        return _recording_transport(path, _live_model(source))
    return ReplayTransport(path, read_recording(path))


def switched_on() -> str | None:
    """The provider that ORDERSUPPORT_RECORD says to record from: its name, or 1 for Ollama."""
    switch = os.environ.get(RECORD_SWITCH, "").strip().lower()
    if switch in ("", "0", "false", "no", "off"):
        return None
    if switch != "1" and switch not in SOURCES:
        choices = ", ".join(SOURCES)
        raise BadSetting(f"{RECORD_SWITCH} is {switch!r}. Unset it, or choose one of: {choices}.")
    return "ollama" if switch == "1" else switch


def _source(provider: str | None, record: bool, named: bool) -> str | None:
    """Whose settings say which server to record from. None means replay only."""
    switch = switched_on()
    if not (record or switch):
        return None
    if provider and (record or named):
        return provider
    # Ollama serves every format, so it is the server unless only the format's own model is set.
    if provider and switch == "ollama" and not setting("ollama", "MODEL"):
        return provider if setting(provider, "MODEL") else switch
    return switch or "ollama"


def _live_model(source: str, *arguments: str | None, **options: Any) -> HttpModel:
    live = connect(source, *arguments, **options)
    assert isinstance(live, HttpModel)
    return live


def _on(
    transport: ReplayTransport, provider: str | None, server_format: str, server: Settings
) -> HttpModel:
    """The adapter for `provider`, or else for the server's own format, on this transport."""
    provider = provider if provider in ADAPTERS else server_format
    url = _url_for(provider, server_format, server.base_url)
    adapter = ADAPTERS[provider](replace(server, base_url=url), transport)
    note = f"{server.model} on {transport.recording.date}, {provider} format"
    settings = {key: value for key, value in adapter.info.settings.items() if key != "base_url"}
    adapter.info = ModelInfo("recorded", server.model, provider, note, settings)
    return adapter


def _recording_transport(path: Path, live: HttpModel) -> RecordingTransport:
    provider, server = live.provider, live.settings
    new = Recording(
        model=server.model, date=date.today(), provider=provider, base_url=server.shown_url
    )
    recording = read_recording(path) if path.exists() else new
    if recording.model != server.model:
        raise BadSetting(
            f"{path} was made with {recording.model}, not {server.model}. Move the file away to "
            f"record it again, or set {family(provider).upper()}_MODEL to match."
        )
    if _root(provider, server.base_url) != _root(recording.provider, recording.base_url):
        raise BadSetting(
            f"{path} was made at {recording.base_url}, which has another path. "
            "Move the file away to record it again."
        )
    return RecordingTransport(path, recording, live.transport)


def recording_path(name: str | Path) -> Path:
    return Path(name) if str(name).endswith(".json") else data_folder() / f"recordings/{name}.json"


def _root(provider: str, base_url: str) -> str:
    """The path under which one server offers several APIs. Only OpenAI's two add /v1 to it."""
    path = httpx.URL(base_url).path.rstrip("/")
    return path.removesuffix("/v1").rstrip("/") if family(provider) == "openai" else path


def _url_for(provider: str, source: str, base_url: str) -> str:
    if family(provider) == family(source):
        return base_url
    ending = "/v1" if family(provider) == "openai" else ""
    return str(httpx.URL(base_url).copy_with(path=_root(source, base_url) + ending))
