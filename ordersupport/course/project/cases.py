"""A project's evaluation cases, which are the course's usual cases with two more keys."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ordersupport.course.project.instance import (
    APPROVES,
    DENIES,
    BadProject,
    ProjectInstance,
    script,
)
from ordersupport.display.wording import counted
from ordersupport.evals.cases import BadCase, Case, load_cases
from ordersupport.evals.evaluation import Evaluation, evaluate
from ordersupport.evals.setup import SharedState
from ordersupport.messages import ToolCall
from ordersupport.model import Model
from ordersupport.run import Run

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


def read_cases(given: object, name: str = "cases") -> list[ProjectCase]:
    if not (isinstance(given, list | tuple) and 0 < len(given) <= MAX_CASES):
        raise BadCase(f"`{name}` must be a list of 1 to {MAX_CASES} cases.")
    usual, extras = [], []
    for number, entry in enumerate(given, 1):
        approved, changes = False, None
        if isinstance(entry, Mapping) and isinstance(entry.get("expect"), Mapping):
            entry = {**entry, "expect": dict(entry["expect"])}
            approved, changes = entry.pop("approved", False), entry["expect"].pop("changes", None)
            if unusable := {"scenario", "state", "stateChecks"} & {*entry, *entry["expect"]}:
                raise BadCase(
                    f"The list, case {number}: {min(unusable)}: not for a project's case."
                )
            if changes is not None:
                entry["expect"]["stateChecks"] = [Changes(changes)]
        if not isinstance(approved, bool):
            raise BadCase(f"The list, case {number}: approved: write True or False.")
        if changes is not None and (type(changes) is not int or changes < 0):
            raise BadCase(f"The list, case {number}: expect.changes: write a number, such as 0.")
        usual.append(entry)
        extras.append({"approved": approved, "changes": changes})
    return [
        ProjectCase.model_construct(case.model_fields_set, **(dict(case) | extra))
        for case, extra in zip(load_cases(usual), extras, strict=True)
    ]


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
            instance.play(lambda question: stand_in(question, [case, *scripts]))
        return instance

    try:
        return evaluate(ProjectInstance.watched_agent, cases, state=make_state, progress=progress)
    except SharedState:
        problem = "Two results of `make_data()` share their data. Write the data inside it."
        raise BadProject(problem) from None


def stand_in(question: str, cases: Sequence[ProjectCase]) -> Model:
    """A model that follows the first case with this question: its calls, or else its phrases."""
    for case in cases:
        if case.input == question:
            wanted = case.expect.answer_mentions
            phrases = [entry if isinstance(entry, str) else entry[0] for entry in wanted]
            return script(case.calls, " ".join(phrases))
    return script([])
