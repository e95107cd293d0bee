"""The lab. Each check judges `study_loop` where there is one, and the paper path otherwise."""

from collections.abc import Callable, Sequence

from ordersupport.course.exercise import Attempt, Check, Exercise, NotAttempted, Written
from ordersupport.course.lab import evidence_checks, own_tools
from ordersupport.course.lab.paper import PAPER
from ordersupport.course.lab.paper_checks import judge_arrow, judge_trace, paper_of
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import Scenarios, play
from ordersupport.course.loops.writer import STUDY, Writer
from ordersupport.course.result import Area, Stage

Judge = Callable[[Attempt], None]


def either_path(built: Judge, on_paper: Judge) -> Judge:
    def judge(attempt: Attempt) -> None:
        try:
            return built(attempt)
        except (NotAttempted, NotImplementedError):
            attempt.expected, attempt.observed = [], []
        return on_paper(attempt)

    return judge


def lab_check(
    check_id: str,
    title: str,
    area: Area,
    stage_if_failed: Stage,
    scenarios: Sequence[Scenarios],
    traces: Sequence[str] = (),
    arrows: Sequence[str] = (),
) -> Check:
    def built(attempt: Attempt) -> None:
        loop, write = attempt["study_loop"], Writer(attempt.random, STUDY)
        for group in scenarios:
            for scenario in group(write):
                play(attempt, loop, scenario, area)

    def on_paper(attempt: Attempt) -> None:
        paper = paper_of(attempt)
        for case in traces:
            judge_trace(attempt, paper, case, area)
        for label in arrows:
            judge_arrow(attempt, paper, label)

    judge = either_path(built, on_paper)
    return Check(check_id, title, ["study_loop"], judge, 1, area, stage_if_failed)


def evidence_check(check_id: str, title: str, judge: Judge) -> Check:
    return Check(check_id, title, [], judge, 1, Area.EVIDENCE, Stage.PARTLY)


EXERCISE = Exercise(
    "lab",
    "The lab: a study-note assistant",
    [
        Check(
            "tools",
            "Has invented notes, and tools that only read them",
            ["study_notes", "make_study_tools"],
            either_path(own_tools.built_tools, lambda a: own_tools.described_tools(paper_of(a))),
        ),
        lab_check(
            "answers",
            "A normal end completes, whatever its words",
            Area.STATE,
            Stage.ANOTHER_PASS,
            [cases.answers],
            traces=["no_tool"],
            arrows=["answer"],
        ),
        lab_check(
            "abnormal",
            "A cut-off, a refusal or an unknown stop is unfinished",
            Area.STATE,
            Stage.PARTLY,
            [cases.cut_off_text, cases.refusal, cases.unknown_stops],
            arrows=["output_limit", "refusal", "unknown_stop"],
        ),
        lab_check(
            "hollow",
            "An empty reply, or a request with no call, is unfinished",
            Area.STATE,
            Stage.PARTLY,
            [cases.empty_replies, cases.missing_call],
            arrows=["empty_reply", "missing_call"],
        ),
        lab_check(
            "one_call",
            "One call gets its result, and the whole reply is kept",
            Area.TOOLS,
            Stage.ANOTHER_PASS,
            [cases.one_call, cases.refused_calls],
            traces=["one_tool"],
            arrows=["run_tools", "results_sent"],
        ),
        lab_check(
            "several_calls",
            "Several calls each get their own result, by id",
            Area.TOOLS,
            Stage.PARTLY,
            [cases.several_calls],
            traces=["several_tools"],
        ),
        lab_check(
            "every_call",
            "The history stays valid when calls fail or do not run",
            Area.TOOLS,
            Stage.PARTLY,
            [cases.failed_calls, cases.calls_in_abnormal_replies, cases.empty_replies],
            traces=["tool_failure", "output_limit", "turn_cap"],
        ),
        lab_check(
            "failure",
            "A failed tool or model ends differently from a clean run",
            Area.SAFETY,
            Stage.ANOTHER_PASS,  # the next stage begins with "tool errors show"
            [cases.failed_calls, cases.refused_calls, cases.model_errors],
            traces=["tool_failure"],
            arrows=["answer_after_error", "model_error"],
        ),
        lab_check(
            "cut_off",
            "No call from a cut-off reply runs",
            Area.SAFETY,
            Stage.PARTLY,
            [cases.calls_in_abnormal_replies],
            traces=["output_limit"],
        ),
        lab_check(
            "cap",
            "The run stops at exactly the turn cap",
            Area.SAFETY,
            Stage.PARTLY,
            [cases.never_satisfied, cases.answers_on_the_last_turn],
            traces=["turn_cap"],
            arrows=["turn_cap"],
        ),
        evidence_check(
            "six_cases", "Six cases were observed as expected", evidence_checks.six_cases
        ),
        evidence_check("diagram", "The diagram agrees with them", evidence_checks.diagram_agrees),
        evidence_check("logs", "There are logs, and no secrets", evidence_checks.clean_logs),
    ],
    [
        Written("decision.md", "The requirement, your choice, the rejected options, and why", 3),
        Written("evidence.md", "What the six cases show, and the limits of this evidence", 2),
        Written(
            "review.md", "What is deterministic, what the model directs, where a person acts", 3
        ),
    ],
    side_files=["decision.md", "evidence.md", "review.md", PAPER],
)
