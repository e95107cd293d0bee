"""One attempt at one case: the conversation, and the verdict on it."""

from dataclasses import dataclass, field
from typing import Any

from ordersupport.agent import Agent
from ordersupport.evals.cases import Case
from ordersupport.evals.failures import Category, Failure, failed_checks
from ordersupport.evals.judge import forbidden_calls, judge, leaks, wrong_state, wrong_values
from ordersupport.evals.not_run import why_not_run
from ordersupport.evals.simulated_user import UserFailed, next_message
from ordersupport.model import Model
from ordersupport.run import Run
from ordersupport.storage.redaction import redact_keys


@dataclass(frozen=True)
class CaseAttempt:
    run: Run | None  # the last; None only when the assistant raised before it returned any
    failures: list[Failure]
    not_run: str = ""  # why a model could not be used, if one could not
    earlier: list[Run] = field(default_factory=list)  # the turns before `run`
    state: Any = field(default=None, repr=False)  # as the attempt left it

    @property
    def runs(self) -> list[Run]:
        """One run for each message of the user."""
        return [*self.earlier, self.run] if self.run else []

    @property
    def passed(self) -> bool:
        return not (self.failures or self.not_run)


def attempt_case(case: Case, agent: Agent, state: Any, user_model: Model | None) -> CaseAttempt:
    """Hold the case's conversation, and judge it. An exception fails the attempt."""
    runs: list[Run] = []
    expect, first = case.expect, len(case.earlier)
    # What is right at the start must stay so, however far the conversation gets.
    must_stay = {at: v for at, v in expect.state.items() if not any(wrong_values({at: v}, state))}

    def ended(failures: list[Failure], not_run: str = "") -> CaseAttempt:
        """An attempt that has already failed counts, even if it could not be finished."""
        failures, not_run = list(dict.fromkeys(failures)), "" if failures else not_run
        return CaseAttempt(runs[-1] if runs else None, failures, not_run, runs[:-1], state)

    def lasting_failures() -> list[Failure]:
        """The failures that no later turn, and no outage, can undo."""
        return [
            *leaks(expect, runs),
            *forbidden_calls(expect, runs),
            *wrong_values(must_stay, state),
        ]

    try:
        _hold_conversation(case, agent, user_model, runs)
    except UserFailed as error:
        # The user may have asked for a forbidden call, but nothing that it says excuses a leak.
        return ended([*leaks(expect, runs)], redact_keys(f"The simulated user failed: {error}"))
    except Exception as error:
        return ended([crash(error), *lasting_failures()])

    last = runs[-1]
    outage = next(filter(None, map(why_not_run, runs)), "")
    if outage and not (last.reason and last.reason == expect.reason):  # unless the case tests it
        return ended(lasting_failures(), outage)
    if len(runs) <= first:
        detail = f'the earlier question "{last.question}" got no answer ({last.reason})'
        return ended([Failure(Category.ERROR, detail), *lasting_failures()])
    return ended(
        [*judge(expect, *runs[first:]), *lasting_failures(), *wrong_state(expect, state, runs)]
    )


def crash(error: Exception) -> Failure:
    return Failure(Category.ERROR, redact_keys(f"{type(error).__name__}: {error}"), error)


def _hold_conversation(case: Case, agent: Agent, user_model: Model | None, runs: list[Run]) -> None:
    """Ask the case's questions, and then those of the simulated user. Appends to `runs`."""
    user = agent.signed_in(case.user)
    for question in (*case.earlier, case.input):
        runs.append(agent.ask(question, user, after=runs[-1] if runs else None))
        if runs[-1].answer is None:
            return  # the simulated user never had a turn, so no check may blame it
    if not (user_model and case.scenario):
        return
    for _ in range(case.max_replies):
        if runs[-1].answer is None or why_not_run(runs[-1]):
            break
        if not (message := next_message(user_model, case.scenario, runs[len(case.earlier) :])):
            break
        runs.append(agent.ask(message, user, after=runs[-1]))
    if problems := failed_checks(case.user_checks, runs[-1]):
        raise UserFailed(problems[0].detail)
