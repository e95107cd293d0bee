"""How a form does slow work and leaves the kernel free.

Python in a browser (JupyterLite) has no threads. There a job runs inside the click that starts it:
its progress still shows, but no other click arrives until it ends or pauses.
"""

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from threading import Event, Thread
from time import monotonic
from typing import Any

from ordersupport._runtime.resuming import Steps

REDRAW_SECONDS = 0.08
STOP_SECONDS = 0.7  # work that ignores Stop for this long is left behind
DOUBLE_CLICK_SECONDS = 0.4
WATCH_SECONDS = 2


class Abandoned(Exception):
    """Work that did not stop when it was asked to. Python cannot kill a thread."""


def has_threads() -> bool:
    return sys.platform != "emscripten"


class Job:
    """A job calls `work`, `draw` now and then meanwhile, and `finish` with its result or error."""

    def __init__(
        self, work: Callable[[], Any], finish: Callable[[Any], object], draw: Callable[[], object]
    ) -> None:
        self._work = work if has_threads() else partial(Steps().run, work)
        self._finish, self._draw = finish, draw
        self.cancel, self.done = Event(), Event()
        self._started = self._drawn = self._ended = monotonic()
        self._outcome: Any = Abandoned(
            "The loop did not stop, and may still be running. To end it, restart the kernel."
        )

    def start(self) -> None:
        """Start the work, or resume it if it has paused."""
        self.done.clear()
        if has_threads():
            Thread(target=self._supervise, daemon=True).start()
        else:
            self._attempt()
            self._end()

    def progressed(self) -> None:
        """The work calls this when there is something new to draw."""
        if monotonic() - self._drawn >= REDRAW_SECONDS:
            self.about_to_wait()

    def about_to_wait(self) -> None:
        """The work calls this before a silence, so that the page is up to date during it."""
        if not has_threads():  # with threads, _supervise draws
            self._draw()
            self._drawn = monotonic()

    def could_be_double_clicked(self) -> bool:
        """Whether a click that arrives now was made together with the one that started this."""
        since = self._started if has_threads() else self._ended
        return monotonic() - since < DOUBLE_CLICK_SECONDS

    def _supervise(self) -> None:
        worker = Thread(target=self._attempt, daemon=True)
        worker.start()
        try:
            worker.join(REDRAW_SECONDS)
            while worker.is_alive() and not self.cancel.is_set():
                self._draw()
                worker.join(REDRAW_SECONDS)
            worker.join(STOP_SECONDS)
        finally:
            self._end()

    def _attempt(self) -> None:
        try:
            self._outcome = self._work()
        except BaseException as error:  # raised here, it would go to a log that is not open
            self._outcome = error

    def _end(self) -> None:
        try:
            self._finish(self._outcome)
        finally:
            self._ended = monotonic()
            self.done.set()


def set_timer(seconds: float, callback: Callable[[], object]) -> None:
    """Call `callback` after `seconds`, with or without threads. Only a kernel has timers."""
    if loop := _kernel_loop():
        loop.call_later(seconds, callback)


def when(condition: Callable[[], bool], callback: Callable[[], object]) -> None:
    """Watch for a change that another process makes. This needs a kernel outside a browser."""
    if has_threads():
        set_timer(WATCH_SECONDS, lambda: callback() if condition() else when(condition, callback))


class CellThread:
    """The thread that runs cells. What a cell has opened, such as SQLite, may work only there."""

    def __init__(self) -> None:
        self._loop = _kernel_loop() if has_threads() else None

    def calling(self, function: Callable[..., Any], cancel: Event) -> Callable[..., Any]:
        """Wrap `function` so that a job runs it on this thread, after any cell that is running."""
        if (loop := self._loop) is None:
            return function

        async def call(arguments: dict[str, Any]) -> Any:
            if cancel.is_set():
                raise InterruptedError("The run was stopped.")
            result = function(**arguments)
            return await result if asyncio.iscoroutine(result) else result

        return lambda **arguments: asyncio.run_coroutine_threadsafe(call(arguments), loop).result()


def _kernel_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
