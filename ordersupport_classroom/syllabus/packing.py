"""Writes the zip that students need for a course: its file, and the lecturer's own material."""

import io
import zipfile
from pathlib import Path

from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.notebook_file import notebook_bytes, read_notebook
from ordersupport_classroom.release import MANIFEST, as_released
from ordersupport_classroom.syllabus.course import Course
from ordersupport_classroom.syllabus.files import student_files
from ordersupport_classroom.syllabus.reading import FILE_NAME
from ordersupport_classroom.syllabus.sources import own_files

COMMENT = b"ordersupport.course 1"  # the format and its version


def write_zip(course: Course, path: Path) -> list[str]:
    """Returns the names of the files in it."""
    if path.exists() and not (path.is_file() and path.read_bytes().endswith(COMMENT)):
        raise BadFile(f"{path} exists, and is no course that we packed. Choose another name.")
    student_files(course)  # it refuses what students must not get
    own = [file for entry in course.entries for _, file in own_files(course, entry)]
    exercises = [
        entry.sources.exercise for entry in course.entries if entry.sources.exercise in own
    ]
    manifests = [each.with_suffix("") / MANIFEST for each in exercises if each]
    own += [path for path in manifests if path.is_file()]
    files = {file.relative_to(course.file.parent).as_posix(): file for file in own}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = COMMENT
        for name, file in (files | {FILE_NAME: course.file}).items():
            content = file.read_bytes()
            if file in exercises:  # its outputs could show an answer
                content = notebook_bytes(as_released(read_notebook(file)))
            archive.writestr(name, content)
        names = archive.namelist()
    write_file(path, packed.getvalue())
    return sorted(names)
