"""The grader marks many submissions at once. Its own failures are retried, and are no mark."""

import hashlib
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from random import Random

from ordersupport.course.exercise import Exercise
from ordersupport.course.oral import HandedIn
from ordersupport.course.registry import all_exercises, load_exercise
from ordersupport.storage.folders import PACKAGES
from ordersupport_classroom.execution.marking import mark_work
from ordersupport_classroom.execution.sandbox import Sandbox
from ordersupport_classroom.execution.worker_process import CannotStart, WorkerProcess
from ordersupport_classroom.file_sets import paths_in
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.layout import lay_out
from ordersupport_classroom.intake.notebook import ParsedNotebooks
from ordersupport_classroom.intake.starters import course_data
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.intake.work import FoundWork, Work, find_work
from ordersupport_classroom.marks.results import GRADING_SEED, ExerciseMark, Marking
from ordersupport_classroom.oral import oral_questions
from ordersupport_classroom.release import EXERCISES

TRIES = 3
STARTED_EARLY = 2  # there may turn out to be little or nothing to mark


@dataclass
class Grader:
    """A grader has the checks, and the conditions under which they run."""

    sandbox: Sandbox
    only: Sequence[str] = ()  # the exercises that count; all, if empty
    private: Sequence[Path] = ()
    seed: int = GRADING_SEED
    jobs: int = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    handout: Handout = field(default_factory=Handout)
    notebooks: ParsedNotebooks = field(default_factory=ParsedNotebooks)
    started: list[WorkerProcess] = field(default_factory=list)  # by `starting_workers`

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        """They load on first use, so that the workers can start before that."""
        return {each.name: each for each in all_exercises(self.private)}

    @cached_property
    def wanted(self) -> list[Exercise]:
        names = [load_exercise(Path(name).name, self.private).name for name in self.only]
        return [self.exercises[name] for name in dict.fromkeys(names)]

    def exercises_in(self, submission: Submission) -> list[str]:
        """The names of the exercises in a submission, also those that are not wanted or known."""
        with suppress(Exception):  # marking meets the same error, and lists the student
            works, _, unknown = self._find_work(submission.files, wanted=[])
            return [*(work.exercise.name for work in works), *unknown]
        return []

    def mark(self, given: Sequence[File] | Work) -> Marking:
        """Mark one student's files, or work that was found in them, as a class run would."""
        with self.open_worker() as worker:
            return self._mark(given, worker)

    def mark_all(
        self, submissions: Iterable[Submission]
    ) -> Generator[tuple[Submission, Marking], None, None]:
        """Yields each marking when it is done. Closing this ends every process that it started."""
        idle: SimpleQueue[WorkerProcess] = SimpleQueue()

        def mark_one(submission: Submission) -> tuple[Submission, Marking]:
            worker = idle.get()
            try:
                return submission, self._mark(submission.files, worker, submission)
            finally:
                idle.put(worker)

        with ExitStack() as stack:
            workers = [stack.enter_context(self.open_worker()) for _ in range(self.jobs)]
            for worker in workers:
                idle.put(worker)
            pool = ThreadPoolExecutor(self.jobs)
            try:
                for done in as_completed([pool.submit(mark_one, each) for each in submissions]):
                    yield done.result()
            finally:
                for worker in workers:
                    worker.is_cancelled = True
                pool.shutdown(cancel_futures=True)

    def open_worker(self) -> AbstractContextManager[WorkerProcess]:
        """Unless it was started early, the worker's process starts with its first notebook."""
        return closing(
            self.started.pop() if self.started else WorkerProcess(self.sandbox, self.private)
        )

    @contextmanager
    def starting_workers(self) -> Iterator[None]:
        """Let workers load while the caller reads the download. They get no student's code yet."""
        try:
            for _ in range(min(self.jobs, STARTED_EARLY) if self.sandbox.is_complete else 0):
                self.started.append(WorkerProcess(self.sandbox, self.private))
                self.started[-1].launch()
            yield
        finally:
            while self.started:
                self.started.pop().close()

    def digest(self) -> str:
        """A digest of everything but the submission that a settled mark can depend on."""
        wanted = [each.name for each in self.wanted]
        settings = self.seed, wanted, self.sandbox.program, sys.version, course_data()
        digest = hashlib.sha256(ascii(settings).encode())
        for path in [*package_files(), *paths_in(EXERCISES).values(), *self.private]:
            digest.update(path.read_bytes())
        for files in self.handout.files.values():
            digest.update(b"".join(files.values()))
        return digest.hexdigest()

    def _find_work(self, files: Sequence[File], wanted: Sequence[Exercise]) -> FoundWork:
        return find_work(files, list(self.exercises.values()), wanted, self.handout, self.notebooks)

    def _mark(
        self, given: Sequence[File] | Work, worker: WorkerProcess, owner: Submission | None = None
    ) -> Marking:
        """Oral questions are drawn only in a class run, which knows the work's `owner`."""
        for _ in range(TRIES):
            try:
                if isinstance(given, Work):
                    works, problems = [given], list[str]()
                else:
                    works, problems, _ = self._find_work(given, self.wanted)
                marks = [mark_work(lay_out(work), worker, self.seed) for work in works]
                for work, mark in zip(works, marks, strict=True):
                    if owner:
                        _add_oral_questions(mark, work, owner)
                return Marking(exercises=marks, review=problems)
            except (CannotStart, InterruptedError):
                raise
            except Exception as error:  # one strange submission must not stop the class
                worker.close()
                cause = _described(error)
        reason = f"Marking failed on our side ({cause}). This is no mark. Run the command again."
        return Marking(review=[reason], is_our_failure=True)


def package_files() -> list[Path]:
    """The files of the three packages, without caches and the course that a wheel carries."""
    found = []
    for package in PACKAGES:
        for parent, folders, names in os.walk(package):
            folders[:] = set(folders) - {"__pycache__", "bundled"}
            found += [os.path.join(parent, name) for name in names]  # noqa: PTH118  it is faster
    return list(map(Path, sorted(found)))


def _add_oral_questions(mark: ExerciseMark, work: Work, owner: Submission) -> None:
    """The questions are saved with the mark, so that showing them needs no exercise."""
    if not (mark.gradable and work.exercise.oral):
        return
    random = Random(ascii((owner.id, owner.digest)))
    handed_in = HandedIn(mark.results, mark.written | work.side_files, random)
    try:
        mark.oral = oral_questions(work.exercise.oral, handed_in)
    except Exception as error:  # the mark does not depend on them
        mark.review.append(
            f"No oral questions could be drawn from this work ({_described(error)})."
        )


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:200]}"
