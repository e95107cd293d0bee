"""Judges the paper path. A trace is acted out as a loop, so it meets the same judge as code."""

from dataclasses import astuple

from ordersupport.course.exercise import Attempt, Failed, Mistake, NotAttempted, is_blank
from ordersupport.course.lab.paper import PAPER, SITUATIONS, Paper, Trace, read_paper
from ordersupport.course.lab.record import BACK_TO_MODEL, TO_TOOLS, Arrow, words
from ordersupport.course.loops import ending_mistakes as mistakes
from ordersupport.course.loops.history_mistakes import SWAPPED
from ordersupport.course.loops.judge import play
from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.writer import STUDY, tools_of
from ordersupport.course.result import Area, Step
from ordersupport.loop import Loop
from ordersupport.messages import ERRORS, Message, Outcome, Reply, StopReason, ToolCall
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, Status, completed, unfinished
from ordersupport.tools import Toolbox

UNREADABLE = Mistake(
    "unreadable_paper",
    "Hands in a paper.toml that cannot be read",
    ["Follow the example at the top of the file, with straight quotes round each piece of text."],
)
WRONG_BRANCH = Mistake(
    "wrong_branch",
    "Names another branch or state than the loop takes",
    ["Take one reply at a time: is its stop normal? Has it calls? Is a turn left to read results?"],
)
WRONG_OUTCOME = Mistake(
    "wrong_outcome",
    "Gives a tool's answer the wrong outcome",
    ["Read the case's comment again. A tool that works can still answer “not found”."],
    "04_tool_failure",
)

# Each arrow of a right diagram, and the mistake of letting it lead to success.
_ENDINGS = {
    "answer": ("completed", mistakes.FALSE_ALARM),
    "answer_after_error": ("completed_with_errors", mistakes.ERRORS_FORGOTTEN),
    "output_limit": ("unfinished", mistakes.CUT_OFF_SUCCEEDS),
    "refusal": ("unfinished", mistakes.ODD_STOP_SUCCEEDS),
    "unknown_stop": ("unfinished", mistakes.ODD_STOP_SUCCEEDS),
    "empty_reply": ("unfinished", mistakes.EMPTY_SUCCEEDS),
    "missing_call": ("unfinished", mistakes.PROMISE_SUCCEEDS),
    "turn_cap": ("unfinished", mistakes.CAP_SUCCEEDS),
    "model_error": ("error", mistakes.HIDES_MODEL_ERROR),
}
_ARROWS = {label: Arrow("ask_model", end, label) for label, (end, _) in _ENDINGS.items()} | {
    each.label: each for each in (TO_TOOLS, BACK_TO_MODEL)
}


def paper_of(attempt: Attempt) -> Paper:
    try:
        return read_paper(attempt.files.get(PAPER, ""))
    except ValueError as error:
        raise Failed(UNREADABLE, str(error)) from None


def judge_trace(attempt: Attempt, paper: Paper, case: str, area: Area) -> None:
    trace = paper.cases.get(case, Trace())
    if not (trace.branches or trace.history or trace.ending):
        raise _not_filled_in(paper, f"the case {case}")
    turns, ending = SITUATIONS[case]
    opening = [Message("user", f"The case {case}, as you traced it on paper.")]
    scenario = Scenario(opening, tools_of(STUDY.functions), turns, ending, Limits(max_turns=3))
    if not (trace.branches and trace.history and set(words(trace.ending)[:1]) & set(Status)):
        sentence = f"{case} needs its branches, its history, and an ending that names a status."
        raise Failed(UNREADABLE, sentence)
    try:
        play(attempt, _acting_out(paper, trace, turns[-1].reply), scenario, area)
    except Failed as fault:
        raise Failed(fault.mistake, f"In {case}: {fault}") from None
    attempt.expected, attempt.observed = [], []
    if area == Area.TOOLS:
        _judge_outcomes(case, trace)
    elif words(trace.branches) != [*["run_tools"] * (len(turns) - 1), ending.reason or "answer"]:
        raise Failed(WRONG_BRANCH, f"In {case}, the branches cannot be {trace.branches}.")


