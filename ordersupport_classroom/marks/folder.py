"""A marks folder belongs to one assignment, and to one command at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from ordersupport.storage.jsonfile import BadFile, read_json, write_json
from ordersupport_classroom.gradebooks.export import Export
from ordersupport_classroom.gradebooks.reading import read_export
from ordersupport_classroom.marks.archive import SubmissionArchive
from ordersupport_classroom.marks.results import SavedMarks
from ordersupport_classroom.marks.roster import Roster
from ordersupport_classroom.marks.sheet import Sheet

VERSION = 1
RESULTS, MARKS, CLASS_PAGE = "results.json", "marks.csv", "class.html"
SHEET, GRADEBOOK = "your_marks.csv", "gradebook_filled.csv"
FEEDBACK, FEEDBACK_ZIP = "feedback", "feedback.zip"
SAVED, RECORD, EXERCISES, LOCK = ".saved", ".assignment.json", ".exercises.json", ".lock"
CHANGE_LOG = f"{SAVED}/changes.jsonl"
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
    maxima: dict[str, float] = field(default_factory=dict)  # see `older_folders`
    pages: list[str] = field(default_factory=list)  # those in feedback/ that are ours


@dataclass
class WrittenExercise:
    name: str
    written: dict[str, float | None]  # the mark for each written answer


@dataclass
class WrittenTotal:
    """One student in results.json, with the fields that every release has written."""

    id: str
    name: str
    max_score: float
    late: bool
    feedback: str
    exercises: list[WrittenExercise]
    score: float | None = None


@dataclass
class WrittenResults:
    version: int
    students: list[WrittenTotal]


class MarksFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks, self.archive = SavedMarks(path / SAVED), SubmissionArchive(path / SAVED)
        self.export_copy = path / SAVED / "export.csv"
        self.exercises_path = path / EXERCISES
        self.assignment = Assignment()
        if (record := path / RECORD).exists():
            self.assignment = read_json(record, Assignment, "an assignment's record", VERSION)
        self._sheet: Sheet | None = None

    def sheet(self) -> Sheet:
        """The instructor's sheet. It is read again only if they have saved it since."""
        if not (self._sheet and self._sheet.is_current):
            self._sheet = Sheet(self.path / SHEET, self.assignment.headings)
        return self._sheet

    def roster(self, export: Export | None = None) -> Roster:
        """All who have handed in. With no `export`, the last one still says who is who."""
        assignment = self.assignment
        if not export:
            with suppress(BadFile):  # there is none, or it is one that could not be filled in
                export = read_export(self.export_copy, assignment.column)
        handed_in, owners = self.archive.submissions(), self.sheet().owners()
        return Roster(handed_in, export, owners, assignment.groups, assignment.due)

    def save(self) -> None:
        content = TypeAdapter(Assignment).dump_python(self.assignment, mode="json")
        write_json(self.path / RECORD, content)

    def remove_outputs(self) -> None:
        """A run calls this first, so that if it fails it leaves nothing that looks current."""
        for name in OUTPUT_FILES:
            (self.path / name).unlink(missing_ok=True)
        for name in self.assignment.pages:
            (self.path / FEEDBACK / Path(name).name).unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock the folder. The system drops the lock however the command ends."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK, timeout=LOCK_SECONDS).acquire()
    except Timeout:
        raise BadFile(f"Another command is using {path}. Wait for it to end.") from None
    with lock:
        yield


def check_destination(out: Path, given: Sequence[Path]) -> None:
    """Refuse to write over the instructor's own files. `given` starts with the submissions."""
    ours = [(out / name).resolve() for name in (*OUTPUT_FILES, FEEDBACK)]
    if out.is_file() or out.resolve() == given[0].resolve():
        raise BadFile(f"The marks cannot go into {out}. Give --out a folder of its own.")
    for path in given:
        if path.resolve() in ours:
            raise BadFile(f"{path} would be written over. Move it, or choose another --out.")
    if not is_graded(out) and (taken := next(filter(Path.exists, ours), None)):
        raise BadFile(f"{taken} is not from an earlier run. Move it, or choose another --out.")


def is_graded(out: Path) -> bool:
    """Whether a run has used this folder. In the oldest, only the outputs show that."""
    if (out / RECORD).exists() or (out / SAVED).is_dir():
        return True
    try:
        read_totals(out)
    except BadFile:
        return False
    return True


def read_totals(out: Path) -> list[WrittenTotal]:
    """The totals as the last run wrote them."""
    return read_json(out / RESULTS, WrittenResults, "the results of a run", VERSION).students
