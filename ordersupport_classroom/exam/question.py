"""A question as plain data. In its sentences, names in backticks are set as code."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ordersupport.course.loops.writer import Writer


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]  # a cell may have several lines


@dataclass(frozen=True)
class Listing:
    lines: Sequence[str]  # of code; they are printed with numbers, from 1


@dataclass(frozen=True)
class Part:
    ask: str
    answer: str
    points: int = 1
    is_long: bool = False  # the answer needs a whole line


@dataclass(frozen=True)
class Question:
    given: Sequence[str | Table | Listing]
    parts: Sequence[Part]
    working: str  # for the key: how the answers follow

    @property
    def points(self) -> int:
        return sum(part.points for part in self.parts)


@dataclass(frozen=True)
class Kind:
    """Every question of one kind has the same parts and points."""

    title: str
    lesson: str  # the stem of the last lesson that a student needs for it
    write: Callable[[Writer], Question]
    starts_page: bool = False


def as_code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)
