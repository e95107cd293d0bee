"""Retries one model call. Retrying the loop instead would run its tools a second time."""

from collections.abc import Callable
from time import sleep
from typing import Any

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)

from ordersupport.providers.errors import TemporaryError
from ordersupport.tracing import seconds_left, span

MAX_WAIT_SECONDS = 30  # nobody at a notebook wants to wait longer, whatever the server asks

_backoff = wait_exponential(multiplier=0.5, max=8) + wait_random(0, 0.25)


def with_retries(attempt: Callable[..., Any], max_retries: int) -> Callable[..., Any]:
    """`attempt`, tried again after each TemporaryError for as long as that is worth it."""

    def give_up(state: RetryCallState) -> bool:
        too_long = state.upcoming_sleep > min(MAX_WAIT_SECONDS, seconds_left())
        return too_long or state.attempt_number > max_retries

    retrying = Retrying(
        retry=retry_if_exception_type(TemporaryError),
        wait=_seconds_to_wait,
        stop=give_up,
        before_sleep=_wait_in_a_span,
        sleep=lambda seconds: None,  # the wait has happened already, inside its span
        reraise=True,
    )
    return lambda *arguments: retrying(attempt, *arguments)


def _seconds_to_wait(state: RetryCallState) -> float:
    asked_for = _error_of(state).wait_seconds
    return _backoff(state) if asked_for is None else asked_for


def _wait_in_a_span(state: RetryCallState) -> None:
    error = _error_of(state)
    attributes = {
        "retry.attempt": state.attempt_number,
        "retry.reason": error.reason,
        "retry.message": str(error),
        "retry.wait_seconds": round(state.upcoming_sleep, 3),
    }
    with span("model.retry", attributes):
        sleep(state.upcoming_sleep)


def _error_of(state: RetryCallState) -> TemporaryError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TemporaryError)
    return error
