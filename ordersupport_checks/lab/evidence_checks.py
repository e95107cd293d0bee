"""Checks that evidence.md is complete, agrees with the work handed in, and holds no key."""

from collections.abc import Iterable
from functools import partial
from itertools import zip_longest

from ordersupport.course.exercise import Attempt, NotAttempted
from ordersupport.course.handin import GENERATED, own_words
from ordersupport.course.lab.paper import Paper
from ordersupport.course.lab.record import (
    CASES,
    ON_PAPER,
    CaseRow,
    Transition,
    as_markdown,
    transitions_of,
    words,
)
from ordersupport.course.loops.scenario import Scenario, Turn
from ordersupport.course.loops.writer import UNHEARD_OF, Writer
from ordersupport.course.mistakes import fault
from ordersupport.messages import ERRORS, Outcome, StopReason
from ordersupport.run import Ending
from ordersupport_checks._side_files import require_no_key
from ordersupport_checks.lab.evidence_reader import has_logs, read_diagram, read_rows
from ordersupport_checks.lab.paper_checks import arrow_of, paper_of
from ordersupport_checks.lab.rules import (
    MAX_TURNS,
    STUDY,
    STUDY_LOOP,
    branches_of,
    either_path,
    reference_run,
)


def six_cases(attempt: Attempt) -> None:
    rows = read_rows(_evidence(attempt))
    shown = [case for case in CASES if case in rows and _shows_its_case(rows[case])]
    if not set(shown) & set(CASES[3:]):
        sentence = "The table shows no tool failure, no cut-off and no turn cap."
        raise fault("happy_path_only", sentence)
    for case in CASES:
        if case not in shown:
            lacks = "does not show that case" if case in rows else "is missing"
            raise fault("case_missing", f"The row for {case} {lacks}.")
    for row in rows.values():
        if not words(row.expected) or words(row.expected) != words(row.observed):
            expected = row.expected or "nothing"
            sentence = f"For {row.case}, you expected {expected} and saw {row.observed}."
            raise fault("expected_not_observed", sentence)
    either_path(partial(_replay, rows.values()), partial(_compare_with_paper, rows))(attempt)
    if not own_words(attempt.files["evidence.md"]):
        attempt.shortfall = "evidence.md has no words of your own on what the cases show."


def _replay(rows: Iterable[CaseRow], attempt: Attempt) -> None:
    """Each row must be a run that the loop which was handed in makes of the same replies."""
    write = Writer(attempt.seed, STUDY)
    for row in rows:
        turns = len(words(row.states))
        results = [words(each)[-1] for each in row.results.split(",") if words(each)]
        ran = [Outcome(each) for each in results if each in set(Outcome) - {Outcome.NOT_RUN}]
        for cap in (MAX_TURNS, max(turns, 1), turns + 1):  # the table does not record it
            run = STUDY_LOOP.by_answer(attempt, _scenario_of(row, ran, cap, write))
            if (len(run.exchanges), run.outcomes) == (turns, ran) and _ends_as(run.returned, row):
                break
        else:
            problem = "is not what your `study_loop` does with its replies"
            raise fault("stale_evidence", f"The row for {row.case} {problem}.")


def _ends_as(ending: object, row: CaseRow) -> bool:
    """Any error counts as any other, because the table does not record what raised it."""
    found = f"{ending.status} {ending.reason or ''}" if isinstance(ending, Ending) else "error"
    are_errors = found.startswith("error") and row.observed.startswith("error")
    return are_errors or words(found) == words(row.observed)


def _scenario_of(row: CaseRow, ran: list[Outcome], cap: int, write: Writer) -> Scenario:
    """The table does not say which reply had which call, and no rule depends on that."""
    branches, waiting, turns = words(row.branches), list(ran), []
    for index, (state, branch) in enumerate(zip_longest(words(row.states), branches)):
        outcomes = [Outcome.OK] if branch in ("turn_cap", "output_limit") else []
        if branch == "run_tools":
            count = max(len(waiting) - branches[index + 1 :].count("run_tools"), 0)
            outcomes, waiting = waiting[:count], waiting[count:]
        stop = StopReason(state) if state in set(StopReason) else UNHEARD_OF
        text = "" if branch == "empty_reply" else "Here it is."
        turn = write.asks(*map(write.call, outcomes), stop=stop, text=text)
        turns.append(Turn(None) if state == "model_error" else turn)
    return write.scenario(*turns, max_turns=cap)


