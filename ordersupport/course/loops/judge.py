"""Plays scenarios to a loop, and fails it on the first thing that it does differently."""

from collections.abc import Callable, Iterable, Iterator

from ordersupport.course.exercise import Attempt, Check, Failed
from ordersupport.course.loops import ending_mistakes as mistakes
from ordersupport.course.loops.drawing import expected_steps, observed_steps
from ordersupport.course.loops.ending import (
    crash,
    faults_at_the_end,
    faults_left_behind,
    stopped_early,
)
from ordersupport.course.loops.history import faults_after_reply, faults_in_request
from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.stage import SWALLOWED_STOPS, Stage
from ordersupport.course.loops.writer import Writer
from ordersupport.course.result import Area
from ordersupport.loop import Loop, tool_loop

Scenarios = Callable[[Writer], Iterable[Scenario]]


def loop_check(
    check_id: str,
    title: str,
    answer: str,
    scenarios: Scenarios,
    as_loop: Callable[..., Loop] = lambda loop: loop,
) -> Check:
    """A check on one answer. `as_loop` builds a loop round an answer that is only part of one."""

    def judge(attempt: Attempt) -> None:
        loop = as_loop(attempt[answer])
        for scenario in scenarios(Writer(attempt.random)):
            play(attempt, loop, scenario)

    return Check(check_id, title, [answer], judge)


def play(attempt: Attempt, loop: Loop, scenario: Scenario, area: Area | None = None) -> None:
    """With `area`, a slip that belongs to another area of the rubric is left to that area."""

    def watch(stage: Stage) -> None:
        attempt.observed = observed_steps(stage, finished=bool(stage.refused))
        if stage.refused > SWALLOWED_STOPS:
            # No experiments on this loop: it would swallow the end of those too.
            fault = next(_faults(stage, tool_loop, None))
            note = "It also caught the check's request to stop: do not use a bare `except:`."
            attempt.abort(fault.mistake, f"{fault} {note}")

    attempt.expected = expected_steps(scenario)
    stage = Stage(scenario, watch)
    watch(stage)
    stage.perform(loop)
    attempt.observed = observed_steps(stage)
    for fault in _faults(stage, loop, area):
        raise fault


def _faults(stage: Stage, loop: Loop, area: Area | None) -> Iterator[Failed]:
    """In the order in which they happened."""

    def in_area(faults: Iterable[Failed]) -> Iterator[Failed]:
        return (each for each in faults if area is None or area in each.mistake.stages)

    if stage.borrowed:
        yield Failed(mistakes.BORROWED, "The package's `tool_loop` did the work.")
    if stage.misuse:
        yield Failed(mistakes.MISUSES_MODEL, stage.misuse)
    asked, planned = len(stage.exchanges), len(stage.scenario.turns)
    for index in range(min(asked, planned)):
        yield from in_area(faults_in_request(stage, index))
        if index + 1 < min(asked, planned):
            added = stage.history_after(index)
            yield from in_area(faults_after_reply(stage.exchanges[index], added))
    if fault := crash(stage):
        yield fault
    if asked <= planned and _out_of_time(stage):
        return
    if asked < planned:
        yield stopped_early(stage)
        return
    at_the_end = faults_at_the_end(stage, loop)
    yield from in_area(at_the_end) if area == Area.TOOLS else at_the_end
    if asked == planned:
        yield from in_area(faults_left_behind(stage))


def _out_of_time(stage: Stage) -> bool:
    """On a busy machine a short deadline can pass at any step, and stopping there is right."""
    return stage.scenario.ending.reason == getattr(stage.returned, "reason", None) == "deadline"
