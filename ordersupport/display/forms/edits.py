"""What a student has changed in the notebook since a form was made."""

import dis
import sys
from collections.abc import Iterable
from inspect import isfunction
from typing import Any, TypeVar

from ordersupport.loop import Loop

T = TypeVar("T")


class Edits:
    """Running a cell again makes new objects under the old names. A form still has the old ones."""

    def __init__(self) -> None:
        self.now = vars(sys.modules["__main__"])
        self.before = {name: value for name, value in self.now.items() if name[0] != "_"}

    def latest(self, function: T) -> T:
        """The function that now has this one's name."""
        name = getattr(function, "__name__", "")
        newer: Any = self.now.get(name)
        return newer if self.before.get(name) is function and callable(newer) else function

    def replaced(self, things: Iterable[object]) -> list[str]:
        """The names that held these things, and now hold something else."""
        used = {id(thing) for thing in things} - {id(value) for value in list(self.now.values())}
        return [
            name
            for name, value in self.before.items()
            if id(value) in used and name in self.now and not _same_text(value, self.now[name])
        ]


def _same_text(old: object, new: object) -> bool:
    return isinstance(old, str) and isinstance(new, str) and old == new


def reads_limits(loop: Loop) -> bool:
    """False for a loop that never mentions its fourth argument, so that no limit can affect it."""
    if not isfunction(loop) or loop.__code__.co_argcount < 4:
        return True
    name = loop.__code__.co_varnames[3]
    mentioned = (each.argval for each in dis.get_instructions(loop))
    return any(name in each if isinstance(each, tuple) else name == each for each in mentioned)
