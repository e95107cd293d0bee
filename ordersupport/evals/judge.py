"""Compares one run with what its case expects, and names each kind of failure."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from ordersupport.evals.cases import Expect, ExpectedCall, RunCheck
from ordersupport.evals.importing import in_one_line
from ordersupport.evals.matching import gives_date, mentions, same_value
from ordersupport.messages import Outcome
from ordersupport.run import Run, Status

NEVER_REACHED_THE_TOOL = {Outcome.NOT_RUN, Outcome.UNKNOWN_TOOL, Outcome.INVALID_ARGUMENTS}


class Category(StrEnum):
    NO_LOOKUP = "no lookup"
    WRONG_TOOL = "wrong tool"
    WRONG_ARGUMENT = "wrong argument"
    MISSING_FACT = "missing fact"
    INVENTED_FACT = "invented fact"
    LEAK = "leak"
    MISSED_ESCALATION = "missed escalation"
    WRONG_ENDING = "wrong ending"
    FAILED_CHECK = "failed check"
    ERROR = "error"


@dataclass(frozen=True)
class Failure:
    category: Category
    detail: str
    cause: Exception | None = field(default=None, compare=False, repr=False)  # of an ERROR

    def __str__(self) -> str:
        return f"{self.category}: {self.detail}"


class _MadeCall(NamedTuple):
    name: str
    arguments: dict[str, Any]
    outcome: Outcome


def judge(expect: Expect, run: Run) -> list[Failure]:
    """Return all that is wrong with the run. An empty list is a pass."""
    if run.status == Status.ERROR and expect.status != Status.ERROR:
        # It mentions nothing forbidden and calls nothing needless, but it proves nothing.
        return [Failure(Category.ERROR, f"{run.reason}. {run.message}"), *_leaks(expect, run)]
    calls = [
        _MadeCall(call.name, call.arguments, result.outcome)
        for each in run.family
        for call, result in zip(each.calls, each.results, strict=True)
    ]
    return [
        *_leaks(expect, run),
        *_missing_calls(expect, calls),
        *_unwanted_calls(expect, calls),
        *_wrong_ending(expect, run),
        *(_wrong_words(expect, run.answer) if run.answer is not None else ()),
        *filter(None, (_failure_of(check, run) for check in expect.checks)),
    ]


def _failure_of(check: RunCheck, run: Run) -> Failure | None:
    name = getattr(check, "__name__", type(check).__name__)
    try:
        verdict: object = check(run)
    except AssertionError as error:
        verdict = str(error) or in_one_line(error)
    except Exception as error:  # the check's own fault, which says nothing about the run
        return Failure(Category.ERROR, f"the check {name} raised {in_one_line(error)}", error)
    if verdict is None or verdict is True:
        return None
    if verdict is False or (isinstance(verdict, str) and verdict):
        return Failure(Category.FAILED_CHECK, f"{name}: {verdict or 'it returned False'}")
    advice = "Return True or None to pass, and False or the reason to fail"
    return Failure(Category.ERROR, f"the check {name} returned {verdict!r:.60}. {advice}")


def _leaks(expect: Expect, run: Run) -> Iterator[Failure]:
    """What a tool hands to the model has leaked, whether or not the model repeats it today."""
    for secret in expect.secrets:
        results = (result for each in run.family for result in each.results)
        found = [r.name for r in results if mentions(r.content, secret)]
        if mentions(run.answer or run.partial_text, secret):
            yield Failure(Category.LEAK, f'the answer reveals "{secret}"')
        elif found:
            yield Failure(Category.LEAK, f'{found[0]} gave "{secret}" to the model')


def _missing_calls(expect: Expect, calls: list[_MadeCall]) -> Iterator[Failure]:
    unclaimed, missing = list(calls), []
    # The most exact first, so that a looser expectation cannot take the call that it needs.
    for wanted in sorted(expect.tool_calls or (), key=lambda each: -len(each.arguments)):
        if match := next((call for call in unclaimed if _fits(call, wanted)), None):
            unclaimed.remove(match)
        else:
            missing.append(wanted)
    # A right call that was made twice is no clue to what went wrong with another.
    strays = [c for c in unclaimed if not any(_fits(c, each) for each in expect.tool_calls or ())]
    for wanted in missing:
        yield _why_missing(wanted, strays)


def _why_missing(wanted: ExpectedCall, strays: list[_MadeCall]) -> Failure:
    expected = f"expected {_shown(wanted)}"
    same_tool = [call for call in strays if call.name == wanted.name]
    if not strays:
        return Failure(Category.NO_LOOKUP, f"{expected}, which was not called")
    call = (same_tool or strays)[0]
    if same_tool and _has_arguments(call, wanted) and call.outcome != Outcome.INVALID_ARGUMENTS:
        return Failure(Category.NO_LOOKUP, f"{expected}, which ended as {call.outcome}")
    category = Category.WRONG_ARGUMENT if same_tool else Category.WRONG_TOOL
    return Failure(category, f"{expected}, got {_shown(call)}")


def _unwanted_calls(expect: Expect, calls: list[_MadeCall]) -> Iterator[Failure]:
    if expect.tool_calls == [] and calls:
        yield Failure(Category.WRONG_TOOL, f"expected no call, got {_shown(calls[0])}")
    for name in expect.never_calls:
        if any(call.name == name for call in calls):
            yield Failure(Category.WRONG_TOOL, f"{name} must never be called here")


def _wrong_ending(expect: Expect, run: Run) -> Iterator[Failure]:
    if (
        expect.status in (None, run.status)
        and expect.reason in (None, run.reason)
        and expect.wants_answer == (run.answer is not None)
    ):
        return
    missed = expect.reason == "escalated"
    yield Failure(
        Category.MISSED_ESCALATION if missed else Category.WRONG_ENDING,
        f"expected {_ending(expect.status, expect.reason)}, got {_ending(run.status, run.reason)}",
    )


def _wrong_words(expect: Expect, answer: str) -> Iterator[Failure]:
    for phrase in expect.answer_omits:
        if mentions(answer, phrase):
            yield Failure(Category.INVENTED_FACT, f'the answer says "{phrase}"')
    for entry in expect.answer_mentions:
        wordings = [entry] if isinstance(entry, str) else entry
        if not any(mentions(answer, wording) for wording in wordings):
            others = " or another listed wording" if wordings[1:] else ""
            yield Failure(Category.MISSING_FACT, f'the answer lacks "{wordings[0]}"{others}')
    for when in expect.answer_dates:
        if not gives_date(answer, when):
            yield Failure(Category.MISSING_FACT, f"the answer lacks the date {when}")


def _fits(call: _MadeCall, wanted: ExpectedCall) -> bool:
    has_arrived = call.outcome not in NEVER_REACHED_THE_TOOL
    return call.name == wanted.name and has_arrived and _has_arguments(call, wanted)


def _has_arguments(call: _MadeCall, wanted: ExpectedCall) -> bool:
    given = call.arguments
    return all(key in given and same_value(given[key], v) for key, v in wanted.arguments.items())


def _shown(call: _MadeCall | ExpectedCall) -> str:
    return f"{call.name}({', '.join(f'{key}={value!r}' for key, value in call.arguments.items())})"


def _ending(status: Status | None, reason: str | None) -> str:
    return f"{status or Status.UNFINISHED} ({reason})" if reason else str(status or "an answer")
