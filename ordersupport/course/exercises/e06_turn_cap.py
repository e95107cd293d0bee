"""Caps on turns, calls and time, and two ways of ending better than at the cap."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from time import sleep

from ordersupport.course.exercise import Exercise, Mistake, Written
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import loop_check
from ordersupport.course.loops.scenario import Planned, Rule, Scenario
from ordersupport.course.loops.writer import Writer
from ordersupport.run import Limits, unfinished

SHORT_DEADLINE = 0.004
PAST_THE_DEADLINE = 0.02  # Windows's clock ticks every 0.016 s

TOOLS_ON_LAST_TURN = Mistake(
    "tools_on_last_turn",
    "Offers tools on the last allowed turn",
    ["You know that a turn is the last before you ask. Pass `[]` in place of `toolbox.specs`."],
)
RATION = Mistake(
    "ration",
    "Does not run exactly as many calls as the limit allows",
    [
        "The limit is for the whole run, so where must the count start?",
        "Decide call by call: run it while some of the ration is left, and skip it after that.",
    ],
)
REPEATS = Mistake(
    "repeats",
    "Does not stop exactly when the model repeats its last request",
    [
        "Ids are new on every turn, so comparing whole calls never finds a repeat.",
        "Keep `[(call.name, call.arguments) for call in reply.calls]` from the turn before.",
    ],
)


def no_tools_at_the_cap(scenarios: Iterable[Scenario]) -> Iterator[Scenario]:
    for scenario in scenarios:
        *earlier, last = scenario.turns
        if len(scenario.turns) == scenario.limits.max_turns:
            sentence = f"Turn {len(scenario.turns)} was the last allowed, but tools were offered."
            last = replace(last, without_tools=Rule(TOOLS_ON_LAST_TURN, sentence))
        yield replace(scenario, turns=[*earlier, last])


def capped(write: Writer) -> Iterator[Scenario]:
    yield from no_tools_at_the_cap(cases.never_satisfied(write))


def last_word(write: Writer) -> Iterator[Scenario]:
    yield from no_tools_at_the_cap(cases.answers_on_the_last_turn(write))
    yield from (*cases.one_call(write), *cases.cut_off_text(write))


def rationed(write: Writer, ration: int, *sizes: int) -> Scenario:
    """Replies with this many calls each, and then an answer."""
    calls: list[Planned] = []
    for number in range(1, sum(sizes) + 1):
        call = write.call()
        place = f"{call.call.id} is call {number} of the run, and max_tool_calls is {ration}"
        if number <= ration:
            calls.append(replace(call, rule=Rule(RATION, f"{place}: it should run.")))
        else:
            calls.append(call.skipped(Rule(RATION, f"{place}: it should be skipped.")))
    turns = [write.asks(*(calls.pop(0) for _ in range(size))) for size in sizes]
    scenario = write.answered(*turns, max_tool_calls=ration)
    rule = Rule(RATION, "The run should go on when the ration is spent, and end on the answer.")
    return replace(scenario, rule=rule)


def rations(write: Writer) -> Iterator[Scenario]:
    yield rationed(write, 3, 2, 2, 1)
    yield rationed(write, write.random.choice((1, 2)), 3)


def keeps_every_limit(write: Writer) -> Iterator[Scenario]:
    slow = replace(write.call(), meanwhile=lambda: sleep(PAST_THE_DEADLINE))
    limits = Limits(max_seconds=SHORT_DEADLINE)
    yield write.scenario([write.asks(slow)], unfinished("deadline"), limits)
    yield from (*cases.never_satisfied(write), *cases.answers_on_the_last_turn(write))
    yield rationed(write, 1, 2)


def stops_on_repeats(write: Writer) -> Iterator[Scenario]:
    for count in (1, 2):
        calls = [write.call() for _ in range(count)]
        turns = [write.asks(*calls), write.asks(*map(write.again, calls))]
        rule = Rule(REPEATS, "Reply 2 asks for just what reply 1 did: end there, as `repeating`.")
        yield replace(write.stopped("repeating", *turns), rule=rule)


def stops_on_nothing_else(write: Writer) -> Iterator[Scenario]:
    rule = Rule(REPEATS, "No reply has the calls of the one before it, in their order, so go on.")
    first, second = write.call(), write.call()
    turns = [write.asks(first), write.asks(second), write.asks(write.again(first))]
    turns.append(write.asks(write.again(first), write.again(second)))
    turns.append(write.asks(write.again(second), write.again(first)))
    yield replace(write.answered(*turns), rule=rule)
    yield cases.two_tools_for_one_order(write, rule)
    yield from cases.never_satisfied(write)
    yield next(stops_on_repeats(write))


EXERCISE = Exercise(
    "06_turn_cap",
    "The turn cap",
    [
        loop_check("cap", "Stops at exactly max_turns", "last_word_loop", capped),
        loop_check("last_word", "Gives the model the last word", "last_word_loop", last_word),
        loop_check("ration", "Runs the ration, skips the rest", "rationed_loop", rations),
        loop_check(
            "limits", "Keeps to the deadline and the cap", "rationed_loop", keeps_every_limit
        ),
        loop_check("repeats", "Stops when a request repeats", "no_repeat_loop", stops_on_repeats),
        loop_check(
            "progress", "Goes on while there is progress", "no_repeat_loop", stops_on_nothing_else
        ),
    ],
    [Written("why_still_a_cap", "Why does a loop that notices repeats still need a turn cap?")],
)
