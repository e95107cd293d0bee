"""The situations that every loop meets, in the order in which the lessons teach them."""

from collections.abc import Iterator
from dataclasses import replace

from ordersupport.course.loops.scenario import Rule, Scenario, Turn
from ordersupport.course.loops.writer import TRACKING, UNHEARD_OF, Writer
from ordersupport.messages import Outcome, Reply, StopReason

# Finished answers that do not sound it, and broken ones that do.
PLAIN_WORDINGS = ("{fact}.", "{fact}", "Sorry, I cannot say more. {fact}. Anything else?")
MISLEADING_WORDINGS = ("{fact}, and it is", "All done. {fact}.")


def answers(write: Writer) -> Iterator[Scenario]:
    for wording in PLAIN_WORDINGS:
        yield write.answered(wording=wording)


def cut_off_text(write: Writer) -> Iterator[Scenario]:
    for wording in MISLEADING_WORDINGS:
        yield write.stopped("output_limit", write.says(wording, StopReason.OUTPUT_LIMIT))


def one_call(write: Writer) -> Iterator[Scenario]:
    yield write.answered(write.asks(write.call()))
    yield write.answered(write.asks(write.call(second_tool=True)))


def refused_calls(write: Writer) -> Iterator[Scenario]:
    for outcome in (Outcome.NOT_FOUND, Outcome.NOT_AUTHORIZED):
        yield write.answered(write.asks(write.call(outcome)))


def several_calls(write: Writer) -> Iterator[Scenario]:
    yield write.answered(write.asks(write.call(second_tool=True), write.call()))
    yield write.answered(write.asks(write.call(), write.call(second_tool=True), write.call()))
    by_falling_id = sorted((write.call(), write.call()), key=lambda p: p.call.id, reverse=True)
    yield write.answered(write.asks(*by_falling_id))
    yield write.answered(write.asks(write.call()), write.asks(write.call(), write.call()))


def two_tools_for_one_order(write: Writer, rule: Rule) -> Scenario:
    """The same arguments on two turns, which is no repeat: the tools differ."""
    write = Writer(write.random, TRACKING)
    first, second = write.call(), write.call(second_tool=True)
    second = replace(second, call=replace(second.call, arguments=first.call.arguments), rule=rule)
    return replace(write.answered(write.asks(first), write.asks(second)), rule=rule)


def failed_calls(write: Writer) -> Iterator[Scenario]:
    for outcome in (Outcome.FAILED, Outcome.TIMEOUT, Outcome.UNKNOWN_TOOL):
        yield write.answered(write.asks(write.call(outcome)))
    yield write.answered(write.asks(write.call(Outcome.FAILED), write.call()))
    yield write.answered(
        write.asks(write.call(Outcome.INVALID_ARGUMENTS)), write.asks(write.call())
    )


def model_errors(write: Writer) -> Iterator[Scenario]:
    yield write.unreachable()
    yield write.unreachable(write.asks(write.call()))


def refusal(write: Writer) -> Iterator[Scenario]:
    yield write.stopped("refusal", write.says("I will leave it there.", StopReason.REFUSAL))


def unknown_stops(write: Writer) -> Iterator[Scenario]:
    yield write.stopped("leaked_call", write.says("<tool_call>", StopReason.LEAKED_CALL))
    for stop in (StopReason.UNKNOWN, UNHEARD_OF):
        yield write.stopped("unknown_stop", write.says(stop=stop))


def calls_in_abnormal_replies(write: Writer) -> Iterator[Scenario]:
    cut_off = write.asks(write.call(), write.call(), stop=StopReason.OUTPUT_LIMIT)
    yield write.stopped("output_limit", write.asks(write.call()), cut_off)
    yield write.stopped("unknown_stop", write.asks(write.call(), stop=UNHEARD_OF))


def empty_replies(write: Writer) -> Iterator[Scenario]:
    for text in ("", " \n"):
        yield write.stopped("empty_reply", Turn(Reply(StopReason.END_TURN, text)))


def missing_call(write: Writer) -> Iterator[Scenario]:
    yield write.stopped("missing_call", write.says("Let me look.", StopReason.TOOL_USE))


def never_satisfied(write: Writer) -> Iterator[Scenario]:
    for cap in (write.random.choice((2, 3)), 1, write.random.choice((7, 8))):
        turns = [write.asks(write.call()) for _ in range(cap)]
        yield write.stopped("turn_cap", *turns, max_turns=cap)


def answers_on_the_last_turn(write: Writer) -> Iterator[Scenario]:
    for cap in (write.random.choice((2, 3)), 1):
        turns = [write.asks(write.call()) for _ in range(cap - 1)]
        yield write.answered(*turns, max_turns=cap)
