"""Turns a server's bad news into a named error that says what to do, and whether to retry."""

import math
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import httpx

from ordersupport.model import ModelError
from ordersupport.storage.redaction import redact_keys

MAX_QUOTED_CHARACTERS = 300

ADVICE = {
    "bad_key": "Set {PROVIDER}_API_KEY to a key that this server accepts.",
    "no_credit": "Add credit to the account; waiting will not help.",
    "model_not_found": "Check the model's name. On Ollama, run: ollama pull {model}",
    "wrong_url": "Check the base URL: it ends in /v1 for openai, and not for the others.",
    "context_full": "Start a new conversation, or give the model a larger context.",
    "rate_limited": "Wait a while, then ask again.",
    "server_error": "Ask again later, or look in the server's log.",
    "bad_request": "Check the base URL, and that this model supports tools.",
}

# Some servers send these under a status that invites a retry, which would fail the same way.
_NO_CREDIT = ("insufficient_quota", "billing_error")
_CONTEXT_FULL = ("context_size", "context size", "context length", "context_length", "is too long")
_BAD_HISTORY = ("no user query", "failed to parse tool call", "failed to parse messages")


class TemporaryError(ModelError):
    """A failure that waiting may fix. `wait_seconds` is what the server asked for, if it did."""

    def __init__(self, reason: str, message: str, wait_seconds: float | None = None) -> None:
        super().__init__(reason, message)
        self.wait_seconds = wait_seconds


def server_error(response: httpx.Response, body: Any, provider: str, model: str) -> ModelError:
    """The error for a response with a bad status, or with an `error` in it under any status."""
    status = response.status_code
    error = (body.get("error") or body) if isinstance(body, dict) else None
    reason = _reason(status, str(error).lower())
    words = error.get("message", error) if isinstance(error, dict) else error
    quote = f": {one_line(str(words)).rstrip('.')}" if words else " with no JSON error in it"
    advice = ADVICE[reason].format(PROVIDER=provider.upper(), model=model)
    message = f"The server answered {status}{quote}. {advice}"
    temporary = reason in ("rate_limited", "server_error") and status not in (501, 505)
    if {"true": True, "false": False}.get(response.headers.get("x-should-retry"), temporary):
        return TemporaryError(reason, message, _retry_after(response.headers))
    return ModelError(reason, message)


def one_line(text: str) -> str:
    """A server's words, made fit to print: no key, no control characters, not too long."""
    shown = "".join(
        c if c.isprintable() else " " for c in redact_keys(text)[:MAX_QUOTED_CHARACTERS]
    )
    return " ".join(shown.split())


def _reason(status: int, error: str) -> str:
    if status == 402 or any(sign in error for sign in _NO_CREDIT):
        return "no_credit"
    if status in (401, 403):
        return "bad_key"
    if status == 429:
        return "rate_limited"
    if status == 413 or any(sign in error for sign in _CONTEXT_FULL):
        return "context_full"
    if status == 404 and "model" in error:
        return "model_not_found"
    if status in (404, 405) or 300 <= status < 400:
        return "wrong_url"
    if any(sign in error for sign in _BAD_HISTORY):
        return "bad_request"
    if status in (408, 409) or status >= 500 or "overloaded_error" in error:
        return "server_error"
    return "bad_request"


def _retry_after(headers: httpx.Headers) -> float | None:
    """The wait that a server asks for: in milliseconds, in seconds, or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if not math.isnan(seconds := float(headers[name]) * unit):
                return max(0, seconds)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time())
    return None
