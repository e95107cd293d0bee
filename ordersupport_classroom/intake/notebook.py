"""The cells of a saved notebook. Its outputs and its kernel's name are never needed."""

import re
import sys
from dataclasses import dataclass
from typing import Any

from ordersupport.storage.jsonfile import BadFile, parse_json
from ordersupport.storage.text import decode
from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.merging.changes import without_changes
from ordersupport_classroom.release import is_untouched

MAX_CELLS = 5_000
MAX_CHARACTERS = 1_000_000  # of all cells together, without their outputs


@dataclass(frozen=True)
class Cell:
    number: int  # from 1, counting every cell
    is_code: bool
    source: str


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]
    is_as_released: bool  # by its own stamp, which holds for a blank exercise of any release
    encoding_warning: str = ""
    python: tuple[int, ...] = ()  # the version that last ran it, such as (3, 12), if it says


class ParsedNotebooks:
    """This keeps each notebook that it has parsed. A copy of a file gives the same object."""

    def __init__(self) -> None:
        self._by_content: dict[tuple[str, str], Notebook] = {}

    def read(self, file: File) -> Notebook:
        raw = file.read()
        key = file.path, sha256(raw)  # a warning names the path
        if key not in self._by_content:
            self._by_content[key] = read_notebook(raw, file.path)
        return self._by_content[key]


def is_notebook(file: File) -> bool:
    """The content decides too, because a browser or a mail program may change the suffix."""
    if ".ipynb" in file.parts[-1].lower() and file.suffix in (".ipynb", ".json", ".txt"):
        return True
    try:
        raw = file.read().replace(b"\0", b"")  # the test below then works for UTF-16
    except BadFile:
        return False
    return raw.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] == b"{" and b'"cell_type"' in raw


def read_notebook(raw: bytes, name: str) -> Notebook:
    try:
        content, encoding_warning = _parse(raw, name)
    except ValueError as error:
        cause = "it is empty" if not raw.strip() else error
        raise BadFile(
            f"{name} is not a readable notebook ({cause}). Save it again from Jupyter as .ipynb."
        ) from None
    found = content.get("cells") if isinstance(content, dict) else None
    if not isinstance(found, list):
        raise BadFile(f"{name} has no list of cells. Save it again from Jupyter as .ipynb.")
    cells = [
        _cell(number, cell, name)
        for number, cell in enumerate(found[: MAX_CELLS + 1], 1)
        if isinstance(cell, dict)
    ]
    if len(found) > MAX_CELLS or sum(len(cell.source) for cell in cells) > MAX_CHARACTERS:
        raise BadFile(
            f"{name} has over {MAX_CELLS:,} cells or {MAX_CHARACTERS:,} characters in them. "
            "Delete what the exercise does not need."
        )
    # `is_untouched` trusts the notebook's shape, so it gets only what has been checked.
    metadata = content["metadata"] if isinstance(content.get("metadata"), dict) else {}
    checked = {"cells": [{"source": cell.source} for cell in cells], "metadata": metadata}
    return Notebook(cells, is_untouched(checked), encoding_warning, _python_in(metadata))


def names_defined(source: str) -> set[str]:
    """A pattern finds the names, so that this works for code with a syntax error."""
    pattern = r"^[ \t]*(?:(?:async +)?(?:def|class) +(\w+)|(\w+) *(?::[^=\n]{0,80})?=(?![=\w]))"
    lines = (line[:300] for line in source.split("\n"))
    return {name for line in lines for pair in re.findall(pattern, line) for name in pair if name}


def _cell(number: int, saved: dict[str, object], name: str) -> Cell:
    kind, source = saved.get("cell_type"), _text(saved.get("source"))
    if kind not in ("code", "markdown", "raw") and source.strip():  # it may be an answer
        raise BadFile(
            f"{name} is not a readable notebook (cell {number} has no known type). "
            'In a text editor, set its "cell_type" to "code" or "markdown", in lower case.'
        )
    return Cell(number, kind == "code", source)


def _parse(raw: bytes, name: str) -> tuple[Any, str]:
    """JSON's own rule finds UTF-8 and UTF-16. Other bytes need the decoder, and give a warning."""
    try:
        return parse_json(raw), ""
    except UnicodeDecodeError:
        decoded = decode(raw, name)
        return parse_json(decoded.text), decoded.warning


def _python_in(metadata: dict[str, object]) -> tuple[int, ...]:
    match metadata:
        case {"language_info": {"version": str(version)}}:
            found = re.match(r"(3)\.(\d\d?)\b", version)
            return tuple(map(int, found.groups())) if found else ()
    return ()


def _text(source: object) -> str:
    pieces = source if isinstance(source, list) else [source]
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    text = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
    # Most cells are the same for the whole class, and are kept only once.
    return sys.intern(without_changes(text))
