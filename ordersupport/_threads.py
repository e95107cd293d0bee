"""Plumbing for a tool's time limit: threads that are reused, and never hold up the exit.

A ThreadPoolExecutor would wait at exit for a handler that hangs. Starting a thread for each call
would add about a seventh to the CPU that a question costs.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from queue import SimpleQueue
from threading import Thread
from typing import Any

Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

idle: list[Inbox] = []  # one for each thread that is waiting for work

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=idle.clear)  # a forked process has none of our threads


def in_background(work: Callable[[], Any]) -> Future[Any]:
    """Start `work` at once, inside the caller's span."""
    try:
        inbox = idle.pop()
    except IndexError:
        inbox = Inbox()
        Thread(target=_serve, args=(inbox,), daemon=True).start()
    future: Future[Any] = Future()
    context = copy_context()
    inbox.put((lambda: context.run(work), future))
    return future


def _serve(inbox: Inbox) -> None:
    while True:
        work, future = inbox.get()
        try:
            value = work()
        except BaseException as error:
            idle.append(inbox)
            future.set_exception(error)
        else:
            idle.append(inbox)
            future.set_result(value)
