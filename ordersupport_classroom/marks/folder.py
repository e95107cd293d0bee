"""A marks folder belongs to one assignment, and to one command at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from ordersupport.storage.jsonfile import BadFile, read_json, write_json
from ordersupport_classroom.marks.archive import Archive
from ordersupport_classroom.marks.first_release import Results, students_in
from ordersupport_classroom.marks.results import SavedMarks
from ordersupport_classroom.marks.sheet import TYPED

VERSION = 1
RESULTS, MARKS, CLASS_PAGE = "results.json", "marks.csv", "class.html"
SHEET, GRADEBOOK = "your_marks.csv", "gradebook_filled.csv"
FEEDBACK, FEEDBACK_ZIP = "feedback", "feedback.zip"
SAVED, RECORD, OUTLINES, LOCK = ".saved", ".assignment.json", ".exercises.json", ".lock"
LOCK_SECONDS = 1  # long enough to wait for the marking page, which locks for one request
OUTPUT_FILES = (GRADEBOOK, FEEDBACK_ZIP, MARKS, CLASS_PAGE, RESULTS)


@dataclass
class Assignment:
    """What the folder remembers from one run to the next."""

    version: int = VERSION
    exercises: list[str] = field(default_factory=list)  # those that count
    are_named: bool = False  # by --exercise, and not by what most of the class handed in
    seen: list[str] = field(default_factory=list)  # all that most of a download ever had
    column: str = ""  # the gradebook's heading
    due: datetime | None = None
    groups: dict[str, list[str]] = field(default_factory=dict)
    headings: dict[str, bool] = field(default_factory=dict)  # the sheet's; True if it had entries
    maxima: dict[str, float] = field(default_factory=dict)  # only until the sheet has them
    pages: list[str] = field(default_factory=list)  # those in feedback/ that are ours


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks, self.archive = SavedMarks(path / SAVED), Archive(path / SAVED)
        self.export_copy = path / SAVED / "export.csv"
        self.outlines = path / OUTLINES
        self.assignment = Assignment()
        if (path / RECORD).exists():
            self.assignment = read_json(
                path / RECORD, Assignment, "an assignment's record", VERSION
            )
        elif (path / RESULTS).exists():
            self._upgrade()

    def save(self) -> None:
        content = TypeAdapter(Assignment).dump_python(self.assignment, mode="json")
        write_json(self.path / RECORD, content)

    def remove_outputs(self) -> None:
        """Before anything changes, so that a run that fails leaves nothing that looks current."""
        for name in OUTPUT_FILES:
            (self.path / name).unlink(missing_ok=True)
        for name in self.assignment.pages:
            (self.path / FEEDBACK / Path(name).name).unlink(missing_ok=True)

    def _upgrade(self) -> None:
        """A folder of the first release has only its outputs to say what it was for."""
        results = _results_in(self.path)
        self.archive.add(students_in(results, self.path / FEEDBACK_ZIP), None)
        self.assignment = Assignment(
            exercises=results.exercises(),
            seen=results.exercises(),
            headings=dict.fromkeys(TYPED, False) | results.question_headings(),
            maxima={each.id: each.max_score for each in results.students},
            pages=[Path(each.feedback).name for each in results.students],
        )
        self.save()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system drops the lock however the command ends."""
    try:
        lock = FileLock(path / LOCK, timeout=LOCK_SECONDS).acquire()
    except Timeout:
        raise BadFile(f"Another command is using {path}. Wait for it to end.") from None
    with lock:
        yield


@contextmanager
def opened(path: Path) -> Iterator[Folder]:
    path.mkdir(parents=True, exist_ok=True)
    with locked(path):
        yield Folder(path)


def check_destination(out: Path, given: Sequence[Path]) -> None:
    """Nothing of the instructor's may stand where we write. `given` starts with the submissions."""
    ours = [(out / name).resolve() for name in (*OUTPUT_FILES, FEEDBACK)]
    if out.is_file() or out.resolve() == given[0].resolve():
        raise BadFile(f"The marks cannot go into {out}. Give --out a folder of its own.")
    for path in given:
        if path.resolve() in ours:
            raise BadFile(f"{path} would be written over. Move it, or choose another --out.")
    if not is_graded(out) and (taken := next(filter(Path.exists, ours), None)):
        raise BadFile(f"{taken} is not from an earlier run. Move it, or choose another --out.")


def is_graded(out: Path) -> bool:
    with suppress(BadFile):
        return (out / RECORD).exists() or (out / SAVED).is_dir() or bool(_results_in(out))
    return False


def _results_in(out: Path) -> Results:
    return read_json(out / RESULTS, Results, "the results of a run", VERSION)
