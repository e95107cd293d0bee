"""Failures stay visible: to the model, to the customer and in the status."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ordersupport.course.exercise import Exercise, Mistake, Written
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import loop_check
from ordersupport.course.loops.scenario import Planned, Rule, Scenario
from ordersupport.course.loops.writer import Writer
from ordersupport.loop import Loop
from ordersupport.messages import Message, Outcome, ToolCall, ToolResult
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, Status, completed
from ordersupport.tools import Toolbox

NOTICE = " Some information could not be checked."

RETRY = Mistake(
    "retry_rule",
    "Does not try a timeout, and nothing else, once more",
    [
        "Get a result first, then look at its `outcome`.",
        "The second result stands, whatever it is.",
    ],
)
BREAKER = Mistake(
    "breaker",
    "Does not rest a tool after exactly two breakdowns",
    [
        "Keep a count for each tool's name, inside the function.",
        "Count only FAILED and TIMEOUT, and look at the count before each call.",
    ],
)


def as_loop(result_for: Callable[[Toolbox, ToolCall], ToolResult]) -> Loop:
    def loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
        results = []
        while (reply := model.reply(messages, toolbox.specs)).calls:
            results += [result_for(toolbox, call) for call in reply.calls]
            latest = results[-len(reply.calls) :]
            messages = [*messages, reply.message, *(result.message for result in latest)]
        return completed(reply.text, any(result.is_error for result in results))

    return loop


def tried(planned: Planned, times: int, sentence: str) -> Planned:
    return replace(planned, runs=times, rule=Rule(RETRY, f"{planned.call.id} {sentence}"))


def slow_once(write: Writer) -> Scenario:
    call = replace(write.call(), first_try=Outcome.TIMEOUT)
    sentence = "timed out once: it should be tried once more, and that result kept."
    return write.answered(write.asks(tried(call, 2, sentence)))


def retries_timeouts(write: Writer) -> Iterator[Scenario]:
    yield from cases.one_call(write)
    call = tried(write.call(Outcome.TIMEOUT), 2, "kept timing out: it should be tried just twice.")
    yield write.answered(write.asks(call))


def retries_nothing_else(write: Writer) -> Iterator[Scenario]:
    for outcome in (Outcome.FAILED, Outcome.NOT_FOUND):
        sentence = f"had the outcome {outcome}: it should be tried just once."
        yield write.answered(write.asks(tried(write.call(outcome), 1, sentence)))
    yield write.answered(write.asks(write.call(Outcome.UNKNOWN_TOOL)))
    yield write.answered(write.asks(write.call(Outcome.INVALID_ARGUMENTS)))
    yield slow_once(write)


def with_notice(scenario: Scenario) -> Scenario:
    if scenario.ending.status != Status.COMPLETED_WITH_ERRORS:
        return scenario
    return scenario.with_answer(f"{scenario.ending.answer}{NOTICE}")


def shows_failures(write: Writer) -> Iterator[Scenario]:
    yield from map(with_notice, cases.failed_calls(write))


def shows_nothing_else(write: Writer) -> Iterator[Scenario]:
    yield from (*cases.model_errors(write), *cases.refused_calls(write), *cases.cut_off_text(write))
    yield with_notice(write.answered(write.asks(write.call(Outcome.FAILED))))


def rested(write: Writer) -> Planned:
    call = write.call(Outcome.FAILED)
    sentence = f"{call.call.name} had broken down twice, but {call.call.id} still ran."
    return replace(call, runs=0, rule=Rule(BREAKER, sentence))


def still_runs(planned: Planned) -> Planned:
    sentence = f"{planned.call.id} should run once: its tool has not broken down twice in this run."
    return replace(planned, rule=Rule(BREAKER, sentence))


def rests_a_broken_tool(write: Writer) -> Iterator[Scenario]:
    first, second = (still_runs(write.call(each)) for each in (Outcome.FAILED, Outcome.TIMEOUT))
    other = still_runs(write.call(second_tool=True))
    yield write.answered(write.asks(first), write.asks(second), write.asks(rested(write), other))
    first, works, second = (
        still_runs(write.call(each)) for each in (Outcome.FAILED, Outcome.OK, Outcome.FAILED)
    )
    yield write.answered(write.asks(first, works), write.asks(second), write.asks(rested(write)))


def rests_no_other(write: Writer) -> Iterator[Scenario]:
    first, second = (still_runs(write.call(Outcome.FAILED)) for _ in range(2))
    yield write.answered(write.asks(first, second, rested(write)))
    for outcome in (Outcome.INVALID_ARGUMENTS, Outcome.NOT_FOUND):
        no_breakdowns = write.asks(write.call(outcome), write.call(outcome))
        yield write.answered(no_breakdowns, write.asks(still_runs(write.call())))


EXERCISE = Exercise(
    "04_tool_failure",
    "When a tool fails",
    [
        loop_check(
            "retry", "Tries a timeout once more", "run_with_retry", retries_timeouts, as_loop
        ),
        loop_check("once", "Tries the rest once", "run_with_retry", retries_nothing_else, as_loop),
        loop_check("visible", "Keeps every failure visible", "candid_loop", shows_failures),
        loop_check("clean", "Warns of tool failures alone", "candid_loop", shows_nothing_else),
        loop_check("rests", "Rests a tool that broke twice", "breaker_loop", rests_a_broken_tool),
        loop_check("counts", "Counts breakdowns only, run by run", "breaker_loop", rests_no_other),
    ],
    [Written("retry_risk", "What could go wrong if a refund that timed out were tried again?")],
)
