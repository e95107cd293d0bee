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
from ordersupport.model import info_of
from ordersupport.run import Run
from ordersupport.storage.redaction import redact_keys

INSTANT_KINDS = {"scripted", "practice", "recorded"}

SomeCase = TypeVar("SomeCase", bound=Case)


@dataclass(frozen=True)
class CaseAttempt:
    run: Run | None  # None only when the assistant raised instead of returning a run
    failures: list[Failure]


@dataclass(frozen=True, repr=False)
class CaseResult:
    """A case passes only if every attempt does. `run` and `failures` show the first failure."""

    case: Case
    attempts: list[CaseAttempt]

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def passes(self) -> int:
        return sum(not attempt.failures for attempt in self.attempts)

    @property
    def passed(self) -> bool:
        return self.passes == len(self.attempts)

    @property
    def pass_rate(self) -> float:
        return self.passes / len(self.attempts)

    @property
    def failures(self) -> list[Failure]:
        return self._shown_attempt.failures

    @property
    def run(self) -> Run | None:
        return self._shown_attempt.run

    @property
    def verdict(self) -> str:
        rate = f" {self.passes}/{len(self.attempts)}" if len(self.attempts) > 1 else ""
        return ("pass" if self.passed else "FAIL") + rate

    @property
    def _shown_attempt(self) -> CaseAttempt:
        return min(self.attempts, key=lambda attempt: not attempt.failures)

    def __repr__(self) -> str:
        return "\n".join([f"{self.verdict}  {self.id}", *(f"  {each}" for each in self.failures)])


@dataclass(frozen=True, repr=False)
class Evaluation:
    model: str  # its label
    results: list[CaseResult]

    def __getitem__(self, case_id: str) -> CaseResult:
        return {result.id: result for result in self.results}[case_id]

    @property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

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
        return f"{self.passed} of {len(self.results)} passed"

    def __repr__(self) -> str:
        failed = [repr(result) for result in self.results if not result.passed]
        return "\n".join([f"{self.score} [{self.model}]", *failed])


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
    a live model's lines go to stderr.
    """
    if repeats < 1:
        raise ValueError(f"repeats is {repeats}, so nothing would be judged. Give 1 or more.")
    make = assistant if callable(assistant) else lambda: assistant
    sample, loaded = make(), load_cases(cases)
    _refuse_unknown_users(loaded, sample)
    model = info_of(sample.model)
    if not progress and model.kind not in INSTANT_KINDS:
        progress = partial(print, file=sys.stderr)
    return Evaluation(model.label, run_cases(loaded, partial(_attempt, make), repeats, progress))


def run_cases(
    cases: Sequence[SomeCase],
    attempt: Callable[[SomeCase], CaseAttempt],
    repeats: int = 1,
    progress: Callable[[str], None] | None = None,
) -> list[CaseResult]:
    results = []
    for number, case in enumerate(cases, start=1):
        results.append(CaseResult(case, [attempt(case) for _ in range(repeats)]))
        if progress:
            progress(f"[{number}/{len(cases)}] {results[-1].verdict}  {case.id}")
    return results


def attempt_case(
    case: Case,
    ask: Callable[[str, Run | None], Run],
    judge: Callable[[Expect, Run], list[Failure]] = judge,
) -> CaseAttempt:
    """Ask the case's questions, and judge the last run. `ask` also gets the run to follow up on."""
    run = None
    for question in case.earlier:
        run = ask(question, run)
        if run.answer is None:
            detail = f'the earlier question "{question}" got no answer ({run.reason})'
            return CaseAttempt(run, [Failure(Category.ERROR, detail)])
    run = ask(case.input, run)
    return CaseAttempt(run, judge(case.expect, run))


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
