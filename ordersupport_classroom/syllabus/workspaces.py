"""Makes a workspace for a course, and finds that course again for an update."""

from pathlib import Path

from ordersupport.storage.folders import WORKSPACE_MARKER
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


def course_of(folder: Path) -> Course:
    """The course that this workspace was last given. It is ours for any other folder."""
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
    # An update would write over the lecturer's files, or hand out the workspace itself.
    place, listed = folder.resolve(), [path for e in course.entries for path in e.sources.files]
    is_around = any(course.file.is_relative_to(place / name) for name in FOLDERS)
    if place == course.file.parent or is_around or any(map(place.is_relative_to, listed)):
        raise ValueError(f"{folder} contains the course's own files. Name a folder somewhere else.")
    return write_workspace(folder, student_files(course), source=course.source)
