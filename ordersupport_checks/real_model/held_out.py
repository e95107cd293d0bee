"""The rules that keep held-out cases out of the choice of a change.

An experiment applies them before it records, and the checks apply them to what is handed in.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ordersupport.course.project.cases import ProjectCase, read_cases
from ordersupport.display.wording import counted
from ordersupport.evals.cases import BadCase
from ordersupport_checks.real_model.record import (
    ExperimentRecord,
    LoggedComparison,
    Replay,
    as_logged,
)

FEWEST_DEVELOPMENT = 5
FEWEST_HELD_OUT = 6  # with five, even five fixes could be chance (p = 0.06)
SHORTEST_QUOTE = 4  # words. A shorter question can be inside another by chance
PROSE_KEYS = {"content", "text", "system", "instructions", "description"}
START_AGAIN = (
    "Undo any such edit, or move these cases to `development_cases` and hold out new ones."
)

Cases = Sequence[ProjectCase]


def read_case_sets(development: object, held_out: object) -> tuple[Cases, Cases]:
    """Raises BadCase unless both sets are large enough, and share no question."""
    first = _read_set("development_cases", development, FEWEST_DEVELOPMENT)
    second = _read_set("held_out_cases", held_out, FEWEST_HELD_OUT)
    for case in second:
        for other in first:
            if case.id == other.id:
                raise BadCase(f"Both sets have a case called `{case.id}`. Rename one.")
            if any(_asks(text, case) for text in (*other.earlier, other.input)):
                problem = f"The held-out case `{case.id}` has the question of `{other.id}`."
                raise BadCase(f"{problem} Write another question.")
    return first, second


def comparison_of(record: ExperimentRecord, held_out: Cases) -> LoggedComparison | None:
    """The log's entry for exactly these cases."""
    cases = as_logged(held_out)
    return next((each for each in record.log.comparisons if each.cases == cases), None)


def why_not_held_out(
    record: ExperimentRecord, held_out: Cases, tried: Sequence[Replay], compared: Sequence[Replay]
) -> str:
    """What shows that the cases could have guided the change, or "" if nothing does.

    `tried` is both versions on the development cases, and `compared` on the held-out ones.
    """
    comparison = comparison_of(record, held_out)
    calls = record.recording.exchanges
    start = comparison.calls_before if comparison else len(calls)
    for position, call in enumerate(calls):
        if position < start or not any(position in each.used for each in compared):
            texts = {_words(text) for text in _texts_in(call.request)}
            if case := next((c for c in held_out if any(_asks(t, c) for t in texts)), None):
                return _why_seen(record, case, position, position < start, held_out)
    if any(position >= start for each in tried for position in each.used):
        return "A version or a development case was changed after the comparison had begun."
    return ""


def _why_seen(
    record: ExperimentRecord, case: ProjectCase, position: int, is_early: bool, held_out: Cases
) -> str:
    where = f"Call {position + 1} of the recording has the question of `{case.id}`"
    if not is_early:
        edited = "A version was edited after the comparison, or a third was tried."
        return f"{where}, and is from neither of your two versions as they are now. {edited}"
    now = as_logged(held_out)
    for earlier in record.log.comparisons:
        if case.id in earlier.cases and earlier.cases != now:
            name = next(n for n in now | earlier.cases if now.get(n) != earlier.cases.get(n))
            return f"The held-out cases were changed after their comparison had begun, in `{name}`."
    return f"{where}, and is from before the comparison."


def _read_set(name: str, given: object, fewest: int) -> Cases:
    cases = read_cases(given, name)
    by_question: dict[object, ProjectCase] = {}
    for case in cases:
        asked = (case.user, case.approved, *map(_words, (*case.earlier, case.input)))
        if (first := by_question.setdefault(asked, case)) is not case:
            raise BadCase(f"`{first.id}` and `{case.id}` ask the same. Change or delete one.")
    if len(cases) < fewest:
        raise BadCase(f"`{name}` has {counted(len(cases), 'case')}. Write {fewest} or more.")
    if 2 * sum(bool(case.calls) for case in cases) < len(cases):
        raise BadCase(f"Fewer than half of `{name}` expect a call. Add `toolCalls` to more.")
    return cases


def _asks(text: str, case: ProjectCase) -> bool:
    text, question = _words(text), _words(case.input)
    is_long = len(question.split()) >= SHORTEST_QUOTE
    return text == question or (is_long and f" {question} " in f" {text} ")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold())) or text


def _texts_in(value: Any, key: str = "") -> Iterator[str]:
    """The prose in a request of any API."""
    if isinstance(value, str) and key in PROSE_KEYS:
        yield value
    elif isinstance(value, dict) and value.get("role") not in ("assistant", "tool"):
        for name, item in value.items():
            yield from _texts_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item, key)
