"""The lab's rules as a reference loop. Code, papers and evidence are all judged by it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count

from ordersupport.course.comparison import Flaws
from ordersupport.course.exercise import Attempt, Failed, NotAttempted
from ordersupport.course.lab.paper import SITUATIONS
from ordersupport.course.lines import is_starter
from ordersupport.course.loops import cases
from ordersupport.course.loops.judge import LoopTask
from ordersupport.course.loops.reference import standard_loop
from ordersupport.course.loops.scenario import Planned, Scenario, Turn
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.loops.writer import Setting
from ordersupport.course.result import Area
from ordersupport.messages import Message, Reply, ToolCall, ToolResult
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, Status
from ordersupport.tools import Toolbox
from ordersupport_checks._loops import request_of

Judge = Callable[[Attempt], None]

MAX_TURNS = 3  # in the six cases
_ENDING_MISTAKES = {"no_ending", "wrong_status", "wrong_reason", "wrong_answer", "carries_on"}


# No notebook has tools of these names, so what its cells leave behind cannot affect a check.
def open_note(title: str) -> None:
    """Read one study note."""


def note_summary(title: str) -> None:
    """Summarise one study note."""


def note_page(title: str, page: int) -> None:
    """Read one page of a study note."""


STUDY = Setting(
    (open_note, note_summary, note_page),
    key="Topic {code}",
    question="What do my notes say about {key}?",
    content="{key} starts on line {code}.",
    fact="It is on line {code}",
)


def study_loop(
    model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits, flaws: Flaws = ()
) -> Ending:
    def run(calls: Sequence[ToolCall]) -> list[ToolResult]:
        if "drops_repeated_call" in flaws:
            firsts = {request_of(call, ()): call for call in reversed(calls)}
            calls = [call for call in calls if call in firsts.values()]
        calls = calls[:1] if "only_first_call" in flaws else calls
        results = [
            toolbox.run(call) for call in (calls[-1:] if "only_last_call" in flaws else calls)
        ]
        return list({r.name: r for r in results}.values()) if "keyed_by_name" in flaws else results

    if "counts_earlier_turns" in flaws:
        earlier = sum(message.role == "assistant" for message in messages)
        limits = replace(limits, max_turns=max(1, limits.max_turns - earlier))
    return standard_loop(model, toolbox, messages, limits, run=run)


STUDY_LOOP = LoopTask(
    "study_loop",
    study_loop,
    partial(cases.everything, mixed=160),
    setting=STUDY,
    flaws=[
        *("only_first_call", "only_last_call", "keyed_by_name"),
        *("drops_repeated_call", "counts_earlier_turns"),
    ],
)


@cache
def reference_run(case: str) -> Simulation:
    """What the reference does in one of the paper's six situations."""
    ids, turns = (f"call_{number}" for number in count(1)), []
    for stop, outcomes in SITUATIONS[case]:
        calls = [
            Planned(ToolCall(next(ids), "read_note", {"title": each}), each, [each])
            for each in outcomes
        ]
        turns.append(Turn(Reply(stop, "Some text.", [each.call for each in calls]), calls))
    run = STUDY_LOOP.by_reference(Scenario([], [], turns, Limits(MAX_TURNS)))
    assert run
    return run


def branches_of(run: Simulation) -> list[str]:
    last = "model_error" if run.ending.status == Status.ERROR else run.ending.reason or "answer"
    return ["run_tools"] * (len(run.exchanges) - 1) + [last]


def either_path(built: Judge, on_paper: Judge) -> Judge:
    """A judge of the student's code or, if they wrote none, of their paper."""

    def judge(attempt: Attempt) -> None:
        try:
            return built(attempt)
        except (NotAttempted, NotImplementedError) as error:
            if not (isinstance(error, NotAttempted) or is_starter(error)):
                raise
        return on_paper(attempt)

    return judge


def is_about_results(found: Failed) -> bool:
    """Whether a mistake is in the rubric's row on tools. Its other rows are about the ending."""
    stages = found.mistake.stages
    return Area.TOOLS in stages or not (stages or found.mistake.id in _ENDING_MISTAKES)


def is_about_the_ending(found: Failed) -> bool:
    return set(found.mistake.stages) != {Area.TOOLS}
