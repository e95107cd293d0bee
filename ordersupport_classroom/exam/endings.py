"""Read what a model and its tools will do, and say how the run ends."""

from ordersupport.course.loops.scenario import Scenario
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.loops.writer import Writer
from ordersupport.loop import ABNORMAL_REASONS
from ordersupport.messages import ERRORS
from ordersupport.run import Status
from ordersupport_classroom.exam import scripts
from ordersupport_classroom.exam.question import Part, Question, as_code

STOP_REASONS = [*ABNORMAL_REASONS.values(), "unknown_stop", "empty_reply", "missing_call"]
SCRIPT = "Each time that the loop calls the model, it gets the next reply in this table."


def stops_question(write: Writer) -> Question:
    opening = "The loop follows the rules for failed tools and abnormal stops, and has no limits."
    return _question(scripts.with_odd_reply(write), opening, STOP_REASONS)


def limits_question(write: Writer) -> Question:
    scenario = scripts.near_its_limits(write)
    opening = f"Lesson 06's loop runs with {scripts.limits_of(scenario)}, and has enough time."
    return _question(scenario, opening, ["turn_cap", "tool_cap"])


def _question(scenario: Scenario, opening: str, reasons: list[str]) -> Question:
    run = scripts.run_script(scenario)
    results = sum(message.role == "tool" for message in run.messages)
    parts = [
        Part("How many times does the loop call the model?", str(len(run.exchanges))),
        Part("How many tool calls run, whatever their outcome?", str(len(run.outcomes))),
        Part("How many `tool` messages are in the history at the end?", str(results)),
        Part(
            f"How does the run end? Write `{Status.COMPLETED}`, `{Status.COMPLETED_WITH_ERRORS}`, "
            f"or `{Status.UNFINISHED}` with one of these reasons: {as_code(reasons)}.",
            ending_of(run),
            points=2,
        ),
    ]
    return Question([f"{opening} {SCRIPT}", scripts.script_table(scenario)], parts, _working(run))


def ending_of(run: Simulation) -> str:
    return as_code(filter(None, (run.ending.status, run.ending.reason)))


def _working(run: Simulation) -> str:
    last = f"The calls before reply {len(run.exchanges)} run. That reply"
    if run.ending.reason:
        skipped = as_code(each.call.id for each in run.exchanges[-1].turn.calls)
        results = f" A `not_run` result is added for {skipped}." if skipped else ""
        return f"{last} stops the run.{results}"
    if errors := [each for each in run.outcomes if each in ERRORS]:
        return f"{last} is the answer. These outcomes are errors: {as_code(dict.fromkeys(errors))}."
    return f"{last} is the answer. No outcome is an error."
