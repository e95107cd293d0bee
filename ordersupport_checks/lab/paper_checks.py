"""Judges the paper path: each trace and each arrow must be what the reference loop does."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from functools import cache
from itertools import zip_longest

from ordersupport.course.comparison import Counts
from ordersupport.course.exercise import Attempt, Failed, NotAttempted, is_blank
from ordersupport.course.lab.paper import PAPER, Paper, Trace, branches_of, read_paper, worked
from ordersupport.course.lab.record import BACK_TO_MODEL, Arrow, Row, words
from ordersupport.course.lab.rules import STUDY_LOOP
from ordersupport.course.loops.differences import FALSE_SUCCESS
from ordersupport.course.mistakes import NAMED, fault
from ordersupport.course.result import Step
from ordersupport.messages import ERRORS, Outcome
from ordersupport.run import Status

Line = list[str]


def paper_of(attempt: Attempt) -> Paper:
    try:
        return read_paper(attempt.files.get(PAPER, ""))
    except ValueError as error:
        raise fault("unreadable_paper", str(error)) from None


def _on_paper(mistake: str, part: str, sentence: str) -> Failed:
    """A mistake that code can make too, with the hints for this part of the paper."""
    return Failed(replace(NAMED[mistake], hints=NAMED[f"paper_{part}"].hints), sentence)


def judge_trace(attempt: Attempt, paper: Paper, case: str, counts: Counts) -> None:
    trace = paper.cases.get(case, Trace())
    if not (trace.branches or trace.history or trace.ending):
        raise _not_filled_in(paper, f"the case {case}")
    if not (trace.branches and trace.history and set(words(trace.ending)[:1]) & set(Status)):
        sentence = f"{case} needs its branches, its history, and an ending that names a status."
        raise fault("unreadable_paper", sentence)
    for found, ours, theirs in _differences(worked(case), trace):
        if counts(found):
            attempt.expected, attempt.observed = (
                [Step("given", f"[cases.{case}]"), *(Step("value", line) for line in side)]
                for side in (ours, theirs)
            )
            raise Failed(found.mistake, f"In {case}, {found}")


def _differences(ours: Trace, theirs: Trace) -> Iterator[tuple[Failed, list[str], list[str]]]:
    """Each with the lines to draw. They stop at the difference, to leave the rest to be done."""
    wanted, written = (_lines(each.history) for each in (ours, theirs))
    for index, (a, b) in enumerate(zip_longest(wanted, written, fillvalue=Line())):
        if a != b:
            shown = ([" ".join(line) for line in side[: index + 1]] for side in (wanted, written))
            yield _in_history(index, a, b, wanted, written, ours.ending), *shown  # type: ignore[misc]
            if a[:2] != b[:2]:  # the later lines are out of step
                break
    if words(theirs.branches) != ours.branches:
        sentence = f"`branches` cannot be {theirs.branches}."
        yield (
            _on_paper("paper_branches", "branches", sentence),
            ours.branches,
            words(theirs.branches),
        )
    if words(theirs.ending) != words(ours.ending):
        mistake = _wrong_status(*(words(each.ending) for each in (ours, theirs)))
        sentence = f"`ending` cannot be “{theirs.ending}”."
        yield _on_paper(mistake, "ending", sentence), [ours.ending], [theirs.ending]


def _lines(history: Sequence[str]) -> list[Line]:
    """In one spelling: "assistant text call_1", or "tool call_1 ok"."""
    lines = []
    for role, *rest in filter(None, map(words, history)):
        ids = [word for word in rest if word.startswith("call_")]
        if role == "assistant":
            lines.append([role, *["text"] * ("text" in rest), *ids])
        else:
            lines.append([role.replace("result", "tool"), *ids, *rest[-1:]])
    return lines


def _in_history(
    index: int, ours: Line, theirs: Line, wanted: list[Line], written: list[Line], ending: str
) -> Failed:
    where = f"line {index + 1} of `history`"
    sentence = f"{where} cannot be “{' '.join(theirs)}”." if theirs else f"{where} is missing."
    if not ours:
        return _on_paper("stray_message", "history", f"{where} is one too many.")
    if sorted(wanted) == sorted(written):
        return _on_paper("out_of_order", "history", f"{where} is in the wrong place.")
    if ours[0] == "assistant":
        if theirs[:1] != ["assistant"]:
            mistake = "forgets_last_reply" if index >= len(written) else "drops_reply"
        else:
            mistake = "changes_reply" if "text" not in theirs else "drops_calls"
        return _on_paper(mistake, "history", sentence)
    _, call_id, outcome = ours
    if theirs[:2] != ours[:2]:
        mistake = "failure_vanishes" if outcome in ERRORS else "no_result"
        mistake = "left_dangling" if outcome == Outcome.NOT_RUN else mistake
        if any(line[:2] == ours[:2] for line in written):
            mistake = "paper_history"
        elif theirs[:1] == ["tool"] and theirs[:2] not in [line[:2] for line in wanted]:
            mistake = "wrong_id"
        return _on_paper(mistake, "history", sentence)
    mistake = "paper_outcome"
    if sorted(line[-1] for line in wanted) == sorted(line[-1] for line in written):
        mistake = "swapped_results"
    elif outcome == Outcome.NOT_RUN and theirs[-1] in set(Outcome):
        mistake = "runs_past_limit" if "turn_cap" in ending else "runs_abnormal_calls"
    elif outcome in ERRORS and theirs[-1] not in ERRORS:
        mistake = "failure_unmarked"
    return _on_paper(mistake, "outcome", f"the outcome of {call_id} cannot be {theirs[-1]}.")


def _wrong_status(ours: Sequence[str], theirs: Sequence[str]) -> str:
    """Each is a status, and then the reason or the branch."""
    if ours[0] == theirs[0]:
        return "wrong_reason"
    if not theirs[0].startswith("completed"):
        return "wrong_status"
    by_status = {
        "completed": "false_alarm",
        "completed_with_errors": "errors_forgotten",
        "error": "hides_model_error",
    }
    return by_status.get(ours[0]) or FALSE_SUCCESS.get(ours[1], "odd_stop_succeeds")


@cache
def right_arrows() -> dict[str, Arrow]:
    """Every arrow that the reference takes in the generated scenarios."""
    arrows = [BACK_TO_MODEL]
    for run in STUDY_LOOP.expected(0):
        branches = ", ".join(branches_of(run))
        arrows += Row("", "", "", branches, "", "", run.ending.status, "").arrows()
    return {arrow.label: arrow for arrow in arrows}


def judge_arrow(attempt: Attempt, paper: Paper, label: str) -> None:
    drawn, right = paper.arrow(label), right_arrows()[label]
    if drawn is None and label != "leaked_call":  # the form has no line for that one
        raise _not_filled_in(paper, f"the arrow for {label}")
    if drawn and drawn != right:
        attempt.expected, attempt.observed = (
            [Step("value", f'{label} = "{each.start} -> {each.end}"')] for each in (right, drawn)
        )
        abnormal = ("output_limit", "refusal", "unknown_stop")
        mistake = "paper_arrow"
        if label in abnormal and all("completed" in paper.diagram.get(x, "") for x in abnormal):
            mistake = "any_reply_succeeds"
        elif right.end in set(Status) and drawn.end != right.end:
            mistake = _wrong_status([right.end, label], [drawn.end])
        sentence = f"In the diagram, {label} cannot lead from {drawn.start} to {drawn.end}."
        raise _on_paper(mistake, "arrow", sentence)


def _not_filled_in(paper: Paper, part: str) -> NotAttempted:
    if is_blank([paper.diagram, *map(astuple, paper.cases.values())]):
        return NotAttempted(f"Write `study_loop`, or fill in lab/{PAPER}.")
    return NotAttempted(f"In paper.toml, {part} is not filled in yet.")
