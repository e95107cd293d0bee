"""The notice in a cell that waits for a live model. Outside a notebook, it shows nothing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread, current_thread, main_thread
from time import monotonic
from typing import Any


class LiveProgress:
    """One notice in each cell that asks the built-in model, which follows its calls."""

    def __init__(self) -> None:
        self._cell, self._calls, self._started = 0, 0, 0.0
        self._notice: Any = None

    @contextmanager
    def showing(self, label: str) -> Iterator[None]:
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        if shell is None or current_thread() is not main_thread():  # a form shows its own
            yield
            return
        if self._cell != shell.execution_count:
            self._cell, self._calls, self._started = shell.execution_count, 0, monotonic()
            self._notice = None
        self._calls += 1
        self._show_waiting(label)
        done = Event()
        clock = Thread(target=self._count_seconds, args=(label, done), daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()
            self._show(
                f"Your change is not in the recording, so it went to [{label}]. "
                "The lesson's text describes the recording, and may not fit this result."
            )

    def _count_seconds(self, label: str, done: Event) -> None:
        while not done.wait(1):
            self._show_waiting(label)

    def _show_waiting(self, label: str) -> None:
        seconds = monotonic() - self._started
        self._show(
            f"Not in the recording. Call {self._calls} to [{label}]: {seconds:.0f} s in all."
        )

    def _show(self, text: str) -> None:
        """It has no moving bar, which would go on moving if the kernel ended during the call."""
        from IPython.display import display

        from ordersupport.display.view import notice

        view = notice(text, "model")
        if self._notice:
            self._notice.update(view)
        else:
            self._notice = display(view, display_id=True)  # type: ignore[no-untyped-call]
