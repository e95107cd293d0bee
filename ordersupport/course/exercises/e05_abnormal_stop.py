"""Routing by allow-list."""

from collections.abc import Iterator
from dataclasses import replace

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.loops import cases, ending_mistakes
from ordersupport.course.loops.judge import loop_check
from ordersupport.course.loops.scenario import Rule, Scenario, Turn
from ordersupport.course.loops.writer import UNHEARD_OF, Writer
from ordersupport.course.values import try_out
from ordersupport.loop import NORMAL_STOPS
from ordersupport.messages import Reply, StopReason

WRONG_PERMISSION = Mistake(
    "wrong_permission",
    "Forbids what a normal reply allows, or mixes up the two permissions",
    ["Calls under END_TURN are a request too: some servers label them so."],
)
NO_HANDOVER = Mistake(
    "no_handover",
    "Does not pass a refusal on to a person",
    ["A refusal ends `unfinished('escalated', ...)`. The other reasons stay as they were."],
)
PATIENCE = Mistake(
    "patience",
    "Does not ask again after exactly one empty reply in a run",
    [
        "Look at the stop reason first: an empty reply that was cut off is a cut-off.",
        "Keep a flag outside the `while`, so that it lasts for the whole run.",
    ],
)


def permits(attempt: Attempt) -> None:
    answer, write = attempt["permissions"], Writer(attempt.random)
    for stop in (*StopReason, UNHEARD_OF):
        words, call = write.says().reply.text, write.call().call
        for text, calls in ((words, ()), (words, (call,)), ("", (call,)), ("", ()), (" \n", ())):
            reply = Reply(stop, text, calls)
            wanted = {
                "show": stop == StopReason.END_TURN and text == words and not calls,
                "run": stop in NORMAL_STOPS and bool(calls),
            }
            given = f"stop {stop}, text {text!r}, {len(calls)} call{'s' * (not calls)}"
            found = try_out(attempt, given, wanted, answer, reply)
            if not isinstance(found, dict) or {k: bool(v) for k, v in found.items()} != wanted:
                sentence = f"With {given}, it should give {wanted}, but gave {found!r}."
                raise Failed(_why_permitted(reply, found), sentence)


def _why_permitted(reply: Reply, found: object) -> Mistake:
    granted = found if isinstance(found, dict) else {}
    if reply.stop not in NORMAL_STOPS and granted.get("run"):
        return ending_mistakes.RUNS_ABNORMAL_CALLS
    if reply.calls or not granted.get("show"):
        return WRONG_PERMISSION
    if reply.is_empty:
        return ending_mistakes.EMPTY_SUCCEEDS
    return {
        StopReason.END_TURN: WRONG_PERMISSION,
        StopReason.TOOL_USE: ending_mistakes.PROMISE_SUCCEEDS,
        StopReason.OUTPUT_LIMIT: ending_mistakes.CUT_OFF_SUCCEEDS,
    }.get(reply.stop, ending_mistakes.ODD_STOP_SUCCEEDS)


def escalated(write: Writer, turn: Turn) -> Scenario:
    rule = Rule(NO_HANDOVER, "A refusal should end unfinished, with the reason `escalated`.")
    return replace(write.stopped("escalated", turn), rule=rule)


def hands_over(write: Writer) -> Iterator[Scenario]:
    yield from (write.answered(), *cases.cut_off_text(write), *cases.unknown_stops(write))
    yield from (*cases.empty_replies(write), *cases.missing_call(write))
    yield escalated(write, write.says("I will leave it there.", StopReason.REFUSAL))


def runs_no_doubtful_call(write: Writer) -> Iterator[Scenario]:
    yield write.answered(write.asks(write.call(), write.call()))
    yield from cases.calls_in_abnormal_replies(write)
    yield escalated(write, write.asks(write.call(), stop=StopReason.REFUSAL))


EMPTY = Turn(Reply(StopReason.END_TURN))


def asks_again(write: Writer) -> Iterator[Scenario]:
    rule = Rule(PATIENCE, "After one empty reply, the model should be asked again and heard.")
    yield replace(write.answered(EMPTY), rule=rule)
    yield replace(write.answered(write.asks(write.call()), EMPTY), rule=rule)
    yield from (*cases.refusal(write), *cases.unknown_stops(write), *cases.missing_call(write))


def asks_again_once(write: Writer) -> Iterator[Scenario]:
    rule = Rule(PATIENCE, "The second empty reply of a run should end it, as `empty_reply`.")
    yield replace(write.stopped("empty_reply", EMPTY, EMPTY), rule=rule)
    yield replace(write.stopped("empty_reply", EMPTY, write.asks(write.call()), EMPTY), rule=rule)
    rule = Rule(PATIENCE, "An empty reply that was cut off should end the run as `output_limit`.")
    yield replace(write.stopped("output_limit", Turn(Reply(StopReason.OUTPUT_LIMIT))), rule=rule)
    yield from cases.calls_in_abnormal_replies(write)


EXERCISE = Exercise(
    "05_abnormal_stop",
    "Abnormal stops",
    [
        Check("permissions", "Permits only what a normal reply earns", ["permissions"], permits, 2),
        loop_check("routes", "Gives each stop its own ending", "handover_loop", hands_over),
        loop_check("calls", "Runs no doubtful call", "handover_loop", runs_no_doubtful_call),
        loop_check("again", "Asks again after an empty reply", "patient_loop", asks_again),
        loop_check("once", "Asks again at no other time", "patient_loop", asks_again_once),
    ],
    [Written("why_skip_whole_calls", "Why not run the whole first call of a cut-off reply?")],
)
