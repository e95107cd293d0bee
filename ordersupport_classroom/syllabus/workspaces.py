"""Makes a workspace for a course, and finds that course again for an update."""

from pathlib import Path

from ordersupport.storage.folders import COURSE_ROOT, WORKSPACE_MARKER
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.syllabus.course import FULL, Course
from ordersupport_classroom.syllabus.files import CONTENTS_CELL, student_files
from ordersupport_classroom.syllabus.reading import load_course, ready_courses
from ordersupport_classroom.workspace import (
    CONTENTS,
    FOLDERS,
    Outcome,
    read_manifest,
    write_workspace,
)


def course_of(folder: Path, given: str | None = None) -> Course:
    """The course that --course names, or else the one that this workspace has, or else ours."""
    if given is not None:
        return load_course(given)
    source, contents = read_manifest(folder).course, folder / CONTENTS
    advice = f"Give your instructor's course file with --course FILE, or --course {FULL} for all."
    if not source and contents.is_file() and CONTENTS_CELL.encode() in contents.read_bytes():
        raise BadFile(f"{folder} was made from a course file, and does not say which. {advice}")
    if source and source not in ready_courses() and not Path(source).is_file():
        raise BadFile(f"{folder} was made from {source}, which is no longer there. {advice}")
    return load_course(source or None)


def workspace_of(path: Path) -> Path | None:
    """The nearest workspace that is `path`, or has it inside."""
    path = path.resolve()
    return next((p for p in (path, *path.parents) if (p / WORKSPACE_MARKER).is_file()), None)


def make_workspace(folder: Path, course: Course | None = None) -> dict[str, Outcome]:
    if (around := workspace_of(folder)) not in (None, folder.resolve()):
        raise ValueError(
            f"{folder.resolve()} is inside a workspace. To update that, run "
            f'`ordersupport new "{around}"`. For a second one, name a folder outside it.'
        )
    course = course or course_of(folder)
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Name a folder for the workspace.")
    if _has_own_files(folder.resolve(), course):
        raise ValueError(f"{folder} contains the course's own files. Name a folder somewhere else.")
    return write_workspace(folder, student_files(course), source=course.source)


def _has_own_files(place: Path, course: Course) -> bool:
    """An update would write over the lecturer's files or ours, or hand out the workspace itself."""
    handed_out = [COURSE_ROOT.resolve() / name for name in FOLDERS]
    handed_out += [path for entry in course.entries for path in entry.sources.files]
    return (
        place in (course.file.parent, COURSE_ROOT.resolve())
        or any(course.file.is_relative_to(place / name) for name in FOLDERS)
        or any(map(place.is_relative_to, handed_out))
    )
