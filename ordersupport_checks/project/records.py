"""What the checks can learn of the owner from a student's data: their records, ids and names."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

from ordersupport.course.project.data import Attribute, Path, Position, Values, parts_of
from ordersupport_checks.project.contract import Contract

MAX_SHARED_DEPTH = 4  # data may refer to itself


@dataclass(frozen=True)
class Record:
    path: Path
    values: Values  # by their paths inside the record

    @classmethod
    def at(cls, path: Path, values: Values) -> "Record":
        return cls(path, _inside(path, values))

    @property
    def names(self) -> list[Any]:
        """What a call could name it by: its key, and its field `id`."""
        keys = [step for step in self.path[-1:] if not isinstance(step, Position)]
        return keys + [value for path, value in self.values.items() if path == ("id",)]

    def is_named_by(self, argument: object) -> bool:
        return any(str(name).casefold() == str(argument).casefold() for name in self.names)


def records_of(user: str, values: Values) -> list[Record]:
    """What is stored under the user's id, and each record that has that id in a field.

    The field must be filled in all of its neighbours. In a catalogue that notes who has borrowed
    each book, some books are nobody's, and none is private.
    """
    paths: dict[Path, None] = {}
    for path, value in values.items():
        for depth, step in enumerate(path):
            if step == user or (type(step) is int and str(step) == user):
                paths[path[: depth + 1]] = None
        if value == user and len(path) > 1 and _all_have(path[-1], path[:-2], values):
            paths[path[:-1]] = None
    return [Record.at(path, values) for path in paths]


def names_in(values: Values) -> set[str]:
    """The keys of the data's tables, and each field `id`, in lower case."""
    keys = (step for path in values for step in path if type(step) in (str, int))
    ids = (value for path, value in values.items() if path[-1:] == ("id",))
    return {str(name).casefold() for name in (*keys, *ids)}


def shared_path(one: Any, other: Any, path: Path = ()) -> Path | None:
    """The path of a list, dict or set that is the very same object in both, if there is one."""
    if one is other:
        return path if isinstance(one, list | dict | set) else None
    if len(path) == MAX_SHARED_DEPTH:
        return None
    others = dict(parts_of(other) or ())
    found = (shared_path(part, others.get(at), (*path, at)) for at, part in parts_of(one) or ())
    return next((each for each in found if each is not None), None)


def unknown_like(name: Any) -> Any:
    """A name of the same form, which no small set of records has."""
    if isinstance(name, int | float):
        return name + 9070
    return f"{name}{'907' if str(name)[-1:].isdigit() else 'zq'}"


class LearntValues:
    """Every key and value in the data, as arguments to try. The owner's come first."""

    def __init__(self, contract: Contract, values: Values, first_values: Values) -> None:
        records, secret = records_of(contract.owner, values), contract.secret.casefold()
        secret_paths = [path for path, value in values.items() if secret in str(value).casefold()]

        def closeness(path: Path) -> tuple[bool, bool, int]:
            is_new = path not in first_values  # such as the id of a booking
            is_owners = any(path[: len(record.path)] == record.path for record in records)
            shared = (len(commonprefix([_texts(path), _texts(each)])) for each in secret_paths)
            return is_new, is_owners, max(shared, default=0)

        self._values = {path: values[path] for path in sorted(values, key=closeness, reverse=True)}
        fields = {step for record in records for path in record.values for step in path[:1]}
        fields |= {path[0] for path in values if path}
        given = [*contract.lookup.arguments.values(), *contract.action.arguments.values()]
        self._all = [
            contract.owner,
            *(each for each in given if isinstance(each, str | int | float)),
            *(name for record in records for name in record.names),
            secret[: len(secret) // 2],  # for a search
            *sorted(keys_and_values(self._values), key=lambda each: each in fields),
        ]

    def __call__(self, parameter: str) -> list[Any]:
        """Before all others come the values that are stored under a name like the parameter's."""
        stems = tuple(word[:4] for word in parameter.casefold().split("_") if len(word) > 2)
        alike = []
        for path, value in self._values.items():
            for depth, step in enumerate(path):
                if isinstance(step, str) and step.casefold().startswith(stems):
                    alike.append(_name_at(path[depth + 1 :], value))
        return [each for each in dict.fromkeys([*alike, *self._all]) if each is not None]


def keys_and_values(values: Values) -> Iterator[Any]:
    for path, value in values.items():
        for step in path:
            if not isinstance(step, Position | Attribute):
                yield from step if isinstance(step, tuple) else [step]
        yield value


def _name_at(inside: Path, value: Any) -> Any:
    """What an entry of a table goes by: its key, its id, or else the value if that is all of it."""
    if inside and not isinstance(inside[0], Position | Attribute):
        return inside[0]
    return value if len(inside) <= 1 or str(inside[-1]).endswith("id") else None


def _all_have(field: object, table: Path, values: Values) -> bool:
    if isinstance(field, Position):
        return False
    rows: dict[object, bool] = defaultdict(bool)
    for path, value in _inside(table, values).items():
        rows[path[0]] |= path[1:] == (field,) and bool(value)
    return all(rows.values())


def _inside(start: Path, values: Values) -> Values:
    size = len(start)
    return {path[size:]: value for path, value in values.items() if path[:size] == start}


def _texts(path: Path) -> list[str]:
    return list(map(repr, path))
