"""The kinds of event in a marks folder's record."""

from datetime import datetime

from pydantic import BaseModel, Field

from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.saved_exercises import SavedExercise, SavedHandout

Value = float | str | None  # of a decision; None removes the one before it


def version_of(digest: str) -> str:
    """A short name for some files. The letter keeps a spreadsheet from reading it as a number."""
    return f"v{digest[:8]}"


class Event(BaseModel):
    number: int = Field(default=0, exclude=True)  # its place in the record
    time: datetime = Field(default=datetime.min, exclude=True)


class KeptFile(BaseModel):
    parts: tuple[str, ...]
    size: int
    saved: tuple[int, ...]
    sha256: str = ""
    damage: str = ""  # why it cannot be read
    failure: str = ""  # why we could not get at it, which says nothing about the file


class HandIn(Event):
    """What one download, folder or file held for one student."""

    origin: str  # the path that was graded
    facts: Submission  # without its files
    files: list[KeptFile]
    first_id: str = ""  # the id that it came with, if other work had that already

    @property
    def id(self) -> str:
        return self.facts.id

    @property
    def version(self) -> str:
        return version_of(self.facts.digest)


class Checked(Event):
    student: str
    marking: Marking


class Entry(Event):
    """One decision. It has the number and the time of its change."""

    student: str
    field: str  # a column of the sheet
    value: Value
    on: str  # the version of the work that it was made on
    revision: str | None = None  # of the sheet's row, if it was typed there
    unseen: Value = None  # a newer decision, which that row did not show and which this replaced


class Change(Event):
    """Decisions that were made together."""

    what: str
    place: str = ""  # the address on the marking page; empty for the sheet
    entries: list[Entry]
    undoes: int = 0


class Settings(Event):
    exercises: list[str] = []  # those that count
    are_named: bool = False  # by --exercise, and not by what most of the class handed in
    seen: list[str] = []  # all that most of a download ever had
    outlines: list[SavedExercise] = []
    handout: SavedHandout = {}
    checks: dict[str, str] = {}  # each file's digest, by its path
    course: str = ""  # as --course takes it
    course_checks: list[str] = []  # the digests of the checks that it names
    seed: int | None = None
    gradebook: str = ""  # the digest of the LMS's export, which is among the record's files
    gradebook_name: str = ""
    column: str = ""
    groups: dict[str, list[str]] = {}
    due: datetime | None = None
    no_sandbox: str = ""  # a digest of the machine and the folder for which it was allowed
    solutions: str = ""
    said: list[str] = []  # how these differ from the settings before, in words


class ExportedMark(BaseModel):
    label: str
    student: str
    mark: str
    facts: dict[str, str] = {}  # what the mark was made of
    reasons: list[str] = []  # why it differed from the export before


class Export(Event):
    """The outputs are about to be replaced. `marks` has only those that differ from before."""

    marks: dict[str, ExportedMark | None]  # by row of the gradebook, or by student without one
    files: list[str]
    tables: list[str] = []  # the digests of its CSV files, by which we know one that was edited


class Reported(Event):
    """The outputs were replaced, and the instructor was told what changed."""


class SheetCopy(Event):
    """The sheet as we wrote it, or as the instructor saved it. Theirs is among the files."""

    sha256: str
    columns: list[str]
    is_ours: bool = True


class Upgraded(Event):
    """The events before this one came from a folder of an earlier release."""


KINDS = {kind.__name__: kind for kind in Event.__subclasses__()}
