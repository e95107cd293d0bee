"""The paper path: its six situations, and the reader of what a student writes about them."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from ordersupport.course.lab.record import CASES, Arrow, words
from ordersupport.course.lab.rules import MAX_TURNS, STUDY_LOOP
from ordersupport.course.loops.scenario import Planned, Scenario, Turn
from ordersupport.course.loops.simulation import Simulation
from ordersupport.messages import Outcome, Reply, StopReason, ToolCall
from ordersupport.run import Limits, Status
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


def _asks(*calls: tuple[int, Outcome], stop: StopReason = StopReason.TOOL_USE) -> Turn:
    planned = [
        Planned(ToolCall(f"call_{number}", "read_note", {"title": number}), "A note.", [outcome])
        for number, outcome in calls
    ]
    return Turn(Reply(stop, "Some text.", [each.call for each in planned]), planned)


_ANSWER = _asks(stop=StopReason.END_TURN)

# The situations that paper.toml describes in its comments.
SITUATIONS = {
    "no_tool": [_ANSWER],
    "one_tool": [_asks((1, Outcome.OK)), _ANSWER],
    "several_tools": [_asks((1, Outcome.NOT_FOUND), (2, Outcome.OK)), _ANSWER],
    "tool_failure": [_asks((1, Outcome.FAILED)), _asks((2, Outcome.OK)), _ANSWER],
    "output_limit": [_asks((1, Outcome.OK), stop=StopReason.OUTPUT_LIMIT)],
    "turn_cap": [_asks((number, Outcome.OK)) for number in (1, 2, 3)],
}


def branches_of(run: Simulation) -> list[str]:
    last = "model_error" if run.ending.status == Status.ERROR else run.ending.reason or "answer"
    return [*["run_tools"] * (len(run.exchanges) - 1), last]


@cache
def worked(case: str) -> Trace:
    """The trace of the reference loop, as a student would write it down."""
    run = STUDY_LOOP.by_reference(Scenario([], [], SITUATIONS[case], Limits(MAX_TURNS)))
    assert run
    outcomes = {each.call.id: outcome for turn in run.exchanges for each, outcome in turn.tries}
    history = [
        f"tool {each.call_id} {outcomes.get(each.call_id, Outcome.NOT_RUN)}"
        if each.role == "tool"
        else " ".join(["assistant text", *(call.id for call in each.calls)])
        for each in run.messages
    ]
    ending = f"{run.ending.status} {run.ending.reason or ''}".strip()
    return Trace(ending, branches_of(run), history, ending)
