"""The offer to download the built-in model. Nothing is fetched until its button is pressed."""

from functools import cache
from threading import Event

import ipywidgets as widgets

from ordersupport.display import background
from ordersupport.display.controls import COLUMN, button, row, show_if
from ordersupport.display.live import LiveView
from ordersupport.display.view import alert, render
from ordersupport.providers import builtin

TITLE = "A real model."


def model_offer() -> LiveView:
    """A card that says what the built-in model needs, with a button that downloads it."""
    card = render("form", title=TITLE, purpose=builtin.offer(), question="")
    return LiveView(card, "An offer to download the built-in model.", download_panel().refresh())


@cache
def download_panel() -> "DownloadPanel":
    """A kernel has one panel, wherever it is shown, so that two downloads cannot start."""
    return DownloadPanel()


class DownloadPanel(widgets.VBox):  # type: ignore[misc]
    def __init__(self) -> None:
        self.job: background.Job | None = None
        self._bytes: tuple[int, int] | None = None  # done and in all, once the download has begun
        self._stopping = Event()
        self.words, self.status = widgets.HTML(), widgets.HTML()
        self.download = button("Download the model", self._start, button_style="primary")
        self.stop = button("Stop the download", self._stopping.set)
        super().__init__([self.words, row(self.download, self.stop), self.status], layout=COLUMN)
        background.when(builtin.is_installed, self.refresh)  # a terminal can install it too

    def refresh(self) -> "DownloadPanel":
        installed = builtin.is_installed() and not self.download.disabled
        is_possible = background.has_threads()
        self.words.value = render(
            "model_offer",
            title=TITLE,
            offer=builtin.offer(),
            installed=installed,
            instead="" if is_possible else builtin.how_to_get(),
        )
        show_if(is_possible and not installed, self.download)
        show_if(self.download.disabled and self._bytes, self.stop)
        if installed:
            self.status.value = ""
        return self

    def _start(self) -> None:
        if self.download.disabled:  # the second click of a double click
            return
        self.download.disabled, self._bytes = True, None
        self._stopping.clear()
        self._draw()
        self.job = background.Job(lambda: builtin.install(self._report), self._finish, self._draw)
        self.job.start()

    def _report(self, done: int, total: int) -> None:
        self._bytes = done, total
        if self._stopping.is_set():
            raise KeyboardInterrupt

    def _draw(self) -> None:
        show_if(self._bytes, self.stop)  # installing the server cannot be interrupted
        if self._stopping.is_set():
            self._say("Stopping.", "waiting")
        elif self._bytes is None:
            self._say("Preparing. This can take a few minutes.", "waiting")
        else:
            done, total = (size // 10**6 for size in self._bytes)
            self.status.value = render("download", done=done, total=total)

    def _finish(self, error: BaseException | None) -> None:
        self.download.disabled = False
        self.refresh()
        if isinstance(error, KeyboardInterrupt):
            self._say("Stopped. The next download continues from here.", "stopped")
        elif error:
            known = isinstance(error, builtin.SetupError)
            cause = str(error) if known else f"{type(error).__name__}: {error}."
            self._say(f"{cause} The course works without the model.", "error")

    def _say(self, text: str, tone: str) -> None:
        self.status.value = alert(text, tone)
