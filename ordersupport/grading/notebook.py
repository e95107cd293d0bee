"""The cells of a saved notebook. Metadata, outputs and the kernel's name are never needed."""

import re
from dataclasses import dataclass

from ordersupport.storage.jsonfile import BadFile, parse_json

MAX_CELLS = 5_000
MAX_CHARACTERS = 1_000_000  # of all cells together, without their outputs


@dataclass(frozen=True)
class Cell:
    number: int  # from 1, counting every cell
    is_code: bool
    source: str


def read_cells(raw: bytes, name: str) -> list[Cell]:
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
    return cells


def _text(source: object) -> str:
    pieces = source if isinstance(source, list) else [source]
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    return re.sub(r"\r\n?", "\n", text).encode(errors="replace").decode()
