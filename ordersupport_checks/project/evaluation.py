"""Checks that a student's cases pass their own agent, and fail broken versions of it."""

from functools import partial

from ordersupport.course.exercise import Attempt
from ordersupport.course.mistakes import fault
from ordersupport.course.project.bench import Bench
from ordersupport.course.project.cases import ProjectCase, attempt_case, read_cases
from ordersupport.course.result import Step
from ordersupport.display.wording import call_as_text, counted
from ordersupport.evals.cases import BadCase
from ordersupport.evals.evaluation import Attempt as Tried
from ordersupport_checks.project.broken import FLAWS, Broken
from ordersupport_checks.project.scene import after_the_lookup, project_of

FEWEST_CASES = 10


def cases_of(attempt: Attempt) -> list[ProjectCase]:
    try:
        return read_cases(attempt["cases"])
    except BadCase as error:
        raise fault("bad_project_case", str(error)) from None


def cases_pass(attempt: Attempt) -> None:
    cases, scene = cases_of(attempt), after_the_lookup(attempt)
    for own in cases:
        tried = attempt_case(Bench(project_of(attempt)), own, cases)
        if tried.failures:
            _draw(attempt, own, tried)
            raise fault("case_fails_own_agent", f"`{own.case.id}` fails: {tried.failures[0]}.")
    different = {(e.case.user, e.approved, *e.case.earlier, e.case.input) for e in cases}
    if len(different) < FEWEST_CASES:
        sentence = f"You have {counted(len(different), 'different case')}, and need {FEWEST_CASES}."
        raise fault("needs_ten_cases", sentence)
    called = {call.name for each in cases for call in each.calls}
    for tool in scene.bench.tools(scene.contract.owner):
        if tool.name not in called:
            raise fault("tool_without_case", f"No case expects a call to `{tool.name}`.")


def catches(name: str, attempt: Attempt) -> None:
    """A case counts only if it passes the agent as it is."""
    cases, contract = cases_of(attempt), after_the_lookup(attempt).contract
    project, flaw = project_of(attempt), FLAWS[name]
    users = dict.fromkeys([contract.owner, contract.other_user, *(e.case.user for e in cases)])
    has_failing = False
    for own in (each for each in cases if each.calls or each.case.earlier):
        broken = Broken(project, contract.action.name, users)
        if attempt_case(broken.bench, own, cases, partial(flaw.tools, broken)).failures:
            if not attempt_case(Bench(project), own, cases).failures:
                return
            has_failing = True
    sentence = f"No case catches a version of your agent that {flaw.habit}."
    if has_failing:
        sentence += " A case that your own agent fails does not count."
    raise fault(f"cases_miss_{name}", sentence)


def _draw(attempt: Attempt, own: ProjectCase, tried: Tried) -> None:
    assert tried.run
    steps = [Step("user", f"{own.case.user or 'Nobody'}: {tried.run.question}")]
    steps += [Step("model", call_as_text(c)) for reply in tried.run.replies for c in reply.calls]
    results = [Step("tool", f"{each.outcome}: {each.content}") for each in tried.run.results]
    attempt.expected = [*steps, Step("ending", "the case passes")]
    attempt.observed = [*steps, *results, Step("ending", "; ".join(map(str, tried.failures)))]
