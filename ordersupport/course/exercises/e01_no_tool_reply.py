"""Finishing on structured state, with no tool in sight."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ordersupport.course.exercise import Exercise, Mistake, Written
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import loop_check
from ordersupport.course.loops.scenario import Rule, Scenario
from ordersupport.course.loops.writer import Writer
from ordersupport.loop import Loop
from ordersupport.messages import Message, Reply, StopReason
from ordersupport.run import Ending

SIGN_OFF = " Thank you for shopping with us."
SHORTER = Message("user", "Please answer in one sentence.")

SECOND_CHANCE = Mistake(
    "second_chance",
    "Does not give a cut-off reply exactly one more chance",
    [
        "Only one stop reason is worth a second try, and only once.",
        "You need no `while`: ask, perhaps ask again, then decide from the latest reply.",
    ],
)


def as_loop(ending_of: Callable[[Reply], Ending]) -> Loop:
    return lambda model, toolbox, messages, limits: ending_of(model.reply(messages))


def before_tools(scenarios: Iterable[Scenario]) -> Iterator[Scenario]:
    return (replace(scenario, needs_specs=False) for scenario in scenarios)


def other_stops(write: Writer) -> Iterator[Scenario]:
    for stop in (StopReason.REFUSAL, StopReason.UNKNOWN):
        yield write.stopped(stop.value, write.says(stop=stop))


def endings(write: Writer) -> Iterator[Scenario]:
    yield from before_tools([*cases.answers(write), *cases.cut_off_text(write)])


def other_endings(write: Writer) -> Iterator[Scenario]:
    yield from before_tools([*other_stops(write), write.answered()])


def signed(write: Writer) -> Iterator[Scenario]:
    for scenario in before_tools(cases.answers(write)):
        yield scenario.with_answer(f"{scenario.ending.answer}{SIGN_OFF}")


def signed_only_when_finished(write: Writer) -> Iterator[Scenario]:
    yield from before_tools([*cases.cut_off_text(write), *other_stops(write)])
    yield next(signed(write))


def second_chance(write: Writer) -> Iterator[Scenario]:
    cut_off = replace(write.says("{fact}, and", StopReason.OUTPUT_LIMIT), then=SHORTER)
    rule = Rule(SECOND_CHANCE, "The second reply was a finished answer, but the run missed it.")
    yield from before_tools([write.answered(), replace(write.answered(cut_off), rule=rule)])


def no_third_chance(write: Writer) -> Iterator[Scenario]:
    first, second = (write.says("{fact}, and", StopReason.OUTPUT_LIMIT) for _ in range(2))
    twice = write.stopped("output_limit", replace(first, then=SHORTER), second)
    rule = Rule(SECOND_CHANCE, "After exactly two cut-off replies, the run should be unfinished.")
    yield from before_tools([replace(twice, rule=rule), *other_stops(write)])


EXERCISE = Exercise(
    "01_no_tool_reply",
    "A reply with no tool",
    [
        loop_check(
            "words", "Goes by the stop reason, not the words", "ending_of", endings, as_loop
        ),
        loop_check("others", "Completes on END_TURN alone", "ending_of", other_endings, as_loop),
        loop_check("signs", "Signs every finished answer", "signing_loop", signed),
        loop_check("unsigned", "Signs nothing else", "signing_loop", signed_only_when_finished),
        loop_check("second", "Asks again after a cut-off", "second_chance_loop", second_chance),
        loop_check("third", "Asks again at no other time", "second_chance_loop", no_third_chance),
    ],
    [Written("why_not_an_answer", "Why is a cut-off text kept out of `answer`?")],
)
