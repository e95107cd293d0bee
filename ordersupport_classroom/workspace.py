"""A student's own copy of the course, which an upgrade may add to but never overwrite."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

from ordersupport.storage.files import write_file
from ordersupport.storage.folders import COURSE_ROOT, WORKSPACE_MARKER
from ordersupport.storage.jsonfile import BadFile, read_json, write_json

VERSION = 1
FOLDERS = ("notebooks", "exercises", "data")


class Action(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    CURRENT = "already up to date"
    KEPT = "changed by you and kept"
    KEPT_OUTDATED = "kept, though the course has another version"


@dataclass
class WorkspaceManifest:
    format: Literal["ordersupport.workspace"] = "ordersupport.workspace"
    version: Literal[1] = 1
    # The SHA-256 of each file as we last wrote it. A file that differs is the student's work.
    files: dict[str, str] = field(default_factory=dict)


def write_workspace(folder: Path, source: Path = COURSE_ROOT) -> dict[str, Action]:
    """Make `folder` a workspace, or bring it up to date. Returns what was done with each file."""
    _check_destination(folder, source)
    manifest = read_manifest(folder)
    actions = {}
    try:
        for name in course_files(source):
            content, target = (source / name).read_bytes(), folder / name
            actions[name] = _action_for(target, _sha256(content), manifest.files.get(name))
            if actions[name] in (Action.ADDED, Action.UPDATED):
                write_file(target, content)  # half a file would look like the student's work
            if actions[name] not in (Action.KEPT, Action.KEPT_OUTDATED):
                manifest.files[name] = _sha256(content)
        write_json(folder / WORKSPACE_MARKER, asdict(manifest))
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.strerror else error
        raise OSError(
            f"Cannot make the workspace: {cause}. "
            "Move that out of the way or choose another folder, and run this again."
        ) from None
    return actions


def course_files(source: Path = COURSE_ROOT) -> Iterator[str]:
    """What a workspace holds, as paths with forward slashes. Checkpoints and caches stay behind."""
    for folder in FOLDERS:
        for path in sorted((source / folder).rglob("*")):
            name = path.relative_to(source)
            if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in name.parts):
                yield name.as_posix()


def read_manifest(folder: Path) -> WorkspaceManifest:
    path = folder / WORKSPACE_MARKER
    if not path.exists():
        return WorkspaceManifest()
    try:
        return read_json(path, WorkspaceManifest, "a workspace's manifest", VERSION)
    except BadFile as error:
        raise BadFile(f"{error} Or delete it: that removes none of your own files.") from None


def _check_destination(folder: Path, source: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Name a folder for the workspace.")
    folder, source = folder.resolve(), source.resolve()
    if folder == source or any(folder.is_relative_to(source / name) for name in FOLDERS):
        raise ValueError(f"{folder} contains the course's own files. Name a folder somewhere else.")


def _action_for(target: Path, newest: str, last_written: str | None) -> Action:
    if not (target.exists() or target.is_symlink()):
        return Action.ADDED  # so deleting a file is how a student starts it afresh
    found = _sha256(target.read_bytes()) if target.is_file() else "not a file"
    if found == newest:
        return Action.CURRENT
    if found == last_written and not target.is_symlink():
        return Action.UPDATED
    return Action.KEPT if newest == last_written else Action.KEPT_OUTDATED


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
