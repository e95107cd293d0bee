"""Limits what one cell, or one click, sends to the page.

Python runs much faster than the page can draw. With no limit, an endless loop that shows anything
would freeze the page, and its Stop button too.
"""

from collections import Counter
from collections.abc import Callable
from importlib import import_module
from typing import Any

from ordersupport.display.view import render

# The most messages and characters of each kind. They are apart, so that a check's report still
# shows after an answer that printed too much.
LIMITS = {
    "text": (10_000, 200_000),
    "error": (1_000, 50_000),  # the page makes a new block each time that stderr follows stdout
    "display": (500, 5_000_000),
    "widget": (2_000, 10_000_000),
    "result": (500, 5_000_000),
}
MAX_PLAIN_CHARACTERS = 50_000  # of one value, or of one line of a traceback
PLAIN_COST = 25  # plain text is slower to draw than a picture of the same size
TOO_MUCH = "This cell has printed too much to show. If it does not end, press ■."


class OutputLimit:
    def __init__(self, shell: Any) -> None:
        self.shell, self.request = shell, None
        self.messages, self.characters = Counter[str](), Counter[str]()
        self.is_cut = False
        display, hook = shell.display_pub, shell.displayhook
        stream = import_module("pyodide_kernel.display").LiteStream
        comm = import_module("pyodide_kernel.comm").Comm
        self._publish, display.publish = display.publish, self.publish
        self._clear, display.clear_output = display.clear_output, self.clear
        self._finish, hook.finish_displayhook = hook.finish_displayhook, self.show_result
        self._write, stream.write = stream.write, _as_method(self.write)
        self._send, comm.publish_msg = comm.publish_msg, _as_method(self.send_to_widget)

    def write(self, stream: Any, text: str) -> None:
        kind = "error" if stream.name == "stderr" else "text"
        room = self._room(kind)
        if room > 0:
            self._write(stream, text[:room])
        self._spend(kind, len(text))

    def publish(self, data: dict[str, Any], *arguments: Any, **options: Any) -> None:
        if self._room("display") > 0:
            data = _shortened(data)
            if self._spend("display", _size(data)):
                self._publish(data, *arguments, **options)
        else:
            self._spend("display", 1)

    def clear(self, wait: bool = False) -> None:
        if self._spend("widget", 0) and not self.is_cut:  # or it would remove the notice
            self._clear(wait)

    def show_result(self) -> None:
        hook = self.shell.displayhook
        hook.data = _shortened(hook.data)
        if hook.data and self._spend("result", _size(hook.data)):  # no empty row under a widget
            self._finish()

    def send_to_widget(self, comm: Any, kind: str, data: Any = None, **options: Any) -> None:
        buffers = sum(memoryview(each).nbytes for each in options.get("buffers") or [])
        if self._spend("widget", len(str(data)) + buffers):
            self._send(comm, kind, data, **options)

    def show_notice(self, text: str) -> None:
        html = str(render("notice", text=text, tone="stopped"))
        self._publish({"text/html": html, "text/plain": text}, {})

    def _room(self, kind: str) -> int:
        """How many more characters of this kind may be sent."""
        request = self.shell.kernel.get_parent()["header"]["msg_id"]
        if request != self.request:
            self.request, self.is_cut = request, False
            self.messages.clear()
            self.characters.clear()
        messages, characters = LIMITS[kind]
        return characters - self.characters[kind] if self.messages[kind] < messages else -1

    def _spend(self, kind: str, size: int) -> bool:
        """Count one message, and say whether it fits. The first that does not gets a notice."""
        fits = size <= self._room(kind)
        self.messages[kind] += 1
        self.characters[kind] += size
        if not (fits or self.is_cut):
            self.is_cut = True
            self.show_notice(TOO_MUCH)
        return fits


def shortened(text: str) -> str:
    if len(text) <= MAX_PLAIN_CHARACTERS:
        return text
    return f"{text[:MAX_PLAIN_CHARACTERS]}\n[The rest is too long to show.]"


def _shortened(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"text/plain": shortened(data["text/plain"])} if "text/plain" in data else data


def _size(data: dict[str, Any]) -> int:
    size = sum(len(str(each)) for each in data.values())
    return size * PLAIN_COST if data.keys() == {"text/plain"} else size


def _as_method(function: Callable[..., None]) -> Callable[..., None]:
    """A bound method that is put in another class would not get that class's instance."""
    return lambda *arguments, **options: function(*arguments, **options)
