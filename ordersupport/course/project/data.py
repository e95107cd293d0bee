"""Reads a student's data, whatever its shape, as plain values that can be compared."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from typing import Any

PLAIN_TYPES = {str, int, float, bool, type(None)}

Path = tuple[Any, ...]  # the keys, positions and attributes that lead to a value
Values = dict[Path, Any]


class Attribute(str):
    """A step of a path that is written after a dot."""


class Position(int):
    """A step of a path that is a place in a list, and so is no part of the data."""


class Printed(str):
    """A value that is known only by how it prints, such as a date."""

    def __repr__(self) -> str:
        return str(self)


def values_in(data: Any) -> Values:
    """Each plain value, by its path. An empty list has none, so `setdefault` is no change."""
    found: Values = {}

    def add(value: Any, path: Path, above: tuple[int, ...]) -> None:
        parts = parts_of(value)
        if parts is None:
            found[path] = Printed(value)
        elif id(value) not in above:
            for step, part in parts:
                if type(part) in PLAIN_TYPES:
                    found[(*path, step)] = part
                else:
                    add(part, (*path, step), (*above, id(value)))

    add(data, (), ())
    return found


def differences(before: Values, after: Values) -> list[tuple[str, str, str]]:
    """Each value that is not the same in both: its path, and its old and new values."""
    if before == after:
        return []
    shown = ((path, _shown(before, path), _shown(after, path)) for path in after | before)
    return [(path_as_text(path), old, new) for path, old, new in shown if old != new]


def path_as_text(path: Path) -> str:
    steps = (f".{step}" if isinstance(step, Attribute) else f"[{step!r}]" for step in path)
    return "data" + "".join(steps)


def _shown(values: Values, path: Path) -> str:
    return repr(values[path]) if path in values else "nothing"


def parts_of(value: Any) -> Iterable[tuple[Any, Any]] | None:
    """Each step into a container or an object, with what it leads to. None for any other value."""
    if isinstance(value, defaultdict):  # reading one adds an empty entry
        return [(key, part) for key, part in value.items() if part]
    if isinstance(value, (dict, Mapping)):
        return value.items()
    if isinstance(value, (list, tuple, deque)):
        return zip(map(Position, range(len(value))), value, strict=True)
    if isinstance(value, set | frozenset):
        return [(member, "present") for member in sorted(value, key=repr)]
    if hasattr(value, "__dict__") and (is_dataclass(value) or " at 0x" in repr(value)):
        return [(Attribute(name), part) for name, part in vars(value).items()]
    if is_dataclass(value):  # one with slots
        return [(Attribute(name), getattr(value, name)) for name in value.__dataclass_fields__]
    return None
