"""One answer against its reference: the first case that fails, and what can be said of why."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations
from typing import Any, Generic, TypeVar

from ordersupport.course.exercise import Attempt, Failed
from ordersupport.course.lines import RETURN, Recording, is_starter, position_of
from ordersupport.course.mistakes import fault
from ordersupport.course.result import Step
from ordersupport.course.watchdog import Stop, TimedOut

MAX_FLAWS = 4  # the most that a starter has
BRIEF_STEPS = 1_000


class Observation(ABC):
    """What a function did on one case."""

    case: Any
    error: BaseException | None = None
    is_mixture = False  # whether the case combines many rules at random

    @abstractmethod
    def size(self) -> tuple[int, ...]: ...

    def events(self) -> Iterable[object]:
        """What the function has done so far. A difference is `about` one of these."""
        return ()


Seen = TypeVar("Seen", bound=Observation)
Counts = Callable[[Failed], bool]  # whether a difference is one that this check is about


class Task(ABC, Generic[Seen]):
    """What a trial needs of a task. `ReferenceTask` supplies the cases and the reference's runs."""

    answer: str
    flaws: Sequence[str]
    steps: int
    expected: Callable[[int], list[Seen]]  # by the seed, smallest first
    flawed: Callable[[int, int, frozenset[str]], Seen | None]  # by the seed, the index and flaws

    @abstractmethod
    def new_observation(self, case: Any, is_reference: bool) -> Seen: ...

    @abstractmethod
    def run_case(self, function: Any, seen: Seen) -> None: ...

    @abstractmethod
    def differences(self, expected: Seen, seen: Seen) -> Iterator[Failed]:
        """The differences that the task does not allow, in the order in which they happened."""

    @abstractmethod
    def draw(self, expected: Seen, seen: Seen) -> tuple[list[Step], list[Step]]: ...

    def explain(self, found: Failed, expected: Seen, again: Callable[[Any], Seen]) -> Failed:
        """A subclass may find the cause of `found` by running the answer `again` on other cases."""
        return found

    @abstractmethod
    def borrowed(self, called: dict[int, Any]) -> str: ...

    def by_answer(self, attempt: Attempt, case: Any) -> Seen:
        seen = self.new_observation(case, is_reference=False)
        self.run_answer(attempt, seen, self.steps)
        return seen

    def run_answer(self, attempt: Attempt, seen: Seen, steps: int) -> None:
        function, watchdog = attempt[self.answer], attempt.watchdog
        watchdog.library_calls.clear()
        watchdog.clock.reset()
        try:
            watchdog.run(partial(self.run_case, function, seen), steps)
        except BaseException as error:  # sys.exit() in an answer is one more exception
            if isinstance(error, KeyboardInterrupt) or is_starter(error):
                raise
            seen.error = error
        watchdog.raised.clear()  # the comparison shows those that matter
        if borrowed := self.borrowed(watchdog.library_calls):
            raise fault("borrowed", f"The package's `{borrowed}` did the work.")


@dataclass
class FailingRun(Generic[Seen]):
    expected: Seen
    seen: Seen
    found: Failed  # the first difference between them
    printed: str
    kept: list[str]  # the names of the state that the answer had changed by the end


