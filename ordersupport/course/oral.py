"""What an exercise needs in order to ask questions for a short oral check."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from ordersupport.course.result import Result


@dataclass(frozen=True)
class Oral:
    question: str  # the student sees this too; names in backticks are set as code
    listen_for: str = ""  # only the instructor sees this


@dataclass(frozen=True)
class HandedIn:
    """A student's work as text and results, so that drawing questions runs none of it."""

    results: Sequence[Result]
    files: Mapping[str, str]  # the side files and the written answers, by name
    random: Random  # seeded by the submission, so that neighbours get different questions


Examiner = Callable[[HandedIn], Iterable[Oral]]  # gives the best questions first
