"""The paper path: its six situations, and the reader of what a student writes about them."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict, ValidationError, with_config

from ordersupport.course.lab.record import CASES, ON_PAPER, CaseRow, words
from ordersupport.display.wording import shorten
from ordersupport.messages import Outcome, StopReason
from ordersupport.run import Status
from ordersupport.storage.jsonfile import adapter_for, first_problem

PAPER = "implementation/paper.toml"

# The situations that paper.toml describes: each reply's stop reason, and what its calls would give.
_ASKS, _ANSWERS = StopReason.TOOL_USE, StopReason.END_TURN
SITUATIONS: dict[str, list[tuple[StopReason, list[Outcome]]]] = {
    "no_tool": [(_ANSWERS, [])],
    "one_tool": [(_ASKS, [Outcome.OK]), (_ANSWERS, [])],
    "several_tools": [(_ASKS, [Outcome.NOT_FOUND, Outcome.OK]), (_ANSWERS, [])],
    "tool_failure": [(_ASKS, [Outcome.FAILED]), (_ASKS, [Outcome.OK]), (_ANSWERS, [])],
    "output_limit": [(StopReason.OUTPUT_LIMIT, [Outcome.OK])],
    "turn_cap": [(_ASKS, [Outcome.OK])] * 3,
}

# A misspelt key would otherwise be passed over, and its answer reported as missing.
_NO_OTHER_KEYS = ConfigDict(extra="forbid")


@with_config(_NO_OTHER_KEYS)
@dataclass
class PaperTrace:
    expected: str = ""
    branches: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    ending: str = ""

    def lines(self) -> list[str]:
        return [" ".join(words(line)) for line in self.history]


@with_config(_NO_OTHER_KEYS)
@dataclass
class Paper:
    version: int = 1
    missing_note: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    tools: dict[str, str] = field(default_factory=dict)
    diagram: dict[str, str] = field(default_factory=dict)
    cases: dict[str, PaperTrace] = field(default_factory=dict)

    def states(self, label: str) -> list[str]:
        """The states that the line for this event goes through, in the direction of its arrow."""
        text = self.diagram.get(label, "")
        states = [word for word in words(text) if word not in ("from", "to")]
        if states[-2:] == [Status.UNFINISHED, label]:  # the reason adds nothing
            states.pop()
        return states[::-1] if re.search("[<←⇐⟵]", text) else states

    def rows(self) -> list[CaseRow]:
        """A row of the trace table for each case that has an ending."""
        traced = [case for case in CASES if case in self.cases and self.cases[case].ending.strip()]
        return [_row(case, self.cases[case]) for case in traced]


@lru_cache(maxsize=1)  # each of the lab's checks reads the same text
def read_paper(text: str) -> Paper:
    """Parse paper.toml. A ValueError names the place to correct."""
    try:
        content = _with_plain_keys(tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " ")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"paper.toml cannot be read{_syntax_problem(str(error), text)}") from None
    if isinstance(version := content.get("version"), int) and version > Paper.version:
        raise ValueError(f"paper.toml has format version {version}. Upgrade ordersupport.")
    try:
        paper: Paper = adapter_for(Paper).validate_python(content)
    except ValidationError as error:
        problem = first_problem(error).replace("Unexpected keyword argument", "no such name")
        raise ValueError(f"In paper.toml, correct {problem}.") from None
    if unknown := [case for case in paper.cases if case not in CASES]:
        raise ValueError(f"paper.toml has a case {unknown[0]}. The cases are {', '.join(CASES)}.")
    return paper


def _syntax_problem(message: str, text: str) -> str:
    advice = "Look there for a missing or curly quote, or a repeated name."
    if message.startswith("Unclosed array"):
        advice = "A list needs a comma between its items and a ] at its end, and one is missing."
    if not (place := re.search(r" \(at line (\d+), column (\d+)\)", message)):
        return f": {message}. {advice}"
    line = shorten(text.split("\n")[int(place[1]) - 1].strip().replace("`", "'"), 120)
    where = f"line {place[1]}, column {place[2]}: `{line}`"
    return f" at {where}. {message.removesuffix(place[0])}. {advice}"


def _row(case: str, trace: PaperTrace) -> CaseRow:
    states = ", ".join(stop for stop, _ in SITUATIONS[case])
    branches = ", ".join(trace.branches)
    outcomes = [line.removeprefix("tool ") for line in trace.lines() if line.startswith("tool")]
    results = ", ".join(outcomes) or "none"
    return CaseRow(case, ON_PAPER, states, branches, results, trace.expected, trace.ending, "none")


def _with_plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Read [Cases.No-Tool] as [cases.no_tool]. The titles of notes are the student's own."""
    plain = {"_".join(words(key)): value for key, value in table.items()}
    return {
        key: _with_plain_keys(value) if isinstance(value, dict) and key != "notes" else value
        for key, value in plain.items()
    }