class Trial(Generic[Seen]):
    """The comparison of one answer with its reference, during one check."""

    def __init__(self, task: Task[Seen], attempt: Attempt, counts: Counts = lambda _: True) -> None:
        self.task, self.attempt, self.counts = task, attempt, counts
        self.state = attempt.state
        attempt.watchdog.cpu_limit.restart()  # writing the cases was not the answer's doing

    def first_failure(self, runs: Iterable[Seen]) -> FailingRun[Seen] | None:
        self.state.restore()
        for expected in self._with_repeats(list(runs)):
            if failing := self._try(expected):
                return failing
        return None

    def diagnose(self, first: FailingRun[Seen]) -> Failed:
        """Explain the first difference, and find the student's line. Only a failure pays for it."""
        run, found = first, first.found
        if not isinstance(first.seen.error, TimedOut):  # running it again would take as long
            self.attempt.watchdog.cpu_limit.restart()
            # From the first state if it fails there too, so that state is not blamed in vain.
            self.state.restore()
            fresh = self._record_briefly(first) or self._record(first.expected)
            run = fresh or self._record(first.expected) or first
            found = self._named(run, kept=[] if fresh else first.kept)
            found.place, found.lines = run.found.place, run.found.lines
        self.attempt.expected, self.attempt.observed = self.task.draw(run.expected, run.seen)
        self.attempt.printed.replace(run.printed)
        return found

    def _with_repeats(self, runs: list[Seen]) -> Iterator[Seen]:
        """State that is kept is harmless unless it changes a run, such as the same one again."""
        yield from runs
        if self.state.changed():
            yield from chain(*zip(runs, runs, strict=True))

    def _try(self, expected: Seen) -> FailingRun[Seen] | None:
        self.attempt.printed.take()
        return self._compare(expected, self.task.by_answer(self.attempt, expected.case))

    def _compare(self, expected: Seen, seen: Seen) -> FailingRun[Seen] | None:
        found = next(filter(self.counts, self.task.differences(expected, seen)), None)
        if not found:
            return None
        return FailingRun(expected, seen, found, self.attempt.printed.take(), self.state.changed())

    def _record_briefly(self, first: FailingRun[Seen]) -> FailingRun[Seen] | None:
        """A loop that never ends needs no second long run, if a short one stops on its line."""
        if type(first.seen.error) is Stop and not first.kept:
            brief = self._record(first.expected, BRIEF_STEPS)
            if brief and _stopped_at(brief.seen) == _stopped_at(first.seen):
                return brief
            self.state.restore()
        return None

    def _record(self, expected: Seen, steps: int = 0) -> FailingRun[Seen] | None:
        """Run the case again, noting each line. None if it is right this time."""
        self.attempt.printed.take()
        seen = self.task.new_observation(expected.case, is_reference=False)
        recording = Recording(seen.events)
        with recording.made_by(self.attempt.watchdog):
            self.task.run_answer(self.attempt, seen, steps or self.task.steps)
        if run := self._compare(expected, seen):
            found = run.found
            error = seen.error if seen.error in (found, found.__cause__) else None
            if error and found.about is None and not position_of(error):
                found.about = RETURN  # the check could not use what came back
            found.located(recording)
        return run

    def _named(self, run: FailingRun[Seen], kept: list[str]) -> Failed:
        """The difference, under the name of a mistake that more runs of the answer establish."""
        found, was_stopped = run.found, isinstance(run.seen.error, Stop)
        if not (kept or was_stopped):
            guesses = self.state.guess_first_values()
            kept = next(([name] for name in guesses if not self._try(run.expected)), [])
        if kept:
            names = " and ".join(f"`{name}`" for name in kept)
            sentence = f"An earlier run changed {names}, and that changed this run. {found}"
            return fault("keeps_state", sentence, found.__cause__)
        if was_stopped:
            return found
        if not (flaw := self._flaw_behind(run.expected, run.seen)):
            return self.task.explain(found, run.expected, self._run_from_start)
        named = fault(flaw, str(found), found.__cause__)
        does = named.mistake.title[0].lower() + named.mistake.title[1:]
        likeness = f"On the check's cases, your code acts like code that {does}."
        named.mistake = replace(named.mistake, hints=[likeness, *named.mistake.hints])
        return named

    def _run_from_start(self, case: Any) -> Seen:
        self.state.restore()
        return self.task.by_answer(self.attempt, case)

    def _flaw_behind(self, failed: Seen, seen: Seen) -> str:
        """A flaw is named only if the reference, given it, acts like the answer on every case."""
        task, seed = self.task, self.attempt.seed
        runs = task.expected(seed)
        first = next(index for index, each in enumerate(runs) if each is failed)
        answers, order = {first: seen}, [first, *range(len(runs))]

        def acts_alike(flaws: Collection[str], index: int) -> bool:
            flawed = task.flawed(seed, index, frozenset(flaws))
            if flawed and index not in answers:
                answers[index] = self._run_from_start(runs[index].case)
            return not flawed or not any(task.differences(flawed, answers[index]))

        for count in range(1, MAX_FLAWS + 1):
            for flaws in combinations(task.flaws, count):
                unlike = next((index for index in order if not acts_alike(flaws, index)), None)
                if unlike is None:  # of several flaws, name one that this case needs
                    return next((f for f in flaws if not acts_alike(set(flaws) - {f}, first)), "")
                order.insert(0, unlike)  # it is likely to rule out the next guess too
        return ""


def _stopped_at(seen: Observation) -> object:
    position = seen.error.position if isinstance(seen.error, Stop) else None
    return position and (position[0].f_code, position[1])
