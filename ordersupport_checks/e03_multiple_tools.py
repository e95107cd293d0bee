"""Every call gets its own result, whatever shortcuts the loop takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from threading import Event
from time import sleep
from typing import Any

from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.loops.judge import LoopTask
from ordersupport.course.loops.reference import standard_loop
from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.messages import Message, ToolCall, ToolResult
from ordersupport.model import Model
from ordersupport.run import Ending, Limits
from ordersupport.tools import Toolbox
from ordersupport_checks._loops import REQUEST_FLAWS, early_branch_for, request_of, without_failures
from ordersupport_checks._values import as_list, sequences

WAIT_SECONDS = 2  # spent only on a loop that runs its calls one at a time
TOGETHER = 3  # the most calls that a check expects to overlap


def unpaired_calls(messages: list[Message], flaws: Flaws = ()) -> list[str]:
    asked = [call.id for message in messages for call in message.calls]
    answered = [message.call_id for message in messages if message.role == "tool"]
    fine = {1} | ({0} if "misses_no_result" in flaws else set())
    fine |= {2, 3} if "misses_two_results" in flaws else set()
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


def find_unpaired(answer: Any, history: list[Message], notes: Transcript) -> None:
    for message in history:
        calls = ", ".join(call.id for call in message.calls)
        notes.given(f"{message.role}: {calls or message.call_id or message.text}")
    notes.value(as_list(answer(list(history))))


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
            if not self.finished[following].wait(WAIT_SECONDS):
                sentence = f"{', '.join(ids)} should all be running at once, but were not."
                self.misuse = fault("one_at_a_time", sentence)
            sleep(0.002)  # for the other thread to do whatever follows its call
        self.finished.get(call.id, Event()).set()
        return result


UNPAIRED = FunctionTask(
    "unpaired_calls",
    unpaired_calls,
    histories,
    find_unpaired,
    flaws=["misses_no_result", "misses_two_results"],
)
CACHING = LoopTask(
    "caching_loop",
    caching_loop,
    without_failures,
    flaws=[*REQUEST_FLAWS, "repeat_keeps_id", "cache_for_one_turn"],
    essential=lambda run: run.has_unrun_call,
)
PARALLEL = LoopTask(
    "parallel_loop",
    partial(standard_loop, branch=early_branch_for),
    without_failures,
    simulation=Overlapping,
)

EXERCISE = Exercise(
    "03_multiple_tools",
    "Several tools",
    [
        UNPAIRED.check("unpaired", "Finds the calls that do not have one result", 2),
        *CACHING.checks(
            Part("same_reply", "Pairs every call, repeats too", lambda run: len(run.replies) <= 2),
            Part("later", "Remembers for one run, and no longer"),
        ),
        PARALLEL.check("parallel", "Runs calls together, and keeps their order", 2),
    ],
    [Written("when_shortcuts_fail", "For which tool would the cache or the threads be wrong?")],
)
