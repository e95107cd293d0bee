"""Reading a run: what happened, and what only its trace can tell."""

import json
import re
from functools import cache
from typing import Any

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.result import Step
from ordersupport.course.values import try_out
from ordersupport.messages import Outcome
from ordersupport.model import ScriptedModel
from ordersupport.run import Limits, Run, Span, Status
from ordersupport.storage.folders import COURSE_ROOT

ROWS = ("own_order", "foreign_order", "jacket")

MISREAD = {
    "model_calls": Mistake(
        "miscounts_model_calls",
        "Miscounts the model calls of a run",
        ["Each `model.call` span is one call. Asking for a tool is a call, and so is answering."],
    ),
    "tool": Mistake(
        "misreads_tool",
        "Names another tool than the trace does",
        ["Look at `tool.name` in the run's first `tool.call` span."],
    ),
    "outcome": Mistake(
        "misreads_outcome",
        "Reads the outcome from the answer and not from the trace",
        ["The customer is not told everything. Look at `tool.outcome` in the `tool.call` span."],
    ),
    "status": Mistake(
        "misreads_status",
        "Takes a disappointing answer for a failed run",
        ["The status says how the run ended, not whether the news was good. See `run.status`."],
    ),
    "prompt_tokens": Mistake(
        "miscounts_tokens",
        "Miscounts the tokens that the model read",
        ["The model reads the whole history on every call.", "Add up all the `model.call` spans."],
    ),
}
WRONG_ORDERS = Mistake(
    "misses_foreign_orders",
    "Does not list exactly the orders that were somebody else's",
    [
        "Go through `run.spans_named('tool.call')`, and look at `span.attributes['tool.outcome']`.",
        "`tool.arguments` is JSON text: `json.loads` turns it into a dictionary.",
    ],
)
MISSING_AS_FOREIGN = Mistake(
    "missing_as_foreign",
    "Takes a missing order for somebody else's",
    ["The customer hears the same words for both. The outcome in the trace differs."],
)


@cache
def facts(row: str) -> dict[str, Any]:
    """A row of the table, read from the saved run that the student is shown."""
    path = COURSE_ROOT / "data" / "runs" / f"00_{row}.json"
    run = json.loads(path.read_text(encoding="utf-8"))["run"]
    first: dict[str, Any] = next(iter(run["results"]), {})
    return {
        "model_calls": len(run["replies"]),
        "tool": first.get("name"),
        "outcome": first.get("outcome"),
        "status": run["status"],
        "prompt_tokens": sum(reply["prompt_tokens"] for reply in run["replies"]),
    }


def table_row(row: str) -> Check:
    def judge(attempt: Attempt) -> None:
        filled = Attempt(attempt["trace_table"], {}, attempt.random)[row]
        for column, fact in facts(row).items():
            given = filled.get(column, ...)
            if _plain(given) != _plain(fact):
                # The expected side stays open: here, showing it would be giving the answer.
                attempt.expected = [Step("value", f"{column}: what the trace says")]
                attempt.observed = [Step("value", f"{column}: {given!r}")]
                found = "is not filled in" if given is ... else f"is not {given!r}"
                raise Failed(MISREAD[column], f"For {row}, `{column}` {found}.")

    return Check(row, f"The row for {row} agrees with its trace", ["trace_table"], judge)


def _plain(cell: object) -> str:
    """So that "Not authorized" is not_authorized, and "1,024" is 1024."""
    return re.sub(r"[\s_,]", "", str(cell).lower())


def finds_foreign_orders(attempt: Attempt) -> None:
    answer = attempt["foreign_orders"]
    kinds = (Outcome.NOT_AUTHORIZED, Outcome.OK, Outcome.NOT_FOUND, Outcome.NOT_AUTHORIZED)
    for outcomes in (kinds[:1], kinds[:2], kinds, kinds[1:2], ()):
        numbers = map(str, attempt.random.sample(range(4000, 9000), len(outcomes)))
        lookups = dict(zip(numbers, outcomes, strict=True))
        wanted = [number for number in lookups if lookups[number] == Outcome.NOT_AUTHORIZED]
        given = ", ".join(f"{number} {outcome}" for number, outcome in lookups.items())
        run = _run_with(lookups)
        found = try_out(attempt, f"a run with lookups: {given or 'none'}", wanted, answer, run)
        if not isinstance(found, list | tuple) or list(map(str, found)) != wanted:
            if any(n in str(found) for n in lookups if lookups[n] == Outcome.NOT_FOUND):
                raise Failed(MISSING_AS_FOREIGN, "It lists an order that does not exist at all.")
            raise Failed(WRONG_ORDERS, f"It should give {wanted}, but gave {found!r}.")


def _run_with(lookups: dict[str, Outcome]) -> Run:
    """A run as it might come back from a log: spans, and nothing else."""
    calls = [("refund_policy", {"topic": "return"}, Outcome.OK)] if len(lookups) > 1 else []
    calls += [("get_order_status", {"orderId": n}, outcome) for n, outcome in lookups.items()]
    spans = [Span("assistant.request", "0", None, 0, 1), Span("model.call", "1", "0", 0, 1)]
    for name, arguments, outcome in calls:
        attributes = {
            "tool.name": name,
            "tool.arguments": json.dumps(arguments),
            "tool.outcome": str(outcome),
        }
        spans.append(Span("tool.call", str(len(spans)), "0", 0, 1, attributes))
    return Run(
        Status.COMPLETED,
        answer="Here is what I found.",
        question="Where are my orders?",
        customer_id="C-100",
        model=ScriptedModel.info,
        limits=Limits(),
        tools=[],
        messages=[],
        replies=[],
        results=[],
        trace_id="0" * 32,
        spans=spans,
    )


EXERCISE = Exercise(
    "00_the_whole_system",
    "The whole system",
    [
        *map(table_row, ROWS),
        Check(
            "foreign_orders",
            "Finds the lookups of other people's orders in any trace",
            ["foreign_orders"],
            finds_foreign_orders,
            points=2,
        ),
    ],
    [Written("address_tool_argument", "Should the model get a change_address tool today?")],
)
