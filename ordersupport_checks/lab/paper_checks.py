"""Judges the paper path: each trace and each arrow must be what the reference loop does.

This module finds the line that is wrong. Where code could make the same mistake, the loops' engine
names it, so that both paths get one name and one stage for it.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import astuple, replace
from itertools import zip_longest

from ordersupport.course.comparison import Counts
from ordersupport.course.exercise import Attempt, Failed, NotAttempted, is_blank
from ordersupport.course.lab.paper import PAPER, Paper, PaperTrace, read_paper
from ordersupport.course.lab.record import BACK_TO_MODEL, transitions_of, words
from ordersupport.course.loops.history import differences_in_history
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.mistakes import NAMED, fault
from ordersupport.course.result import Step
from ordersupport.messages import ERRORS, Outcome, ToolCall
from ordersupport.run import Status, completed
from ordersupport_checks.lab.rules import STUDY_LOOP, branches_of, reference_run, trace_of

Line = list[str]  # the words of one line of `history`
Difference = tuple[Failed, list[str], list[str]]  # with the right lines and the student's, to draw


def paper_of(attempt: Attempt) -> Paper:
    try:
        return read_paper(attempt.files.get(PAPER, ""))
    except ValueError as error:
        raise fault("unreadable_paper", str(error)) from None


def judge_trace(attempt: Attempt, paper: Paper, case: str, counts: Counts) -> None:
    trace = paper.cases.get(case, PaperTrace())
    if not (trace.branches or trace.history or trace.ending):
        raise _not_filled_in(paper, f"the case {case}")
    if not (trace.branches and trace.history and set(words(trace.ending)[:1]) & set(Status)):
        sentence = f"{case} needs its branches, its history, and an ending that names a status."
        raise fault("unreadable_paper", sentence)
    for found, ours, theirs in _differences(reference_run(case), trace):
        if counts(found):
            attempt.expected, attempt.observed = (
                [Step("given", f"[cases.{case}]"), *(Step("value", line) for line in side)]
                for side in (ours, theirs)
            )
            raise Failed(found.mistake, f"In {case}, {found}")


def judge_arrow(attempt: Attempt, paper: Paper, label: str) -> None:
    drawn = paper.transition(label)
    if drawn is None:
        if label == "leaked_call":  # the form has no line for that one
            return
        raise _not_filled_in(paper, f"the arrow for {label}")
    right, run = next(
        (step, run)
        for run in STUDY_LOOP.expected(attempt.seed)
        for step in [BACK_TO_MODEL, *transitions_of(" ".join(branches_of(run)), run.ending.status)]
        if step.label == label
    )
    if drawn != right:
        attempt.expected, attempt.observed = (
            [Step("value", f'{label} = "{each.start} -> {each.end}"')] for each in (right, drawn)
        )
        abnormal = ("output_limit", "refusal", "unknown_stop")
        mistake = "paper_arrow"
        if label in abnormal and all("completed" in paper.diagram.get(x, "") for x in abnormal):
            mistake = "any_reply_succeeds"
        elif right.end in set(Status) and drawn.end != right.end:
            mistake = _ending_mistake(run, drawn.end)
        sentence = f"In the diagram, {label} cannot lead from {drawn.start} to {drawn.end}."
        raise _paper_fault(mistake, "arrow", sentence)


def _differences(run: Simulation, theirs: PaperTrace) -> Iterator[Difference]:
    """The lines to draw stop at the difference, so that the student still has the rest to do."""
    ours = trace_of(run)
    wanted, written = _lines(ours.history), _lines(theirs.history)
    for index, (right, line) in enumerate(zip_longest(wanted, written, fillvalue=Line())):
        if line != right:
            yield (
                _in_history(run, wanted, written, index),
                [" ".join(each) for each in wanted[: index + 1]],
                [" ".join(each) for each in written[: index + 1]],
            )
            if line[:2] != right[:2]:  # the later lines are out of step
                break
    if (branches := words(theirs.branches)) != ours.branches:
        sentence = f"`branches` cannot be {theirs.branches}."
        yield _paper_fault("paper_branches", "branches", sentence), ours.branches, branches
    if words(theirs.ending) != words(ours.ending):
        mistake = _ending_mistake(run, words(theirs.ending)[0])
        sentence = f"`ending` cannot be “{theirs.ending}”."
        yield _paper_fault(mistake, "ending", sentence), [ours.ending], [theirs.ending]


def _lines(history: Sequence[str]) -> list[Line]:
    """Each line in one spelling: "assistant text call_1", or "tool call_1 ok"."""
    lines = []
    for role, *rest in filter(None, map(words, history)):
        ids = [word for word in rest if word.startswith("call_")]
        if role == "assistant":
            lines.append([role, "text", *ids] if "text" in rest else [role, *ids])
        else:
            lines.append([role.replace("result", "tool"), *ids, *rest[-1:]])
    return lines


def _in_history(run: Simulation, wanted: list[Line], written: list[Line], index: int) -> Failed:
    where = f"line {index + 1} of `history`"
    if index >= len(wanted):
        return _paper_fault("stray_message", "history", f"{where} is one too many.")
    if sorted(wanted) == sorted(written):
        return _paper_fault("out_of_order", "history", f"{where} is in the wrong place.")
    right, line = wanted[index], written[index] if index < len(written) else []
    if right[0] == "tool" and line[:2] == right[:2]:
        is_swap = sorted(each[-1] for each in wanted) == sorted(each[-1] for each in written)
        mistake = "swapped_results" if is_swap else _outcome_mistake(run, right[-1], line[-1])
        return _paper_fault(mistake, "outcome", f"the outcome of {right[1]} cannot be {line[-1]}.")
    sentence = f"{where} cannot be “{' '.join(line)}”." if line else f"{where} is missing."
    if right[0] == "tool" and any(each[:2] == right[:2] for each in written):
        return _paper_fault("paper_history", "history", sentence)

    message = run.messages[index]
    if line[:1] == right[:1] == ["assistant"]:  # a missing text is named before wrong calls
        calls = [ToolCall(call_id, "") for call_id in line[2:]]
        kept = [replace(message, calls=calls) if "text" in line else replace(message, text="")]
    elif line[:1] == right[:1] and line[:2] not in [each[:2] for each in wanted]:
        kept = [replace(message, call_id="")]
    else:  # this line stands for another message, so `message` was left out
        kept = []
    exchange = [each for each in run.exchanges if len(each.sent) <= index][-1]
    found = next(differences_in_history(exchange, [message], kept, not line))
    return _paper_fault(found.mistake.id, "history", sentence)


def _outcome_mistake(run: Simulation, right: str, written: str) -> str:
    """A loop gets each outcome from the toolbox. Only a paper can name a wrong one."""
    if right == Outcome.NOT_RUN and written in set(Outcome):
        return "runs_past_limit" if run.ending.reason == "turn_cap" else "runs_abnormal_calls"
    return "failure_unmarked" if right in ERRORS and written not in ERRORS else "paper_outcome"


def _ending_mistake(run: Simulation, status: str) -> str:
    if status == run.ending.status:
        return "wrong_reason"
    if not status.startswith("completed"):
        return "wrong_status"
    seen = copy(run)  # the same run, but it reports a success that the reference does not
    seen.returned = completed("", with_errors=run.ending.status == Status.COMPLETED)
    return next(STUDY_LOOP.differences(run, seen)).mistake.id


def _paper_fault(mistake: str, part: str, sentence: str) -> Failed:
    """A named mistake, with the hints for this part of the paper in place of those for code."""
    return Failed(replace(NAMED[mistake], hints=NAMED[f"paper_{part}"].hints), sentence)


def _not_filled_in(paper: Paper, part: str) -> NotAttempted:
    if is_blank([paper.diagram, *map(astuple, paper.cases.values())]):
        return NotAttempted(f"Write `study_loop`, or fill in lab/{PAPER}.")
    return NotAttempted(f"In paper.toml, {part} is not filled in yet.")
