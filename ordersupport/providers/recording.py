"""Real HTTP exchanges with a real model, kept in a file and replayed through the real adapter."""

import os
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import httpx

from ordersupport.model import ModelInfo
from ordersupport.providers.connect import ADAPTERS
from ordersupport.providers.http import HttpModel
from ordersupport.providers.recording_format import Recording, read_recording
from ordersupport.providers.replay import ReplayTransport
from ordersupport.providers.settings import BadSetting, Settings, family, setting, settings_for
from ordersupport.providers.transports import transport_to
from ordersupport.storage.folders import data_folder

RECORD_SWITCH = "ORDERSUPPORT_RECORD"


def recorded(
    name: str | Path,
    provider: str | None = None,
    *,
    record: bool = False,
    model: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    **options: Any,
) -> HttpModel:
    """A model that replays data/recordings/NAME.json, or a path that ends in .json.

    `provider` is the API's format, by default the one that the file was made with. With
    `record=True`, a request that the file lacks goes to the provider's server and is added.
    The other arguments are those of `connect`.
    """
    if provider and provider not in ADAPTERS:
        raise BadSetting(f"Unknown format {provider!r}. Choose one of: {', '.join(ADAPTERS)}.")
    path = _path(name)
    if record and not provider and path.exists():
        provider = read_recording(path).provider
    if source := _source(provider, record, named=bool(model or base_url)):
        server = settings_for(source, model, base_url, api_key, **options)
        transport = _recording_transport(path, source, server)
    else:
        recording = read_recording(path)
        server = Settings(model or recording.model, recording.base_url, **options)
        transport, source = ReplayTransport(path, recording), recording.provider
    provider = provider or source
    url = _url_for(provider, source, server.base_url)
    replaying = ADAPTERS[provider](replace(server, base_url=url), transport)
    note = f"{server.model} on {transport.recording.date}, {provider} format"
    settings = {key: value for key, value in replaying.info.settings.items() if key != "base_url"}
    replaying.info = ModelInfo("recorded", server.model, provider, note, settings)
    return replaying


def tape(name: str | Path) -> ReplayTransport:
    """The same recording as a transport, for an `httpx.Client` of your own."""
    path = _path(name)
    if source := switched_on():
        return _recording_transport(path, source, settings_for(source))
    return ReplayTransport(path, read_recording(path))


def switched_on() -> str | None:
    """The provider that ORDERSUPPORT_RECORD says to record from: its name, or 1 for Ollama."""
    switch = os.environ.get(RECORD_SWITCH, "").strip().lower()
    if switch in ("", "0", "false", "no", "off"):
        return None
    if switch != "1" and switch not in ADAPTERS:
        choices = ", ".join(ADAPTERS)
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


def _recording_transport(path: Path, provider: str, server: Settings) -> ReplayTransport:
    new = Recording(
        model=server.model, date=date.today(), provider=provider, base_url=server.shown_url
    )
    recording = read_recording(path) if path.exists() else new
    if recording.model != server.model:
        raise BadSetting(
            f"{path} was made with {recording.model}, not {server.model}. Move the file away to "
            f"record it again, or set {family(provider).upper()}_MODEL to match."
        )
    if _root(provider, server.base_url).path != _root(recording.provider, recording.base_url).path:
        raise BadSetting(
            f"{path} was made at {recording.base_url}, which has another path. "
            "Move the file away to record it again."
        )
    return ReplayTransport(path, recording, transport_to(server.base_url))


def _path(name: str | Path) -> Path:
    return Path(name) if str(name).endswith(".json") else data_folder() / f"recordings/{name}.json"


def _root(provider: str, base_url: str) -> httpx.URL:
    url = httpx.URL(base_url)
    path = url.path.rstrip("/")
    return url.copy_with(path=path.removesuffix("/v1") if family(provider) == "openai" else path)


def _url_for(provider: str, source: str, base_url: str) -> str:
    """One server can offer several APIs. Only the base URL of OpenAI's two includes /v1."""
    if family(provider) == family(source):
        return base_url
    root = _root(source, base_url)
    ending = "/v1" if family(provider) == "openai" else ""
    return str(root.copy_with(path=root.path.rstrip("/") + ending))
