"""Delegating without losing a failure or a limit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.lines import RETURN
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Outcome
from ordersupport.run import Ending, Limits, Status, completed
from ordersupport.tools import ToolAnswer
from ordersupport_checks._values import wrong_return


def result_of(child: Ending, flaws: Flaws = ()) -> ToolAnswer:
    if child.answer is None:
        return ToolAnswer(f"No answer ({child.reason}).", Outcome.FAILED)
    clean = child.status == Status.COMPLETED or "child_errors_forgotten" in flaws
    return ToolAnswer(child.answer, Outcome.OK if clean else Outcome.FAILED)


def endings(rng: CaseRandom) -> Iterator[Ending]:
    order, host = rng.numbers(2)
    reasons = ("output_limit", "turn_cap", "blocked", "a_new_reason")
    for reason, partial_text in product(reasons, (f"Order {order} has not", "")):
        yield Ending(Status.UNFINISHED, reason, None, partial_text)
    for reason, partial_text in product(("unreachable", "crashed"), (f"Order {order} is", "")):
        yield Ending(Status.ERROR, reason, None, partial_text, f"Start the server on gpu-{host}.")
    yield Ending(Status.UNFINISHED, "turn_cap", None, "", f"Raise the cap on gpu-{host}.")
    answers = (f"Order {order} has shipped.", "Error: the payment failed, so it is unfinished.")
    yield from (completed(*each) for each in product((*answers, *untidy.TEXTS), (False, True)))
    yield from (completed("A long answer. " * 200, flag) for flag in (False, True))


def read_ending(answer: Any, child: Ending, notes: Transcript) -> None:
    notes.given(repr(child))
    got = answer(child)
    if not (isinstance(got, ToolAnswer) and isinstance(got.content, str)):
        raise wrong_return(got, "a ToolAnswer with text")
    if child.answer is None and got.outcome == Outcome.OK:
        sentence = "The child has no answer, but the outcome was ok."
        raise fault("child_failure_succeeds", sentence, about=RETURN)
    notes.value(str(got.outcome), "The outcome")
    for private in filter(None, (child.partial_text, child.message)):
        passed_on = private in got.content
        words = repr(got.content) if passed_on else f"without “{private}”"
        notes.value(words, "The text", key=passed_on, mistake="passes_on_child_text")
    wanted = str(child.answer or child.reason)
    has_it = got.content == wanted if child.status == Status.COMPLETED else wanted in got.content
    relation = "exactly" if child.status == Status.COMPLETED else "text that contains"
    notes.value(f"{relation} {wanted!r}" if has_it else repr(got.content), "The text", key=has_it)


def child_limits(
    own: Limits, turns: int, tool_calls: int, seconds: float, flaws: Flaws = ()
) -> Limits | None:
    turns -= 0 if "keeps_no_turn" in flaws else 1
    if turns < 1 or seconds <= 0:
        return None
    if "ignores_own_limits" in flaws:
        return Limits(turns, tool_calls, seconds)
    return Limits(
        min(own.max_turns, turns),
        min(own.max_tool_calls, tool_calls),
        min(own.max_seconds, seconds),
    )


def what_is_left(rng: CaseRandom) -> Iterator[tuple[Limits, int, int, float]]:
    for own in (Limits(4, 7, 30), Limits(9, 20, 400)):
        yield from product([own], (3, 2, 1, 0, 4, 5, 12), (5, 0, 1, 25), (20, 0.5, 0, -3, 500))
    yield from product([Limits(1, 0, 0.25)], (1, 2, 3), (0, 2), (0.001, 7.5))


def use_limits(answer: Any, case: tuple[Limits, int, int, float], notes: Transcript) -> None:
    notes.given("own={}, turns={}, tool_calls={}, seconds={}".format(*case))
    got = answer(*case)
    notes.value(repr(got), key=[got])


@dataclass(frozen=True)
class ChildRun:
    answer: str | None
    total_model_calls: int


Ask = Callable[[str, str, int], ChildRun]
# The turns to share, and for each question the turns that its child needs.
Workload = tuple[str, int, tuple[int, ...]]


def make_delegate(ask: Ask, user: str, turns: int, flaws: Flaws = ()) -> Any:
    left = turns

    def delegate(question: str) -> ChildRun | None:
        nonlocal left
        if left < 1:
            return None
        run = ask(question, user, left)
        if "fresh_budget_each_time" not in flaws and (
            run.answer or "failed_child_is_free" not in flaws
        ):
            left -= run.total_model_calls
        return run

    return delegate


def workloads(rng: CaseRandom) -> Iterator[Workload]:
    """A child that needs a negative number of turns uses that many, and then fails."""
    user = f"C-{rng.numbers(1)[0]}"
    for length, turns in product((1, 2, 3), (4, 3, 1, 0)):
        yield from ((user, turns, needs) for needs in product((2, 1, -1, 9), repeat=length))
    yield from ((user, 20, (1, 2) * 8), (user, 2, (0, 1, 0, 1, 0)))


def delegate_each(maker: Any, workload: Workload, notes: Transcript) -> None:
    def ask(question: str, user: str, max_turns: int) -> ChildRun:
        asked.append((question, user, max_turns))
        return ChildRun("Found." if 0 < need <= max_turns else None, min(abs(need), max_turns))

    notes.given(f"make_delegate(ask, {workload[0]!r}, {workload[1]})")
    if not callable(delegate := maker(ask, workload[0], workload[1])):
        raise wrong_return(delegate, "a function")
    if len(workload[2]) > 2:
        notes.given("make_delegate(ask, 'C-1', 50), for another run")
        maker(ask, "C-1", 50)
    for number, need in enumerate(workload[2], 1):  # noqa: B007
        asked: list[tuple[str, str, int]] = []
        question = "Where is it?" if number % 2 else untidy.TEXTS[0]
        notes.given(f"delegate({question!r})")
        got = delegate(question)
        notes.value(asked, "What `ask` got")
        notes.value(got)


RESULT = FunctionTask(
    "result_of",
    result_of,
    endings,
    read_ending,
    flaws=["child_errors_forgotten"],
    essential=lambda notes: notes.case.partial_text,
)
LIMITS = FunctionTask(
    "child_limits",
    child_limits,
    what_is_left,
    use_limits,
    flaws=["keeps_no_turn", "ignores_own_limits"],
)
SHARED = FunctionTask(
    "make_delegate",
    make_delegate,
    workloads,
    delegate_each,
    flaws=["fresh_budget_each_time", "failed_child_is_free"],
    essential=lambda notes: len(notes.case[2]) == 2,
)

EXERCISE = Exercise(
    "16_agents_as_tools",
    "Agents as tools",
    checks=[
        *RESULT.checks(
            Part("no_answer", "Is right for a child with no answer"),
            Part(
                "answer",
                "Is right for a child with an answer",
                lambda notes: notes.case.answer,
            ),
        ),
        *LIMITS.checks(
            Part("smaller", "Is right when a child can start"),
            Part(
                "none_left",
                "Is right when too little is left",
                lambda notes: notes.case[1] < 2 or notes.case[3] <= 0,
            ),
        ),
        *SHARED.checks(
            Part("shared", "Is right for children that need few turns"),
            Part(
                "failures",
                "Is right when a child fails or needs many turns",
                lambda notes: {-1, 9} & set(notes.case[2]),
            ),
        ),
    ],
    written=[Written("one_or_several", "One agent or several, and how would you find out?")],
)
