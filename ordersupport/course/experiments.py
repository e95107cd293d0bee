"""A lesson's model: it replays the recording, and asks the built-in model about anything else."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import httpx

from ordersupport._runtime.threads import Interruption
from ordersupport.display.live_progress import LiveProgress
from ordersupport.messages import Message, Reply
from ordersupport.model import Model, ToolSpec, current_listener, info_of
from ordersupport.providers import builtin
from ordersupport.providers.connect import connect
from ordersupport.providers.recording import recorded, recording_path, replaying, switched_on, tape
from ordersupport.providers.recording.format import read_recording
from ordersupport.providers.recording.replay import MissingRecording, ReplayTransport
from ordersupport.streaming import pass_on

OLLAMA_PATHS = "/api/"  # the built-in model's server has the other APIs

_progress = LiveProgress()


class NotRecorded(Interruption):
    """Nothing can answer a request. It ends the cell, so that no later line shows a result."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [str(self)]


def lesson_model(name: str, provider: str | None = None, **options: Any) -> "LessonModel":
    """Like `recorded`, but the built-in model answers a request that the recording lacks."""
    return LessonModel(name, provider, options)


def lesson_transport(name: str) -> "LessonTransport":
    """The same as a transport, for an `httpx.Client` of your own."""
    return LessonTransport(name)


class LessonModel:
    """`label` says what answered the latest call. A run has its own, in `run.model.label`."""

    def __init__(self, name: str, provider: str | None, options: dict[str, Any]) -> None:
        open_recording = replaying if _is_replay_only(name) else recorded
        self._recorded = open_recording(recording_path(name), provider, **options)
        self._options = options
        # A lesson that names an API is about that API, so another may not answer in its place.
        self._can_go_live = provider in (None, "openai")
        self.info = self._recorded.info
        self.label = self.info.label

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        self.label = self.info.label
        try:
            return pass_on(self, self._recorded, messages, tools)
        except MissingRecording:
            pass
        _require_live_model(self._can_go_live)
        current_listener().answered_by = info = info_of(self._live)
        self.label = info.label
        with _progress.showing(self.label):
            return pass_on(self, self._live, messages, tools)

    @cached_property
    def _live(self) -> Model:
        return connect("local", **self._options)

    def __repr__(self) -> str:
        return repr(self._recorded)


class LessonTransport(httpx.BaseTransport):
    """`label` says what answered the latest request."""

    def __init__(self, name: str) -> None:
        path = recording_path(name)
        self._recorded = (
            ReplayTransport(path, read_recording(path)) if _is_replay_only(name) else tape(path)
        )
        self.recording = self._recorded.recording
        self.label = f"recorded: {self.recording.model}"

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self.label = f"recorded: {self.recording.model}"
        try:
            return self._recorded.handle_request(request)
        except MissingRecording:
            pass
        _require_live_model(not request.url.path.startswith(OLLAMA_PATHS))
        self.label = f"live: {builtin.model_name()}"
        request.extensions["timeout"] = httpx.Timeout(builtin.TIMEOUT_SECONDS).as_dict()
        with _progress.showing(self.label):
            return self._live.handle_request(request)

    @cached_property
    def _live(self) -> httpx.BaseTransport:
        return builtin.BuiltInTransport()


def _is_replay_only(name: str) -> bool:
    """While a lesson's experiment is recorded, its recordings of other models stay as they are."""
    path = recording_path(name)
    is_recording_an_experiment = switched_on() == "local" and path.exists()
    return is_recording_an_experiment and read_recording(path).model != builtin.model_name()


def _require_live_model(has_this_api: bool) -> None:
    problem = "Not run: there is no recording for this change."
    if not has_this_api:
        raise NotRecorded(f"{problem} The built-in model cannot use this API, so undo the change.")
    if not builtin.is_installed():
        raise NotRecorded(f"{problem} Undo it, or let a live model answer. {builtin.how_to_get()}")
