"""Every call gets its own result, whatever shortcuts the loop takes."""

from collections.abc import Iterator
from dataclasses import replace
from threading import Event
from time import sleep

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import loop_check, play
from ordersupport.course.loops.scenario import Planned, Rule, Scenario
from ordersupport.course.loops.writer import Writer
from ordersupport.course.values import try_out
from ordersupport.messages import Message

PATIENCE_SECONDS = 2  # spent only on a loop that runs its calls one at a time

MISCOUNTS = Mistake(
    "miscounts_results",
    "Does not find exactly the calls without one result",
    [
        "Calls are in `message.calls`; a result has the role `tool` and a `call_id`.",
        "Count the results for each id. Neither position nor the tool's name will do.",
    ],
)
NO_CACHE = Mistake(
    "cache",
    "Does not run each different request exactly once in a run",
    [
        "Two calls are the same request when their name and their arguments are equal.",
        "Make the cache inside the function. Its key needs both the name and the arguments.",
    ],
)
ONE_AT_A_TIME = Mistake(
    "one_at_a_time",
    "Runs the calls of a reply one after another",
    ["Start every call before you wait for any.", "`pool.map(toolbox.execute, calls)` does that."],
)


def finds_unpaired(attempt: Attempt) -> None:
    answer, write = attempt["unpaired_calls"], Writer(attempt.random)
    for counts in ((1, 1, 1), (1, 0, 1), (0, 1, 0), (2, 0, 1)):
        calls = [write.call().call for _ in counts]
        results = [
            Message("tool", "A result.", call_id=call.id, tool_name=call.name)
            for call, count in zip(calls, counts, strict=True)
            for _ in range(count)
        ]
        history = [Message("user", "Where are my orders?")]
        for asked in (calls[:2], calls[2:]):
            ids = [call.id for call in asked]
            history.append(Message("assistant", "", asked))
            history += [each for each in reversed(results) if each.call_id in ids]
        wanted = [call.id for call, count in zip(calls, counts, strict=True) if count != 1]
        given = "; ".join(
            f"result for {each.call_id}"
            if each.call_id
            else f"asks {' '.join(c.id for c in each.calls)}"
            for each in history[1:]
        )
        found = try_out(attempt, given, wanted, answer, history)
        if not isinstance(found, list | tuple) or list(found) != wanted:
            raise Failed(MISCOUNTS, f"It should give {wanted}, but gave {found!r}.")


def repeat(write: Writer, first: Planned) -> Planned:
    again = write.again(first)
    rule = Rule(NO_CACHE, f"{again.call.id} repeats {first.call.id}: one handler run serves both.")
    return replace(again, runs=0, rule=rule)


def repeats_in_one_reply(write: Writer) -> Iterator[Scenario]:
    yield from cases.several_calls(write)
    first = write.call()
    yield write.answered(write.asks(first, write.call(), repeat(write, first)))
    rule = Rule(NO_CACHE, "The same arguments to another tool are another request: it should run.")
    yield cases.two_tools_for_one_order(write, rule)


def repeats_over_turns(write: Writer) -> Iterator[Scenario]:
    first = write.call()
    yield write.answered(write.asks(first), write.asks(write.call(), repeat(write, first)))
    rule = Rule(NO_CACHE, "A new run was served a result from an earlier run.")
    changed = replace(first, content=first.content.replace("SHIPPED", "DELIVERED"), rule=rule)
    yield write.answered(write.asks(changed))
    yield from cases.cut_off_text(write)


def runs_side_by_side(attempt: Attempt) -> None:
    loop, write = attempt["parallel_loop"], Writer(attempt.random)
    second_has_run, overlapped = Event(), []

    def finish_last() -> None:
        overlapped.append(second_has_run.wait(PATIENCE_SECONDS))
        sleep(0.003)

    slow = replace(write.call(), meanwhile=finish_last)
    quick = replace(write.call(), meanwhile=second_has_run.set)
    play(attempt, loop, write.answered(write.asks(slow, quick)))
    if not all(overlapped):
        attempt.expected, attempt.observed = [], []
        raise Failed(
            ONE_AT_A_TIME, f"{quick.call.id} did not start until {slow.call.id} had ended."
        )
    for scenario in (*cases.several_calls(write), *cases.cut_off_text(write)):
        play(attempt, loop, scenario)


EXERCISE = Exercise(
    "03_multiple_tools",
    "Several tools",
    [
        Check("unpaired", "Finds calls without one result", ["unpaired_calls"], finds_unpaired, 2),
        loop_check(
            "same_reply", "Pairs every call, repeats too", "caching_loop", repeats_in_one_reply
        ),
        loop_check("later", "Remembers for one run, no longer", "caching_loop", repeats_over_turns),
        Check("parallel", "Runs calls together, in order", ["parallel_loop"], runs_side_by_side, 2),
    ],
    [Written("when_shortcuts_fail", "For which tool would the cache or the threads be wrong?")],
)
