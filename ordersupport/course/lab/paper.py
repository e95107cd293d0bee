"""The paper path: its six situations, and the reader of what a student writes about them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from ordersupport.course.lab.record import CASES, Arrow, words
from ordersupport.course.loops.scenario import Planned, Turn
from ordersupport.messages import Outcome, StopReason, ToolCall
from ordersupport.model import asks, says
from ordersupport.run import Ending, Status, completed, unfinished
from ordersupport.storage.jsonfile import first_problem

PAPER = "implementation/paper.toml"

# A misspelt key would otherwise be passed over, and its answer reported as missing.
_NO_OTHER_KEYS = ConfigDict(extra="forbid")


@with_config(_NO_OTHER_KEYS)
@dataclass
class Trace:
    expected: str = ""
    branches: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    ending: str = ""


@with_config(_NO_OTHER_KEYS)
@dataclass
class Paper:
    version: int = 1
    missing_note: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    tools: dict[str, str] = field(default_factory=dict)
    diagram: dict[str, str] = field(default_factory=dict)
    cases: dict[str, Trace] = field(default_factory=dict)

    def arrow(self, label: str) -> Arrow | None:
        states = words(self.diagram.get(label, ""))
        return Arrow(states[0], states[-1], label) if states else None


def read_paper(text: str) -> Paper:
    """Raises ValueError, with the place to correct."""
    try:
        content = _with_plain_keys(tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " ")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f"paper.toml cannot be read: {error}. Look there for a missing or curly quote, a "
            "missing comma or a repeated name, and save the file as UTF-8."
        ) from None
    if isinstance(version := content.get("version"), int) and version > Paper.version:
        raise ValueError(f"paper.toml has format version {version}. Upgrade ordersupport.")
    try:
        paper = _reader().validate_python(content)
    except ValidationError as error:
        problem = first_problem(error).replace("Unexpected keyword argument", "no such name")
        raise ValueError(f"In paper.toml, correct {problem}.") from None
    if unknown := [case for case in paper.cases if case not in CASES]:
        raise ValueError(f"paper.toml has a case {unknown[0]}. The cases are {', '.join(CASES)}.")
    return paper


def _with_plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    """So that [Cases.No-Tool] is [cases.no_tool]. The titles of notes are the student's own."""
    plain = {"_".join(words(key)): value for key, value in table.items()}
    return {
        key: _with_plain_keys(value) if isinstance(value, dict) and key != "notes" else value
        for key, value in plain.items()
    }


@cache
def _reader() -> TypeAdapter[Paper]:
    return TypeAdapter(Paper)


def _read(number: int, title: str, outcome: Outcome = Outcome.OK) -> Planned:
    call = ToolCall(f"call_{number}", "read_note", {"title": title})
    found = "No note has that title." if outcome == Outcome.NOT_FOUND else f"The note on {title}."
    return Planned(call, found, outcome, runs=int(outcome != Outcome.NOT_RUN))


def _asks(*calls: Planned, stop: StopReason = StopReason.TOOL_USE) -> Turn:
    return Turn(
        replace(asks(*(each.call for each in calls), text="Let me look."), stop=stop), calls
    )


_ANSWER, _COMPLETED = Turn(says("Here it is.")), completed("Here it is.")

# The situations that paper.toml describes in its comments.
SITUATIONS: dict[str, tuple[Sequence[Turn], Ending]] = {
    "no_tool": ([_ANSWER], _COMPLETED),
    "one_tool": ([_asks(_read(1, "Tides")), _ANSWER], _COMPLETED),
    "several_tools": (
        [_asks(_read(1, "Comets", Outcome.NOT_FOUND), _read(2, "Tides")), _ANSWER],
        _COMPLETED,
    ),
    "tool_failure": (
        [_asks(_read(1, "Tides", Outcome.FAILED)), _asks(_read(2, "Cells")), _ANSWER],
        replace(_COMPLETED, status=Status.COMPLETED_WITH_ERRORS),
    ),
    "output_limit": (
        [_asks(_read(1, "Tides", Outcome.NOT_RUN), stop=StopReason.OUTPUT_LIMIT)],
        unfinished("output_limit"),
    ),
    "turn_cap": (
        [
            *(_asks(_read(number, "Tides")) for number in (1, 2)),
            _asks(_read(3, "Tides", Outcome.NOT_RUN)),
        ],
        unfinished("turn_cap"),
    ),
}
