"""The files that a student sees: a workspace, as `ordersupport new` writes it, with no answers."""

import shutil
from pathlib import Path

from ordersupport.storage.jsonfile import write_json
from ordersupport.storage.text import read_text
from ordersupport_classroom.release import (
    MANIFEST,
    digest_of,
    is_untouched,
    read_notebook,
    released_digests,
    source_of,
)
from ordersupport_classroom.workspace import course_files, write_workspace

VERSION = 1
KEY = "ordersupport_site"  # in the metadata of a notebook, and of a cell
TAGS = ("needs-process", "needs-package", "needs-network", "needs-threads")
GUIDE = Path(__file__).with_name("page") / "help.md"


def refuse_answers(course: Path) -> None:
    """An instructor who has tried an exercise in place would otherwise publish the answers."""
    names = [name for name in course_files(course) if name.startswith("exercises/")]
    if worked := [name for name in names if _is_worked_in(course, name)]:
        raise ValueError(
            f"These files in {course} are not as released, and may hold answers: "
            f"{', '.join(worked)}. Move them out, run `ordersupport release`, and build again."
        )


def write_contents(folder: Path, course: Path) -> None:
    files = {name: (course / name).read_bytes() for name in course_files(course)}
    for name in write_workspace(folder, files, keep_originals=False):
        if name.endswith(".ipynb"):
            _prepare(folder / name, name)
    shutil.copyfile(GUIDE, folder / GUIDE.name)


def _is_worked_in(course: Path, name: str) -> bool:
    if name.endswith(".ipynb"):
        return not is_untouched(read_notebook(course / name))
    folder = course.joinpath(*name.split("/")[:2])
    if not (folder / MANIFEST).is_file():  # an installed package has none, and nobody works in it
        return False
    inside = (course / name).relative_to(folder).as_posix()
    return released_digests(folder).get(inside) != digest_of(read_text(course / name))


def _prepare(path: Path, name: str) -> None:
    """Only metadata is added, so a notebook that is downloaded is the desktop's notebook."""
    notebook = read_notebook(path)
    for number, cell in enumerate(notebook["cells"], 1):
        metadata = cell.setdefault("metadata", {})
        for tag in (tag for tag in metadata.get("tags", []) if tag.startswith("needs-")):
            if tag not in TAGS:
                raise ValueError(
                    f"{name}, cell {number}: change {tag} to one of {', '.join(TAGS)}."
                )
            # A running cell loses its outputs, but its metadata is sent to the kernel.
            metadata[KEY] = {
                "needs": tag.removeprefix("needs-"),
                "outputs": cell.get("outputs", []),
            }
    text = "\0".join(map(source_of, notebook["cells"]))
    edition = digest_of(text)[:16]
    notebook.setdefault("metadata", {})[KEY] = {"version": VERSION, "edition": edition}
    write_json(path, notebook)
