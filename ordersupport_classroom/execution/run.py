"""One run of a notebook's cells, which can go back to any moment that it passed through."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ordersupport.course.result import Result
from ordersupport.course.runner import NEVER_ENDS, failure
from ordersupport_classroom.execution.lane import Died, Lane, Stopped
from ordersupport_classroom.execution.usage import TimeLimit
from ordersupport_classroom.intake.notebook import Cell
from ordersupport_classroom.intake.work import Work

CELL = TimeLimit(10, 10)
HURRIED_CELL = TimeLimit(0.1, 0.1)
MAX_STOPPED_CELLS = 20
CHECK_GRACE = TimeLimit(2, 12)  # a check stops most runaways itself, and can then name the line
# Right code needs milliseconds. Once a cell or an answer has had its full time in vain, what
# follows gets this share of its own, or one endless loop would hold up the class.
SHARE_AFTER_RUNAWAY = 1 / 8
ENDED = "ended the whole process"


@dataclass(frozen=True)
class Moment:
    """The end of a cell, or a call of `check` inside one."""

    step: int
    cell: Cell | None  # None before the first
    defined_in: dict[str, int]  # for each answer, the cell that last defined it
    given: list[str] | None = None  # the names that this call of `check` was given
    seed: int = 0
    changes: bool = False  # whether the cell gave a new value to a name that had one


@dataclass(frozen=True)
class Trouble:
    cell: Cell
    words: str  # completes "Cell 3 ..."
    was_stopped: bool = False
    is_lack: bool = False  # a library, a file, the network or a keyboard that is not here


@dataclass
class Run:
    lane: Lane
    work: Work
    cells: Sequence[Cell]
    is_hurried: bool = False
    is_forgiving: bool = False
    troubles: dict[Cell, Trouble] = field(default_factory=dict)
    runaways: set[tuple[str, ...]] = field(default_factory=set)  # the answers that never ended
    fatal: set[Cell] = field(default_factory=set)  # the cells that cost the process its life

    def __post_init__(self) -> None:
        self.texts: dict[str, str] = {}  # of each written answer, the last that was not blank
        self.moments: list[Moment] = []
        self.lane.end()

    def to_end(self) -> "Run":
        self._go(lambda: False)
        return self

    def check(self, index: int, seed: int, at: Moment | None, explain: bool = True) -> Result:
        """At a moment, a check reads the side files as the cells left them, like `check` itself.

        At the end, it reads those that were handed in.
        """
        exercise, check = self.work.exercise, self.work.exercise.checks[index]
        is_runaway = tuple(check.needs) in self.runaways
        share = SHARE_AFTER_RUNAWAY if is_runaway else 1
        limit = replace(CHECK_GRACE, cpu_seconds=CHECK_GRACE.cpu_seconds + check.cpu_seconds)
        request = "check", index, seed, share, None if at else self.work.side_files, explain
        result = failure(exercise, check, NEVER_ENDS, f"It {ENDED}.")
        for _ in range(1 if is_runaway else 2):  # a process that dies once may have been killed
            self._go(lambda: at is not None and self.moments[-1].step >= at.step)
            try:
                reply = self.lane.ask(limit.times(share), *request)
            except Died:
                continue
            except Stopped as stop:
                result = replace(result, sentence=f"It {stop}, so it was stopped.")
                break
            result = Result.from_json(reply["result"])
            if reply["left_running"]:  # its threads would be charged to the next check
                self.lane.end()
            break
        if result.mistake == NEVER_ENDS.id:
            self.runaways.add(tuple(check.needs))
        # What a check is worth is never taken from the student's process.
        points = check.points if result.passed else 0
        return replace(
            result, check=check.id, title=check.title, points=points, max_points=check.points
        )

    def _go(self, has_arrived: Callable[[], bool]) -> None:
        """Run on from where the process is, or from the first cell if there is no process."""
        died_in: set[Cell] = set()
        while True:
            if not self.lane.is_busy:
                self.lane.begin(self.work.exercise.name, self.work.on_disk)
                self.moments, self._next = [Moment(0, None, {})], 0
            if has_arrived() or self._next == len(self.cells):
                return
            cell = self.cells[self._next]
            try:
                self._step(cell)
            except Stopped as stop:
                self._leave_out(cell, str(stop))
            except Died:
                if cell in died_in:
                    self._leave_out(cell, ENDED)
                died_in.add(cell)

    def _step(self, cell: Cell) -> None:
        stops = sum(trouble.was_stopped for trouble in self.troubles.values())
        if cell in self.fatal or stops >= MAX_STOPPED_CELLS:
            self._next += 1
            return
        limit = CELL.times(SHARE_AFTER_RUNAWAY) if stops or self.runaways else CELL
        if self.is_hurried or (cell in self.troubles and self.troubles[cell].was_stopped):
            limit = HURRIED_CELL
        is_paused = self.moments[-1].given is not None
        request = ("resume",) if is_paused else ("run", cell.source, self.is_forgiving)
        self._note(cell, self.lane.ask(limit, *request, interrupt=True))

    def _note(self, cell: Cell, reply: dict[str, Any]) -> None:
        self.texts |= reply["texts"]
        moment = Moment(len(self.moments), cell, self.moments[-1].defined_in)
        if reply["stopped"]:
            self.troubles[cell] = Trouble(cell, f"{reply['stopped']}, so it was stopped", True)
        if "given" in reply:
            self.moments.append(replace(moment, given=reply["given"], seed=reply["seed"]))
            return
        defined_in = moment.defined_in | dict.fromkeys(reply["defines"], cell.number)
        self.moments.append(replace(moment, defined_in=defined_in, changes=reply["changes"]))
        if reply["error"] and not reply["stopped"]:
            words = f"raised {reply['error']}".encode(errors="replace").decode()
            self.troubles[cell] = Trouble(cell, words, is_lack=reply["is_lack"])
        self._next += 1

    def _leave_out(self, cell: Cell, why: str) -> None:
        self.fatal.add(cell)
        self.troubles[cell] = Trouble(cell, f"{why}, so it was left out", was_stopped=True)
