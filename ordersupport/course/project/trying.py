"""What the project's notebook imports, to try an agent with or without a model."""

from collections.abc import Callable, Mapping
from typing import Any

from ordersupport.agent import Agent
from ordersupport.course.project.cases import ProjectCase, attempt_on, read_cases
from ordersupport.course.project.instance import APPROVES, DENIES, Project, ProjectInstance
from ordersupport.evals.evaluation import CaseAttempt, Evaluation, run_cases
from ordersupport.messages import ToolCall
from ordersupport.model import Model, ScriptedModel, info_of
from ordersupport.run import Run


class BadCall(ValueError):
    """A call that is not written in the shape that cases use."""


def try_calls(
    make_data: Callable[[], Any],
    make_agent: Callable[..., Agent],
    user: str,
    *calls: Mapping[str, Any],
    approved: bool = False,
) -> Run:
    """Be the model: make these calls for `user`, on new data. Prints what they changed."""
    instance = ProjectInstance(Project(make_data, make_agent))
    instance.approver = APPROVES if approved else DENIES
    run = instance.ask("Please do this.", user, instance.script([*map(read_call, calls)]))
    print(f"Calls that changed the data: {len(instance.changes)}")
    return run


def try_cases(
    make_data: Callable[[], Any],
    make_agent: Callable[..., Agent],
    cases: object,
    model: Model | None = None,
) -> Evaluation:
    """Run each case on new data. With no `model`, a script makes the calls that a case expects."""
    project, loaded = Project(make_data, make_agent), read_cases(cases)

    def attempt(case: ProjectCase) -> CaseAttempt:
        return attempt_on(ProjectInstance(project, model), case, () if model else loaded)

    results = run_cases(loaded, attempt, progress=print if model else None)  # a model is slow
    return Evaluation(info_of(model or ScriptedModel()).label, results)


def read_call(given: object) -> ToolCall:
    match given:
        case {"name": str(name), "arguments": dict(arguments), **others} if not others:
            return ToolCall("", name, arguments)
        case {"name": str(name), **others} if not others:
            return ToolCall("", name)
    raise BadCall('Write a call as {"name": "a_tool", "arguments": {"a_parameter": "a value"}}.')
