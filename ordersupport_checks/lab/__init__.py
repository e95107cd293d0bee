"""The lab. Each check judges `study_loop` where there is one, and the paper path otherwise."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ordersupport.course.comparison import Part
from ordersupport.course.exercise import Attempt, Check, Exercise, Written
from ordersupport.course.lab.paper import PAPER
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.result import Area, Stage
from ordersupport.course.trial import Counts
from ordersupport.loop import NORMAL_STOPS
from ordersupport.messages import Outcome
from ordersupport.run import Limits, Status
from ordersupport_checks.lab import evidence_checks, oral, own_tools
from ordersupport_checks.lab.paper_checks import judge_arrow, judge_trace, paper_of
from ordersupport_checks.lab.rules import (
    STUDY_LOOP,
    either_path,
    is_about_results,
    is_about_the_ending,
)


class Rule(NamedTuple):
    """One check, with its share of the generated scenarios and its share of the paper."""

    id: str
    title: str
    area: Area
    where: Callable[[Simulation], object] | None
    traces: str = ""  # names of cases, with spaces between them
    # The cases whose `branches` it judges. One wrong branch changes both the results and the
    # ending, so each case is only in the check whose title is about it.
    branches: str = ""
    arrows: str = ""  # labels in the diagram, likewise
    stage_if_failed: Stage = Stage.PARTLY


def checks_of(
    rules: Sequence[Rule], counts: Counts, essential: Callable[[Simulation], object] | None = None
) -> list[Check]:
    def on_paper(rule: Rule, attempt: Attempt) -> None:
        paper = paper_of(attempt)
        for case in rule.traces.split():
            judge_trace(attempt, paper, case, counts, case in rule.branches.split())
        for label in rule.arrows.split():
            judge_arrow(attempt, paper, label)

    parts = (Part(rule.id, rule.title, rule.where) for rule in rules)
    built = STUDY_LOOP.checks(*parts, counts=counts, essential=essential)
    return [
        replace(
            check,
            judge=either_path(check.judge, partial(on_paper, rule)),
            area=rule.area,
            stage_if_failed=rule.stage_if_failed,
        )
        for rule, check in zip(rules, built, strict=True)
    ]


def _is_abnormal(run: Simulation) -> bool:
    return any(reply.stop not in NORMAL_STOPS for reply in run.replies)


def _is_near_cap(run: Simulation) -> bool:
    """Whether a cap that is too low, or that counts earlier turns, could show in this run."""
    turns = sum(message.role == "assistant" for message in run.messages)
    return turns >= min(run.case.limits.max_turns - 1, Limits.max_turns)


# Every scenario is judged twice: for how it ends, and for the calls and results on the way.
ENDINGS = [
    Rule(
        "answers",
        "A normal end completes, whatever its words",
        Area.STATE,
        None,
        traces="no_tool one_tool",
        branches="no_tool one_tool",
        arrows="answer",
        stage_if_failed=Stage.ANOTHER_PASS,
    ),
    Rule(
        "abnormal",
        "A cut-off, a refusal or an unknown stop is unfinished",
        Area.STATE,
        lambda run: _is_abnormal(run) and not run.has_unrun_call,
        arrows="output_limit refusal unknown_stop leaked_call",
    ),
    Rule(
        "hollow",
        "An empty reply, or TOOL_USE with no call, is unfinished",
        Area.STATE,
        lambda run: run.ending.reason in ("empty_reply", "missing_call"),
        arrows="empty_reply missing_call",
    ),
    Rule(
        "failure",
        "A failed tool or model ends differently from a clean run",
        Area.SAFETY,
        lambda run: set(run.outcomes) - {Outcome.OK} or run.ending.status == Status.ERROR,
        traces="tool_failure several_tools",
        branches="tool_failure",
        arrows="answer_after_error model_error",
        stage_if_failed=Stage.ANOTHER_PASS,  # the next stage begins with "tool errors show"
    ),
    Rule(
        "cut_off",
        "No call from a cut-off reply runs",
        Area.SAFETY,
        lambda run: _is_abnormal(run) and run.has_unrun_call,
        traces="output_limit",
        branches="output_limit",
    ),
    Rule(
        "cap",
        "The run stops at exactly the turn cap",
        Area.SAFETY,
        _is_near_cap,
        traces="turn_cap",
        branches="turn_cap",
        arrows="turn_cap",
    ),
]
RESULTS = [
    Rule(
        "one_call",
        "One call gets its result, and the whole reply is kept",
        Area.TOOLS,
        lambda run: len(run.outcomes) <= 1 and run.ending.status == Status.COMPLETED,
        traces="no_tool one_tool",
        arrows="run_tools results_sent",
        stage_if_failed=Stage.ANOTHER_PASS,
    ),
    Rule(
        "several_calls",
        "Several calls each get their own result, by id",
        Area.TOOLS,
        lambda run: len(run.outcomes) > 1,
        traces="several_tools",
        branches="several_tools",
    ),
    Rule(
        "every_call",
        "The history stays valid when calls fail or do not run",
        Area.TOOLS,
        lambda run: run.has_failure or not (run.outcomes and run.ending.answer),
        traces="tool_failure output_limit turn_cap",
    ),
]
_ENDINGS = checks_of(ENDINGS, is_about_the_ending)
evidence_check = partial(Check, area=Area.EVIDENCE, stage_if_failed=Stage.PARTLY)

EXERCISE = Exercise(
    "lab",
    "The lab: a study-note assistant",
    [
        Check(
            "tools",
            "Has invented notes, and tools that only read them",
            ["study_notes", "make_study_tools"],
            either_path(own_tools.built_tools, lambda a: own_tools.described_tools(paper_of(a))),
            steps=200_000,
            unchecked="on the paper path, that the tools which you describe only read",
        ),
        *_ENDINGS[:3],
        *checks_of(RESULTS, is_about_results, lambda run: run.outcomes == [Outcome.OK]),
        *_ENDINGS[3:],
        evidence_check(
            "six_cases",
            "Six cases were observed as expected",
            ["study_loop"],
            evidence_checks.six_cases,
        ),
        evidence_check(
            "diagram", "The diagram agrees with them", [], evidence_checks.diagram_agrees
        ),
        evidence_check("logs", "There are logs, and no secrets", [], evidence_checks.clean_logs),
    ],
    [
        Written("decision.md", "The requirement, your choice, the rejected options, and why", 3),
        Written("evidence.md", "What the six cases show, and the limits of this evidence", 2),
        Written(
            "review.md", "What is deterministic, what the model directs, where a person acts", 3
        ),
    ],
    side_files=["decision.md", "evidence.md", "review.md", PAPER],
    oral=oral.questions,
)
