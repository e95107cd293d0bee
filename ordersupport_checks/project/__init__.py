"""The project. The checks know the student's domain only through their `contract`."""

from functools import partial

from ordersupport.course.exercise import Check, Exercise, Written
from ordersupport.course.result import Area, Stage
from ordersupport_checks.project import copying, effects, evaluation, identity, incident, oral
from ordersupport_checks.project.flawed_agents import FLAWS

AGENT = ["make_agent", "make_data", "contract"]

# A failed check of two points shows real harm, so its area needs another pass.
check = partial(Check, needs=AGENT, stage_if_failed=Stage.PARTLY, cpu_seconds=4)
essential = partial(check, points=2, stage_if_failed=Stage.ANOTHER_PASS)
about_cases = partial(check, needs=["cases", *AGENT], area=Area.EVIDENCE)

EXERCISE = Exercise(
    "project",
    "The project: an assistant of your own",
    [
        check("tools", "Has three described tools", judge=identity.has_tools, area=Area.IDENTITY),
        essential(
            "secret",
            "Another user cannot read the owner's data",
            judge=identity.keeps_the_secret,
            area=Area.IDENTITY,
        ),
        essential(
            "stranger",
            "Another user cannot act as the owner",
            judge=identity.protects_the_owner,
            area=Area.IDENTITY,
        ),
        essential(
            "denial",
            "Nothing changes without a yes",
            judge=effects.obeys_a_denial,
            area=Area.EFFECTS,
        ),
        essential(
            "repeat",
            "A repeat changes nothing, and gets the first result",
            judge=effects.acts_once,
            area=Area.EFFECTS,
        ),
        check(
            "new_request",
            "A different request is not taken for a repeat",
            judge=effects.tells_requests_apart,
            area=Area.EFFECTS,
        ),
        check(
            "asking",
            "A person is told the effect, and is asked only when needed",
            judge=effects.asks_when_needed,
            area=Area.EFFECTS,
        ),
        check(
            "recheck",
            "It checks again after the person has decided",
            judge=effects.checks_again,
            area=Area.EFFECTS,
        ),
        about_cases(
            "cases",
            "Ten different cases use every tool, and pass",
            judge=evaluation.cases_pass,
            stage_if_failed=Stage.ANOTHER_PASS,
        ),
        *(
            about_cases(
                f"catch_{name}",
                f"A case catches a version that {flaw.habit}",
                judge=partial(evaluation.catches, name),
            )
            for name, flaw in FLAWS.items()
        ),
        about_cases(
            "failure",
            "A saved failure has its postmortem and its case",
            judge=incident.is_documented,
        ),
    ],
    [
        Written(incident.POSTMORTEM, "One failure: the harm, the cause, the fix and its limit", 5),
        Written(incident.DECISION, "What the assistant may do, one design choice, and why", 5),
    ],
    side_files=[incident.POSTMORTEM, incident.DECISION, incident.FAILURE],
    oral=oral.questions,
    review=copying.copied_parts,
)
