"""A project's evaluation cases, which are the course's usual cases with two more keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ordersupport.agent import Agent
from ordersupport.course.project.instance import (
    APPROVES,
    DENIES,
    BadProject,
    ProjectInstance,
    script,
)
from ordersupport.display.wording import counted
from ordersupport.evals.cases import BadCase, Case, cases_in_list
from ordersupport.evals.evaluation import Evaluation, evaluate
from ordersupport.evals.setup import SharedState
from ordersupport.messages import Message, Reply, ToolCall
from ordersupport.model import Model, ScriptedModel, ToolSpec
from ordersupport.run import Ending, Limits, Run
from ordersupport.tools import Toolbox

MAX_CASES = 100


class ProjectCase(Case):
    approved: bool  # what the person decides
    changes: int | None  # how many calls must change the data; it is written inside `expect`

    @property
    def calls(self) -> list[ToolCall]:
        return [ToolCall("", each.name, each.arguments) for each in self.expect.tool_calls or ()]


@dataclass(frozen=True)
class Changes:
    """The check on the final state that a case's `changes` stands for."""

    expected: int

    def __call__(self, instance: ProjectInstance, run: Run) -> str | None:
        if (found := len(instance.changes)) == self.expected:
            return None
        return f"expected {counted(self.expected, 'change')} to the data, got {found}"


def read_cases(given: object, name: str = "") -> list[ProjectCase]:
    """`name` is the list's variable, for errors in a notebook that has more than one list."""
    if not (isinstance(given, list | tuple) and 0 < len(given) <= MAX_CASES):
        raise BadCase(f"`{name or 'cases'}` must be a list of 1 to {MAX_CASES} cases.")
    where = f"`{name}`" if name else "The list"
    parts = [_split(entry, f"{where}, case {number}") for number, entry in enumerate(given, 1)]
    usual = cases_in_list([entry for entry, _, _ in parts], where)
    return [
        ProjectCase.model_construct(case.model_fields_set, **dict(case), approved=yes, changes=n)
        for case, (_, yes, n) in zip(usual, parts, strict=True)
    ]


def _split(entry: object, place: str) -> tuple[object, bool, int | None]:
    """The entry as a usual case, its `approved`, and its `changes`."""
    if not (isinstance(entry, Mapping) and isinstance(entry.get("expect"), Mapping)):
        return entry, False, None  # it is refused as a usual case would be
    case, expect = dict(entry), dict(entry["expect"])
    approved, changes = case.pop("approved", False), expect.pop("changes", None)
    if unusable := {"scenario", "state", "stateChecks"} & {*case, *expect}:
        raise BadCase(f"{place}: {min(unusable)}: not for a project's case.")
    if not isinstance(approved, bool):
        raise BadCase(f"{place}: approved: write True or False.")
    if changes is not None:
        if type(changes) is not int or changes < 0:
            raise BadCase(f"{place}: expect.changes: write a number, such as 0.")
        expect["stateChecks"] = [Changes(changes)]
    return case | {"expect": expect}, approved, changes


def evaluate_project(
    make_instance: Callable[[], ProjectInstance],
    cases: Sequence[ProjectCase],
    scripts: Sequence[ProjectCase] = (),
    progress: Callable[[str], None] = lambda line: None,
) -> Evaluation:
    """Each case on a new instance. The calls in `scripts` stand in for the model, if any."""

    def make_state(case: ProjectCase) -> ProjectInstance:
        instance = make_instance()
        instance.approver = APPROVES if case.approved else DENIES
        if scripts:
            instance.agent = StandIn([case, *scripts]).put_into(instance.agent)
        return instance

    try:
        return evaluate(ProjectInstance.watched_agent, cases, state=make_state, progress=progress)
    except SharedState:
        problem = "Two results of `make_data()` share their data. Write the data inside it."
        raise BadProject(problem) from None


class StandIn:
    """A model that follows the first case with each question: its calls, or else its phrases."""

    info = ScriptedModel.info

    def __init__(self, cases: Sequence[ProjectCase]) -> None:
        self.cases = cases
        self.script = ScriptedModel()

    def begin(self, question: str) -> None:
        self.script = script([])
        if case := next((each for each in self.cases if each.input == question), None):
            wanted = case.expect.answer_mentions
            phrases = [entry if isinstance(entry, str) else entry[0] for entry in wanted]
            self.script = script(case.calls, " ".join(phrases))

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        return self.script.reply(messages, tools)

    def put_into(self, agent: Agent) -> Agent:
        """The stand-in is told each question first, because a student's loop may rewrite it."""

        def loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
            self.begin(messages[-1].text)
            return agent.loop(model, toolbox, messages, limits)

        return agent.replace(model=self, loop=loop)
