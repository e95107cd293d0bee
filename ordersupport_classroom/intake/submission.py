"""A submission is what one student, or one group, handed in."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.notebook import is_notebook

AFTER_ALL_DATES = 10**18


@dataclass
class Submission:
    id: str
    name: str
    source: str = "folder"  # or canvas, moodle, blackboard, brightspace
    late: bool = False
    files: list[File] = field(default_factory=list)  # named as the student named them
    return_as: str = ""  # the name by which the LMS gives a feedback page to this student
    attempt: str = ""  # when it was handed in, as 2026-10-03-15-44-00, where the name says
    other_ids: list[str] = field(default_factory=list)  # by which the sheet may know it
    uploads: list[str] = field(default_factory=list)  # Canvas's ids of its files
    is_id_sure: bool = True  # a Canvas quiz runs the name and the id together
    origin: str = ""  # its names in the download
    evidence: str = ""  # why we take it to be the work of this id
    names_nobody: bool = False  # the id is a general name, such as "late" or the exercise's
    notes: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)
    digest: str = ""  # of its files
    has_copy: bool = True  # if not, only its saved mark is left

    @property
    def ids(self) -> list[str]:
        """Every id under which a decision on this student may have been made."""
        return list(dict.fromkeys([self.id, *self.other_ids]))

    @property
    def has_work(self) -> bool:
        return any(map(could_be_work, self.files))


def could_be_work(file: File) -> bool:
    with suppress(OSError):  # marking reports that
        return file.is_zip or is_notebook(file)
    return True


def latest_of(attempts: Sequence[Submission]) -> Submission:
    """A later attempt replaces an earlier one, unless it has no notebook. Then it adds to it."""
    current = attempts[0]
    for later in attempts[1:]:
        if current.files and later.digest and later.digest == current.digest:
            current = replace(later, notes=current.notes)
        elif not current.files:
            current = later
        elif later.has_work:
            note = "An earlier attempt was handed in too. The latest one is marked."
            current = replace(later, notes=[*later.notes, note])
        elif later.files:
            added = ", ".join(file.path for file in later.files)
            current = with_files_of(current, later)
            current.notes.append("The files of a later attempt were added to an earlier one.")
            current.review.append(f"A later attempt has no notebook. It adds: {added}.")
    return current


def with_files_of(first: Submission, second: Submission) -> Submission:
    """The second's files count as the later ones."""
    later = [replace(file, saved=(AFTER_ALL_DATES, *file.saved)) for file in second.files]
    return replace(
        first,
        files=[*first.files, *later],
        late=first.late or second.late,
        attempt=max(first.attempt, second.attempt),
        notes=[*first.notes, *second.notes],
        review=[*first.review, *second.review],
        digest=digest_of([*first.files, *later]),
    )


def digest_of(files: Sequence[File]) -> str:
    """Dates change with each download, so only their order counts: it says which copy is marked.

    The instructor's sheet holds the start of this digest, so it must never change.
    """
    digest = hashlib.sha256()
    for file in sorted(files, key=lambda file: (file.plain_name, file.saved, file.parts)):
        digest.update(ascii((file.parts, file.size)).encode())
        with suppress(BadFile, OSError):  # marking gives the reason
            digest.update(file.read())
    return digest.hexdigest()
