"""The six cases as evidence.md shows them: a trace table, a state diagram and logs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

from ordersupport.messages import Outcome, StopReason
from ordersupport.run import Status

CASES = ("no_tool", "one_tool", "several_tools", "tool_failure", "output_limit", "turn_cap")
HEADINGS = ("Case", "Model", "State", "Branch", "Results", "Expected", "Observed", "Trace id")
ON_PAPER = "on paper"  # in place of a model
_BRANCHES = ("run_tools", "unknown_stop", "empty_reply", "missing_call")
_DIAGRAM_NAMES = ("ask_model", "results_sent", "answer_after_error", "model_error")

# The lab's names of several words, which people also write with spaces or hyphens.
_NAMES = (*CASES, *_BRANCHES, *_DIAGRAM_NAMES, *Status, *Outcome, *StopReason, r"call_\d+")
_TERMS = re.compile(rf"\b(?:{'|'.join(n.replace('_', '[ _-]') for n in _NAMES if '_' in n)})\b")


class Transition(NamedTuple):
    """One arrow of the state diagram."""

    start: str
    end: str
    label: str


TO_TOOLS = Transition("ask_model", "run_tools", "run_tools")
BACK_TO_MODEL = Transition("run_tools", "ask_model", "results_sent")


@dataclass(frozen=True)
class CaseRow:
    """One case. States, branches and results are lists with commas between their items."""

    case: str
    model: str
    states: str  # the stop reason of each reply
    branches: str  # what the loop did about each
    results: str
    expected: str
    observed: str
    trace_id: str


def transitions_of(branches: str, ending: str) -> list[Transition]:
    """The part of the state diagram that one run went through."""
    status, *reason = words(ending) or ["nowhere"]
    *earlier, last = words(branches) or ["run_tools"]
    steps = []
    for branch in earlier:
        if branch == "run_tools":
            steps += [TO_TOOLS, BACK_TO_MODEL]
        else:
            steps.append(Transition("ask_model", "ask_model", branch))
    if last == "run_tools":
        return [*steps, TO_TOOLS, Transition("run_tools", status, "_".join(reason) or "answer")]
    after_error = last == "answer" and status == Status.COMPLETED_WITH_ERRORS
    return [*steps, Transition("ask_model", status, "answer_after_error" if after_error else last)]


def words(text: object) -> list[str]:
    """The words in any letter case and punctuation. "Unfinished (turn cap)" has two."""
    joined = _TERMS.sub(lambda term: re.sub("[ -]", "_", term[0]), str(text).lower())
    return re.findall(r"\w+", joined, re.ASCII)


def as_markdown(rows: Sequence[CaseRow], diagram: Iterable[Transition], logs: Iterable[str]) -> str:
    """The diagram is Mermaid: JupyterLab and GitHub draw it, and a check can read it."""
    table = [HEADINGS, ["---"] * len(HEADINGS), *(map(_cell, astuple(row)) for row in rows)]
    labels = defaultdict(list)  # one arrow for each pair of states, or their labels overlap
    for start, end, label in dict.fromkeys(diagram):
        labels[f"{start} --> {end}"].append(label)
    return "\n".join(
        [
            "### Trace table\n",
            *(f"| {' | '.join(cells)} |" for cells in table),
            "\n### State diagram\n\n```mermaid\nstateDiagram-v2\n    direction LR",
            "    [*] --> ask_model",
            *(f"    {arrow}: {', '.join(names)}" for arrow, names in labels.items()),
            "```\n\n### Logs\n\n```text",
            *logs,
            "```",
        ]
    )


def _cell(text: str) -> str:
    """A model can put anything in a tool's name. In the table it stays text."""
    return re.sub(r"[|<>&`*\[\]\\$]", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))
