"""Finds answers in a notebook by name, each with the statements that it needs and no others."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ordersupport.grading.notebook import Cell
from ordersupport.grading.parsing import Unreadable
from ordersupport.grading.statements import DEFINITIONS, Statement, statements_in
from ordersupport.storage.jsonfile import BadFile

MAX_STATEMENTS = 5_000
MAX_EARLIER_READINGS = 3


@dataclass(frozen=True, eq=False)
class Placed:
    """A statement and its cell. A cell borrowed from the released exercise has the number 0."""

    cell: Cell
    statement: Statement

    @property
    def where(self) -> str:
        return f"Cell {self.cell.number}, line {self.statement.node.lineno}"


Program = list[Placed]


class Answers:
    """A notebook's statements. `starter` is the exercise as it was released."""

    def __init__(self, cells: Sequence[Cell], names: Collection[str], starter: Sequence[Cell] = ()):
        self.cells, self.names = cells, names
        own, released = _placed(cells), _placed(starter)
        if len(own) > MAX_STATEMENTS:
            raise BadFile(f"The notebook has over {MAX_STATEMENTS:,} statements. Shorten it.")
        self._released_code = {each.statement.code for each in released}
        self._statements = _without_stub_copies(own, names, self._released_code)
        # A deleted set-up cell took imports with it that a right answer may use.
        taken = {name for each in own for name in each.statement.binds} | set(names)
        self._statements[:0] = [
            Placed(Cell(0, True, each.cell.source), each.statement)
            for each in released
            if each.statement.binds and not each.statement.binds & taken
        ]
        self._binders: dict[str, Program] = defaultdict(list)
        for each in self._statements:
            for name in each.statement.binds:
                self._binders[name].append(each)
        self._changers: dict[str, Program] = defaultdict(list)
        for each in self._statements:
            for name in self._changed_by(each.statement):
                self._changers[name].append(each)

    def definitions(self, name: str) -> Program:
        return self._binders.get(name, [])

    def is_released(self, placed: Placed) -> bool:
        return placed.statement.code in self._released_code

    def is_worked(self, name: str) -> bool:
        """Whether the student has written something of their own under this name."""
        return any(
            not each.statement.is_stub and not self.is_released(each)
            for each in self.definitions(name) + self._changers.get(name, [])
        )

    def readings(self, names: Collection[str]) -> list[Program]:
        """What to run for these answers: first as the notebook leaves them, then as they stood.

        A later cell that changes a helper may be a repair, or an experiment, or another task's
        helper of the same name. Each reading is a state that the notebook passes through.
        """
        whole = self._needed_for(names)
        defining = [
            each.cell.number
            for each in whole
            if not (each.statement.binds | each.statement.assigns_into).isdisjoint(names)
        ]
        cuts = sorted({each.cell.number for each in whole} - set(range(max(defining, default=0))))
        earlier = [[each for each in whole if each.cell.number <= cut] for cut in cuts[:-1]]
        complete = [program for program in earlier if self._is_complete(program, names)]
        return [self._in_running_order(each) for each in (whole, *complete[:MAX_EARLIER_READINGS])]

    def syntax_error_in(self, names: Iterable[str]) -> tuple[Cell, Unreadable] | None:
        """The last statement that tries to define one of these names and cannot be parsed."""
        found = [
            (cell, broken)
            for cell in self.cells
            if cell.is_code
            for broken in statements_in(cell.source)[1]
            if not _names_defined(broken.source).isdisjoint(names)
        ]
        return found[-1] if found else None

    def markdown_defining(self, name: str) -> Cell | None:
        """A text cell with code for this answer, as a stray press of the M key leaves it."""
        return next(
            (c for c in self.cells if not c.is_code and name in _names_defined(c.source)), None
        )

    def _changed_by(self, statement: Statement) -> set[str]:
        changed = set(statement.may_change)
        for called, given in statement.calls:
            for function in self._own_functions_behind(called):
                changed |= function.changes_when_called | given
        # `time.sleep(60)` changes no module, and a patched library is not part of an answer.
        changed = {name for name in changed | statement.assigns_into if not self._is_given(name)}
        if statement.code.startswith("sys.path.") or "\n    sys.path." in statement.code:
            changed.add("*")
        return changed

    def _is_given(self, name: str) -> bool:
        """Built in, imported, or a function, which no call can change."""
        if not self.definitions(name):
            return not name or hasattr(builtins, name)
        return all(
            name in each.statement.imports or isinstance(each.statement.node, ast.FunctionDef)
            for each in self.definitions(name)
        )

    def _own_functions_behind(self, name: str) -> list[Statement]:
        """The notebook's function or class of this name, and those that it may call."""
        found: list[Statement] = []
        waiting, seen = [name], {name}
        while waiting and len(found) < 50:
            for each in self.definitions(waiting.pop())[-10:]:
                if isinstance(each.statement.node, DEFINITIONS):
                    found.append(each.statement)
                    waiting += each.statement.reads - seen
                    seen |= each.statement.reads
        return found

    def _needed_for(self, names: Collection[str]) -> Program:
        needed: set[Placed] = set()
        seen = {*names, "*", "annotations"}  # star imports, sys.path and __future__ reach all
        waiting = list(seen)
        while waiting:
            name = waiting.pop()
            for each in self.definitions(name) + self._changers.get(name, []):
                needed.add(each)
                waiting += each.statement.reads - seen
                seen |= each.statement.reads
        return [each for each in self._statements if each in needed]

    def _is_complete(self, program: Program, names: Collection[str]) -> bool:
        bound = {name for each in program for name in each.statement.binds}
        used = {name for each in program for name in each.statement.reads} | set(names)
        return not any(self.definitions(name) for name in used - bound)

    def _in_running_order(self, program: Program) -> Program:
        """Cell order, except that a name used above its first definition brings that up."""
        ordered: dict[Placed, None] = {}
        started: set[Placed] = set()

        def add(each: Placed) -> None:
            started.add(each)
            for name in sorted(each.statement.reads_now):
                for first in self.definitions(name)[:1]:
                    if first not in started:
                        add(first)
            ordered[each] = None

        for each in program:
            if each not in started:
                add(each)
        return list(ordered)


def _placed(cells: Sequence[Cell]) -> Program:
    code = (cell for cell in cells if cell.is_code)
    return [Placed(cell, each) for cell in code for each in statements_in(cell.source)[0]]


def _without_stub_copies(program: Program, names: Iterable[str], released: set[str]) -> Program:
    """An unfilled copy of a task's cell does not undo the answer above it."""
    unwanted: set[Placed] = set()
    for name in names:
        defining = [each for each in program if name in each.statement.binds]
        below = program[program.index(defining[-1]) :] if defining else []
        if not any(name in each.statement.assigns_into for each in below):  # filled key by key
            written = [each for each in defining if not each.statement.is_stub]
            own = [each for each in written if each.statement.code not in released] or written
            unwanted.update(defining[defining.index(own[-1]) + 1 if own else 1 :])
    return [each for each in program if each not in unwanted]


def _names_defined(source: str) -> set[str]:
    """By the look of the text, for code that cannot be parsed."""
    pattern = r"^[ \t]*(?:(?:async +)?(?:def|class) +(\w+)|(\w+) *(?::[^=\n]{0,80})?=(?!=))"
    return {name for pair in re.findall(pattern, source, re.M) for name in pair if name}
