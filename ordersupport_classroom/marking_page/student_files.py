"""A student's files, ready to read: a notebook as its numbered cells, and the rest as text."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePosixPath

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import decode
from ordersupport_classroom.intake.archives import File, with_zips_opened
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.notebook import Cell, is_notebook, read_notebook
from ordersupport_classroom.marks.totals import Student

MAX_SHOWN = 1_000_000  # characters, of all one student's files. The rest can be downloaded.
MAX_COLOURED = 10_000  # of one cell


@dataclass
class ShownFile:
    number: int  # its place in `files_of`, by which it is downloaded
    file: File
    counts: bool  # it is the notebook that was marked, or one of the exercise's side files
    runs: list[tuple[bool, list[Cell]]] = field(default_factory=list)  # True: as handed out
    text: str = ""
    problem: str = ""


def files_of(student: Student) -> list[File]:
    """The student's files, with zips opened. A zip that cannot be opened is listed as it is."""
    files = []
    for file in student.submission.files:
        try:
            opened, problems = with_zips_opened([file])
        except (BadFile, OSError):
            opened, problems = [], []
        files += [*opened, file] if problems or not opened else opened
    return files


def shown_files(student: Student, handout: Handout) -> list[ShownFile]:
    """The student's files with their contents. Those that the grader read come first."""
    marked = {mark.file for mark in student.marking.exercises}
    sides = {PurePosixPath(n).name.lower() for each in student.exercises for n in each.side_files}
    given = {source for each in student.exercises for source in handout.starter(each).sources}
    names = handout.file_names
    files = [
        ShownFile(number, file, file.path in marked or file.plain_name in sides)
        for number, file in enumerate(files_of(student))
    ]
    is_workspace = sum(each.file.plain_name in names for each in files) > 20
    room = MAX_SHOWN
    files.sort(key=lambda each: (each.file.path not in marked, not each.counts))
    for each in files:
        if is_workspace and not each.counts and each.file.plain_name in names:
            each.problem = "It has the name of one of the course's own files, and is not shown."
        else:
            try:
                room -= _read(each, given, room)
            except (BadFile, OSError) as error:
                each.problem = str(error)
    return files


def cited_cells(student: Student, files: Sequence[ShownFile]) -> list[int]:
    """The cells that the grader's reasons speak of, when there is no doubt in which notebook."""
    match student.marking.exercises:
        case [mark] if files and files[0].file.path == mark.file:
            return [
                c.number for _, run in files[0].runs for c in run if c.number in mark.cited_cells
            ]
    return []


def coloured(source: str) -> Markup | str:
    """The code as HTML. Pygments escapes what it is given."""
    if len(source) > MAX_COLOURED:
        return source
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))


def _read(shown: ShownFile, given: set[str], room: int) -> int:
    """Fill in the file's cells or its text, and return how many characters that is."""
    raw = shown.file.read()
    is_text = b"\0" not in raw or raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_notebook(shown.file):
        cells = read_notebook(raw, shown.file.path).cells
        if (size := sum(len(cell.source) for cell in cells)) <= room:
            runs = groupby(cells, key=lambda cell: cell.source in given)
            shown.runs = [(is_given, list(run)) for is_given, run in runs]
            return size
    elif len(raw) <= room and is_text and shown.file.suffix not in (".pdf", ".zip"):
        decoded = decode(raw, shown.file.path)
        shown.text, shown.problem = decoded.text, decoded.warning
        return len(raw)
    raise BadFile("It is not text, or is too long to show here.")
