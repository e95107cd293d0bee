"""An answer is right when it does what a reference does on every generated case.

Cases are tried in order of size, so the first failure is the smallest. Named mistakes only
explain a difference. They never detect one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, product
from random import Random
from typing import Any, Generic

from ordersupport.course.exercise import Attempt, Check
from ordersupport.course.result import NEEDS_MAIN_CASE
from ordersupport.course.trial import Counts, Seen, Task, Trial
from ordersupport.course.watchdog import is_students
from ordersupport.loop import tool_loop

ONE, TWO, MIXED = range(3)  # a case's level: how many parts of the task it tests at once

Flaws = Collection[str]  # the named mistakes that a reference is asked to make


class Unspecified(Exception):
    """A reference raises this on a case that its task does not cover. The case is left out."""


class CaseRandom:
    """Randomness for writing cases. The seed must never change a mark, so it is kept to `random`.

    `shape` decides all that an answer may depend on, and is the same for every seed. `random`
    decides only what is arbitrary: ids, order numbers, codes.
    """

    def __init__(self, seed: object) -> None:
        self.shape, self.random = Random(0), Random(str(seed))

    def numbers(self, count: int) -> list[str]:
        """Different four-digit numbers. How they would sort is part of the shape."""
        rising = sorted(self.random.sample(range(4000, 9000), count))
        return [str(number) for number in self.shape.sample(rising, count)]


@dataclass(frozen=True)
class Part(Generic[Seen]):
    """One check of a task. It has the cases for which `where` is true of the reference's run.

    A part with no `where`, or else the first, has the cases that belong to no other.
    """

    id: str
    title: str
    where: Callable[[Seen], object] | None = None
    points: float = 1


@dataclass(eq=False)
class ReferenceTask(Task[Seen]):
    """A task whose answer is compared with a reference. `answer` is the name of that answer."""

    answer: str
    reference: Callable[..., Any]
    cases: Callable[[Any], Iterable[Any]]
    # Mistakes that the reference can be told to make, through its keyword `flaws`.
    flaws: Sequence[str] = field(default=(), kw_only=True)
    # The smallest case of which this is true is in every check, so that an answer that lacks the
    # task's main rule earns nothing.
    essential: Callable[[Seen], object] = field(default=lambda _: True, kw_only=True)
    # Functions of the package that would do the student's work, beside `tool_loop`.
    forbidden: Sequence[Callable[..., Any]] = field(default=(), kw_only=True)
    steps: int = field(default=50_000, kw_only=True)  # lines of the answer, on one case
    cpu_seconds: float = field(default=2, kw_only=True)  # for all the cases of one check

    def __post_init__(self) -> None:
        self.expected = cache(self._expected)
        self.flawed = cache(self._flawed)

    def write_cases(self, seed: int) -> Iterable[Any]:
        return self.cases(CaseRandom(f"{self.answer} {seed}"))

    def check(self, check_id: str, title: str, points: float = 1) -> Check:
        """One check that has every case."""
        return self.checks(Part(check_id, title, None, points))[0]

    def checks(
        self,
        *parts: Part[Seen],
        counts: Counts = lambda _: True,
        essential: Callable[[Seen], object] | None = None,
    ) -> list[Check]:
        """Share out the cases, so that an answer that passes every part is right on all."""
        default = next((part for part in parts if not part.where), parts[0])

        def owners_of(expected: Seen) -> list[Part[Seen]]:
            return [part for part in parts if part.where and part.where(expected)] or [default]

        @cache
        def runs_by_part(seed: int) -> dict[tuple[str, int], list[Seen]]:
            """The reference's runs, by the id of their part and by their level."""
            shares: dict[tuple[str, int], list[Seen]] = defaultdict(list)
            common = next(filter(essential or self.essential, self.expected(seed)), None)
            for expected in self.expected(seed):
                owners = owners_of(expected)
                level = MIXED if expected.is_mixture else TWO if len(owners) > 1 else ONE
                for part in parts if expected is common else owners[:1]:
                    shares[part.id, ONE if expected is common else level].append(expected)
            return shares

        def judge(part: Part[Seen], attempt: Attempt) -> None:
            with attempt.watchdog.paused():
                shares = runs_by_part(attempt.seed)
                trial = Trial(self, attempt, counts)
                for level in (ONE, TWO, MIXED):
                    if failing := trial.first_failure(shares[part.id, level]):
                        # A mistake that fails a simpler case has already cost its point.
                        simpler = (shares[each.id, n] for n in range(level) for each in parts)
                        other = Trial(self, attempt) if level == MIXED else trial
                        if other.first_failure(chain(*simpler)):
                            return
                        if not attempt.explain:
                            raise failing.found
                        found = trial.diagnose(failing)
                        if owners_of(failing.expected)[0] is not part:  # so its title may be true
                            found.args = (f"{NEEDS_MAIN_CASE} {found}",)
                        raise found

        def prepare(seed: int) -> None:
            runs_by_part(seed)
            flaws = self.flaws if seed else ()  # a grader explains nothing with a notebook's seed
            for flaw, index in product(flaws, range(len(self.expected(seed)))):
                self.flawed(seed, index, frozenset([flaw]))

        return [
            Check(
                part.id,
                part.title,
                [self.answer],
                partial(judge, part),
                part.points,
                cpu_seconds=self.cpu_seconds,
                prepare=prepare,
            )
            for part in parts
        ]

    def by_reference(self, case: Any, flaws: Flaws = ()) -> Seen | None:
        seen = self.new_observation(case, is_reference=True)
        try:
            self.run_case(partial(self.reference, flaws=flaws) if flaws else self.reference, seen)
        except Unspecified:
            return None
        except Exception as error:
            if not flaws:
                raise
            seen.error = error
        return seen

    def borrowed(self, called: dict[int, Any]) -> str:
        """The name of the package's own answer, if it ran."""
        for function in (*self.forbidden, tool_loop, self.reference) if called else ():
            if id(getattr(function, "__code__", None)) in called:
                return "" if is_students(function.__globals__) else function.__name__
        return ""

    def _flawed(self, seed: int, index: int, flaws: frozenset[str]) -> Seen | None:
        return self.by_reference(self.expected(seed)[index].case, flaws)

    def _expected(self, seed: int) -> list[Seen]:
        cases = list(self.write_cases(seed))
        runs = [seen for case in cases if (seen := self.by_reference(case))]
        if not runs:
            raise ValueError(f"The check of {self.answer} has no case that its reference covers.")
        return sorted(runs, key=lambda seen: seen.size())
