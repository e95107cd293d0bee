"""What a notebook finds around it when it runs: the student's files, and the course's data."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ordersupport.course.handin import MAX_SIDE_FILE_BYTES
from ordersupport_classroom.intake.archives import COPY_MARK, File
from ordersupport_classroom.intake.starters import course_data, course_file_names
from ordersupport_classroom.intake.work import Work

NOTEBOOK_FOLDER = "work"  # in the scratch folder


def lay_out(work: Work) -> Work:
    code = "\n".join(cell.source for cell in work.cells if cell.is_code)
    side_names = {PurePosixPath(name).name.lower() for name in work.exercise.side_files}
    files = [file for file in work.others if file.plain_name not in side_names]
    used = named_in(code, files)
    work.unread = [
        file.path
        for file in files
        if file not in used
        if file.plain_name not in course_file_names()
    ]
    if re.search(r"\bdata\b", code):  # some exercises read ../data
        work.on_disk |= course_data()
    placed: dict[str, dict[File, bytes]] = {}
    for file in files:
        is_needed = file in used or file.size <= MAX_SIDE_FILE_BYTES
        if is_needed and (raw := work.read(file)) is not None:
            for place in _places(file, work):
                placed.setdefault(place, {})[file] = raw
            if file in used and file.suffix == ".py":
                work.modules[file.path] = raw.decode(errors="replace")
    for place, copies in placed.items():
        if latest := work.choose(copies, [file for file in copies if file in used]):
            work.on_disk[place] = copies[latest]
    for name, text in work.side_files.items():
        work.on_disk[f"{NOTEBOOK_FOLDER}/{work.exercise.name}/{name}"] = text.encode()
    return work


def named_in(code: str, files: Sequence[File]) -> set[File]:
    """The files that this code may import or open, directly or through one of them."""
    found: set[File] = set()
    words = set(re.findall(r"\w+", code))
    while more := [f for f in files if f not in found and _is_named(f, code, words)]:
        found.update(more)
        modules = (f for f in more if f.suffix == ".py" and f.size <= MAX_SIDE_FILE_BYTES)
        code = "\n".join(file.read().decode(errors="replace") for file in modules)
        words = set(re.findall(r"\w+", code))
    return found


def _is_named(file: File, code: str, words: set[str]) -> bool:
    name = COPY_MARK.sub("", file.parts[-1])
    module = file.parts[-2:][0] if name == "__init__.py" else name.removesuffix(".py")
    return name in code or file.parts[-1] in code or (file.suffix == ".py" and module in words)


def _places(file: File, work: Work) -> set[str]:
    """Where an answer may look for a file. An LMS flattens folders and renames second uploads."""

    def folders_of(each: File | None) -> list[str]:
        return [p for p in each.parts[:-1] if not p.lower().endswith(".zip")] if each else []

    here, there = folders_of(work.file), folders_of(file)
    homes = {PurePosixPath(NOTEBOOK_FOLDER)}
    if there[: len(here)] == here:
        homes = {PurePosixPath(NOTEBOOK_FOLDER, *there[len(here) :])}
    elif there[: len(here) - 1] == here[:-1]:  # the notebook reaches it through ..
        homes.add(PurePosixPath(*there[len(here) - 1 :]))
    if work.exercise.name not in there[len(here) :]:
        sides = (PurePosixPath(work.exercise.name, name) for name in work.exercise.side_files)
        homes |= {NOTEBOOK_FOLDER / side.parent for side in sides}
    names = {file.parts[-1], COPY_MARK.sub("", file.parts[-1])}
    return {str(home / name) for home in homes for name in names}
