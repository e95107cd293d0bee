"""A student's files, ready to read: a notebook as its numbered cells, and the rest as text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePosixPath

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.intake.archives import File, with_zips_opened
from ordersupport_classroom.intake.notebook import Cell, is_notebook, read_notebook
from ordersupport_classroom.intake.starters import course_file_names, starter_of
from ordersupport_classroom.marks.totals import Student

MAX_SHOWN = 1_000_000  # characters, of all one student's files. The rest can be downloaded.
MAX_COLOURED = 10_000  # of one cell


@dataclass
class Shown:
    number: int  # its place in `files_of`, by which it is downloaded
    file: File
    counts: bool  # it is the notebook that was marked, or one of the exercise's side files
    runs: list[tuple[bool, list[Cell]]] = field(default_factory=list)  # True: as handed out
    text: str = ""
    problem: str = ""


def files_of(student: Student) -> list[File]:
    """With zips opened. One that cannot be opened is listed as it is."""
    files = []
    for file in student.submission.files:
        try:
            opened, problems = with_zips_opened([file])
        except (BadFile, OSError):
            opened, problems = [], []
        files += opened + [file] * bool(problems or not opened)
    return files


def work_of(student: Student) -> Iterator[Shown]:
    """What counts comes first."""
    marked = {mark.file for mark in student.marking.exercises}
    sides = {PurePosixPath(n).name.lower() for each in student.exercises for n in each.side_files}
    given = {source for each in student.exercises for source in starter_of(each.name).sources}
    files = [
        Shown(number, file, file.path in marked or file.plain_name in sides)
        for number, file in enumerate(files_of(student))
    ]
    is_workspace = sum(each.file.plain_name in course_file_names() for each in files) > 20
    room = MAX_SHOWN
    for each in sorted(files, key=lambda each: (each.file.path not in marked, not each.counts)):
        if is_workspace and not each.counts and each.file.plain_name in course_file_names():
            each.problem = "It has the name of one of the course's own files, and is not shown."
        else:
            try:
                room -= _read(each, given, room)
            except (BadFile, OSError) as error:
                each.problem = str(error)
        yield each


def cells_named(student: Student, files: Sequence[Shown]) -> list[int]:
    """The cells that the grader's reasons speak of, when there is no doubt in which notebook."""
    match student.marking.exercises:
        case [mark] if files and files[0].file.path == mark.file:
            named = re.findall(r"\b[Cc]ell (\d+)", " ".join(mark.review))
            return [c.number for _, run in files[0].runs for c in run if str(c.number) in named]
    return []


def coloured(source: str) -> Markup | str:
    """Pygments escapes what it is given."""
    if len(source) > MAX_COLOURED:
        return source
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))


def _read(shown: Shown, given: set[str], room: int) -> int:
    """Returns how many characters there are to show."""
    raw = shown.file.read()
    if is_notebook(shown.file):
        cells = read_notebook(raw, shown.file.path).cells
        if (size := sum(len(cell.source) for cell in cells)) <= room:
            runs = groupby(cells, key=lambda cell: cell.source in given)
            shown.runs = [(is_given, list(run)) for is_given, run in runs]
            return size
    elif len(raw) <= room and b"\0" not in raw and shown.file.suffix not in (".pdf", ".zip"):
        shown.text = raw.decode("utf-8-sig", "replace")
        return len(raw)
    raise BadFile("It is not text, or is too long to show here.")
