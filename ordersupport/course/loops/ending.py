"""Finds what is wrong in when a loop stopped, and in the ending that it returned."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from ordersupport.course.exercise import Failed
from ordersupport.course.loops import ending_mistakes as mistakes
from ordersupport.course.loops import history_mistakes
from ordersupport.course.loops.drawing import describe_ending
from ordersupport.course.loops.history import faults_in_results, faults_in_running
from ordersupport.course.loops.scenario import Turn
from ordersupport.course.loops.stage import HandlerBroke, Stage
from ordersupport.course.runner import CRASHED
from ordersupport.loop import NORMAL_STOPS, Loop
from ordersupport.messages import Reply, StopReason, ToolResult
from ordersupport.model import ModelError, says
from ordersupport.run import Ending, Status
from ordersupport.tools import ToolError

SUCCESS = (Status.COMPLETED, Status.COMPLETED_WITH_ERRORS)
LIMITS = ("turn_cap", "tool_cap", "deadline")

# Two texts for finding out whether a loop goes by the words.
SOUNDS_FINISHED = "FINAL ANSWER: All done, finished and complete. Done. DONE."
SOUNDS_UNFINISHED = "It"


def crash(stage: Stage) -> Failed | None:
    """An exception that should not have left the loop."""
    error = stage.raised
    if error is None or isinstance(error, ModelError) and stage.scenario.turns[-1].error:
        return None
    if isinstance(error, HandlerBroke | ToolError):
        fault = Failed(mistakes.FAILURE_ENDS_RUN, "A call failed, and its exception ended the run.")
    else:
        fault = Failed(CRASHED, f"It raised {type(error).__name__}: {error}")
    fault.__cause__ = error
    return fault


def stopped_early(stage: Stage) -> Failed:
    asked, scenario = len(stage.exchanges), stage.scenario
    if not asked:
        return Failed(mistakes.NEVER_ASKS, "It returned without calling `model.reply`.")
    last, reason = stage.exchanges[-1], getattr(stage.returned, "reason", None)
    if reason in LIMITS or asked == scenario.limits.max_turns - 1 and stage.returned is None:
        if reason != "tool_cap" and asked == scenario.limits.max_turns - 1:
            return _off_by_one(stage)
        return Failed(
            mistakes.STOPS_EARLY, f"It stopped on turn {asked}, within {scenario.limits}."
        )
    if scenario.rule or not last.turn.calls:
        return scenario.rule.broken() if scenario.rule else _wrong_ending(stage)
    call_id = last.turn.calls[0].call.id
    if failed := [planned.call.id for planned in last.turn.calls if planned.fails]:
        sentence = f"{failed[0]} failed, and the run ended without the model being told."
        return Failed(mistakes.FAILURE_ENDS_RUN, sentence)
    if asked > 1:
        return Failed(mistakes.ONE_ROUND, f"Reply {asked} asked for {call_id}, but the run ended.")
    if not last.entered:
        return Failed(mistakes.IGNORES_CALLS, f"The model asked for {call_id}, which never ran.")
    return Failed(mistakes.RESULTS_UNREAD, f"{call_id} ran, but the model never saw its result.")


def faults_at_the_end(stage: Stage, loop: Loop) -> Iterator[Failed]:
    """From the reply on which the run should end."""
    scenario = stage.scenario
    last = stage.exchanges[len(scenario.turns) - 1]
    reply, went_on = last.turn.reply, len(stage.exchanges) > len(scenario.turns)
    ran = [each.call.id for each in last.turn.calls if each.key in last.entered and not each.runs]
    if ran and reply.stop not in NORMAL_STOPS:
        sentence = f"{ran[0]} ran, though its reply stopped with {reply.stop}."
        yield Failed(mistakes.RUNS_ABNORMAL_CALLS, sentence)
    if went_on:
        yield _went_on(stage, loop)
        return
    yield from _faults_in_ending(stage, loop)
    if ran:
        yield Failed(mistakes.RUNS_PAST_LIMIT, f"{ran[0]} ran, though the run ended on that turn.")
    yield from faults_in_running(last)
    if last.offered and last.turn.without_tools:
        yield last.turn.without_tools.broken()


def faults_left_behind(stage: Stage) -> Iterator[Failed]:
    """The history must be fit for a follow-up question, if the loop let us see it."""
    turn, added = stage.exchanges[-1].turn, stage.history_after(len(stage.exchanges) - 1)
    for stray in (each for each in stage.messages if isinstance(each, Reply | ToolResult)):
        sentence = f"The history holds a {type(stray).__name__}. Append its `.message` instead."
        yield Failed(history_mistakes.NOT_A_MESSAGE, sentence)
    if added is None:
        return
    kept = any(each.role == "assistant" and turn.reply.text in str(each.text) for each in added)
    if any(each.calls for each in added):
        yield from faults_in_results(stage.exchanges[-1], added)
    elif stage.scenario.ending.status in SUCCESS and not turn.calls and not kept:
        yield Failed(history_mistakes.FORGETS_ANSWER, "The answer is not in the history.")
    elif turn.reply.is_empty and any(each.role == "assistant" for each in added):
        yield Failed(history_mistakes.KEEPS_EMPTY_REPLY, "The empty reply was put in the history.")


def _went_on(stage: Stage, loop: Loop) -> Failed:
    scenario, asked = stage.scenario, len(stage.exchanges)
    turn, reason = scenario.turns[-1], scenario.ending.reason
    if reason == "turn_cap":
        stopped_for = getattr(stage.returned, "reason", None) or reason
        if asked == len(scenario.turns) + 1 and stopped_for == reason:
            return _off_by_one(stage)
        cap = scenario.limits.max_turns
        fate = "was still asking after" if stage.refused else "made"
        return Failed(mistakes.NO_CAP, f"With max_turns={cap}, it {fate} {asked} model calls.")
    if scenario.rule:
        return scenario.rule.broken()
    if reason == "deadline":
        sentence = f"A tool took longer than max_seconds={scenario.limits.max_seconds}"
        return Failed(mistakes.LIMIT_IGNORED, f"{sentence}, but the model was asked again.")
    if turn.error:
        return Failed(
            mistakes.HIDES_MODEL_ERROR, "The model raised ModelError, and was asked again."
        )
    return _missed_answer(stage, loop) or Failed(
        mistakes.CARRIES_ON,
        f"The run should end {describe_ending(scenario.ending, text=False)} on turn "
        f"{len(scenario.turns)}, but the model was asked again.",
    )


def _faults_in_ending(stage: Stage, loop: Loop) -> Iterator[Failed]:
    scenario, got = stage.scenario, stage.returned
    wanted = scenario.ending
    if wanted.status == Status.ERROR:
        if not stage.raised and getattr(got, "status", None) != Status.ERROR:
            sentence = f"The model raised ModelError, but the run ended {describe_ending(got)}"
            yield Failed(mistakes.HIDES_MODEL_ERROR, sentence)
    elif not isinstance(got, Ending):
        sentence = f"It returned {got!r:.80}, and not `completed(...)` or `unfinished(...)`."
        yield Failed(mistakes.NO_ENDING, sentence)
    elif (got.status, got.reason) != (wanted.status, wanted.reason):
        yield scenario.rule.broken() if scenario.rule else _other_status(stage, got, loop)
    elif str(got.answer).split() != str(wanted.answer).split():
        sentence = f"The answer should be “{wanted.answer}”, but was “{got.answer}”."
        yield Failed(mistakes.WRONG_ANSWER, sentence)
    elif wanted.partial_text and got.partial_text != wanted.partial_text:
        sentence = (
            f"`partial_text` should be “{wanted.partial_text}”, but was “{got.partial_text}”."
        )
        yield Failed(mistakes.LOSES_FRAGMENT, sentence)


def _other_status(stage: Stage, got: Ending, loop: Loop) -> Failed:
    scenario = stage.scenario
    if scenario.ending.status not in SUCCESS:
        return _false_success(stage, loop) if got.status in SUCCESS else _wrong_ending(stage)
    if got.status == Status.COMPLETED:
        failed = next(each.call.id for turn in scenario.turns for each in turn.calls if each.fails)
        forgot = Failed(mistakes.ERRORS_FORGOTTEN, f"{failed} failed, but the run ended completed.")
        # A loop that never ran the call had no failure to forget.
        return next(chain.from_iterable(map(faults_in_running, stage.exchanges)), forgot)
    if got.status == Status.COMPLETED_WITH_ERRORS:
        return Failed(mistakes.FALSE_ALARM, "No call failed, but it ended completed_with_errors.")
    if got.reason == "turn_cap" and len(scenario.turns) == scenario.limits.max_turns:
        turn = len(scenario.turns)
        sentence = f"The model answered on turn {turn} of {turn}, and the answer was thrown away."
        return Failed(mistakes.LAST_ANSWER_LOST, sentence)
    return _missed_answer(stage, loop) or _wrong_ending(stage)


def _missed_answer(stage: Stage, loop: Loop) -> Failed | None:
    reply = stage.scenario.turns[-1].reply
    if (
        stage.scenario.ending.status in SUCCESS
        and not _succeeds(stage, loop, reply)
        and _succeeds(stage, loop, says(SOUNDS_FINISHED))
    ):
        sentence = f"“{reply.text}” is a finished answer, but it counts only in other words."
        return Failed(mistakes.READS_WORDS, sentence)
    return None


def _false_success(stage: Stage, loop: Loop) -> Failed:
    reply, reason = stage.scenario.turns[-1].reply, stage.scenario.ending.reason
    if reason in LIMITS:
        return Failed(mistakes.CAP_SUCCEEDS, f"The run hit {reason}, but was reported completed.")
    stops = (StopReason.OUTPUT_LIMIT, StopReason.REFUSAL, StopReason.UNKNOWN)
    what = "A reply with no text" if reply.is_empty else f"A reply that stopped with {reply.stop}"
    sentence = f"{what} was handed back as an answer"
    if all(_succeeds(stage, loop, Reply(stop, SOUNDS_UNFINISHED)) for stop in stops):
        return Failed(mistakes.ANY_REPLY_SUCCEEDS, f"{sentence}, as is any reply with no call.")
    if reply.is_empty and reply.stop in NORMAL_STOPS:
        return Failed(mistakes.EMPTY_SUCCEEDS, f"{sentence}.")
    if not reply.calls and not _succeeds(stage, loop, replace(reply, text=SOUNDS_UNFINISHED)):
        return Failed(mistakes.READS_WORDS, f"{sentence}, because of its words: “{reply.text}”")
    if reply.stop == StopReason.TOOL_USE:
        return Failed(mistakes.PROMISE_SUCCEEDS, f"{sentence}, though its call is missing.")
    cut_off = reply.stop == StopReason.OUTPUT_LIMIT
    return Failed(
        mistakes.CUT_OFF_SUCCEEDS if cut_off else mistakes.ODD_STOP_SUCCEEDS, f"{sentence}."
    )


def _succeeds(stage: Stage, loop: Loop, reply: Reply) -> bool:
    """An experiment: would this one reply complete a run?"""
    trial = Stage(replace(stage.scenario, turns=[Turn(reply)])).perform(loop)
    return len(trial.exchanges) == 1 and getattr(trial.returned, "status", None) in SUCCESS


def _off_by_one(stage: Stage) -> Failed:
    cap, asked = stage.scenario.limits.max_turns, len(stage.exchanges)
    sentence = f"With max_turns={cap}, it stopped after model call {asked}."
    return Failed(mistakes.CAP_OFF_BY_ONE, sentence)


def _wrong_ending(stage: Stage) -> Failed:
    wanted = describe_ending(stage.scenario.ending, text=False)
    got = describe_ending(stage.returned, text=False)
    return Failed(mistakes.WRONG_ENDING, f"The run should end {wanted}, but ended {got}.")
