"""What a workspace remembers: which version of each file it was given, and that version's bytes."""

import gzip
import re
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ordersupport.storage.files import write_file
from ordersupport.storage.folders import WORKSPACE_MARKER
from ordersupport.storage.jsonfile import BadFile, parse_json, read_json, write_json
from ordersupport_classroom.file_sets import sha256, unzipped

VERSION = 1
FOLDERS = ("notebooks", "exercises", "data")
CONTENTS = "contents.ipynb"  # only a course other than ours has it
WITHDRAWN = "withdrawn"
HISTORY = Path(".ordersupport-history", f"v{VERSION}")  # hidden, so the grader does not read it
# The course's files in each earlier release.
RELEASES = Path(__file__).parent.parent / "intake" / "releases"

# An updated notebook names its base in its own metadata. So the name is right even after an
# interruption, and after a tab that was open has saved the earlier notebook over the new one.
STAMP = "ordersupport_workspace"


@dataclass
class WorkspaceManifest:
    format: Literal["ordersupport.workspace"] = "ordersupport.workspace"
    version: Literal[1] = 1
    # The SHA-256 of the course's version that each file is based on, unless it has a STAMP.
    files: dict[str, str] = field(default_factory=dict)
    course: str = ""  # what --course was


def read_manifest(folder: Path) -> WorkspaceManifest:
    path = folder / WORKSPACE_MARKER
    if not path.exists():
        return WorkspaceManifest()
    try:
        return read_json(path, WorkspaceManifest, "a workspace's manifest", VERSION)
    except BadFile as error:
        raise BadFile(f"{error} Or delete it: that removes none of your own files.") from None


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        manifest = read_manifest(folder)
        self.given, self.course = manifest.files, manifest.course

    def save(self) -> None:
        manifest = WorkspaceManifest(files=self.given, course=self.course)
        write_json(self.folder / WORKSPACE_MARKER, asdict(manifest))

    def keep_original(self, content: bytes) -> None:
        path = self._path("originals", f"{sha256(content)}.gz")
        if not path.exists():
            write_file(path, gzip.compress(content, compresslevel=1, mtime=0))

    def base_of(self, name: str, content: bytes) -> bytes | None:
        """The course's version that the student's file, which now has `content`, was made from."""
        stamp = _stamp_in(content) if name.endswith(".ipynb") else {}
        if isinstance(stamp.get("version"), int) and stamp["version"] > VERSION:
            raise BadFile(f"A newer release has updated {name}. Upgrade ordersupport.")
        unstamped = self.given.get(name, sha256(content))  # with no entry, it may be untouched
        return self._original(stamp.get("base")) or self._original(unstamped)

    def back_up(self, name: str, content: bytes) -> None:
        write_file(self._path("backups", sha256(content)[:12], name), content)

    def note_merge(self, result: bytes, course: bytes) -> None:
        """Call this first. If the update then stops, the next one does not merge a second time."""
        write_file(self._path("merges", sha256(result + course)), b"")

    def is_merge(self, content: bytes, course: bytes) -> bool:
        return self._path("merges", sha256(content + course)).exists()

    def _original(self, digest: object) -> bytes | None:
        """The course's file with this SHA-256. Releases before 2.0 kept none in the workspace."""
        if not (isinstance(digest, str) and re.fullmatch("[0-9a-f]{64}", digest)):
            return None
        with suppress(OSError, EOFError, zlib.error):
            return gzip.decompress(self._path("originals", f"{digest}.gz").read_bytes())
        return _released().get(digest)

    def _path(self, *parts: str) -> Path:
        return self.folder.joinpath(HISTORY, *parts)


def stamp_for(course: bytes) -> dict[str, object]:
    return {STAMP: {"version": VERSION, "base": sha256(course)}}


def _stamp_in(content: bytes) -> dict[str, Any]:
    with suppress(ValueError, LookupError, TypeError):
        return dict(parse_json(content)["metadata"][STAMP])
    return {}


@cache
def _released() -> dict[str, bytes]:
    releases = (unzipped(path.read_bytes()) for path in RELEASES.glob("*.zip"))
    return {sha256(content): content for files in releases for content in files.values()}
