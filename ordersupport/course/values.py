"""Tasks whose answer is not a loop. Each says how to use the answer, and notes what comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, is_dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from ordersupport.course.comparison import ReferenceTask
from ordersupport.course.exercise import Failed
from ordersupport.course.lines import RETURN
from ordersupport.course.mistakes import fault, fault_of
from ordersupport.course.result import Kind, Step
from ordersupport.course.statements import shown
from ordersupport.course.trial import Observation

RESULT = "The result"  # the label of a value that needs no name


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
    # Each argument, and the answer's copy.
    lent: list[tuple[Any, Any]] = field(default_factory=list)

    def call(self, function: Callable[..., Any], *arguments: Any, must_be_new: bool = False) -> Any:
        """Call an answer that must leave its arguments as they are, at every depth.

        With `must_be_new`, it may not return one of them either.
        """
        copies = list(map(_copied, arguments))
        lent = [pair for pair in zip(arguments, copies, strict=True) if pair[0] is not pair[1]]
        self.lent += lent
        try:
            returned = function(*copies)
        except Exception:  # the task may ask for one, and the rule still holds
            _require_unchanged(lent)
            raise
        _require_unchanged(lent)
        if must_be_new and any(returned is given for _, given in lent):
            sentence = f"It returned the very {type(returned).__name__} that it was given."
            raise fault("returns_input", f"{sentence} It should return a new one.", about=RETURN)
        return returned

    def add(self, kind: Kind, text: str) -> None:
        self.rows.append(Note(kind, text, text))

    def given(self, *texts: str) -> None:
        self.rows += [Note("given", text, text) for text in texts]

    def value(
        self, value: object, label: str = RESULT, *, key: object = None, mistake: str = ""
    ) -> None:
        """Note what the answer gave. Where several values are right, `key` is what they share."""
        text = value if isinstance(value, str) and key is not None else repr(value)
        self.rows.append(Note("value", text, text if key is None else key, label, mistake))

    def size(self) -> tuple[int, ...]:
        return (len(self.rows),)  # among equals, the order in which they were written

    def events(self) -> Iterable[object]:
        return [*self.rows, *(pair for pair in self.lent if pair[0] != pair[1])]


def _require_unchanged(lent: list[tuple[Any, Any]]) -> None:
    for pair in lent:
        if pair[0] != pair[1]:
            before, after = _first_change(*pair)
            sentence = f"It changed what it was given: {shown(before)} became {shown(after)}."
            raise fault("changes_input", sentence, about=pair)


def _first_change(before: Any, after: Any) -> tuple[Any, Any]:
    """The smallest part that differs, since a long value is shown shortened."""
    if (
        isinstance(before, list | tuple)
        and type(after) is type(before)
        and len(before) == len(after)
    ):
        return _first_change(*next(p for p in zip(before, after, strict=True) if p[0] != p[1]))
    return before, after


def _copied(value: Any) -> Any:
    """A copy of the data in `value`. Other objects, such as functions and stores, are shared."""
    kind = type(value)
    if kind in (list, tuple, set):
        return kind(map(_copied, value))
    if kind is dict:
        return {key: _copied(each) for key, each in value.items()}
    if hasattr(value, "__dict__") and is_dataclass(kind) and kind.__eq__ is not object.__eq__:
        twin = object.__new__(kind)
        vars(twin).update(_copied(vars(value)))
        return twin
    return value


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
            missing = fault("", "It should have raised.", about=RETURN)
            yield fault_of(seen.error) if seen.error else missing

    def draw(self, expected: Transcript, seen: Transcript) -> tuple[list[Step], list[Step]]:
        """Rows that agree are drawn alike, so that the first difference shown is a real one."""
        pairs = zip_longest(expected.rows, seen.rows[: len(expected.rows)])
        ours = [b if b and a.key == b.key else a for a, b in pairs]
        raised = [Step("ending", str(fault_of(seen.error)))] if seen.error else []
        return list(map(_step, ours)), [*map(_step, seen.rows), *raised]

    def _difference(self, ours: Note | None, theirs: Note | None) -> Failed:
        if ours and theirs and ours.label and ours.label == theirs.label:
            sentence = f"{ours.label} should be {ours.text}, but was {theirs.text}."
            return fault(ours.mistake, sentence, about=theirs)
        wanted, got = (f"“{_step(row).text}”" if row else "nothing" for row in (ours, theirs))
        mistake = self.out_of_step.get((ours.kind, theirs.kind), "") if ours and theirs else ""
        sentence = f"The next step should be {wanted}, but was {got}."
        return fault(mistake, sentence, about=theirs or RETURN)


def _step(row: Note) -> Step:
    named = row.label not in ("", RESULT)
    return Step(row.kind, f"{row.label.replace('`', '')}: {row.text}" if named else row.text)