def _compare_with_paper(rows: dict[str, CaseRow], attempt: Attempt) -> None:
    fresh = read_rows(as_markdown(paper_of(attempt).rows(), [], []))  # escaped as `rows` are
    for case, row in rows.items():
        if case not in fresh:
            sentence = f"The table has {case}, but there is no `study_loop`, and no trace on paper."
            raise fault("stale_evidence", sentence)
        columns = ["branches", "observed"]
        if row.model == ON_PAPER:
            columns += ["results", "expected"]
        if any(words(getattr(row, each)) != words(getattr(fresh[case], each)) for each in columns):
            raise fault("stale_evidence", f"The row for {case} is not what paper.toml says now.")


def diagram_agrees(attempt: Attempt) -> None:
    evidence = _evidence(attempt)
    diagram, rows = read_diagram(evidence), read_rows(evidence)
    if not diagram:
        raise fault("no_diagram", "evidence.md has no state diagram.")
    if not rows:
        sentence = "evidence.md has no trace table for the diagram to agree with."
        raise fault("happy_path_only", sentence)
    if any(row.model == ON_PAPER for row in rows.values()):
        _require_the_papers_diagram(paper_of(attempt), diagram)
    if not (sound := list(filter(_is_sound, rows.values()))):
        raise NotAttempted("No case is traced correctly yet, so the diagram cannot be judged.")
    for row in sound:
        for step in transitions_of(row.branches, row.observed):
            if step not in diagram:
                sentence = f"The diagram lacks the {step.label} arrow of the case {row.case}."
                raise fault("diagram_disagrees", sentence)


def _require_the_papers_diagram(paper: Paper, diagram: list[Transition]) -> None:
    """evidence.md keeps its old diagram when the paper is changed, or can no longer be read."""
    for label in paper.diagram:
        if (arrow := arrow_of(paper, label)) and arrow not in diagram:
            sentence = f"The diagram's {label} arrow is not what paper.toml says now."
            raise fault("stale_evidence", sentence)


def _is_sound(row: CaseRow) -> bool:
    """A case that is traced wrongly on paper fails its own check. The diagram is not to blame."""
    run = reference_run(row.case)
    is_right = words(row.branches) == branches_of(run) and _ends_as(run.ending, row)
    return row.model != ON_PAPER or is_right


def clean_logs(attempt: Attempt) -> None:
    evidence = _evidence(attempt)
    require_no_key(attempt.files)
    if not has_logs(evidence):
        raise fault("no_logs", "evidence.md has no logs.")


def _evidence(attempt: Attempt) -> str:
    """The generated part where there is one, so that an older copy below it does not count."""
    text = attempt.files.get("evidence.md", "")
    block = GENERATED.search(text)
    text = block["body"] if block and block["body"].strip() else text
    if not (read_rows(text) or read_diagram(text)):
        raise NotAttempted("lab/evidence.md has no trace table yet: `write_evidence` writes it.")
    return text


def _shows_its_case(row: CaseRow) -> bool:
    results = [] if words(row.results) in ([], ["none"]) else row.results.split(",")
    failed, answered = ERRORS & set(words(row.results)), "end_turn" in words(row.states)
    return bool(
        {
            "no_tool": answered and not results,
            "one_tool": answered and len(results) == 1 and not failed,
            "several_tools": answered and len(results) > 1,
            "tool_failure": failed,
            "output_limit": "output_limit" in words(row.states),
            "turn_cap": set(words(row.states)) == {"tool_use"}
            and "turn_cap" in words(row.observed),
        }[row.case]
    )
