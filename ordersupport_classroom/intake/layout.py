"""This module places the student's files and the course's data where the notebook finds them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import decode_source
from pathlib import PurePosixPath

from ordersupport.course.handin import MAX_SIDE_FILE_BYTES
from ordersupport.storage.text import decode
from ordersupport_classroom.intake.archives import COPY_MARK, File
from ordersupport_classroom.intake.starters import course_data
from ordersupport_classroom.intake.work import Work

NOTEBOOK_FOLDER = "work"  # in the scratch folder


def lay_out(work: Work) -> Work:
    """Fill in the work's `on_disk`, `modules` and `unread`."""
    side_names = {PurePosixPath(name).name.lower() for name in work.exercise.side_files}
    files = [file for file in work.others if file.plain_name not in side_names]
    used = named_in(work.code, files)
    work.unread = [f.path for f in files if f not in used and not _is_the_courses(f, work)]
    for path, content in _handed_out(work):
        work.on_disk[path] = work.on_disk[re.sub("^exercises", NOTEBOOK_FOLDER, path)] = content
    if re.search(r"\bdata\b", work.code):  # some exercises read ../data
        work.on_disk |= course_data()
    placed: dict[str, dict[File, bytes]] = {}
    for file in files:
        is_needed = file in used or file.size <= MAX_SIDE_FILE_BYTES
        if is_needed and (raw := work.read(file)) is not None:
            for place in _places(file, work):
                placed.setdefault(place, {})[file] = raw
            if file in used and file.suffix == ".py":
                work.modules[file.path], warning = _python_source(raw, file.path)
                if warning:
                    work.review.append(warning)
    for place, copies in placed.items():
        if latest := work.choose(copies, [file for file in copies if file in used]):
            work.on_disk[place] = copies[latest]
    for name, text in work.side_files.items():
        work.on_disk[f"{NOTEBOOK_FOLDER}/{work.exercise.name}/{name}"] = text.encode()
    return work


def _is_the_courses(file: File, work: Work) -> bool:
    """An update leaves the course's version as NAME.new, and a student may answer in that."""
    plain_name = file.plain_name.removesuffix(".new")
    for name in work.exercise.side_files:
        if PurePosixPath(name).name.lower() == plain_name:
            raw = work.read(file) if file.size <= MAX_SIDE_FILE_BYTES else None
            if raw is None:
                return False
            text = decode(raw, file.path).text.replace("\r\n", "\n")
            return not work.is_filled(name, text)
    return plain_name in work.handout.file_names


def _handed_out(work: Work) -> Iterator[tuple[str, bytes]]:
    """A course file's data: all of this lesson's, and what the code names of another lesson's."""
    for lesson, files in work.handout.files.items():
        for path, content in files.items():
            is_named = PurePosixPath(path.split("/")[1]).stem in work.code  # or its folder is
            if not path.endswith(".ipynb") and (lesson == work.exercise.name or is_named):
                yield path, content


def named_in(code: str, files: Sequence[File]) -> set[File]:
    """The files that this code may import or open, directly or through one of them."""
    found: set[File] = set()
    words = set(re.findall(r"\w+", code))
    while more := [f for f in files if f not in found and _is_named(f, code, words)]:
        found.update(more)
        modules = (f for f in more if f.suffix == ".py" and f.size <= MAX_SIDE_FILE_BYTES)
        code = "\n".join(_python_source(file.read(), file.path)[0] for file in modules)
        words = set(re.findall(r"\w+", code))
    return found


def _python_source(raw: bytes, name: str) -> tuple[str, str]:
    """The text by Python's own rule. If Python cannot decode it, a guess and its warning."""
    if raw.isascii():  # an ASCII file could name a very slow codec, such as punycode
        return raw.decode(), ""
    with suppress(SyntaxError, ValueError, LookupError):
        return decode_source(raw), ""
    decoded = decode(raw, name)
    return decoded.text, decoded.warning


def _is_named(file: File, code: str, words: set[str]) -> bool:
    name = COPY_MARK.sub("", file.parts[-1])
    module = file.parts[-2:][0] if name == "__init__.py" else name.removesuffix(".py")
    return name in code or file.parts[-1] in code or (file.suffix == ".py" and module in words)


def _places(file: File, work: Work) -> set[str]:
    """An LMS flattens folders and renames second uploads, so a file goes to several paths."""

    def folders_of(each: File | None) -> list[str]:
        return [p for p in each.parts[:-1] if not p.lower().endswith(".zip")] if each else []

    here, there = folders_of(work.file), folders_of(file)
    folders = {PurePosixPath(NOTEBOOK_FOLDER)}
    if there[: len(here)] == here:
        folders = {PurePosixPath(NOTEBOOK_FOLDER, *there[len(here) :])}
    elif there[: len(here) - 1] == here[:-1]:  # the notebook reaches it through ..
        folders.add(PurePosixPath(*there[len(here) - 1 :]))
    if work.exercise.name not in there[len(here) :]:
        sides = (PurePosixPath(work.exercise.name, name) for name in work.exercise.side_files)
        folders |= {NOTEBOOK_FOLDER / side.parent for side in sides}
    names = {file.parts[-1], COPY_MARK.sub("", file.parts[-1])}
    return {str(folder / name) for folder in folders for name in names}
