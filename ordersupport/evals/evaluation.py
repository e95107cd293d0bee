"""Runs cases on any agent. Every verdict keeps its run, and so its trace."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from ordersupport.agent import Agent
from ordersupport.evals.attempt import CaseAttempt
from ordersupport.evals.cases import Case, CaseSource, load_cases
from ordersupport.evals.failures import Failure
from ordersupport.evals.setup import Setup
from ordersupport.evals.statistics import Estimate, estimate, pass_at_k, pass_hat_k
from ordersupport.model import Model, info_of
from ordersupport.run import Run

INSTANT_KINDS = {"scripted", "practice", "recorded"}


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
        return self.shown_attempt.not_run

    @property
    def passes(self) -> int:
        return sum(attempt.passed for attempt in self.attempts)

    @property
    def passed(self) -> bool:
        return self.pass_rate == 1

    @property
    def pass_rate(self) -> float | None:
        return self.passes / len(self.judged) if self.judged else None

    @property
    def failures(self) -> list[Failure]:
        return self.shown_attempt.failures

    @property
    def run(self) -> Run | None:
        return self.shown_attempt.run

    @property
    def runs(self) -> list[Run]:
        """The runs behind the verdict, with those of the agents that they asked."""
        return [run for attempt in self.judged for turn in attempt.runs for run in turn.family]

    @property
    def verdict(self) -> str:
        if self.not_run:
            return "not run"
        rate = f" {self.passes}/{len(self.judged)}" if len(self.attempts) > 1 else ""
        missing = len(self.attempts) - len(self.judged)
        rest = f", {missing} not run" if missing else ""
        return ("pass" if self.passed else "FAIL") + rate + rest

    @property
    def shown_attempt(self) -> CaseAttempt:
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
        if case_id not in self._by_id:
            closest = get_close_matches(str(case_id), self._by_id, cutoff=0)
            raise KeyError(f"No case has the id {case_id!r}. The closest: {', '.join(closest)}.")
        return self._by_id[case_id]

    @cached_property
    def _by_id(self) -> dict[str, CaseResult]:
        return {result.id: result for result in self.results}

    @property
    def repeats(self) -> int:
        return max((len(result.attempts) for result in self.results), default=0)

    @property
    def pass_rate(self) -> Estimate:
        """The chance that one attempt passes."""
        return self.pass_hat(1)

    def pass_at(self, k: int) -> Estimate:
        """pass@k: the chance that at least one of k attempts at a case passes."""
        return self._estimate(pass_at_k, k)

    def pass_hat(self, k: int) -> Estimate:
        """pass^k: the chance that all of k attempts at a case pass."""
        return self._estimate(pass_hat_k, k)

    @property
    def rates(self) -> dict[str, Estimate]:
        """The pass rate, with pass@k and pass^k for the most attempts that ran at any case."""
        k = max((len(result.judged) for result in self.results), default=0)
        rates = {"pass rate": self.pass_rate} if k else {}
        if k > 1:
            rates |= {f"pass@{k}": self.pass_at(k), f"pass^{k}": self.pass_hat(k)}
        return rates

    def _estimate(self, chance: Callable[[int, int, int], float], k: int) -> Estimate:
        if not 1 <= k <= self.repeats:
            raise ValueError(f"k is {k}. Give 1 to {self.repeats}, or evaluate with more repeats.")
        usable = [result for result in self.results if len(result.judged) >= k]
        if not usable:
            raise ValueError(f"Too few attempts ran to give a rate. {self.why_not_run}")
        found = estimate(chance(len(result.judged), result.passes, k) for result in usable)
        return replace(found, left_out=len(self.results) - len(usable))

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

    @property
    def summary(self) -> list[str]:
        """What the score does not say: the rates of repeated attempts, and what was not run."""
        rates = self.rates if self.repeats > 1 else {}
        lines = [f"{name}: {rate}" for name, rate in rates.items()]
        return [*lines, self.why_not_run] if self.why_not_run else lines

    def __repr__(self) -> str:
        failed = [repr(result) for result in self.results if result.failures]
        return "\n".join([f"{self.score} [{self.model}]", *failed, *self.summary])


def evaluate(
    assistant: Agent | Callable[..., Agent],
    cases: CaseSource = None,
    *,
    repeats: int = 1,
    state: Callable[..., Any] | None = None,
    user_model: Model | None = None,
    progress: Callable[[str], None] | None = None,
) -> Evaluation:
    """Judge an agent on `cases`, which are as for `load_cases`, with `repeats` attempts at each.

    `assistant` may be a function, which makes a new agent for each attempt. With `state`, it is
    given the new data that `state()` makes, and cases can check that data afterwards.
    `user_model` plays the user in each case that has a scenario. `progress` gets a line after
    each case; without it, the lines of the cases that a live model was asked are printed.
    """
    if repeats < 1:
        raise ValueError(f"repeats is {repeats}, so nothing would be judged. Give 1 or more.")
    loaded = load_cases(cases)
    setup = Setup(assistant, state, user_model, loaded)
    results = []
    for number, case in enumerate(loaded, start=1):
        attempts = [setup.attempt(case) for _ in range(repeats)]
        results.append(CaseResult(case, attempts))
        line = f"[{number}/{len(loaded)}] {results[-1].verdict}  {case.id}"
        if progress:
            progress(line)
        elif any(run.model.kind not in INSTANT_KINDS for each in attempts for run in each.runs):
            print(line, flush=True)  # a notebook would show stderr in red, like an error
    return Evaluation(info_of(setup.sample.model).label, results)
