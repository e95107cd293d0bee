"""Reads the histories and arrows of a paper. A ValueError says what cannot be read."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from ordersupport.course.lab.paper import Paper, PaperTrace
from ordersupport.course.lab.record import Transition, words
from ordersupport.messages import Outcome
from ordersupport.run import Status

STATES = ("ask_model", "run_tools", *Status)
_ROLES: dict[str, Any] = {"result": "tool"} | {
    r: r for r in ("assistant", "tool", "user", "system")
}
_FILLERS = {"and", "with", "for", "from", "to", "result", "read_note"}  # words that add nothing


@dataclass(frozen=True)
class HistoryLine:
    """One message of a `history`."""

    number: int
    source: str
    role: Literal["system", "user", "assistant", "tool"]
    has_text: bool
    ids: list[str]
    outcome: Outcome | None  # of a result

    def __str__(self) -> str:
        return f"item {self.number} of `history`, “{self.source}”,"


def read_history(trace: PaperTrace) -> list[HistoryLine]:
    return [_history_line(n, each) for n, each in enumerate(trace.history, 1) if each.strip()]


def read_arrow(paper: Paper, label: str) -> Transition | None:
    """The arrow for this event, or None if it is not filled in."""
    states, text = paper.states(label), paper.diagram.get(label, "")
    if unknown := [each for each in states if each not in STATES]:
        raise ValueError(f"{label} names “{unknown[0]}”. The states are {', '.join(STATES)}.")
    if len(states) not in (0, 2) or re.search("<.*>|↔", text):
        raise ValueError(f'{label} is “{text}”. An event has one arrow: "from -> to".')
    return Transition(states[0], states[1], label) if states else None


def _history_line(number: int, source: str) -> HistoryLine:
    """A word that has no meaning here is refused, so that no mistake is passed over."""
    first, *rest = words(source) or [""]
    ids = [word for word in rest if re.fullmatch(r"call_\d+", word)]
    outcomes = [Outcome(word) for word in rest if word in set(Outcome)]
    role = _ROLES.get(first, "")
    line = HistoryLine(number, source, role, "text" in rest, ids, next(iter(outcomes), None))
    known = {*_FILLERS, *ids, *(outcomes if role == "tool" else ["text"])}
    unknown = [word for word in rest if word not in known]
    if not role:
        raise ValueError(f"{line} should start with assistant or tool.")
    if {*unknown} & {*_ROLES}:
        raise ValueError(f"{line} holds two messages. Give each its own quotes, and a comma.")
    if unknown:
        raise ValueError(f"{line} cannot have the word “{unknown[0]}”. See the file's example.")
    if role == "tool" and not outcomes:
        raise ValueError(f"{line} has no outcome. Write it after the call's id.")
    if role == "tool" and max(len(outcomes), len(ids)) > 1:
        raise ValueError(f"{line} should have one call's id, and one outcome.")
    return line
