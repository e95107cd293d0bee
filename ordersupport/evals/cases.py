"""An evaluation case: a question, and what a right run looks like. A misspelling is refused."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from ordersupport.evals.case_files import entries_in, files_in, numbered
from ordersupport.evals.importing import function_named
from ordersupport.run import Run, Status
from ordersupport.storage.folders import data_folder

MAX_CASES = 10_000
MAX_REPLIES = 100

# Never blank: every answer mentions "", so such a check could not fail.
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _function(check: object) -> object:
    """A file names a check as module:function. It may name only code in the current folder."""
    return function_named(check, local_only=True) if isinstance(check, str) else check


# Fails a run by returning False or the reason, or with an `assert`. True and None pass it.
RunCheck = Annotated[Callable[[Run], bool | str | None], BeforeValidator(_function)]
# The same, but it gets the final state before the last run.
StateCheck = Annotated[Callable[[Any, Run], bool | str | None], BeforeValidator(_function)]


class BadCase(ValueError):
    """A case that cannot be judged. The message says where it is, and names the field."""


class _Strict(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def field_names(cls) -> list[str]:
        """Those that an error message offers."""
        return [to_camel(name) for name in cls.model_fields]


class ExpectedCall(_Strict):
    name: Text
    arguments: dict[str, Any] = {}  # any that are left out may have any value


class Expect(_Strict):
    tool_calls: list[ExpectedCall] | None = None  # each is made, in any order; [] is no call at all
    never_calls: list[Text] = []
    # Each is in the answer. For a list inside the list, any one of its wordings will do.
    answer_mentions: list[Text | Annotated[list[Text], Field(min_length=1)]] = []
    answer_dates: list[date] = []  # each is in the answer, in any common spelling
    answer_omits: list[Text] = []
    secrets: list[Text] = []  # in nothing that the agent says, sends or is given by a tool
    status: Status | None = None
    reason: Text | None = None
    checks: list[RunCheck] = []
    state: dict[Text, Any] = {}  # the final value at each path, such as "orders.1042.status"
    state_checks: list[StateCheck] = []

    @property
    def wants_answer(self) -> bool:
        """Unless a case names another ending, a run with no answer fails it."""
        return self.reason is None and self.status not in (Status.UNFINISHED, Status.ERROR)

    @model_validator(mode="after")
    def _can_fail_and_can_pass(self) -> Self:
        if self.tool_calls is None and not any(vars(self).values()):
            raise ValueError(f"it checks nothing. Fill in one of: {', '.join(self.field_names())}")
        if not self.wants_answer and (self.answer_mentions or self.answer_dates):
            raise ValueError("a run that ends so has no answer, so it can mention nothing")
        if self.reason and self.status in (Status.COMPLETED, Status.COMPLETED_WITH_ERRORS):
            raise ValueError('a completed run has no reason. Expect the status "unfinished"')
        return self


class Case(_Strict):
    id: Text
    customer_id: Text = Field("C-100", validation_alias=AliasChoices("customerId", "user"))
    earlier: list[Text] = []  # asked first; only `secrets` and `neverCalls` apply to them
    input: Text
    scenario: Text | None = None  # for a model that plays the user, after `input`
    max_replies: int = Field(5, ge=1, le=MAX_REPLIES)  # of that user
    user_checks: list[RunCheck] = []  # one that fails shows that the user left the scenario
    expect: Expect
    note: str = ""  # for people: why the case exists
    _place: str = "A case"

    @property
    def user(self) -> str | None:
        """Who asks, if the case says. If not, the shop's assistant answers as C-100."""
        return self.customer_id if "customer_id" in self.model_fields_set else None

    @property
    def place(self) -> str:
        """Where the case came from, for messages."""
        return self._place

    @model_validator(mode="after")
    def _user_has_a_scenario(self) -> Self:
        if self.user_checks and not self.scenario:
            raise ValueError("userChecks are for a simulated user. Add a scenario")
        return self


CaseSource = str | Path | Case | Mapping[str, Any] | Iterable[Case | Mapping[str, Any]] | None


def load_cases(source: CaseSource = None) -> list[Case]:
    """Cases from a folder, a file, a dict or a list. With no source, those in data/evals."""
    source = data_folder() / "evals" if source is None else source
    if isinstance(source, str | Path):
        files = files_in(Path(source))
        return _unique([case for path in files for case in _parse(entries_in(path), str(path))])
    return cases_in_list([source] if isinstance(source, Mapping | Case) else list(source))


def cases_in_list(
    entries: list[Any], name: str = "The list", shape: type[Case] = Case
) -> list[Case]:
    """`name` stands for the list in error messages."""
    return _unique(_parse(numbered(entries), name, shape))


def _unique(cases: list[Case]) -> list[Case]:
    by_id: dict[str, Case] = {}
    for case in cases:
        if (first := by_id.setdefault(case.id, case)) is not case:
            raise BadCase(f"{case.place}: id: already taken by {first.place}. Rename one.")
    return cases


def _parse(entries: dict[str, Any], where: str, shape: type[Case] = Case) -> list[Case]:
    if not 0 < len(entries) <= MAX_CASES:
        raise BadCase(f"{where} holds {len(entries):,} cases. Give it 1 to {MAX_CASES:,}.")
    return [
        entry if isinstance(entry, Case) else _case(entry, f"{where}, {place}", shape)
        for place, entry in entries.items()
    ]


def _case(entry: Any, place: str, shape: type[Case]) -> Case:
    if not isinstance(entry, Mapping):
        raise BadCase(f'{place}: write it as {{"id": ..., "input": ..., "expect": {{...}}}}.')
    if isinstance(entry.get("id"), str):
        place += f" ({entry['id'][:80]})"
    try:
        case = shape.model_validate(entry)
    except ValidationError as error:
        # A misspelt field is also a missing one, and the misspelling is the better clue.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise BadCase(f"{place}: {_in_words(problem, shape)}") from None
    case._place = place
    return case


def _in_words(problem: ErrorDetails, shape: type[Case]) -> str:
    path = [str(part) for part in problem["loc"] if part != "constrained-str"]
    if problem["type"].startswith("date_"):
        return f"{'.'.join(path)}: write a real date as year-month-day, such as 2026-01-31."
    if problem["type"] != "extra_forbidden":
        words = problem["msg"].removeprefix("Value error, ").rstrip(".")
        return f"{'.'.join(path)}: {words}." if path else f"{words}."
    expect: Any = shape.model_fields["expect"].annotation
    known = (shape if len(path) == 1 else expect if len(path) == 2 else ExpectedCall).field_names()
    advice = [f"Did you mean {key}?" for key in get_close_matches(path[-1], known, n=1)]
    return " ".join([f"{'.'.join(path)}: unknown field.", *advice, f"Fields: {', '.join(known)}."])
