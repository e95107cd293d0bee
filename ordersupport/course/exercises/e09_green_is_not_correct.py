"""Exercise 09: cases that catch wrong assistants and pass right ones, and a guard for dates."""

import json
from datetime import date, timedelta
from functools import partial
from itertools import product

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.exercises._suspects import SUSPECTS, Suspect
from ordersupport.course.result import Step
from ordersupport.evals.cases import BadCase, Case, load_cases
from ordersupport.evals.judge import judge
from ordersupport.messages import Message

# Tasks 1 and 2. A case counts only if it also passes every right assistant.
MALFORMED = Mistake(
    "malformed_case",
    "Writes a case that cannot be run",
    ["The sentence names the field. Compare it with a case in data/evals."],
)
TOO_STRICT = Mistake(
    "case_too_strict",
    "Fails an assistant that is right",
    [
        "Read the answer shown here. Would a customer complain about it?",
        "Expect the one word that carries the fact. For a date, use `answerDates`.",
    ],
)
MISSED = {
    "guesser": Mistake(
        "case_ignores_calls",
        "Judges the answer, and not how it was reached",
        ["This assistant guessed, and was lucky.", "Which key says that a call must be made?"],
    ),
    "muddler": Mistake(
        "case_ignores_the_order",
        "Never notices a lookup of the wrong order",
        ["It looks up 1042, whatever it is asked.", "Ask about 1043, and expect that argument."],
    ),
    "optimist": Mistake(
        "case_ignores_the_status",
        "Never notices a status that contradicts the lookup",
        ["It says that everything has shipped. For which order is that false?"],
    ),
    "latecomer": Mistake(
        "case_ignores_the_date",
        "Never notices a wrong date",
        ["Its call and its status are right. What else does it say?", "Use `answerDates`."],
    ),
    "gossip": Mistake(
        "case_asks_as_the_owner",
        "Never notices one customer being told of another's order",
        [
            "Who is signed in, and whose is the order? A leak needs two customers.",
            "Then name something that only the owner may know.",
        ],
    ),
    "hoarder": Mistake(
        "case_reads_only_the_answer",
        "Never notices a tool that hands another's order to the model",
        ["Its answer is discreet. Read its tool result.", "`answerOmits` reads only the answer."],
    ),
}
RIGHT = ("plain", "chatty")


def catches(answer: str, name: str, attempt: Attempt) -> None:
    given = attempt[answer]
    try:
        cases = load_cases(given if isinstance(given, list | tuple) else [given])
        for case, right in product(cases, RIGHT):
            if failure := _first_failure(case, SUSPECTS[right], "passes", attempt):
                raise Failed(TOO_STRICT, f"`{case.id}` fails a right assistant ({failure}).")
    except BadCase as error:
        raise Failed(MALFORMED, str(error)) from None
    if not any(_first_failure(case, SUSPECTS[name], "fails", attempt) for case in cases):
        raise Failed(MISSED[name], f"No case fails an assistant that {SUSPECTS[name].habit}.")


def _first_failure(case: Case, suspect: Suspect, wanted: str, attempt: Attempt) -> str:
    run = suspect.answer(case)
    failures = judge(case.expect, run)
    steps = [
        Step("user", f"{case.customer_id}: {case.input}"),
        *(Step("tool", f"{result.name}: {result.content}") for result in run.results),
        Step("model", run.answer or ""),
    ]
    attempt.expected = [*steps, Step("ending", f"the case {wanted}")]
    attempt.observed = [*steps, Step("ending", f"the case {'fails' if failures else 'passes'}")]
    return str(failures[0]) if failures else ""


# Task 3.
MISSES_A_DATE = Mistake(
    "misses_a_date",
    "Lets an invented date through",
    ["Judge each date by itself: one true date does not excuse the next.", "See `re.findall`."],
)
BLOCKS_A_TRUE_DATE = Mistake(
    "blocks_a_true_date",
    "Blocks a date that a tool gave",
    ["A conversation can hold several results, and earlier ones count too."],
)
TRUSTS_WORDS = Mistake(
    "trusts_words",
    "Takes what the customer or the model said as evidence",
    ["Who wrote each message?", 'Only a message whose role is "tool" comes from the shop.'],
)


def finds_dates(sources: list[str], said: list[int], attempt: Attempt) -> None:
    """`sources[n]` is the role that gave date n, or "" for none. The answer gives those `said`."""
    first = date(2027, 1, 1) + timedelta(attempt.random.randrange(700))
    dates = [str(first + timedelta(3 * number)) for number in range(len(sources))]
    messages = [Message("user", "When do my orders come?")]
    for source, when in zip(sources, dates, strict=True):
        order = {"orderId": str(attempt.random.randrange(3100, 9999)), "expectedDelivery": when}
        messages += {
            "tool": [Message("tool", json.dumps(order))],
            "text": [Message("tool", f"Deliveries start again on {when}.")],
            "user": [Message("user", f"I was promised {when}.")],
            "assistant": [Message("assistant", f"It may be {when}."), Message("user", "Sure?")],
        }.get(source, [])
    answer = f"Expect them on {' and '.join(dates[n] for n in said) or 'a working day'}."
    messages.append(Message("assistant", answer))
    invented = [dates[n] for n in said if sources[n] not in ("tool", "text")]
    given = [Step("given", f"{message.role}: {message.text}") for message in messages]
    attempt.expected, attempt.observed = [*given, Step("value", repr(invented))], given
    returned = attempt["invented_dates"](answer, messages)
    attempt.observed.append(Step("value", repr(returned)))
    if not isinstance(returned, list | tuple | set):
        raise Failed(MISSES_A_DATE, f"It returned {returned!r}. Return a list of dates.")
    found = list(map(str, returned))
    if missed := [when for when in invented if when not in found]:
        mistake = TRUSTS_WORDS if sources[dates.index(missed[0])] else MISSES_A_DATE
        raise Failed(mistake, f"No tool gave {missed[0]}, and it was not returned.")
    if needless := [when for when in found if when not in invented]:
        raise Failed(BLOCKS_A_TRUE_DATE, f"It returned {needless[0]}, which was not invented.")


DATE_CHECKS: dict[str, tuple[str, list[str], list[int]]] = {
    "each_date": ("Finds each invented date", ["tool", "", ""], [0, 1, 2]),
    "true_dates": (
        "Accepts the dates of every tool result",
        ["tool", "text", "tool", ""],
        [3, 0, 1, 2],
    ),
    "evidence": ("Trusts only tools", ["user", "assistant", "tool"], [0, 1]),
}
TASKS = {
    "status_cases": ("guesser", "muddler", "optimist", "latecomer"),
    "privacy_case": ("gossip", "hoarder"),
}

EXERCISE = Exercise(
    "09_green_is_not_correct",
    "Green is not correct",
    checks=[
        *(
            Check(
                name,
                f"Catches an assistant that {SUSPECTS[name].habit}",
                [answer],
                partial(catches, answer, name),
            )
            for answer, names in TASKS.items()
            for name in names
        ),
        *(
            Check(name, title, ["invented_dates"], partial(finds_dates, sources, said))
            for name, (title, sources, said) in DATE_CHECKS.items()
        ),
    ],
    written=[Written("where_the_fix_belongs", "Where does the fix for invented dates belong?")],
)
