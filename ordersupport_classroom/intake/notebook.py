"""The cells of a saved notebook. Its outputs and its kernel's name are never needed."""

import re
from dataclasses import dataclass

from ordersupport.storage.jsonfile import BadFile, parse_json
from ordersupport_classroom.intake.archives import File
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


def is_notebook(file: File) -> bool:
    """By its content too, because a browser or a mail program may add .json or .txt to the name."""
    if ".ipynb" in file.parts[-1].lower() and file.suffix in (".ipynb", ".json", ".txt"):
        return True
    try:
        raw = file.read().replace(b"\0", b"")  # which makes UTF-16 readable enough
    except BadFile:
        return False
    return raw.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1] == b"{" and b'"cell_type"' in raw


def read_notebook(raw: bytes, name: str) -> Notebook:
    try:
        content = parse_json(raw)
    except ValueError as error:
        cause = "it is empty" if not raw.strip() else error
        raise BadFile(
            f"{name} is not a readable notebook ({cause}). Save it again from Jupyter as .ipynb."
        ) from None
    found = content.get("cells") if isinstance(content, dict) else None
    if not isinstance(found, list):
        raise BadFile(f"{name} has no list of cells. Save it again from Jupyter as .ipynb.")
    cells = [
        Cell(number, cell.get("cell_type") == "code", _text(cell.get("source")))
        for number, cell in enumerate(found[: MAX_CELLS + 1], 1)
        if isinstance(cell, dict)
    ]
    if len(found) > MAX_CELLS or sum(len(cell.source) for cell in cells) > MAX_CHARACTERS:
        raise BadFile(
            f"{name} has over {MAX_CELLS:,} cells or {MAX_CHARACTERS:,} characters in them. "
            "Delete what the exercise does not need."
        )
    plain = {"cells": [{"source": cell.source} for cell in cells], "metadata": _stamp_in(content)}
    return Notebook(cells, is_untouched(plain))


def names_defined(source: str) -> set[str]:
    """By the look of the text, so that it works for code that cannot be parsed."""
    pattern = r"^[ \t]*(?:(?:async +)?(?:def|class) +(\w+)|(\w+) *(?::[^=\n]{0,80})?=(?![=\w]))"
    lines = (line[:300] for line in source.split("\n"))
    return {name for line in lines for pair in re.findall(pattern, line) for name in pair if name}


def _stamp_in(content: dict[str, object]) -> dict[str, object]:
    match content:
        case {"metadata": {"ordersupport": dict(stamp)}}:
            return {"ordersupport": stamp}
    return {}


def _text(source: object) -> str:
    pieces = source if isinstance(source, list) else [source]
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    return re.sub(r"\r\n?", "\n", text).encode(errors="replace").decode()
