"""Runs code that may never return, and leaves the kernel usable afterwards."""

import ctypes
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from time import monotonic, process_time
from traceback import StackSummary, extract_stack

WALL_SECONDS = 10  # for code that waits; code that spins meets its CPU limit long before
POLL_SECONDS = 0.02
STOP_SECONDS = 1


class Stop(BaseException):
    """Not an Exception, so `except Exception` in a runaway loop cannot swallow it."""


class Freeze(BaseException):
    """For code that swallows even Stop. The thread that makes this exception never runs again."""

    def __init__(self) -> None:
        Event().wait()


def run_watched(
    work: Callable[[], None], cpu_seconds: float, give_up: Callable[[], bool]
) -> StackSummary | None:
    """Run `work` in a thread. If it had to be stopped, return where it was.

    The limit is on CPU time, so that a busy machine does not fail a right answer.
    """

    def quietly() -> None:
        with suppress(Stop):
            work()

    thread = Thread(target=quietly, daemon=True)
    cpu_limit, wall_limit = process_time() + cpu_seconds, monotonic() + WALL_SECONDS
    thread.start()
    try:
        while process_time() < cpu_limit and monotonic() < wall_limit:
            thread.join(POLL_SECONDS)
            if not thread.is_alive() or give_up():
                break
        frame = sys._current_frames().get(thread.ident or 0) if thread.is_alive() else None
        return extract_stack(frame) if frame else None
    finally:  # also when the student interrupts the kernel
        _stop(thread)


def _stop(thread: Thread) -> None:
    """Raise Stop inside the thread, again and again: a bare `except:` may miss one."""
    deadline = monotonic() + STOP_SECONDS
    while thread.is_alive() and monotonic() < deadline:
        _raise_in(thread, Stop)
        thread.join(0.001)
    if thread.is_alive():  # left to spin, it would slow every later cell
        _raise_in(thread, Freeze)


def _raise_in(thread: Thread, error: type[BaseException]) -> None:
    thread_id = ctypes.c_ulong(thread.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(error))
