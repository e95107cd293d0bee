"""How a request differs from the nearest of the recorded ones."""

import json
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import Any

from ordersupport.providers.errors import one_line

BEFORE, AFTER = 25, 45  # how many characters to quote on each side of a difference

PARTS = {
    "system": "the system prompt",
    "instructions": "the system prompt",
    "user": "a question",
    "assistant": "an earlier reply",
    "function_call": "an earlier reply",
    "tool": "a tool result",
    "tool_result": "a tool result",
    "function_call_output": "a tool result",
    "tools": "the tool definitions",
}

Field = tuple[str, str]  # which part of the request it is in, and its value as text


def first_difference(request: Any, recorded: Sequence[Any]) -> str:
    """`recorded` has at least one request, and none that equals this one."""
    ours = dict(_fields(request))
    candidates = (_differences(ours, dict(_fields(each))) for each in recorded)
    place, part, then, now = min(candidates, key=_distance)[0]
    return f"{part}, at {one_line(place)}: {contrast(then, [now])}"


def contrast(recorded: str | None, now: Sequence[str | None]) -> str:
    """A recorded text beside the most similar of today's, from just before they differ."""
    nearest = max(now, key=lambda text: _shared_length(recorded, text))
    start = max(0, _shared_length(recorded, nearest) - BEFORE)
    return f"recorded {_quote(recorded, start)}, now {_quote(nearest, start)}"


def _shared_length(one: str | None, other: str | None) -> int:
    return len(commonprefix([one or "", other or ""]))


def _fields(value: Any, place: str = "", part: str = "a setting") -> Iterator[tuple[str, Field]]:
    """Every single value in a request, under a name such as messages[3].content."""
    if isinstance(value, dict) and value:
        part = PARTS.get(str(value.get("type"))) or PARTS.get(str(value.get("role")), part)
        for name, item in value.items():
            if place:
                yield from _fields(item, f"{place}.{name}", part)
            else:
                yield from _fields(item, name, PARTS.get(name, part))
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _fields(item, f"{place}[{index}]", part)
    else:
        yield place, (part, f"'{value}'" if isinstance(value, str) else json.dumps(value))


Difference = tuple[str, str, str | None, str | None]  # place, part, recorded value, value now


def _differences(ours: dict[str, Field], theirs: dict[str, Field]) -> list[Difference]:
    absent = ("", None)
    return [
        (place, part, theirs.get(place, absent)[1], ours.get(place, absent)[1])
        for place, (part, _) in (ours | theirs).items()
        if theirs.get(place) != ours.get(place)
    ] or [("the top level", "the structure", None, None)]


def _distance(differences: list[Difference]) -> tuple[int, int]:
    """The nearest request differs in the fewest fields, and then as late as possible."""
    _, _, then, now = differences[0]
    return len(differences), -_shared_length(then, now)


def _quote(text: str | None, start: int) -> str:
    if text is None:
        return "nothing"
    end = start + BEFORE + AFTER
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[start:end])
    return f"{'...' if start else ''}{shown}{'...' if text[end:] else ''}"
