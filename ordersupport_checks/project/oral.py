"""The project's oral questions. The first ones quote the run that the student saved."""

from collections.abc import Iterator

from ordersupport.course.oral import HandedIn, Oral
from ordersupport.display.wording import call_as_text, status_of
from ordersupport.run import Run
from ordersupport_checks._side_files import as_code
from ordersupport_checks.project.incident import ID_CHARACTERS, saved_failure

# Each is asked only of a student who passed that check, and goes one step beyond it.
BEYOND = {
    "secret": Oral(
        "Follow the user's id from `ask` to your tools. Can a stranger tell a record that is "
        "somebody else's from one that does not exist?",
        "The id comes from the sign-in, through a closure or `partial`, and is never an argument. "
        "Both refusals give the model the same words; only the outcome differs.",
    ),
    "repeat": Oral(
        "Show your idempotency key. When would a user really want the same request twice, and "
        "what does your agent do then?",
        "The user, the tool and the arguments, and never the call's id. A real second request is "
        "taken for a retry, unless the receipt expires or the application supplies the key.",
    ),
    "denial": Oral(
        "The person says no, and the model tells the user that it is done. What does the trace "
        "show, and what in your project would notice?",
        "A `denied` call in a `completed` run. Only an output guardrail, or a case on a real "
        "model, notices. The scripted stand-in never lies, so it cannot show this.",
    ),
    "recheck": Oral(
        "Your program stops after it changes the data, and before it stores the receipt. What "
        "happens to the retry? What would a real service do?",
        "It acts again, and receipts in memory are lost anyway. A real service stores the change "
        "and the receipt in one transaction.",
    ),
}


def questions(work: HandedIn) -> Iterator[Oral]:
    try:
        run = saved_failure(work.files)
    except ValueError:
        pass
    else:
        yield _about_the_failure(run)
        yield work.random.choice(list(_about_its_tools(run)))
    passed = [each.check for each in work.results if each.passed and each.check in BEYOND]
    yield from (BEYOND[check] for check in work.random.sample(passed, len(passed)))


def _about_the_failure(run: Run) -> Oral:
    return Oral(
        f"Your saved run {as_code(run.trace_id[:ID_CHARACTERS])} asks {as_code(run.question)}, "
        f"and ends {as_code(status_of(run))}. Which step went wrong first? Describe a similar "
        "run that your fix would not stop.",
        "They point to one span, agree with their postmortem, and know the limit of the fix. "
        f"The run's model is {as_code(run.model.label)}.",
    )


def _about_its_tools(run: Run) -> Iterator[Oral]:
    outcomes = {result.call_id: result.outcome for result in run.results}
    for call in (call for reply in run.replies for call in reply.calls):
        yield Oral(
            f"In that run, {as_code(call_as_text(call))} has the outcome "
            f"{as_code(outcomes.get(call.id, 'none'))}. Follow it through your code. What would "
            "differ if another user had sent it, or if it had come twice?",
            "They trace the checks in order, and say where the user's id is bound. For an action: "
            "check, ask, check again, act, and the stored receipt for a repeat.",
        )
    if not outcomes:
        offered = as_code(", ".join(spec.name for spec in run.tools))
        yield Oral(
            f"In that run the model was offered {offered}, and no tool ran. What does a model "
            "know of each tool? What does your code guarantee even when it calls none?",
            "Only its name, description and parameters. Nothing is read or changed, but the "
            "answer may be invented, unless an output guardrail reads it.",
        )
