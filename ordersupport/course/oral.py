"""Three questions for a short oral check, drawn from one student's own runs and results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from random import Random

from ordersupport.course.result import Result, Verdict

HOW_MANY = 3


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


def oral_questions(examiner: Examiner, work: HandedIn) -> list[Oral]:
    """One about a failed check, if there is one; then the exercise's own; then other checks."""
    failed = {each.mistake: each for each in work.results if each.verdict == Verdict.FAILED}
    mistakes = [*map(_about_a_failure, failed.values())]
    passes = [_about_a_pass(each) for each in work.results if each.passed]
    work.random.shuffle(passes)
    return list(islice(chain(mistakes[:1], examiner(work), mistakes[1:], passes), HOW_MANY))


def _about_a_failure(result: Result) -> Oral:
    return Oral(
        f"The check “{result.title}” reported: {result.sentence} "
        "Show where your work does that. What would you change?",
        f"The mistake: {result.mistake_title}. {' '.join(result.hints[-1:])}".strip(),
    )


def _about_a_pass(result: Result) -> Oral:
    return Oral(
        f"Your work passes “{result.title}”. Show the part that makes this true. "
        "What would a user see without it?",
        "They find the place without searching, and name a concrete failure.",
    )
