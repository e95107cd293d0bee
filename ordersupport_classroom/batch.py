"""Marks many submissions at once. A failure of ours is tried again, and is never a mark."""

import hashlib
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import all_exercises, load_exercise
from ordersupport.storage.folders import PACKAGES
from ordersupport_classroom.execution.lane import CannotStart, Lane
from ordersupport_classroom.execution.marking import mark_work
from ordersupport_classroom.execution.sandbox import Sandbox
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.layout import lay_out
from ordersupport_classroom.intake.starters import EXERCISES, course_data
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.intake.work import Work, find_work
from ordersupport_classroom.marks.results import GRADING_SEED, Marking

TRIES = 3


@dataclass
class Grader:
    """The checks, and the conditions under which they run."""

    sandbox: Sandbox
    only: Sequence[str] = ()  # the exercises that count; all, if empty
    private: Sequence[Path] = ()
    seed: int = GRADING_SEED
    jobs: int = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

    def __post_init__(self) -> None:
        self.exercises = {each.name: each for each in all_exercises(self.private)}
        names = [load_exercise(Path(name).name, self.private).name for name in self.only]
        self.wanted: list[Exercise] = [self.exercises[name] for name in dict.fromkeys(names)]

    def mark(self, files: Sequence[File] | Work) -> Marking:
        """One student's files, exactly as a class run marks them."""
        with closing(Lane(self.sandbox, self.private)) as lane:
            return self._mark(files, lane)

    def mark_all(
        self, submissions: Iterable[Submission]
    ) -> Generator[tuple[Submission, Marking], None, None]:
        """In the order in which they finish. Closing this ends every process that it started."""
        with self._lanes() as (pool, idle):

            def in_a_lane(submission: Submission) -> tuple[Submission, Marking]:
                lane = idle.get()
                try:
                    return submission, self._mark(submission.files, lane)
                finally:
                    idle.put(lane)

            for done in as_completed([pool.submit(in_a_lane, each) for each in submissions]):
                yield done.result()

    def digest(self) -> str:
        """Of everything but the submission that a settled mark can depend on."""
        wanted = [each.name for each in self.wanted]
        settings = self.seed, wanted, self.sandbox.program, sys.version, course_data()
        digest = hashlib.sha256(ascii(settings).encode())
        code = (
            path for each in PACKAGES for kind in ("*.py", "*.toml") for path in each.rglob(kind)
        )
        course = sorted([*code, *EXERCISES.rglob("*")])
        for path in filter(Path.is_file, [*course, *self.private]):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    @contextmanager
    def _lanes(self) -> Iterator[tuple[ThreadPoolExecutor, SimpleQueue[Lane]]]:
        lanes = [Lane(self.sandbox, self.private) for _ in range(self.jobs)]
        idle: SimpleQueue[Lane] = SimpleQueue()
        for lane in lanes:
            idle.put(lane)
        pool = ThreadPoolExecutor(self.jobs)
        try:
            yield pool, idle
        finally:
            for lane in lanes:
                lane.is_cancelled = True
            pool.shutdown(cancel_futures=True)
            for lane in lanes:
                lane.close()

    def _mark(self, given: Sequence[File] | Work, lane: Lane) -> Marking:
        for _ in range(TRIES):
            try:
                works, problems = (
                    ([given], [])
                    if isinstance(given, Work)
                    else find_work(given, list(self.exercises.values()), self.wanted)
                )
                marks = [mark_work(lay_out(work), lane, self.seed) for work in works]
                return Marking(exercises=marks, review=problems)
            except (CannotStart, InterruptedError):
                raise
            except Exception as error:  # one strange submission must not stop the class
                lane.close()
                cause = f"{type(error).__name__}: {str(error)[:200]}"
        reason = f"Marking failed on our side ({cause}). This is no mark. Run the command again."
        return Marking(review=[reason], is_our_failure=True)
