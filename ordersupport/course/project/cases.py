"""A project's evaluation cases, which are the course's usual cases with two more keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from pydantic import field_validator, model_validator

from ordersupport.agent import Agent
from ordersupport.course.project.instance import (
    APPROVES,
    DENIES,
    BadProject,
    ProjectInstance,
    script,
)
from ordersupport.display.wording import counted
from ordersupport.evals.cases import BadCase, Case, Expect, cases_in_list
from ordersupport.evals.evaluation import Evaluation, evaluate
from ordersupport.evals.setup import SharedState
from ordersupport.messages import Message, Reply, ToolCall
from ordersupport.model import Model, ScriptedModel, ToolSpec
from ordersupport.run import Ending, Limits, Run
from ordersupport.tools import Toolbox

MAX_CASES = 100
# A project has no simulated user, and `changes` is its only check on the state.
UNUSABLE = {"scenario", "userChecks", "state", "stateChecks"}


class ProjectExpect(Expect):
    changes: int | None = None  # how many calls must change the data

    @classmethod
    def field_names(cls) -> list[str]:
        return [name for name in super().field_names() if name not in UNUSABLE]

    @model_validator(mode="before")
    @classmethod
    def _with_check_on_changes(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("changes") is not None:
            return {**given, "stateChecks": [Changes(given["changes"])]}
        return given

    @field_validator("changes", mode="before")
    @classmethod
    def _is_a_count(cls, given: object) -> object:
        if given is not None and (type(given) is not int or given < 0):
            raise ValueError("write a number, such as 0")
        return given


class ProjectCase(Case):
    approved: bool = False  # what the person decides
    expect: ProjectExpect

    @classmethod
    def field_names(cls) -> list[str]:
        names = (name.replace("customerId", "user") for name in super().field_names())
        return [name for name in names if name not in {*UNUSABLE, "maxReplies"}]

    @model_validator(mode="before")
    @classmethod
    def _suits_a_project(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        expect = given["expect"] if isinstance(given.get("expect"), Mapping) else {}
        if unusable := UNUSABLE & {*given, *expect}:
            raise ValueError(f"{min(unusable)}: not for a project's case")
        if not isinstance(given.get("approved", False), bool):
            raise ValueError("approved: write True or False")
        return given

    @property
    def changes(self) -> int | None:
        return self.expect.changes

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
    entries = [
        each.model_dump(by_alias=True, exclude_unset=True) if type(each) is Case else each
        for each in given
    ]
    where = f"`{name}`" if name else "The list"
    return cast(list[ProjectCase], cases_in_list(entries, where, ProjectCase))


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
