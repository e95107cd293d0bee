"""Tasks whose answer is not a loop. Each says how to use the answer, and notes what comes back."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

from ordersupport.course.comparison import Observation, ReferenceTask
from ordersupport.course.exercise import Failed
from ordersupport.course.mistakes import fault, fault_of
from ordersupport.course.result import Kind, Step
from ordersupport.messages import ToolCall, ToolResult
from ordersupport.tools import Tool, Toolbox


class Note(NamedTuple):
    kind: Kind
    text: str
    key: object  # two rows agree when their keys are equal
    label: str = ""
    mistake: str = ""  # one that is true of any difference in this row


@dataclass
class Transcript(Observation):
    """The notes that a task takes while it uses a function on one case."""

    case: Any
    rows: list[Note] = field(default_factory=list)

    def add(self, kind: Kind, text: str) -> None:
        self.rows.append(Note(kind, text, text))

    def given(self, *texts: str) -> None:
        self.rows += [Note("given", text, text) for text in texts]

    def value(
        self, value: object, label: str = "The result", *, key: object = None, mistake: str = ""
    ) -> None:
        """Note what the answer gave. Where several values are right, `key` is what they share."""
        text = value if isinstance(value, str) and key is not None else repr(value)
        self.rows.append(Note("value", text, text if key is None else key, label, mistake))

    def size(self) -> tuple[int, ...]:
        return (len(self.rows),)  # among equals, the order in which they were written


def run_tool(tool: Tool, arguments: dict[str, Any]) -> ToolResult:
    """Run a student's tool on this thread, where the watchdog can stop it."""
    tool = copy(tool)
    tool.same_thread = True
    return Toolbox([tool]).execute(ToolCall("call_1", tool.name, arguments))


def call_with(function: Callable[..., Any], arguments: Any, notes: Transcript) -> None:
    """The simplest use of an answer: a case is a tuple of arguments."""
    notes.given(", ".join(map(repr, arguments)))
    notes.value(function(*deepcopy(arguments)))


@dataclass(eq=False)
class FunctionTask(ReferenceTask[Transcript]):
    use: Callable[[Any, Any, Transcript], None] = call_with  # the answer, a case, the notes
    # For a step of the wrong kind: the mistake, by the kind expected and the kind that came.
    out_of_step: Mapping[tuple[Kind, Kind], str] = field(default_factory=dict)

    def new_observation(self, case: Any, is_reference: bool) -> Transcript:
        return Transcript(case)

    def run_case(self, function: Any, seen: Transcript) -> None:
        self.use(function, seen.case, seen)

    def differences(self, expected: Transcript, seen: Transcript) -> Iterator[Failed]:
        for ours, theirs in zip_longest(expected.rows, seen.rows):
            if theirs is None and seen.error:
                break
            if not (ours and theirs and ours.key == theirs.key):
                yield self._difference(ours, theirs)
                return
        if type(seen.error) is not type(expected.error):
            yield fault_of(seen.error) if seen.error else fault("", "It should have raised.")

    def draw(self, expected: Transcript, seen: Transcript) -> tuple[list[Step], list[Step]]:
        """Rows that agree are drawn alike, so that the first difference shown is a real one."""
        pairs = zip_longest(expected.rows, seen.rows[: len(expected.rows)])
        ours = [b if b and a.key == b.key else a for a, b in pairs]
        raised = [Step("ending", str(fault_of(seen.error)))] if seen.error else []
        return list(map(_step, ours)), [*map(_step, seen.rows), *raised]

    def _difference(self, ours: Note | None, theirs: Note | None) -> Failed:
        if ours and theirs and ours.label and ours.label == theirs.label:
            sentence = f"{ours.label} should be {ours.text}, but was {theirs.text}."
            return fault(ours.mistake, sentence)
        wanted, got = (f"“{_step(row).text}”" if row else "nothing" for row in (ours, theirs))
        mistake = self.out_of_step.get((ours.kind, theirs.kind), "") if ours and theirs else ""
        return fault(mistake, f"The next step should be {wanted}, but was {got}.")


def _step(row: Note) -> Step:
    named = row.label not in ("", "The result")
    return Step(row.kind, f"{row.label.replace('`', '')}: {row.text}" if named else row.text)
