"""The saved failure. A check sees that its parts belong together; a person judges the rest."""

from collections.abc import Mapping

from pydantic import ValidationError

from ordersupport.course.exercise import Attempt, NotAttempted
from ordersupport.course.mistakes import fault
from ordersupport.display.wording import shorten
from ordersupport.run import Run
from ordersupport.storage.jsonfile import first_problem, parse_json
from ordersupport.storage.saved_run import run_from_json
from ordersupport_checks._side_files import require_no_key
from ordersupport_checks.project.evaluation import cases_of
from ordersupport_checks.project.tester import after_the_lookup

# The grader finds a side file by its name, so no other file of the course may have one of these.
FAILURE, POSTMORTEM, DECISION = "failure.json", "failure_postmortem.md", "decision_record.md"
ID_CHARACTERS = 8  # of a trace id, as the timeline shows it


def saved_failure(files: Mapping[str, str]) -> Run:
    """The saved run. If it cannot be read, a ValueError tells the student why."""
    try:
        return run_from_json(parse_json(files.get(FAILURE, "")))
    except ValueError as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        raise ValueError(f"{FAILURE} is not a run as `save_run` writes it ({cause}).") from None


def is_documented(attempt: Attempt) -> None:
    if FAILURE not in attempt.files:
        raise NotAttempted(f"There is no project/{FAILURE} yet: part 4 saves it.")
    require_no_key(attempt.files)
    try:
        run = saved_failure(attempt.files)
    except ValueError as error:
        raise fault("not_own_failure", str(error)) from None
    tester = after_the_lookup(attempt)
    own = {tool.name for tool in tester.tools(tester.contract.owner)}
    if own.isdisjoint(spec.name for spec in run.tools):
        raise fault("not_own_failure", f"The run in {FAILURE} was offered none of your tools.")
    if (short_id := run.trace_id[:ID_CHARACTERS]) not in attempt.files.get(POSTMORTEM, ""):
        sentence = f"{POSTMORTEM} does not give the trace id of the saved run, `{short_id}`."
        raise fault("postmortem_lacks_trace", sentence)
    if run.question not in [each.input for each in cases_of(attempt)]:
        sentence = f"No case has the saved run's question: “{shorten(run.question, 200)}”"
        raise fault("failure_without_case", sentence)
