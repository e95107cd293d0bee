"""Exercise 11: two rows of a failure register, a sweep of traces with it, and a postmortem."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any

from opentelemetry.trace import NoOpTracer

from ordersupport.course.exercise import (
    Attempt,
    Check,
    Exercise,
    Failed,
    Mistake,
    Written,
    is_blank,
)
from ordersupport.course.result import Step
from ordersupport.loop import tool_loop
from ordersupport.messages import Message, Outcome, Reply, StopReason, ToolCall
from ordersupport.model import ModelError, ScriptedModel, asks, says
from ordersupport.run import Limits, Run
from ordersupport.shop.harness import traced_run
from ordersupport.tools import Tool, ToolError

HEALTHY, HANGS, KEEPS_ASKING = "all goes well", "the database hangs", "the model keeps asking"
HANGS_TWICE, HANGS_ONCE = "the database hangs twice", "the database hangs, then works"
CRASHES, CUT_OFF = "the database raises an error", "a call is cut off at the output limit"
SLOW_MODEL, LAST_TURN = "the model server times out", "the answer comes on the last turn"
BOTH = "the database hangs and the model keeps asking"


def run_in_which(story: str, random: Random) -> Run:
    """A run through the real loop and tracing, so that its spans are those a student has seen."""
    working, hanging, crashing = map(str, random.sample(range(1000, 9999), 3))
    turns = random.randrange(3, 6)

    def get_order_status(orderId: str) -> str:
        if orderId == hanging:  # what the toolbox raises, without the wait
            raise ToolError(Outcome.TIMEOUT, "No result in time.")
        if orderId == crashing:
            raise ConnectionError("The database is down.")
        return "SHIPPED"

    good, hang, crash = (
        asks(ToolCall("", "get_order_status", {"orderId": number}))
        for number in (working, hanging, crashing)
    )
    answer = says("Here is what I found.")
    scripts: dict[str, list[Reply | Exception]] = {
        HEALTHY: [good, answer],
        HANGS: [hang, answer],
        HANGS_TWICE: [hang, hang, answer],
        HANGS_ONCE: [hang, good, answer],
        CRASHES: [crash, answer],
        KEEPS_ASKING: [good] * turns,
        BOTH: [hang] * turns,
        LAST_TURN: [*[good] * (turns - 1), answer],
        CUT_OFF: [replace(good, stop=StopReason.OUTPUT_LIMIT)],
        SLOW_MODEL: [ModelError("timeout", "No reply in time.")],
    }
    run = traced_run(
        tool_loop,
        ScriptedModel(*scripts[story]),
        [Tool(get_order_status)],
        [Message("user", "Where is my order?")],
        Limits(max_turns=turns),
        customer_id="C-100",
        tracer=NoOpTracer(),
    )
    return replace(run, trace_id=f"{random.getrandbits(128):032x}")


# Task 1.
ROW_KEYS = ("span", "field", "value")
INCOMPLETE_ROW = Mistake(
    "incomplete_row",
    "Leaves part of a register row empty",
    ["A row needs a span's name, one of that span's attributes, and the value to look for."],
)
MISSES_FAILURE = Mistake(
    "sign_misses_failure",
    "Names a sign that the failure does not show",
    [
        "Print each span's `name` and `attributes` for the run above, and copy from there.",
        "Order numbers, ids and counts differ from run to run. Choose a field that does not.",
    ],
)
FALSE_ALARM = Mistake(
    "sign_too_broad",
    "Names a sign that other runs show too",
    ["What else could give this field this value?", "Look for a value that names the cause."],
)


def shows(run: Run, row: Mapping[str, Any]) -> bool:
    spans = run.spans_named(row["span"])
    return any(each.attributes.get(row["field"]) == row["value"] for each in spans)


def signed(name: str, failing: list[str], others: list[str], attempt: Attempt) -> None:
    row = attempt[name]
    if not isinstance(row, Mapping):
        raise Failed(INCOMPLETE_ROW, f"`{name}` must be a dict with {', '.join(ROW_KEYS)}.")
    if empty := [key for key in ROW_KEYS if is_blank(row.get(key, ...))]:
        raise Failed(INCOMPLETE_ROW, f"`{name}` has no {empty[0]} yet.")
    sign = f"`{row['field']}` = {row['value']!r} on `{row['span']}`"
    for story in (*failing, *others):
        seen = shows(run_in_which(story, attempt.random), row)
        attempt.expected.append(
            Step("value", f"{story}: {'a' if story in failing else 'no'} match")
        )
        attempt.observed.append(Step("value", f"{story}: {'a' if seen else 'no'} match"))
        if story in failing and not seen:
            raise Failed(MISSES_FAILURE, f"There is no {sign} when {story}.")
        if seen and story not in failing:
            raise Failed(FALSE_ALARM, f"There is also {sign} when {story}.")


# Task 2.
SKIPS_ANSWERED = Mistake(
    "skips_answered_runs",
    "Looks for failures only in runs that had no answer",
    ["Which of the lesson's five failures ended with an answer?", "Look at every run."],
)
LISTS_TWICE = Mistake(
    "lists_trace_twice",
    "Lists a trace once for each span that matches",
    ["One run can have two matching spans.", "`any(...)` asks whether at least one does."],
)
FIRST_FAILURE_ONLY = Mistake(
    "first_failure_only",
    "Stops at the first failure that a run shows",
    ["Can one run match two rows?", "Try every row on every run."],
)
IGNORES_SPAN_NAME = Mistake(
    "ignores_span_name",
    "Matches a field on any span",
    ["A model call and a tool call can both time out.", "See `run.spans_named`."],
)
DROPS_QUIET_ROWS = Mistake(
    "drops_quiet_rows",
    "Leaves out a failure that did not happen",
    ["A missing row reads as one that nobody checked.", "Start each failure at `[]`."],
)
SIGNS = (
    {"span": "tool.call", "field": "error.type", "value": "timeout"},
    {"span": "assistant.request", "field": "run.reason", "value": "turn_cap"},
)
SWEEPS = {
    "answered": ("Finds failures behind an answer", [KEEPS_ASKING, HANGS], SKIPS_ANSWERED),
    "once": ("Lists each trace once", [HANGS_TWICE, KEEPS_ASKING, HANGS], LISTS_TWICE),
    "both": ("Lists a run under each failure that it shows", [BOTH], FIRST_FAILURE_ONLY),
    "span": ("Looks only at the row's span", [SLOW_MODEL, HANGS, KEEPS_ASKING], IGNORES_SPAN_NAME),
    "quiet": ("Keeps a failure that did not happen", [HEALTHY, KEEPS_ASKING], DROPS_QUIET_ROWS),
}


def swept(stories: list[str], mistake: Mistake, attempt: Attempt) -> None:
    sweep: Callable[..., object] = attempt["traces_by_failure"]
    runs = [run_in_which(story, attempt.random) for story in stories]
    runs = [replace(run, trace_id=run.trace_id[:6]) for run in runs]  # short enough to read
    numbers = attempt.random.sample(range(10, 99), len(SIGNS))
    register = {f"F{number}": dict(sign) for number, sign in zip(numbers, SIGNS, strict=True)}
    wanted = {
        name: [run.trace_id for run in runs if shows(run, row)] for name, row in register.items()
    }
    given = [Step("given", f"{name}: {row}") for name, row in register.items()]
    given += [Step("given", f"{r.trace_id}: {s}") for r, s in zip(runs, stories, strict=True)]
    attempt.expected, attempt.observed = [*given, Step("value", repr(wanted))], given
    returned = sweep(register, runs)
    attempt.observed.append(Step("value", repr(returned)))
    if returned != wanted:
        sentence = f"It returned {returned!r}, and the traces show {wanted}."
        raise Failed(_plainer_mistake(returned, wanted, runs) or mistake, sentence)


def _plainer_mistake(
    returned: object, wanted: dict[str, list[str]], runs: list[Run]
) -> Mistake | None:
    """Two mistakes also fail checks that are about something else, whose hints would mislead."""
    if not isinstance(returned, Mapping):
        return None
    answered = {run.trace_id for run in runs if run.answer is not None}
    counts = [
        (trace_id, repr(returned.get(name)).count(trace_id))
        for name, trace_ids in wanted.items()
        for trace_id in trace_ids
    ]
    if any(count > 1 for _, count in counts):
        return LISTS_TWICE
    missed = {trace_id for trace_id, count in counts if count == 0}
    return SKIPS_ANSWERED if missed and missed <= answered else None


# Task 3. Each fact, and where it stands in the saved run.
FACTS = {
    "status": ("completed", "`run.status` on the first span"),
    "gate_outcome": ("passed", "`gate.outcome`"),
    "query": ("parcel delivery status", "`retrieval.query` on the search inside the `tool.call`"),
    "article_given": ("delivery-times", "`citation.articles`"),
    "article_needed": ("lost-parcel", "the first of `retrieval.articles` on the gate's search"),
}
WRONG_FACT = Mistake(
    "postmortem_fact",
    "States a fact that the trace does not show",
    ["There are two searches in this trace. Whose is each, and what was it for?"],
)


def established(attempt: Attempt) -> None:
    facts = attempt["incident_facts"]
    for key, (fact, where) in FACTS.items():
        given = facts.get(key, ...) if isinstance(facts, Mapping) else ...
        if is_blank(given):
            raise Failed(WRONG_FACT, f"`incident_facts` has no {key} yet.")
        if str(given).strip().lower() != fact:
            raise Failed(WRONG_FACT, f"The {key} was not {given!r}. Look at {where}.")


OTHER_RUNS = [HEALTHY, CRASHES, CUT_OFF, SLOW_MODEL, LAST_TURN]

EXERCISE = Exercise(
    "11_owning_it",
    "Owning it",
    checks=[
        Check(
            "hang_row",
            "The row matches a hanging database, and nothing else",
            ["hang_row"],
            partial(signed, "hang_row", [HANGS, HANGS_ONCE, BOTH], [*OTHER_RUNS, KEEPS_ASKING]),
            points=2,
        ),
        Check(
            "repeat_row",
            "The row matches a model that keeps asking, and nothing else",
            ["repeat_row"],
            partial(signed, "repeat_row", [KEEPS_ASKING, BOTH], [*OTHER_RUNS, HANGS]),
            points=2,
        ),
        *(
            Check(name, title, ["traces_by_failure"], partial(swept, stories, mistake))
            for name, (title, stories, mistake) in SWEEPS.items()
        ),
        Check("facts", "The facts agree with the trace", ["incident_facts"], established, points=2),
    ],
    written=[
        Written("limits_and_recovery", "For both rows: what limits the harm, and who does what?"),
        Written("parcel_postmortem", "Write the postmortem.", points=4),
    ],
)
