"""The marks folder's own copy of all that was handed in, so that a late file adds to the class."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile, read_json, write_json
from ordersupport_classroom.intake.archives import ONE_STUDENT, File, unreadable
from ordersupport_classroom.intake.submission import Submission, digest_of, latest_of

VERSION = 1


@dataclass
class KeptFile:
    parts: tuple[str, ...]
    size: int
    saved: tuple[int, ...]
    sha256: str = ""
    damage: str = ""  # why it cannot be read
    failure: str = ""  # why we could not get at it, which says nothing about the file


@dataclass
class KeptVersion:
    """What one download, folder or file held for one student."""

    origin: str  # a digest of its path; empty in a placeholder, which has no files
    facts: dict[str, Any]  # a Submission, without its files
    files: list[KeptFile]


@dataclass
class ArchiveIndex:
    version: int = VERSION
    students: dict[str, list[KeptVersion]] = field(default_factory=dict)  # the latest last


class SubmissionArchive:
    def __init__(self, folder: Path) -> None:
        self._path, self._files = folder / "submissions.json", folder / "files"
        self._index = ArchiveIndex()
        if self._path.exists():
            self._index = read_json(self._path, ArchiveIndex, "a list of submissions", VERSION)

    def add(self, submissions: Sequence[Submission], source: Path | None) -> None:
        """New work becomes a student's latest. Adding an old download again changes nothing."""
        origin = hashlib.sha256(ascii(source.resolve()).encode()).hexdigest()[:16] if source else ""
        for submission in submissions:
            version = self._keep(submission, origin)
            versions = self._index.students.setdefault(submission.id, [])
            digests = [each.facts["digest"] for each in versions]
            digest = version.facts["digest"]
            from_here = [each.facts["digest"] for each in versions if each.origin == origin]
            # A source whose content has changed is new, even if it has gone back to older files.
            is_known = digest in (from_here or digests)
            versions.insert(digests.index(digest) + 1 if is_known else len(versions), version)
            versions[:] = [v for v in versions if v is version or v.origin not in (origin, "")]
            for former in {*submission.other_ids} - {submission.id}:
                self._drop_if_placeholder(former)
        write_json(self._path, TypeAdapter(ArchiveIndex).dump_python(self._index))
        self._remove_unused_files()

    def submissions(self) -> list[Submission]:
        found = []
        for versions in self._index.students.values():
            attempts = [self._restored(each) for each in versions]
            if all(each.attempt for each in attempts):
                attempts.sort(key=lambda each: each.attempt)
            found.append(latest_of(attempts))
        return found

    def _keep(self, submission: Submission, origin: str) -> KeptVersion:
        files = submission.files
        try:
            ONE_STUDENT.enforce("This submission", len(files), sum(each.size for each in files))
        except BadFile as error:
            files = [unreadable(["*"], error)]
        kept = [self._keep_file(file) for file in files]
        if files:
            submission = replace(submission, digest=digest_of([*map(self._file, kept)]))
        facts = {each.name: getattr(submission, each.name) for each in fields(Submission)}
        del facts["files"]
        return KeptVersion(origin, facts, kept)

    def _keep_file(self, file: File) -> KeptFile:
        kept = KeptFile(file.parts, file.size, file.saved)
        try:
            content = file.read()
        except BadFile as error:
            return replace(kept, damage=str(error))
        except OSError as error:
            return replace(kept, failure=f"{file.path} could not be opened: {error.strerror}")
        kept.sha256 = hashlib.sha256(content).hexdigest()
        if not (self._files / kept.sha256).exists():
            write_file(self._files / kept.sha256, content)
        return kept

    def _restored(self, version: KeptVersion) -> Submission:
        return Submission(**version.facts, files=[*map(self._file, version.files)])

    def _file(self, kept: KeptFile) -> File:
        if kept.sha256:
            return File(kept.parts, kept.size, kept.saved, (self._files / kept.sha256).read_bytes)
        error = BadFile(kept.damage) if kept.damage else OSError(kept.failure)
        return unreadable(kept.parts, error, kept.size)

    def _drop_if_placeholder(self, student: str) -> None:
        """A placeholder under another id of the same student gives way to their real files."""
        if all(not each.origin for each in self._index.students.get(student, [])):
            self._index.students.pop(student, None)

    def _remove_unused_files(self) -> None:
        versions = (each for some in self._index.students.values() for each in some)
        used = {file.sha256 for version in versions for file in version.files}
        for path in self._files.glob("*"):
            if path.name not in used:
                path.unlink()
