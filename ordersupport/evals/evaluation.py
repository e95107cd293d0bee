"""Runs cases on any agent. Every verdict keeps its run, and so its trace."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ordersupport.agent import Agent, BadQuestion
from ordersupport.evals.cases import BadCase, Case, CaseSource, Expect, load_cases
from ordersupport.evals.judge import Category, Failure, judge
from ordersupport.evals.not_run import why_not_run
from ordersupport.model import info_of
from ordersupport.run import Run
from ordersupport.storage.redaction import redact_keys

INSTANT_KINDS = {"scripted", "practice", "recorded"}

SomeCase = TypeVar("SomeCase", bound=Case)


@dataclass(frozen=True)
class CaseAttempt:
    run: Run | None  # None only when the assistant raised instead of returning a run
    failures: list[Failure]
    not_run: str = ""  # why the model could not be used, if it could not


@dataclass(frozen=True, repr=False)
class CaseResult:
    """A case passes only if every attempt that ran does. `run` shows the first failure."""

    case: Case
    attempts: list[CaseAttempt]

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def judged(self) -> list[CaseAttempt]:
        return [attempt for attempt in self.attempts if not attempt.not_run]

    @property
    def not_run(self) -> str:
        """Why no attempt could be run, or "" if one could."""
        return self._shown_attempt.not_run

    @property
    def passes(self) -> int:
        return sum(not attempt.failures for attempt in self.judged)

    @property
    def passed(self) -> bool:
        return self.pass_rate == 1

    @property
    def pass_rate(self) -> float | None:
        return self.passes / len(self.judged) if self.judged else None

    @property
    def failures(self) -> list[Failure]:
        return self._shown_attempt.failures

    @property
    def run(self) -> Run | None:
        return self._shown_attempt.run

    @property
    def runs(self) -> list[Run]:
        """The runs behind the verdict, with those of the agents that they asked."""
        return [run for attempt in self.judged if attempt.run for run in attempt.run.family]

    @property
    def verdict(self) -> str:
        if self.not_run:
            return "not run"
        rate = f" {self.passes}/{len(self.judged)}" if len(self.attempts) > 1 else ""
        missing = len(self.attempts) - len(self.judged)
        rest = f", {missing} not run" if missing else ""
        return ("pass" if self.passed else "FAIL") + rate + rest

    @property
    def _shown_attempt(self) -> CaseAttempt:
        return min(self.judged or self.attempts, key=lambda attempt: not attempt.failures)

    def __repr__(self) -> str:
        details = [self.not_run] if self.not_run else self.failures
        return "\n".join([f"{self.verdict}  {self.id}", *(f"  {each}" for each in details)])


@dataclass(frozen=True, repr=False)
class Evaluation:
    model: str  # the label of each model that answered or, if none did, of the one that was given
    results: list[CaseResult]

    def __post_init__(self) -> None:
        # A lesson's model passes some calls to another, so only the runs know which answered.
        runs = (run for result in self.results for run in result.runs if run.model_calls)
        if labels := "; ".join(dict.fromkeys(run.model.label for run in runs)):
            object.__setattr__(self, "model", labels)

    def __getitem__(self, case_id: str) -> CaseResult:
        return {result.id: result for result in self.results}[case_id]

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def failed(self) -> int:
        return sum(bool(result.failures) for result in self.results)

    @property
    def not_run(self) -> int:
        return sum(bool(result.not_run) for result in self.results)

    @property
    def why_not_run(self) -> str:
        """One line about the first attempt that could not be run, or "" if all were."""
        for result in self.results:
            for attempt in result.attempts:
                if attempt.not_run:
                    return f"Why {result.id} was not run: {attempt.not_run}"
        return ""

    @property
    def categories(self) -> dict[str, int]:
        """How many cases failed in each way, commonest first. One case can fail in several."""
        found = (
            dict.fromkeys(str(each.category) for one in result.attempts for each in one.failures)
            for result in self.results
        )
        return dict(Counter(name for names in found for name in names).most_common())

    @property
    def score(self) -> str:
        """With cases missing, it is no fraction: those that ran may be the easiest."""
        if not self.not_run:
            return f"{self.passed} of {len(self.results)} passed"
        if self.not_run == len(self.results):
            return f"no score, {self.not_run} not run"
        return f"{self.passed} passed, {self.failed} failed, {self.not_run} not run"

    def __repr__(self) -> str:
        failed = [repr(result) for result in self.results if result.failures]
        return "\n".join([f"{self.score} [{self.model}]", *failed, self.why_not_run]).rstrip()


def evaluate(
    assistant: Agent | Callable[[], Agent],
    cases: CaseSource = None,
    *,
    repeats: int = 1,
    progress: Callable[[str], None] | None = None,
) -> Evaluation:
    """Judge an agent on `cases`, which are as for `load_cases`.

    Give a function that makes the assistant when each attempt needs a fresh one, as a scripted
    model or a shop that can be changed does. `progress` gets a line after each case; without it,
    the lines of the cases that a live model was asked go to stderr.
    """
    if repeats < 1:
        raise ValueError(f"repeats is {repeats}, so nothing would be judged. Give 1 or more.")
    make = assistant if callable(assistant) else lambda: assistant
    sample, loaded = make(), load_cases(cases)
    _refuse_unknown_users(loaded, sample)
    results = run_cases(loaded, partial(_attempt, make), repeats, progress)
    return Evaluation(info_of(sample.model).label, results)


def run_cases(
    cases: Sequence[SomeCase],
    attempt: Callable[[SomeCase], CaseAttempt],
    repeats: int = 1,
    progress: Callable[[str], None] | None = None,
) -> list[CaseResult]:
    results = []
    for number, case in enumerate(cases, start=1):
        attempts = [_unless_not_run(case, attempt(case)) for _ in range(repeats)]
        results.append(CaseResult(case, attempts))
        line = f"[{number}/{len(cases)}] {results[-1].verdict}  {case.id}"
        if progress:
            progress(line)
        elif any(each.run and each.run.model.kind not in INSTANT_KINDS for each in attempts):
            print(line, file=sys.stderr)
    return results


def _unless_not_run(case: Case, attempt: CaseAttempt) -> CaseAttempt:
    """Drop the verdict on a run that lacked its model. A leak before that point still happened."""
    if not (attempt.run and attempt.not_run):
        return attempt
    if attempt.run.reason and attempt.run.reason == case.expect.reason:  # it tests this very ending
        return CaseAttempt(attempt.run, attempt.failures)
    leaks = [each for each in attempt.failures if each.category == Category.LEAK]
    return CaseAttempt(attempt.run, leaks, "" if leaks else attempt.not_run)


def attempt_case(
    case: Case,
    ask: Callable[[str, Run | None], Run],
    judge: Callable[[Expect, Run], list[Failure]] = judge,
) -> CaseAttempt:
    """Ask the case's questions, and judge the last run. `ask` also gets the run to follow up on."""
    run, not_run = None, ""
    for question in case.earlier:
        run = ask(question, run)
        not_run = not_run or why_not_run(run)
        if run.answer is None:
            detail = f'the earlier question "{question}" got no answer ({run.reason})'
            return CaseAttempt(run, [Failure(Category.ERROR, detail)], not_run)
    run = ask(case.input, run)
    return CaseAttempt(run, judge(case.expect, run), not_run or why_not_run(run))


def _attempt(make: Callable[[], Agent], case: Case) -> CaseAttempt:
    try:
        agent = make()
        user = agent.signed_in(case.user)
        return attempt_case(case, lambda question, run: agent.ask(question, user, after=run))
    except Exception as error:  # one broken case must not cost the results of all the others
        detail = redact_keys(f"{type(error).__name__}: {error}")
        return CaseAttempt(None, [Failure(Category.ERROR, detail)])


def _refuse_unknown_users(cases: list[Case], agent: Agent) -> None:
    """This runs before the first case, so that a mistake does not show ten minutes later."""
    for case in cases:
        try:
            agent.signed_in(case.user)
        except BadQuestion as error:
            known = ", ".join(agent.users or ()) if case.user else ""
            problem = f"there is no {case.user}. Choose one of: {known}." if known else error
            raise BadCase(f"{case.place}: customerId: {problem}") from None
