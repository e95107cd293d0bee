"""The paper path. A written trace is acted out as a loop, so it meets the same judge as code."""

import tomllib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from ordersupport.course.exercise import Attempt, Failed, Mistake, NotAttempted, is_blank
from ordersupport.course.lab.record import BACK_TO_MODEL, CASES, TO_TOOLS, Arrow, words
from ordersupport.course.loops import ending_mistakes as mistakes
from ordersupport.course.loops.history_mistakes import SWAPPED
from ordersupport.course.loops.judge import play
from ordersupport.course.loops.scenario import Planned, Scenario, Turn
from ordersupport.course.loops.writer import STUDY, tools_of
from ordersupport.course.result import Area, Step
from ordersupport.loop import Loop
from ordersupport.messages import ERRORS, Message, Outcome, Reply, StopReason, ToolCall
from ordersupport.model import Model, asks, says
from ordersupport.run import Ending, Limits, Status, completed, unfinished
from ordersupport.storage.jsonfile import first_problem
from ordersupport.tools import Toolbox

PAPER = "implementation/paper.toml"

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


# A misspelt key would otherwise be passed over, and its answer reported as missing.
_NO_OTHER_KEYS = ConfigDict(extra="forbid")


@with_config(_NO_OTHER_KEYS)
@dataclass
class Trace:
    expected: str = ""
    branches: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    ending: str = ""


@with_config(_NO_OTHER_KEYS)
@dataclass
class Paper:
    version: int = 1
    missing_note: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    tools: dict[str, str] = field(default_factory=dict)
    diagram: dict[str, str] = field(default_factory=dict)
    cases: dict[str, Trace] = field(default_factory=dict)

    def arrow(self, label: str) -> Arrow | None:
        states = words(self.diagram.get(label, ""))
        return Arrow(states[0], states[-1], label) if states else None


def read_paper(text: str) -> Paper:
    """Raises ValueError, with the place to correct."""
    try:
        content = _with_plain_keys(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f"paper.toml cannot be read: {error}. Look there for a missing or curly quote, a "
            "missing comma or a repeated name, and save the file as UTF-8."
        ) from None
    if isinstance(version := content.get("version"), int) and version > Paper.version:
        raise ValueError(f"paper.toml has format version {version}. Upgrade ordersupport.")
    try:
        paper = _reader().validate_python(content)
    except ValidationError as error:
        problem = first_problem(error).replace("Unexpected keyword argument", "no such name")
        raise ValueError(f"In paper.toml, correct {problem}.") from None
    if unknown := [case for case in paper.cases if case not in CASES]:
        raise ValueError(f"paper.toml has a case {unknown[0]}. The cases are {', '.join(CASES)}.")
    return paper


def _with_plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    """So that [Cases.No-Tool] is [cases.no_tool]. The titles of notes are the student's own."""
    plain = {"_".join(words(key)): value for key, value in table.items()}
    return {
        key: _with_plain_keys(value) if isinstance(value, dict) and key != "notes" else value
        for key, value in plain.items()
    }


@cache
def _reader() -> TypeAdapter[Paper]:
    return TypeAdapter(Paper)


def paper_of(attempt: Attempt) -> Paper:
    try:
        return read_paper(attempt.files.get(PAPER, ""))
    except ValueError as error:
        raise Failed(UNREADABLE, str(error)) from None


def _read(number: int, title: str, outcome: Outcome = Outcome.OK) -> Planned:
    call = ToolCall(f"call_{number}", "read_note", {"title": title})
    found = "No note has that title." if outcome == Outcome.NOT_FOUND else f"The note on {title}."
    return Planned(call, found, outcome, runs=int(outcome != Outcome.NOT_RUN))


def _asks(*calls: Planned, stop: StopReason = StopReason.TOOL_USE) -> Turn:
    return Turn(
        replace(asks(*(each.call for each in calls), text="Let me look."), stop=stop), calls
    )


_ANSWER, _COMPLETED = Turn(says("Here it is.")), completed("Here it is.")

# The situations that paper.toml describes in its comments.
SITUATIONS: dict[str, tuple[Sequence[Turn], Ending]] = {
    "no_tool": ([_ANSWER], _COMPLETED),
    "one_tool": ([_asks(_read(1, "Tides")), _ANSWER], _COMPLETED),
    "several_tools": (
        [_asks(_read(1, "Comets", Outcome.NOT_FOUND), _read(2, "Tides")), _ANSWER],
        _COMPLETED,
    ),
    "tool_failure": (
        [_asks(_read(1, "Tides", Outcome.FAILED)), _asks(_read(2, "Cells")), _ANSWER],
        replace(_COMPLETED, status=Status.COMPLETED_WITH_ERRORS),
    ),
    "output_limit": (
        [_asks(_read(1, "Tides", Outcome.NOT_RUN), stop=StopReason.OUTPUT_LIMIT)],
        unfinished("output_limit"),
    ),
    "turn_cap": (
        [
            *(_asks(_read(number, "Tides")) for number in (1, 2)),
            _asks(_read(3, "Tides", Outcome.NOT_RUN)),
        ],
        unfinished("turn_cap"),
    ),
}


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
