"""Checks that a student's cases pass their own agent, and fail flawed versions of it."""

from ordersupport.course.exercise import Attempt
from ordersupport.course.mistakes import fault
from ordersupport.course.project.cases import ProjectCase, attempt_on, read_cases
from ordersupport.course.project.instance import ProjectInstance
from ordersupport.course.result import Step
from ordersupport.display.wording import call_as_text, counted
from ordersupport.evals.cases import BadCase
from ordersupport.evals.evaluation import CaseAttempt
from ordersupport_checks.project.flawed_agents import FLAWS, FlawedAgent
from ordersupport_checks.project.tester import after_the_lookup, project_of

FEWEST_CASES = 10


def cases_of(attempt: Attempt) -> list[ProjectCase]:
    try:
        return read_cases(attempt["cases"])
    except BadCase as error:
        raise fault("bad_project_case", str(error)) from None


def cases_pass(attempt: Attempt) -> None:
    cases, tester = cases_of(attempt), after_the_lookup(attempt)
    for case in cases:
        instance = ProjectInstance(project_of(attempt))
        tried = attempt_on(instance, case, cases)
        if tried.failures:
            _draw(attempt, case, tried)
            sentence = f"`{case.id}` fails: {tried.failures[0]}."
            raise fault(
                "case_fails_own_agent", sentence, instance.loop_error or tried.failures[0].cause
            )
    different = {(e.user, e.approved, *e.earlier, e.input) for e in cases}
    if len(different) < FEWEST_CASES:
        sentence = f"You have {counted(len(different), 'different case')}, and need {FEWEST_CASES}."
        raise fault("needs_ten_cases", sentence)
    called = {call.name for each in cases for call in each.calls}
    for tool in tester.tools(tester.contract.owner):
        if tool.name not in called:
            raise fault("tool_without_case", f"No case expects a call to `{tool.name}`.")


def catches(name: str, attempt: Attempt) -> None:
    """A case counts only if it passes the agent as it is."""
    cases, contract = cases_of(attempt), after_the_lookup(attempt).contract
    project, flaw = project_of(attempt), FLAWS[name]
    users = dict.fromkeys([contract.owner, contract.other_user, *(e.user for e in cases)])
    has_failing = False
    for case in (each for each in cases if each.calls or each.earlier):
        flawed = FlawedAgent(project, flaw, contract.action.name, users)
        if attempt_on(flawed, case, cases).failures:
            if not attempt_on(ProjectInstance(project), case, cases).failures:
                return
            has_failing = True
    sentence = f"No case catches a version of your agent that {flaw.habit}."
    if has_failing:
        sentence += " A case that your own agent fails does not count."
    raise fault(f"cases_miss_{name}", sentence)


def _draw(attempt: Attempt, case: ProjectCase, tried: CaseAttempt) -> None:
    assert tried.run
    steps = [Step("user", f"{case.user or 'Nobody'}: {tried.run.question}")]
    steps += [Step("model", call_as_text(c)) for reply in tried.run.replies for c in reply.calls]
    results = [Step("tool", f"{each.outcome}: {each.content}") for each in tried.run.results]
    attempt.expected = [*steps, Step("ending", "the case passes")]
    attempt.observed = [*steps, *results, Step("ending", "; ".join(map(str, tried.failures)))]
