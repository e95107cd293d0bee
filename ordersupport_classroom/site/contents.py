"""The files that a student sees, and what the page needs in order to update its stored copies."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ordersupport.storage.files import write_file
from ordersupport.storage.folders import PACKAGES_FOLDER
from ordersupport.storage.jsonfile import parse_json, write_json
from ordersupport_classroom.file_sets import Files, sha256, unzipped, zipped
from ordersupport_classroom.notebook_file import source_of, tags_of
from ordersupport_classroom.release import digest_of
from ordersupport_classroom.site.python import write_named_by_content
from ordersupport_classroom.site.updating import COURSE, KEY, RELEASED
from ordersupport_classroom.syllabus import Course, student_files
from ordersupport_classroom.workspace import write_workspace
from ordersupport_classroom.workspace.history import RELEASES

VERSION = 1
TAGS = ("needs-process", "needs-package", "needs-network", "needs-threads")
GUIDE = Path(__file__).with_name("page") / "help.md"
FIRST_SITE = RELEASES / "1.1.0.zip"  # its pages kept no record of what a student was given
# The modules that an update runs. A first visit does not download them.
UPDATER = (
    "merging/*.py",
    "workspace/*.py",
    "site/updating.py",
    "file_sets.py",
    "notebook_file.py",
    "release.py",
    "unmarked.py",
)


def site_files(course: Course) -> dict[str, bytes]:
    """The desktop's files. Only a notebook with a cell that cannot run here is changed."""
    return {
        name: _with_saved_outputs(name, content) if name.endswith(".ipynb") else content
        for name, content in student_files(course).items()
    }


def write_contents(folder: Path, files: Files) -> None:
    write_workspace(folder, files, keep_originals=False)
    write_file(folder / GUIDE.name, GUIDE.read_bytes())


def write_listing(site: Path, files: Files, first: str, python: Mapping[str, Any]) -> None:
    """course.json, which page/course.js reads, and the archive that page/worker.js unpacks."""
    released = unzipped(FIRST_SITE.read_bytes())
    modules = (
        p for each in UPDATER for p in PACKAGES_FOLDER.glob(f"ordersupport_classroom/{each}")
    )
    archive = {path.relative_to(PACKAGES_FOLDER).as_posix(): path.read_bytes() for path in modules}
    archive |= {f"{COURSE}/{name}": content for name, content in files.items()}
    archive |= {f"{RELEASED}/{name}": content for name, content in released.items()}
    archive_name = write_named_by_content(site, "update", ".zip", zipped(archive))
    listing = {
        "version": VERSION,
        "first": first,
        "files": {name: sha256(content) for name, content in files.items()},
        "released": {name: sha256(content) for name, content in released.items()},
        "update": {**python, "archive": archive_name},
    }
    write_json(site / "course.json", listing)


def _with_saved_outputs(name: str, content: bytes) -> bytes:
    """A running cell loses its outputs, but its metadata is sent to the kernel."""
    notebook, is_changed = parse_json(content), False
    for number, cell in enumerate(notebook["cells"], 1):
        for tag in (tag for tag in tags_of(cell) if tag.startswith("needs-")):
            if tag not in TAGS:
                raise ValueError(
                    f"{name}, cell {number}: change {tag} to one of {', '.join(TAGS)}."
                )
            is_changed = True
            cell["metadata"][KEY] = {
                "needs": tag.removeprefix("needs-"),
                "source": digest_of(source_of(cell).strip()),
                "outputs": cell.get("outputs", []),
            }
    return json.dumps(notebook, indent=1).encode() if is_changed else content
