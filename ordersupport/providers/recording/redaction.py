"""What a recording leaves out of a request and its reply: secrets and hidden reasoning."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ordersupport.providers.recording.format import RecordedExchange
from ordersupport.providers.request_body import with_history
from ordersupport.storage.reasoning_fields import REDACTED, hide_inline_reasoning, hide_reasoning
from ordersupport.storage.redaction import (
    passwords_in,
    redact,
    redact_keys,
    without_keys,
    without_passwords,
)
from ordersupport.storage.token_fields import spelt_by_tokens, without_tokens

_ARGUMENT_FIELDS = ("arguments", "input", "partial_json")

# The fields that arrive in pieces, in all four APIs. Those for reasoning are redacted whole.
_TEXT = re.compile(
    r"\.message\.content|\.choices\.delta\.(content|refusal)|content_block_delta\.delta\.text"
    r"|response\.(output_text|refusal)\.delta\.delta"
)
_ARGUMENTS = re.compile(r".*(function\.arguments|partial_json|_arguments\.delta\.delta)")

Piece = tuple[str, dict[str, Any], str]  # its text, and the object and field that it goes back in


def stored_form(request: Any) -> Any:
    """A request as it is stored, and as it is looked up."""
    safe = without_keys(with_history(request, lambda parts: hide_reasoning(without_tokens(parts))))
    return without_passwords(safe, passwords_in(_history(request)), "request")


def redact_exchange(exchange: RecordedExchange) -> None:
    """Make a new exchange safe to store, and note in it whether it had a secret."""
    stream = exchange.stream
    reply = [event.data for event in stream.events] if stream else exchange.response
    sent, received = without_tokens(exchange.request), without_tokens(reply)
    passwords = passwords_in(sent)
    exchange.request = stored_form(exchange.request)
    exchange.had_secret = without_keys(sent) != sent or without_keys(received) != received
    safe = without_passwords(redact(received), passwords, "response")
    if stream:
        exchange.had_secret |= _redact_across_events(received, safe, passwords)
    # Tokens could spell what was taken out, so they are kept only if nothing is.
    spelt = {"text": spelt_by_tokens(reply)}
    if safe == received and without_tokens(exchange.request) == sent and redact(spelt) == spelt:
        return
    if stream:
        for event, data in zip(stream.events, safe, strict=True):
            event.data = data
    else:
        exchange.response = safe


def needs_its_secret(exchange: RecordedExchange) -> bool:
    """Whether a replay would be wrong without what was redacted.

    A question would match one with any other password, and a tool would run on "[redacted]".
    """
    asked = [
        part.get("content") for part in _history(exchange.request) if part.get("role") == "user"
    ]
    blocks = [block for each in asked for block in (each if isinstance(each, list) else [each])]
    questions = [b for b in blocks if not isinstance(b, dict) or b.get("type") != "tool_result"]
    reply = exchange.model_dump(include={"response", "stream"})
    return REDACTED in str([questions, *_arguments_in(reply)])


def _arguments_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from [item] if name in _ARGUMENT_FIELDS else _arguments_in(item)


def _history(request: Any) -> list[Any]:
    history = isinstance(request, dict) and (request.get("messages") or request.get("input"))
    return [part for part in history if isinstance(part, dict)] if isinstance(history, list) else []


def _redact_across_events(events: list[Any], safe: list[Any], passwords: list[str]) -> bool:
    """A secret can span many events. Take those out of `safe` too, and say if there was one."""
    fields: dict[str, list[Piece]] = defaultdict(list)
    for event, copy in zip(events, safe, strict=True):
        kind = event.get("type", "") if isinstance(event, dict) else ""
        for place, piece in _strings(event, copy, str(kind)):
            fields[place].append(piece)
    had_secret = False
    for place, pieces in fields.items():
        if _TEXT.fullmatch(place) or _ARGUMENTS.fullmatch(place):
            texts = [text for text, _, _ in pieces]
            joined = "".join(texts)
            shown = hide_inline_reasoning(joined) if _TEXT.fullmatch(place) else joined
            whole = without_passwords(redact_keys(shown), passwords)
            had_secret |= whole != shown
            for text, (_, holder, name) in zip(_split_like(texts, whole), pieces, strict=True):
                holder[name] = text
    return had_secret


def _strings(value: Any, copy: Any, place: str) -> Iterator[tuple[str, Piece]]:
    """In the redacted copy, one word may have replaced a whole list or object."""
    if isinstance(value, list) and isinstance(copy, list):
        for item, its_copy in zip(value, copy, strict=True):
            yield from _strings(item, its_copy, place)
    elif isinstance(value, dict) and isinstance(copy, dict):
        for name in value.keys() & copy.keys():
            if isinstance(value[name], str):
                yield f"{place}.{name}", (value[name], copy, name)
            else:
                yield from _strings(value[name], copy[name], f"{place}.{name}")


def _split_like(pieces: list[str], whole: str) -> list[str]:
    """The pieces after the last change stay as they were. The earlier ones become one."""
    if whole == "".join(pieces):
        return pieces
    kept, end = len(pieces), len(whole)
    while kept > 1 and whole.endswith(pieces[kept - 1], 0, end):
        kept -= 1
        end -= len(pieces[kept])
    return [""] * (kept - 1) + [whole[:end], *pieces[kept:]]
