"""Waits for a function, plain or async, but only until a deadline or a cancellation.

The threads are reused, and never hold up the exit. A ThreadPoolExecutor would wait at exit for a
handler that hangs, and its futures can turn a Ctrl-C into a RuntimeError.
"""

import asyncio
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import Context, copy_context
from functools import cache
from inspect import isawaitable
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from time import monotonic
from typing import Any

POLL_SECONDS = 0.05  # how soon a cancellation is noticed

Outbox = SimpleQueue[tuple[Any, BaseException | None]]
Inbox = SimpleQueue[tuple[Context, Callable[[], Any], Outbox]]

idle: list[Inbox] = []  # one for each thread that is waiting for work
_starting_the_loop = Lock()


class GaveUp(Exception):
    """The work was late or cancelled. Python cannot kill a thread, so it may still finish."""


class Interruption(BaseException):
    """It ends the whole run and reaches the caller, as Ctrl-C does. No loop can catch it."""


def wait_for(
    work: Callable[[], Any],
    deadline: float,
    is_cancelled: Callable[[], bool],
    same_thread: bool = False,
) -> Any:
    """What `work` returns, awaited if need be. It runs in the caller's context and span."""
    inbox = None if same_thread else _free_thread()
    if inbox is None:
        return _run_here(work, deadline)
    outbox: Outbox = SimpleQueue()
    inbox.put((copy_context(), work, outbox))
    value = _receive(outbox, deadline, is_cancelled)
    if not isawaitable(value):
        return value
    with _starting_the_loop:
        task = asyncio.run_coroutine_threadsafe(_await(value, outbox), _event_loop())
    try:
        return _receive(outbox, deadline, is_cancelled)
    finally:
        task.cancel()  # unlike a thread, a coroutine can be stopped


def _receive(outbox: Outbox, deadline: float, is_cancelled: Callable[[], bool]) -> Any:
    while True:
        try:
            value, error = outbox.get(timeout=max(0, min(POLL_SECONDS, deadline - monotonic())))
            break
        except Empty:
            if monotonic() >= deadline or is_cancelled():
                raise GaveUp from None
    if error is not None:  # even sys.exit() is only a failure of this work
        passes = isinstance(error, Exception | KeyboardInterrupt | Interruption)
        raise error if passes else _as_failure(error)
    return value


def _free_thread() -> Inbox | None:
    with suppress(IndexError):
        return idle.pop()
    inbox = Inbox()
    try:
        Thread(target=_serve, args=(inbox,), daemon=True).start()
    except RuntimeError:  # Python in a browser has no threads
        return None
    return inbox


def _serve(inbox: Inbox) -> None:
    while True:
        context, work, outbox = inbox.get()
        try:
            outcome: tuple[Any, BaseException | None] = (context.run(work), None)
        except BaseException as error:
            outcome = (None, error)
        idle.append(inbox)
        outbox.put(outcome)


async def _await(value: Awaitable[Any], outbox: Outbox) -> None:
    try:
        outbox.put((await value, None))
    except BaseException as error:  # let through, SystemExit would stop the shared event loop
        outbox.put((None, error))


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """All async tools use this loop, since a client or a lock that they share belongs to one."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _run_here(work: Callable[[], Any], deadline: float) -> Any:
    """Nothing can stop work on the caller's own thread, so it is judged late afterwards."""
    try:
        value = work()
        if isawaitable(value):
            value = _await_here(value, deadline - monotonic())
    except (SystemExit, asyncio.CancelledError) as error:
        raise _as_failure(error) from error
    except TimeoutError:
        if monotonic() < deadline:  # the work's own error, and not our time limit
            raise
    if monotonic() >= deadline:
        raise GaveUp
    return value


def _await_here(value: Awaitable[Any], seconds: float) -> Any:
    new_loop = _TimersOnlyLoop if sys.platform == "emscripten" else asyncio.new_event_loop
    with outside_event_loop(), asyncio.Runner(loop_factory=new_loop) as runner:
        return runner.run(asyncio.wait_for(value, seconds))


@contextmanager
def outside_event_loop() -> Iterator[None]:
    """Suspend Jupyter's event loop, which is busy with the current cell, so another can run."""
    with ExitStack() as afterwards:
        if outer := asyncio._get_running_loop():
            if cell := asyncio.current_task():
                asyncio._leave_task(outer, cell)
                afterwards.callback(asyncio._enter_task, outer, cell)
            asyncio._set_running_loop(None)
            afterwards.callback(asyncio._set_running_loop, outer)
        yield


class _TimersOnlyLoop(asyncio.BaseEventLoop):
    """In a browser, Python's usual loop is the page's own, and nothing can wait for that one."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self

    def select(self, seconds: float) -> None:
        time.sleep(seconds)  # not imported by name, because browser.py replaces it

    def _process_events(self, events: None) -> None:
        """There are no sockets to read."""

    def _write_to_self(self) -> None:
        """There is no other thread that could need to wake it."""


def _as_failure(error: BaseException) -> Exception:
    return RuntimeError(repr(error))


if hasattr(os, "register_at_fork"):  # a forked process has none of our threads
    os.register_at_fork(after_in_child=idle.clear)
    os.register_at_fork(after_in_child=_event_loop.cache_clear)
