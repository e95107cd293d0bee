"""Judges the paper path with the loops' engine, so that a mistake has one name on both paths.

The engine's own sentences and drawings show the right run, and on paper that is the answer. So
feedback only names the part of the paper that is wrong.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, replace
from functools import cache
from typing import TypeVar

from ordersupport.course.exercise import Attempt, Failed, NotAttempted, is_blank
from ordersupport.course.lab.paper import PAPER, Paper, PaperTrace, read_paper
from ordersupport.course.lab.record import Transition, transitions_of, words
from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.mistakes import NAMED, fault
from ordersupport.course.trial import Counts
from ordersupport.loop import Loop
from ordersupport.run import Status
from ordersupport_checks.lab.paper_loops import (
    HistoryLoop,
    branches_loop,
    diagram_loop,
    ending_loop,
)
from ordersupport_checks.lab.paper_reader import read_arrow, read_history
from ordersupport_checks.lab.rules import STUDY_LOOP, branches_of, reference_run

T = TypeVar("T")
BRANCHES = {
    *("output_limit", "refusal", "leaked_call", "unknown_stop", "empty_reply"),
    *("answer", "missing_call", "turn_cap", "run_tools"),
}


def paper_of(attempt: Attempt) -> Paper:
    return _read(lambda: read_paper(attempt.files.get(PAPER, "")))


def judge_trace(
    attempt: Attempt, paper: Paper, case: str, counts: Counts, with_branches: bool
) -> None:
    trace, run = paper.cases.get(case, PaperTrace()), reference_run(case)
    if not (trace.branches or trace.history or trace.ending):
        raise _not_filled_in(paper, f"the case {case}")
    status, *reason = words(trace.ending) or [""]
    if not (trace.branches and trace.history and status in set(Status)):
        sentence = f"{case} needs its branches, its history, and an ending that names a status."
        raise fault("unreadable_paper", sentence)

    def first_difference(loop: Loop, counts: Counts = counts) -> Failed | None:
        seen = _run(attempt, loop, run.case)
        return next(filter(counts, STUDY_LOOP.differences(run, seen)), None)

    history = HistoryLoop(_read(lambda: read_history(trace), f"In {case}, "), run)
    if found := first_difference(history):
        line = history.line_of.get(id(found.about)) or found.about
        wrong = "a message is missing from `history`, or is not in its place"
        if line in history.lines:
            wrong = f"{line} is not what the loop appends there"
        raise _on_paper(found, "history", f"In {case}, {wrong}.")
    branches = branches_loop(words(trace.branches))
    if with_branches and (found := first_difference(branches, lambda _: True)):
        if unknown := [name for name in words(trace.branches) if name not in BRANCHES]:
            raise _on_paper(found, "branches", f"In {case}, no branch is called “{unknown[0]}”.")
        raise _on_paper(found, "branches", f"In {case}, `branches` cannot be {trace.branches}.")
    if found := first_difference(ending_loop(Status(status), " ".join(reason))):
        raise _on_paper(found, "ending", f"In {case}, `ending` cannot be “{trace.ending}”.")


def arrow_of(paper: Paper, label: str) -> Transition | None:
    return _read(lambda: read_arrow(paper, label), "In the diagram, ")


def judge_arrow(attempt: Attempt, paper: Paper, label: str) -> None:
    if not (arrow := arrow_of(paper, label)):
        if label == "leaked_call":  # the form has no line for that one
            return
        raise _not_filled_in(paper, f"the arrow for {label}")
    run = _smallest_run_with(label, attempt.seed)
    seen = _run(attempt, diagram_loop({label: arrow}), run.case)
    if found := next(STUDY_LOOP.differences(run, seen), None):
        arrows = {"leaked_call": arrow}  # the form has no line for that one
        for each in paper.diagram:
            with suppress(ValueError):  # its own check says so
                arrows |= {each: drawn} if (drawn := read_arrow(paper, each)) else {}
        whole = diagram_loop(arrows)
        found = STUDY_LOOP.explain(found, run, lambda case: _run(attempt, whole, case))
        sentence = f"In the diagram, {label} cannot lead from {arrow.start} to {arrow.end}."
        raise _on_paper(found, "arrow", sentence)


@cache
def _smallest_run_with(label: str, seed: int) -> Simulation:
    return next(
        run
        for run in STUDY_LOOP.expected(seed)
        for steps in [transitions_of(" ".join(branches_of(run)), run.ending.status)]
        if label in (step.label for step in steps)
    )


def _run(attempt: Attempt, loop: Loop, case: Scenario) -> Simulation:
    with attempt.watchdog.paused():
        return STUDY_LOOP.by_answer(replace(attempt, answers={STUDY_LOOP.answer: loop}), case)


def _read(read: Callable[[], T], where: str = "") -> T:
    try:
        return read()
    except ValueError as error:
        raise fault("unreadable_paper", f"{where}{error}") from None


def _on_paper(found: Failed, part: str, sentence: str) -> Failed:
    """The engine's mistake, with the hints for this part of the paper in place of its own."""
    return Failed(replace(found.mistake, hints=NAMED[f"paper_{part}"].hints), sentence)


def _not_filled_in(paper: Paper, part: str) -> NotAttempted:
    if is_blank([paper.diagram, *map(astuple, paper.cases.values())]):
        return NotAttempted(f"Write `study_loop`, or fill in lab/{PAPER}.")
    return NotAttempted(f"In paper.toml, {part} is not filled in yet.")
