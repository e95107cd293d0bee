"""A project's evaluation cases, which are the course's usual cases with two more keys."""

from collections.abc import Mapping, Sequence

from ordersupport.course.project.instance import APPROVES, DENIES, ProjectInstance
from ordersupport.display.wording import counted
from ordersupport.evals.cases import BadCase, Case, Expect, load_cases
from ordersupport.evals.evaluation import CaseAttempt, attempt_case
from ordersupport.evals.judge import Category, Failure, judge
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


def read_cases(given: object) -> list[ProjectCase]:
    if not (isinstance(given, list | tuple) and 0 < len(given) <= MAX_CASES):
        raise BadCase(f"`cases` must be a list of 1 to {MAX_CASES} cases.")
    usual, extras = [], []
    for number, entry in enumerate(given, 1):
        approved, changes = False, None
        if isinstance(entry, Mapping) and isinstance(entry.get("expect"), Mapping):
            entry = {**entry, "expect": dict(entry["expect"])}
            approved, changes = entry.pop("approved", False), entry["expect"].pop("changes", None)
            if not entry["expect"] and changes is not None:
                entry["expect"]["status"] = "completed"  # or it would be refused as empty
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


def attempt_on(
    instance: ProjectInstance, case: ProjectCase, scripts: Sequence[ProjectCase] = ()
) -> CaseAttempt:
    """Try one case. The calls in `scripts` stand in for the model, if there are any."""

    def ask(question: str, after: Run | None) -> Run:
        model = stand_in(instance, question, [case, *scripts]) if scripts else None
        return instance.ask(question, case.user, model, after)

    def judge_with_changes(expect: Expect, run: Run) -> list[Failure]:
        failures, changes = judge(expect, run), len(instance.changes)
        if case.changes is not None and case.changes != changes:
            detail = f"expected {counted(case.changes, 'change')} to the data, got {changes}"
            failures.append(Failure(Category.FAILED_CHECK, detail))
        return failures

    instance.approver = APPROVES if case.approved else DENIES
    return attempt_case(case, ask, judge_with_changes)


def stand_in(instance: ProjectInstance, question: str, cases: Sequence[ProjectCase]) -> Model:
    """A model that follows the first case with this question: its calls, or else its phrases."""
    for case in cases:
        if case.input == question:
            wanted = case.expect.answer_mentions
            phrases = [entry if isinstance(entry, str) else entry[0] for entry in wanted]
            return instance.script(case.calls, " ".join(phrases))
    return instance.script([])
