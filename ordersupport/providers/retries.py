"""A retry repeats one model call. Repeating the loop would run its tools a second time."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from ordersupport.model import Listener
from ordersupport.providers.errors import TemporaryError
from ordersupport.providers.transfer import POLL_SECONDS
from ordersupport.tracing import span

MAX_WAIT_SECONDS = 30  # nobody at a notebook wants to wait longer, whatever the server asks

Value = TypeVar("Value")


def with_retries(attempt: Callable[[], Value], max_retries: int, listener: Listener) -> Value:
    """What `attempt` returns. After a TemporaryError it is tried again, if that is worth it."""
    for number in range(1, max_retries + 1):
        try:
            return attempt()
        except TemporaryError as error:
            seconds = error.wait_seconds
            if seconds is None:  # the random part keeps many clients from all returning at once
                seconds = 0.5 * 2 ** min(number - 1, 4) + random.uniform(0, 0.25)
            longest_wait = min(MAX_WAIT_SECONDS, listener.deadline - time.monotonic())
            # Text that was shown cannot be taken back, and a second attempt would repeat it.
            if listener.has_text or seconds > longest_wait:
                raise
            attributes = {
                "retry.attempt": number,
                "retry.reason": error.reason,
                "retry.message": str(error),
                "retry.wait_seconds": round(seconds, 3),
            }
        with span("model.retry", attributes):
            sleep(seconds, listener)
    return attempt()


def sleep(seconds: float, listener: Listener) -> None:
    """A wait that a cancellation cuts short."""
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        listener.check()
        time.sleep(min(left, POLL_SECONDS))
