"""Every call gets its own result, whatever shortcuts the loop takes."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from threading import Event, get_ident
from time import sleep
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import LoopTask
from ordersupport.course.loops.reference import standard_loop
from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.loops.writer import Writer
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Message, Outcome, ToolCall, ToolResult
from ordersupport.model import Model
from ordersupport.run import Ending, Limits
from ordersupport.tools import Toolbox
from ordersupport_checks._loops import REQUEST_FLAWS, early_branch_for, request_of, without_failures
from ordersupport_checks._values import as_list, sequences

STILL_LOOKS = 30  # times that no other thread has moved, before a call stops waiting for the next
TOGETHER = 3  # the most calls that a check expects to overlap


def unpaired_calls(messages: list[Message], flaws: Flaws = ()) -> list[str]:
    asked = [call.id for message in messages for call in message.calls]
    answered = [message.call_id for message in messages if message.role == "tool"]
    fine = {1, 2, 3} if "misses_two_results" in flaws else {1}
    return [call_id for call_id in asked if answered.count(call_id) not in fine]


def histories(rng: CaseRandom) -> Iterator[list[Message]]:
    """Each call has no result, one, two or three. The calls are in one reply, or in two."""
    for counts in (*sequences((1, 0, 2), range(4)), (3,), (2, 0, 1, 1, 0, 3, 1, 0)):
        calls = [ToolCall(f"call_{n}", "order_status") for n in rng.numbers(len(counts))]
        results = dict(zip((call.id for call in calls), counts, strict=True))
        for first in dict.fromkeys((len(calls), len(calls) // 2)):
            history = [Message("user", "Where are my orders?")]
            for asked in filter(None, (calls[:first], calls[first:])):
                ids = [call.id for call in asked for _ in range(results[call.id])]
                rng.shape.shuffle(ids)
                history.append(Message("assistant", "", tuple(asked)))
                history += [Message("tool", "A result.", (), each, "order_status") for each in ids]
            yield history
    yield from _untidy_histories()


def _untidy_histories() -> Iterator[list[Message]]:
    """Ids that contain each other, and results that are late, empty, failed or for no call."""
    yield []
    ids = ("call_1", "call_10", "call_2")
    asks = [Message("assistant", "Let me look.", [ToolCall(each, "order_status")]) for each in ids]
    empty, failed, plain = (
        Message("tool", text, (), each, "order_status", each == ids[1])
        for each, text in zip(ids, ("", "Error: call_1 failed.", "A result."), strict=True)
    )
    question = Message("user", "And call_1?")
    for results in ([failed], [empty], [empty, failed], [empty, failed, plain], [empty, empty]):
        for order in (results, *untidy.other_orders(results)):
            yield [question, *asks[:2], *order]
    yield [question, asks[0], question, asks[2], plain, empty]
    yield [question, asks[0], empty, asks[2], plain, empty]


def find_unpaired(answer: Any, history: list[Message], notes: Transcript) -> None:
    for message in history:
        calls = ", ".join(call.id for call in message.calls)
        notes.given(f"{message.role}: {calls or message.call_id or message.text}")
    notes.value(as_list(answer(list(history))))


def repeats(write: Writer) -> Iterator[Scenario]:
    yield from without_failures(write)
    yield from cases.near_repeats(write)
    yield write.scenario(*write.pattern("a ... ... ... ... ... a"))
    for outcome in (Outcome.NOT_FOUND, Outcome.REJECTED):  # a "no" is remembered like any result
        yield write.scenario(*(write.asks(write.call(outcome, request="a")) for _ in range(2)))


def few_threads(write: Writer) -> Iterator[Scenario]:
    """Threads are slow to start, so of the replies with several calls only some are kept."""
    for scenario in without_failures(write):
        if sum(len(turn.calls) for turn in scenario.turns) <= 1:
            yield scenario
    for letters in ("ab", "ba", "at", "aa", "aba", ".....", "." * 14, "ab ab", "a a", ". " * 8):
        yield write.scenario(*write.pattern(letters))
    yield write.scenario(write.asks(write.call(Outcome.NOT_FOUND), write.call()))


def caching_loop(
    model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits, flaws: Flaws = ()
) -> Ending:
    cache: dict[object, ToolResult] = {}

    def result_for(call: ToolCall) -> ToolResult:
        key = request_of(call, flaws)
        if key not in cache:
            cache[key] = toolbox.execute(call)
        if "repeat_keeps_id" in flaws:
            return cache[key]
        return replace(cache[key], call_id=call.id)

    def run(calls: Sequence[ToolCall]) -> list[ToolResult]:
        if "cache_for_one_turn" in flaws:
            cache.clear()
        return list(map(result_for, calls))

    return standard_loop(model, toolbox, messages, limits, branch=early_branch_for, run=run)


class Overlapping(Simulation):
    """Each of a reply's first calls waits for the next, so they finish in reverse order."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.finished = {each.call.id: Event() for turn in scenario.turns for each in turn.calls}

    def execute(self, call: ToolCall) -> ToolResult:
        result = super().execute(call)
        ids = [each.call.id for each in self.exchanges[-1].turn.calls][:TOGETHER]
        if call.id in ids[:-1] and not self.misuse:
            following = ids[ids.index(call.id) + 1]
            if not _happens(self.finished[following]):
                sentence = f"{', '.join(ids)} should all be running at once, but were not."
                self.misuse = fault("one_at_a_time", sentence)
            sleep(0.002)  # for the other thread to do whatever follows its call
        self.finished.get(call.id, Event()).set()
        return result


def _happens(event: Event) -> bool:
    """Wait for as long as another thread is moving. A fixed time would fail a slow computer."""
    still, before = 0, dict[int, tuple[Any, int]]()
    while not event.wait(0.005) and still < STILL_LOOKS:
        frames = sys._current_frames().items()
        now = {thread: (at.f_code, at.f_lasti) for thread, at in frames if thread != get_ident()}
        still, before = still + (now == before), now
    return event.is_set()


UNPAIRED = FunctionTask(
    "unpaired_calls",
    unpaired_calls,
    histories,
    find_unpaired,
    flaws=["misses_two_results"],
)
CACHING = LoopTask(
    "caching_loop",
    caching_loop,
    repeats,
    flaws=[*REQUEST_FLAWS, "repeat_keeps_id", "cache_for_one_turn"],
    essential=lambda run: run.has_unrun_call,
)
PARALLEL = LoopTask(
    "parallel_loop",
    partial(standard_loop, branch=early_branch_for),
    few_threads,
    simulation=Overlapping,
)

EXERCISE = Exercise(
    "03_multiple_tools",
    "Several tools",
    [
        UNPAIRED.check("unpaired", "Finds the calls that do not have one result", 2),
        *CACHING.checks(
            Part(
                "same_reply",
                "Is right when one reply has all the calls",
                lambda run: len(run.replies) <= 2,
            ),
            Part("later", "Is right over several turns"),
        ),
        PARALLEL.check("parallel", "Is right with calls that run together", 2),
    ],
    [Written("when_shortcuts_fail", "For which tool would the cache or the threads be wrong?")],
)
