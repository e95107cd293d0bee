"""Whose file is whose, from the names in a Canvas, Moodle or Blackboard download or a folder."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from ordersupport.grading.archives import File

_CANVAS = r"(?:(?P<name>.*?)_)??(?P<late>LATE_)?(?:anon_)?(?P<id>{0})_(?P<order>{0})_(?P<file>.+)"
PATTERNS = [
    (
        "moodle",
        r"(?P<prefix>(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_$)?)_?(?P<file>.*)",
    ),
    (
        "blackboard",
        r"(?P<title>.+)_(?P<id>[^_]+)_attempt_(?P<attempt>\d{4}(?:-\d\d){5})_?(?P<file>.*)",
    ),
    ("canvas", _CANVAS.format(r"[1-9]\d{2,}")),  # long numbers first: a group may be "team_1"
    ("canvas", _CANVAS.format(r"[1-9]\d*")),
    ("canvas", r"(?:(?P<name>.*?)_)??(?P<late>LATE_)?(?P<id>\d+)_(?P<file>(?:text|link)\.html)"),
]
WORKSPACE_FOLDERS = {"exercises", "notebooks", "lab", "implementation"}


@dataclass
class Submission:
    id: str
    name: str
    source: str = "folder"  # or canvas, moodle, blackboard
    late: bool = False
    files: list[File] = field(default_factory=list)  # named as the student named them
    return_as: str = ""  # the name by which the LMS gives a feedback page to this student
    attempt: str = ""  # Blackboard's timestamp


@dataclass
class Download:
    submissions: list[Submission]
    strays: list[str]  # files that belong to nobody


def sort_download(
    files: list[File], exercise_names: Collection[str], due: datetime | None = None
) -> Download:
    """Group files by student. `due` decides lateness where the download has only a timestamp."""
    files = _unwrapped(files, exercise_names)
    pieces: dict[str, list[Submission]] = defaultdict(list)
    strays = []
    titles = {match["title"] for _, match in map(_match, files) if match and "title" in match}
    named = [(file, _from_lms_name(file, titles)) for file in sorted(files, key=lambda f: f.parts)]
    canvas = {(each.id, each.name) for _, each in named if each and each.source == "canvas"}
    # ann_2026_10_loop and bob_2026_10_loop only look like Canvas's names, and are two students.
    is_canvas = len(dict(canvas)) == len(canvas)
    for file, piece in named:
        if not piece or (piece.source == "canvas" and not is_canvas):
            piece = _from_plain_name(file)
        if piece:
            pieces[piece.id].append(piece)
        else:
            strays.append(file.path)
    return Download([_joined(each, due) for each in pieces.values()], strays)


def _match(file: File) -> tuple[str, dict[str, str]]:
    top = file.parts[0]
    for source, pattern in PATTERNS:
        # Only Moodle makes folders, and no file system allows a longer name.
        possible = len(top) <= 255 and (source == "moodle" or len(file.parts) == 1)
        if possible and (match := re.fullmatch(pattern, top)):
            return source, match.groupdict("")
    return "folder", {}


def _unwrapped(files: list[File], exercise_names: Collection[str]) -> list[File]:
    """Drop the folders that hold the whole class, as zipping a folder leaves them."""
    while True:
        work = [file for file in files if len(file.parts) > 1 or file.suffix in (".ipynb", ".zip")]
        if len({file.parts[0] for file in work}) != 1 or len(work[0].parts) == 1:
            return files
        inside = [replace(file, parts=file.parts[1:]) for file in work]
        if _match(work[0])[1] or _is_one_student(inside, exercise_names):
            return files
        files = inside


def _is_one_student(files: list[File], exercise_names: Collection[str]) -> bool:
    tops = {file.parts[0] for file in files if len(file.parts) > 1 or file.suffix == ".ipynb"}
    tops |= {file.parts[0] for file in files if file.suffix == ".zip"}
    if any(_match(file)[1] for file in files):
        return False
    if len(tops) <= 1 and all(len(file.parts) == 1 for file in files):
        return True
    return all(top in WORKSPACE_FOLDERS or Path(top).stem in exercise_names for top in tops)


def _from_lms_name(file: File, titles: set[str]) -> Submission | None:
    source, found = _match(file)
    if not found:
        return None
    student, name, return_as = found["id"], found.get("name", ""), ""
    parts = tuple(filter(None, (found["file"], *file.parts[1:]))) or file.parts
    file_name, file = file.parts[0], replace(file, parts=parts)
    if source == "blackboard":
        # Both title and username may hold "_". The shortest title in the download is the real one.
        both = f"{found['title']}_{student}"
        student = both[min(len(title) for title in titles if both.startswith(f"{title}_")) + 1 :]
        if found["file"] == ".txt":
            return Submission(student, _name_on(file, student), source, attempt=found["attempt"])
    if source == "moodle":
        return_as = f"{found['prefix']}{'_' if found['file'] else '/'}feedback.html"
    if "order" in found:  # Canvas gives no dates, but a later upload has a higher number
        file = replace(file, saved=(int(found["order"]),))
        return_as = f"{file_name.removesuffix(found['file'])}feedback.html"
    late, attempt = bool(found.get("late")), found.get("attempt", "")
    return Submission(student, name, source, late, [file], return_as, attempt)


def _name_on(receipt: File, student: str) -> str:
    """A Blackboard receipt starts "Name: First Last (username)", in the course's language."""
    text = receipt.read().decode("utf-8-sig", "replace") if receipt.size < 10**6 else ""
    named = re.match(rf"[^:\n]*: *(.+) \({re.escape(student)}\)", text[:500])
    return named[1] if named else ""


def _from_plain_name(file: File) -> Submission | None:
    if len(file.parts) > 1:
        return Submission(file.parts[0], "", files=[replace(file, parts=file.parts[1:])])
    if file.suffix in (".ipynb", ".zip"):
        return Submission(Path(file.parts[0]).stem, "", files=[file])
    return None


def _joined(pieces: list[Submission], due: datetime | None) -> Submission:
    """One submission from a student's files. Only the latest attempt that has files counts."""
    latest = max(pieces, key=lambda piece: (bool(piece.files), piece.attempt, piece.return_as))
    counted = [piece for piece in pieces if piece.attempt == latest.attempt]
    overdue = bool(due and latest.attempt > f"{due:%Y-%m-%d-%H-%M-%S}")
    return replace(
        latest,
        name=next((piece.name for piece in pieces if piece.name), latest.id),
        late=overdue or any(piece.late for piece in counted),
        files=[file for piece in counted for file in piece.files],
    )
