"""Replaces a site or a book in one step, and keeps what its owner added, such as CNAME or .git."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

from ordersupport.storage.folders import COURSE_ROOT, PACKAGES
from ordersupport.storage.jsonfile import read_json, write_json
from ordersupport_classroom.file_sets import paths_in
from ordersupport_classroom.syllabus import Course, load_course
from ordersupport_classroom.syllabus.course import FULL
from ordersupport_classroom.syllabus.reading import ready_courses
from ordersupport_classroom.workspace import FOLDERS

VERSION = 1
MANIFEST = "ordersupport-{kind}.json"

Kind = Literal["site", "book"]


@dataclass
class Manifest:
    format: Literal["ordersupport.site", "ordersupport.book"]
    version: Literal[1] = 1
    files: list[str] = field(default_factory=list)  # what the build wrote, and so may replace
    course: str = FULL  # a ready course's name, or else empty: this file is published
    title: str = ""


def course_for(folder: Path, source: str | None, kind: Kind) -> Course:
    """The course that --course names, or else that of the earlier build, or else ours."""
    if source is None and (earlier := _manifest_in(folder, kind)):
        if earlier.course not in ready_courses():
            raise ValueError(
                f"The {kind} in {folder} is of the course “{earlier.title}”. Give its file with "
                f"--course FILE, or --course {FULL} to replace it with the whole course."
            )
        source = earlier.course
    return load_course(source)


@contextmanager
def replacing(folder: Path, course: Course, kind: Kind = "site") -> Iterator[Path]:
    """Yields the path for a new build, in a scratch folder. On success it becomes `folder`."""
    folder = folder.resolve()
    _check(folder, kind)
    ours = _written_by_a_build(folder, kind)
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(mkdtemp(dir=folder.parent, prefix=f".{kind}-build-"))
    new, old = scratch / kind, scratch / f"earlier-{kind}"
    try:
        yield new
        ready = course.source if course.source in ready_courses() else ""
        manifest = {"format": f"ordersupport.{kind}", "version": VERSION}
        manifest |= {"files": sorted(paths_in(new)), "course": ready, "title": course.title}
        write_json(new / MANIFEST.format(kind=kind), manifest)
        if folder.exists():
            _copy_additions(folder, new, ours, kind)
            folder.rename(old)
        new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)


def _check(folder: Path, kind: Kind) -> None:
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Name a folder for the {kind}.")
    if Path.cwd().resolve().is_relative_to(folder):
        raise ValueError(f"The build replaces {folder}. Run it from outside that folder.")
    own_folders = [*FOLDERS, *(package.name for package in PACKAGES)]
    if any(folder.is_relative_to(COURSE_ROOT.resolve() / name) for name in own_folders):
        raise ValueError(f"{folder} is among the course's own files. Name another folder.")


def _manifest_in(folder: Path, kind: Kind) -> Manifest | None:
    path = folder / MANIFEST.format(kind=kind)
    what = f"a {kind}'s list of files"
    return read_json(path, Manifest, what, VERSION) if path.exists() else None


def _written_by_a_build(folder: Path, kind: Kind) -> set[str]:
    if manifest := _manifest_in(folder, kind):
        return {MANIFEST.format(kind=kind), *manifest.files}
    # A book may already be in a folder of the site, or a site in a folder of the book.
    builds = {path.parent for path in folder.glob(f"*/{MANIFEST.format(kind='*')}")}
    if any(not path.name.startswith(".") for path in set(folder.glob("*")) - builds):
        raise ValueError(f"{folder} holds files that are not a {kind}. Name a new or empty folder.")
    return {".nojekyll"}


def _copy_additions(folder: Path, new: Path, ours: set[str], kind: Kind) -> None:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_dir() and not path.is_symlink():
            if not any(path.iterdir()):  # git needs its empty folders
                (new / name).mkdir(parents=True, exist_ok=True)
        elif name not in ours:
            if (new / name).exists():
                raise FileExistsError(f"The {kind} needs the name of your file {path}. Rename it.")
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, new / name, follow_symlinks=False)