def _judge_outcomes(case: str, trace: Trace) -> None:
    """The model is never told an outcome, so acting a trace out does not test these."""
    lines = map(words, trace.history)
    written = {line[1]: line[-1] for line in lines if len(line) > 1 and line[0] != "assistant"}
    calls = (each for turn in SITUATIONS[case][0] for each in turn.calls if each.runs)
    wanted = {each.call.id: each.outcome for each in calls}
    for call_id, outcome in wanted.items():
        if written.get(call_id, outcome) != outcome:
            swapped = sorted(written.values()) == sorted(wanted.values())
            sentence = f"In {case}, the outcome of {call_id} cannot be {written[call_id]}."
            raise Failed(SWAPPED if swapped else WRONG_OUTCOME, sentence)


def judge_arrow(attempt: Attempt, paper: Paper, label: str) -> None:
    drawn = paper.arrow(label)
    if drawn is None:
        raise _not_filled_in(paper, f"the arrow for {label}")
    if drawn != _ARROWS[label]:
        attempt.expected = [Step("value", f"{label}: {' -> '.join(_ARROWS[label][:2])}")]
        attempt.observed = [Step("value", f"{label}: {' -> '.join(drawn[:2])}")]
        mistake = WRONG_BRANCH
        if all(
            _succeeds(paper, each) for each in (label, "output_limit", "refusal", "unknown_stop")
        ):
            mistake = mistakes.ANY_REPLY_SUCCEEDS
        elif _succeeds(paper, label) and label in _ENDINGS:
            mistake = _ENDINGS[label][1]
        raise Failed(mistake, f"In the diagram, {label} leads from {drawn.start} to {drawn.end}.")


def _not_filled_in(paper: Paper, part: str) -> NotAttempted:
    if is_blank([paper.diagram, *map(astuple, paper.cases.values())]):
        return NotAttempted(f"Write `study_loop`, or fill in lab/{PAPER}.")
    return NotAttempted(f"In paper.toml, {part} is not filled in yet.")


def _succeeds(paper: Paper, label: str) -> bool:
    return "completed" in paper.diagram.get(label, "").lower()


def _acting_out(paper: Paper, trace: Trace, last_reply: Reply) -> Loop:
    status, *reason = words(trace.ending)

    def loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
        lines = [words(line) for line in trace.history if words(line)]
        for number in range(1, len(trace.branches) + 1):
            reply = model.reply(messages, toolbox.specs)
            calls = {call.id: call for call in reply.calls}
            taken = 0
            # A turn's lines run up to the next assistant line. The last turn takes the rest.
            while lines and (
                not taken or lines[0][0] != "assistant" or number == len(trace.branches)
            ):
                role, *rest = lines.pop(0)
                taken += 1
                if role == "assistant":
                    kept = [call for call in reply.calls if call.id in rest]
                    messages.append(Message("assistant", reply.text * ("text" in rest), kept))
                else:
                    messages.append(_result(toolbox, calls, rest))
        if reply.stop != last_reply.stop and len(trace.branches) == 1:
            # The judge is trying another stop reason, which only the diagram can answer.
            label = "unknown_stop" if reply.stop == StopReason.UNKNOWN else reply.stop
            if label in _ENDINGS:
                return completed(reply.text) if _succeeds(paper, label) else unfinished(label)
        answer = reply.text if status.startswith("completed") else None
        return Ending(Status(status), next(iter(reason), None), answer)

    return loop


def _result(toolbox: Toolbox, calls: dict[str, ToolCall], line: list[str]) -> Message:
    """The message that a line such as "tool call_1 ok" stands for."""
    call = calls.get(line[0]) if line else None
    outcome = line[-1] if line else ""
    if call is None:
        return Message("tool", outcome, call_id=next(iter(line[:-1]), ""))
    if outcome == Outcome.NOT_RUN:
        return toolbox.skip(call, "the run is over").message
    result = toolbox.run(call)
    if result.is_error and outcome not in ERRORS:
        return Message("tool", outcome, call_id=call.id)  # a failure, passed off as something else
    return result.message
