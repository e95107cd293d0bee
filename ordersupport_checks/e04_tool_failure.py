"""Failures stay visible: to the model, to the customer and in the status."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from ordersupport.course.comparison import Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import LoopTask
from ordersupport.course.loops.reference import standard_loop
from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.simulation import LATER_TRY, REFUSALS
from ordersupport.course.loops.writer import Writer
from ordersupport.course.mistakes import fault
from ordersupport.loop import Loop
from ordersupport.messages import ERRORS, Message, Outcome, ToolCall, ToolResult
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, Status
from ordersupport.tools import Toolbox
from ordersupport_checks._loops import early_branch_for
from ordersupport_checks._values import require_type

NOTICE = " Some information could not be checked."
OK, FAILED, TIMEOUT = Outcome.OK, Outcome.FAILED, Outcome.TIMEOUT


def run_with_retry(toolbox: Toolbox, call: ToolCall, flaws: Flaws = ()) -> ToolResult:
    result = toolbox.run(call)
    retried = ERRORS if "retries_any_error" in flaws else {TIMEOUT}
    return toolbox.run(call) if result.outcome in retried else result


def _require_latest(result: ToolResult, outcomes: list[Outcome]) -> None:
    """A loop may word a failure as it likes, so the loops' comparison takes any for any other."""
    if outcomes[:1] == [TIMEOUT] and len(outcomes) == 2:
        content = str(result.content)
        is_first = REFUSALS[TIMEOUT] in content and LATER_TRY.format(2) not in content
        if is_first or (result.outcome == TIMEOUT and outcomes[1] != TIMEOUT):
            sentence = f"The second try gave {outcomes[1]}, but it returned the first try's result."
            raise fault("drops_second_try", sentence)
    if outcomes and result.outcome not in (outcomes[-1], FAILED if outcomes[-1] in ERRORS else ""):
        raise fault("", f"The last try gave {outcomes[-1]}, but it returned {result.outcome}.")


def as_loop(result_for: Callable[[Toolbox, ToolCall], ToolResult]) -> Loop:
    def loop(model: Any, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
        def run(calls: Sequence[ToolCall]) -> list[ToolResult]:
            result = require_type(result_for(toolbox, *calls), ToolResult)
            _require_latest(result, model.outcomes)
            return [result]

        return standard_loop(model, toolbox, messages, limits, run=run)

    return loop


def tries(write: Writer) -> Iterator[Scenario]:
    """One call, with each outcome of a first try, and after a timeout each of a second."""
    for outcome in cases.OUTCOMES:
        yield write.scenario(write.asks(write.call(outcome)))
    for second in (OK, Outcome.NOT_FOUND, Outcome.REJECTED, FAILED):
        yield write.scenario(write.asks(write.call(TIMEOUT, second)))
    yield write.scenario(write.asks(write.call(TIMEOUT, TIMEOUT, OK)))
    for content in (cases.CONTENTS[0], cases.UNTIDY):
        yield write.scenario(write.asks(write.call(content=content)))


def candid_loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
    ending = standard_loop(model, toolbox, messages, limits, branch=early_branch_for)
    if ending.status == Status.COMPLETED_WITH_ERRORS:
        return replace(ending, answer=f"{ending.answer}{NOTICE}")
    return ending


def notices(write: Writer) -> Iterator[Scenario]:
    yield from cases.everything(write)
    for wording in (cases.UNTIDY, f"{{fact}}.{NOTICE}"):
        yield write.scenario(write.asks(write.call(FAILED)), write.says(wording))


def breaker_loop(
    model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits, flaws: Flaws = ()
) -> Ending:
    breakdowns = Counter[str]()
    counted = ERRORS if "counts_any_error" in flaws else {FAILED, TIMEOUT}
    allowed = 2 + int("breaker_too_late" in flaws) - int("breaker_too_early" in flaws)

    def result_for(call: ToolCall) -> ToolResult:
        tool = "" if "one_breaker_for_all" in flaws else call.name
        if breakdowns[tool] >= allowed:
            return ToolResult(call.id, call.name, FAILED, "Error: out of service.")
        result = toolbox.run(call)
        if result.outcome in counted:
            breakdowns[tool] += 1
        elif "counts_in_a_row" in flaws:
            breakdowns[tool] = 0
        return result

    def run(calls: Sequence[ToolCall]) -> list[ToolResult]:
        return list(map(result_for, calls))

    return standard_loop(model, toolbox, messages, limits, branch=early_branch_for, run=run)


def outages(write: Writer) -> Iterator[Scenario]:
    """A tool has two or three results, then it and another tool are called again."""
    yield from cases.everything(write)
    kinds = (FAILED, TIMEOUT, OK, Outcome.NOT_FOUND, Outcome.INVALID_ARGUMENTS)
    for outcomes in (*product(kinds, repeat=2), *product([FAILED], kinds[2:], [TIMEOUT])):
        calls = [*map(write.call, outcomes), write.call(), write.call(request="t"), write.call()]
        yield write.scenario(write.asks(*calls))
        yield write.scenario(*map(write.asks, calls))
    for outcome in (Outcome.UNKNOWN_TOOL, Outcome.DENIED):
        yield write.scenario(write.asks(*(write.call(outcome) for _ in range(3))))
    yield write.scenario(*(write.asks(write.call(FAILED, request="a")) for _ in range(3)))
    other_tool = [write.call(FAILED, request="t") for _ in range(2)]
    for calls in ([other_tool[0], write.call(FAILED)], other_tool):
        yield write.scenario(write.asks(*calls), *write.pattern("at"))


RETRY = LoopTask(
    "run_with_retry",
    run_with_retry,
    tries,
    as_loop=as_loop,
    flaws=["retries_any_error"],
    essential=lambda run: run.outcomes == [TIMEOUT, OK],
)
CANDID = LoopTask(
    "candid_loop",
    candid_loop,
    notices,
    exact_answer=True,
    essential=lambda run: run.outcomes == [FAILED],
)
BREAKER = LoopTask(
    "breaker_loop",
    breaker_loop,
    outages,
    flaws=[
        *("breaker_too_late", "breaker_too_early", "one_breaker_for_all"),
        *("counts_any_error", "counts_in_a_row"),
    ],
    essential=lambda run: run.has_unrun_call,
)

EXERCISE = Exercise(
    "04_tool_failure",
    "When a tool fails",
    [
        *RETRY.checks(
            Part("retry", "Is right after a timeout", lambda run: TIMEOUT in run.outcomes),
            Part("once", "Is right after every other outcome"),
        ),
        *CANDID.checks(
            Part("visible", "Is right when a call fails", lambda run: run.has_failure),
            Part("clean", "Is right when no call fails"),
        ),
        *BREAKER.checks(
            Part("rests", "Is right when a call must be held back", lambda run: run.has_unrun_call),
            Part("counts", "Is right when every call may run"),
        ),
    ],
    [Written("retry_risk", "What could go wrong if a refund that timed out were tried again?")],
)
