"""Runs one exercise's checks in a lane, and starts again after whatever had to be killed."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from ordersupport.course.result import Result, Verdict
from ordersupport.course.runner import NEVER_ENDS, failure
from ordersupport.course.watchdog import WALL_SECONDS
from ordersupport.grading.answers import Placed, Program
from ordersupport.grading.lane import Lane, Stopped
from ordersupport.grading.student_process import Job
from ordersupport.grading.usage import Usage
from ordersupport.grading.work import Work

STATEMENT_CPU_SECONDS = 2
IMPORT_CPU_SECONDS = 20
GRACE_SECONDS = 2  # a check stops most runaways itself, and can then name the line
# A right answer needs milliseconds. Once it has had its full time in vain, the other checks of
# that same answer get this share of theirs, or one endless loop would hold up the class.
SHARE_AFTER_RUNAWAY = 1 / 8


class Session:
    def __init__(self, lane: Lane, work: Work, programs: Sequence[Program], seed: int) -> None:
        self.lane, self.work = lane, work
        self.errors: dict[Placed, str] = {}  # statements that failed, and how
        self._killed: set[Placed] = set()
        self._loaded: Program | None = None
        self._runaways: set[tuple[str, ...]] = set()
        statements = list(dict.fromkeys(each for program in programs for each in program))
        self._index = {each: index for index, each in enumerate(statements)}
        sources = [(f"<cell {s.cell.number}>", s.cell.source, s.statement.node) for s in statements]
        self._job = Job("", work.exercise.name, seed, work.side_files, sources)

    def check(self, index: int, program: Program, tries: int = 3) -> Result:
        exercise = self.work.exercise
        check = exercise.checks[index]
        share = SHARE_AFTER_RUNAWAY if tuple(check.needs) in self._runaways else 1
        seconds = check.cpu_seconds * share
        usage = Usage(seconds + GRACE_SECONDS, (WALL_SECONDS + GRACE_SECONDS) * share)
        try:
            self._load(program)
            reply = self.lane.ask(usage, "check", index, seconds)
        except Stopped as stop:
            self._runaways.add(tuple(check.needs))
            return failure(exercise, check, NEVER_ENDS, f"It {stop}.")
        result = Result.from_json(reply["result"])
        # The threads or the memory that it left behind would be charged to the next check.
        if reply["left_running"] or result.verdict == Verdict.FAILED:
            self.lane.end()
        if result.mistake == NEVER_ENDS.id:
            starved = usage.cpu_seconds < seconds / 2 and usage.waiting_seconds < WALL_SECONDS / 4
            if starved and share == 1 and tries > 1:  # the machine was busy, or asleep
                return self.check(index, program, tries - 1)
            self._runaways.add(tuple(check.needs))
        # What a check is worth is never taken from the student's process.
        points = check.points if result.passed else 0
        return replace(
            result, check=check.id, title=check.title, points=points, max_points=check.points
        )

    def text(self, name: str, program: Program) -> str:
        try:
            self._load(program)
            text = str(self.lane.ask(Usage(STATEMENT_CPU_SECONDS, WALL_SECONDS), "text", name))
        except Stopped:
            return ""
        return text.encode(errors="replace").decode()

    def _load(self, program: Program) -> None:
        while not (self.lane.is_busy and self._loaded is program):
            if not self.lane.is_busy or self._loaded is None:
                self.lane.begin(replace(self._job, token=secrets.token_hex()), self.work.on_disk)
            self._loaded = program
            self.lane.ask(Usage(IMPORT_CPU_SECONDS, WALL_SECONDS), "forget")
            for each in program:
                if each not in self._killed and self.lane.is_busy:
                    self._run(each)

    def _run(self, each: Placed) -> None:
        imports = each.statement.may_import
        seconds: float = IMPORT_CPU_SECONDS if imports else STATEMENT_CPU_SECONDS
        if self._killed:
            seconds *= SHARE_AFTER_RUNAWAY
        try:
            if error := self.lane.ask(Usage(seconds, seconds * 2), "run", self._index[each]):
                self.errors[each] = f"raised {error}".encode(errors="replace").decode()
        except Stopped as stop:
            self._killed.add(each)
            self.errors[each] = str(stop)
