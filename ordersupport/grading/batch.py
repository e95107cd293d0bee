"""Marks many submissions at once. Each result is saved as it arrives, to be used again."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import all_exercises, load_exercise
from ordersupport.grading.archives import File
from ordersupport.grading.downloads import Submission
from ordersupport.grading.lane import CannotStart, Lane
from ordersupport.grading.marking import mark_work
from ordersupport.grading.marks import GRADING_SEED, VERSION, Marking
from ordersupport.grading.sandbox import PACKAGE, Sandbox
from ordersupport.grading.work import RELEASED, Work, find_work, plain_name
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile, read_json, write_json

Found = tuple[list[Work], list[str]]  # the work to mark, and the problems for a person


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

    def mark(self, files: Sequence[File]) -> Marking:
        """One student's files, exactly as a class run marks them."""
        with closing(Lane(self.sandbox, self.private)) as lane:
            return self._mark(self._find(files), lane)

    def mark_all(self, submissions: Iterable[Submission], saved: "SavedMarks") -> Iterator[bool]:
        """Mark into `saved`. Yields once for each submission: whether it had to be run."""
        checks = self._checks_digest()
        lanes = [Lane(self.sandbox, self.private) for _ in range(self.jobs)]
        idle: SimpleQueue[Lane] = SimpleQueue()
        for lane in lanes:
            idle.put(lane)

        def in_a_lane(student: str, digest: str, found: Found) -> bool:
            lane = idle.get()
            try:
                marking = self._mark(found, lane)
            finally:
                idle.put(lane)
            marking.submission, marking.checks = digest, checks if marking.exercises else ""
            saved.save(student, marking)
            return True

        running: set[Future[bool]] = set()
        pool = ThreadPoolExecutor(self.jobs)
        try:
            for submission in submissions:
                digest, earlier = _files_digest(submission.files), saved.load(submission.id)
                if (earlier.submission, earlier.checks) == (digest, checks):
                    yield False
                    continue
                found = self._find(submission.files)  # parsing is not safe on several threads
                running.add(pool.submit(in_a_lane, submission.id, digest, found))
                if len(running) >= 2 * self.jobs:  # reading no further ahead keeps memory flat
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (each.result() for each in done)
            yield from (each.result() for each in running)
        finally:
            for lane in lanes:
                lane.is_cancelled = True
            pool.shutdown(cancel_futures=True)
            for lane in lanes:
                lane.close()

    def _find(self, files: Sequence[File]) -> Found:
        try:
            return find_work(files, list(self.exercises.values()), self.wanted)
        except Exception as error:  # one strange submission must not stop the class
            return [], [_unexpected(error)]

    def _mark(self, found: Found, lane: Lane) -> Marking:
        works, problems = found
        try:
            marks = [mark_work(work, lane, self.seed) for work in works]
        except (CannotStart, InterruptedError):
            raise
        except Exception as error:
            lane.close()
            return Marking(review=[*problems, _unexpected(error)])
        return Marking(exercises=marks, review=problems)

    def _checks_digest(self) -> str:
        """Of everything but the submission that a mark can depend on."""
        wanted = [each.name for each in self.wanted]
        settings = self.seed, wanted, self.sandbox.program, sys.version
        digest = hashlib.sha256(ascii(settings).encode())
        course = [*PACKAGE.rglob("*.py"), *(COURSE_ROOT / "data").rglob("*"), *RELEASED.glob("*")]
        for path in filter(Path.is_file, [*sorted(course), *self.private]):
            digest.update(path.read_bytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class SavedMarks:
    folder: Path

    def save(self, student: str, marking: Marking) -> None:
        write_json(self._path(student), marking.model_dump())

    def load(self, student: str) -> Marking:
        try:
            return read_json(self._path(student), Marking, "a saved mark", VERSION)
        except BadFile:  # it is missing or damaged, and marking again makes a new one
            return Marking()

    def _path(self, student: str) -> Path:
        return self.folder / f"{hashlib.sha256(ascii(student).encode()).hexdigest()[:24]}.json"


def _unexpected(error: Exception) -> str:
    return f"Marking failed with {type(error).__name__}: {str(error)[:200]}. A person must mark it."


def _files_digest(files: Sequence[File]) -> str:
    """Dates change with each download, so only their order counts: it says which copy is marked."""
    digest = hashlib.sha256()
    for file in sorted(files, key=lambda file: (plain_name(file), file.saved, file.parts)):
        digest.update(ascii((file.parts, file.size)).encode())
        with suppress(BadFile):  # marking gives the reason
            digest.update(file.read())
    return digest.hexdigest()
