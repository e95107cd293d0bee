"""A Gradescope autograder is a zip of two scripts, our packages and the instructor's checks."""

import io
import json
import stat
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from ordersupport.storage.files import write_file
from ordersupport.storage.folders import COURSE_ROOT, PACKAGES_FOLDER
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.autograder import HANDOUT, SETTINGS
from ordersupport_classroom.batch import Grader, package_files
from ordersupport_classroom.diagnosis import required_packages
from ordersupport_classroom.marks.results import VERSION
from ordersupport_classroom.syllabus import load_course, student_files
from ordersupport_classroom.syllabus.reading import FILE_NAME

SCRIPTS = ("setup.sh", "run_autograder")


def write_autograder(path: Path, grader: Grader) -> None:
    if path.exists() and not _is_autograder(path):
        raise BadFile(f"{path} exists, and is no autograder of ours. Choose another --out.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in _contents(grader):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or a zip built on Windows would lose the mode
            entry.external_attr = (stat.S_IFREG | (0o755 if name in SCRIPTS else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write_file(path, packed.getvalue())


def _is_autograder(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return SETTINGS in archive.namelist()


def _contents(grader: Grader) -> Iterator[tuple[str, str | bytes]]:
    for name in SCRIPTS:  # read as text, which undoes a Windows checkout's line endings
        yield name, (Path(__file__).parent / "templates" / name).read_text(encoding="utf-8")
    needed = [name for name in required_packages() if name != "jupyterlab"]  # nobody opens it there
    yield "requirements.txt", "".join(f"{name}=={metadata.version(name)}\n" for name in needed)
    private = {f"checks/{number}.py": path for number, path in enumerate(grader.private)}
    yield from ((name, path.read_bytes()) for name, path in private.items())
    for lesson, files in grader.handout.files.items():
        yield from ((f"{HANDOUT}/{lesson}/{name}", content) for name, content in files.items())
    exercises = [each.name for each in grader.wanted]
    settings = {"exercises": exercises, "checks": list(private), "seed": grader.seed}
    yield SETTINGS, json.dumps({"version": VERSION, **settings})
    for path in package_files():
        yield path.relative_to(PACKAGES_FOLDER).as_posix(), path.read_bytes()
    ours = student_files(load_course()) | {FILE_NAME: (COURSE_ROOT / FILE_NAME).read_bytes()}
    for name, content in ours.items():  # where a wheel has them; no answer is among them
        yield f"ordersupport/bundled/{name}", content
