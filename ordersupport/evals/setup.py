"""Gives each attempt its own agent and data, and refuses what could not be judged fairly."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from ordersupport.agent import Agent, BadQuestion
from ordersupport.evals.attempt import CaseAttempt, attempt_case, crash
from ordersupport.evals.cases import BadCase, Case
from ordersupport.model import Model

SHARED_STATE = (
    "Attempts share their state, so one would see what another changed. Make `state` a function "
    "that builds new data each time, such as lambda: copy.deepcopy(DATA)."
)


class SharedState(ValueError):
    """Attempts share their data. This stops the evaluation, where other errors fail one attempt."""


class Setup:
    """What attempts are made from. Every case is checked first, so that a mistake shows at once."""

    def __init__(
        self,
        assistant: Agent | Callable[..., Agent],
        make_state: Callable[..., Any] | None,
        user_model: Model | None,
        cases: list[Case],
    ) -> None:
        if make_state is not None and not (callable(make_state) and callable(assistant)):
            raise TypeError(
                "Each attempt needs new data, and an agent that works on it. Give two functions: "
                "evaluate(make_agent, cases, state=make_data). make_agent gets the data."
            )
        if isinstance(user_model, type):
            raise TypeError(f"`user_model` is a class. Make one, as in {user_model.__name__}().")
        if user_model is not None and not hasattr(user_model, "reply"):
            raise TypeError(f"`user_model` is a {type(user_model).__name__}, and not a model.")
        self.assistant, self.make_state, self.user_model = assistant, make_state, user_model
        self.sample, self.unused_state = self._make(cases[0])
        self.unused_contents = _contents(self.unused_state)
        for case in cases:
            self._check(case)

    def attempt(self, case: Case) -> CaseAttempt:
        try:
            agent, state = self._make(case)
            if state is not None and state is self.unused_state:  # before a tool changes it
                raise SharedState(SHARED_STATE)
            attempt = attempt_case(case, agent, state, self.user_model)
        except SharedState:
            raise
        except Exception as error:  # one broken case must not cost the results of all the others
            return CaseAttempt(None, [crash(error)])
        if _contents(self.unused_state) != self.unused_contents:  # a shallow copy
            raise SharedState(SHARED_STATE)
        return attempt

    def _make(self, case: Case) -> tuple[Agent, Any]:
        if not callable(self.assistant):
            return self.assistant, None
        if self.make_state is None:
            return self.assistant(), None
        state = self.make_state(case=case) if _takes_a_case(self.make_state) else self.make_state()
        if state is None:
            raise TypeError("The function for `state` returned None. Make it return the data.")
        return self.assistant(state), state

    def _check(self, case: Case) -> None:
        if (case.expect.state or case.expect.state_checks) and self.make_state is None:
            advice = "Pass state= to evaluate, or --state to the command."
            raise BadCase(f"{case.place}: it checks the final state, but there is none. {advice}")
        if case.scenario and self.user_model is None:
            advice = "Pass user_model= to evaluate, or --user-model to the command."
            raise BadCase(f"{case.place}: scenario: no model plays the user. {advice}")
        try:
            self.sample.signed_in(case.user)
        except BadQuestion as error:
            known = ", ".join(self.sample.users or ()) if case.user else ""
            problem = f"there is no {case.user}. Choose one of: {known}." if known else error
            raise BadCase(f"{case.place}: customerId: {problem}") from None


def _takes_a_case(function: Callable[..., Any]) -> bool:
    try:
        return "case" in signature(function).parameters
    except ValueError:  # a built-in such as dict has no signature
        return False


def _contents(state: object) -> str:
    return repr(getattr(state, "__dict__", None) or state)
