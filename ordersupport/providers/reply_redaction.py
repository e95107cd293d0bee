"""Redaction for a reply that is recorded. In a stream, a secret can span many events."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ordersupport.storage.reasoning_fields import hide_inline_reasoning
from ordersupport.storage.redaction import (
    passwords_in,
    redact,
    redact_keys,
    without_keys,
    without_passwords,
)
from ordersupport.storage.token_fields import spelt_by_tokens, without_tokens

# The fields that arrive in pieces, in all four APIs. Those for reasoning are redacted whole.
_TEXT = re.compile(
    r"\.message\.content|\.choices\.delta\.(content|refusal)|content_block_delta\.delta\.text"
    r"|response\.(output_text|refusal)\.delta\.delta"
)
_ARGUMENTS = re.compile(r".*(function\.arguments|partial_json|_arguments\.delta\.delta)")

Piece = tuple[str, dict[str, Any], str]  # its text, and the object and field that it goes back in


class ReplyRedactor:
    """Makes the reply to one request safe to store, and notes whether either had a secret."""

    def __init__(self, sent: Any, stored_request: Any) -> None:
        sent = without_tokens(sent)
        self.passwords, self.had_secret = passwords_in(sent), without_keys(sent) != sent
        self._request_is_whole = without_tokens(stored_request) == sent

    def body(self, received: Any) -> Any:
        plain = without_tokens(received)
        self.had_secret |= without_keys(plain) != plain
        safe = without_passwords(redact(plain), self.passwords, "response")
        return received if safe == plain and self._may_keep_tokens(received) else safe

    def events(self, received: list[Any]) -> list[Any]:
        plain = without_tokens(received)
        safe, had_secret = _redact_events(plain, self.passwords)
        self.had_secret |= had_secret
        return received if safe == plain and self._may_keep_tokens(received) else safe

    def _may_keep_tokens(self, received: Any) -> bool:
        spelt = {"text": spelt_by_tokens(received)}
        return bool(self._request_is_whole and redact(spelt) == spelt)


def _redact_events(events: list[Any], passwords: list[str]) -> tuple[list[Any], bool]:
    """The events that may be stored, and whether a text or an argument has lost a secret."""
    safe: list[Any] = without_passwords(redact(events), passwords, "events")
    fields: dict[str, list[Piece]] = defaultdict(list)
    for event, copy in zip(events, safe, strict=True):
        kind = event.get("type", "") if isinstance(event, dict) else ""
        for place, piece in _strings(event, copy, str(kind)):
            fields[place].append(piece)
    had_secret = without_keys(events) != events
    for place, pieces in fields.items():
        if _TEXT.fullmatch(place) or _ARGUMENTS.fullmatch(place):
            texts = [text for text, _, _ in pieces]
            joined = "".join(texts)
            shown = hide_inline_reasoning(joined) if _TEXT.fullmatch(place) else joined
            whole = without_passwords(redact_keys(shown), passwords)
            had_secret |= whole != shown
            for text, (_, holder, name) in zip(_split_like(texts, whole), pieces, strict=True):
                holder[name] = text
    return safe, had_secret


def _strings(value: Any, copy: Any, place: str) -> Iterator[tuple[str, Piece]]:
    if isinstance(value, list):
        for item, its_copy in zip(value, copy, strict=True):
            yield from _strings(item, its_copy, place)
    elif isinstance(value, dict):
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
