"""Ids and marks, as a spreadsheet writes them and reads them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ordersupport.storage.tables import Row, Table, as_text, folded

NUMBER = re.compile(r"[+-]?(\d{1,6}([.,]\d*)?|[.,]\d+)")


def id_key(text: str) -> str:
    """For comparing ids. A spreadsheet turns 00123 into 123, and may write that as 123.0."""
    number = re.fullmatch(r"0*(\d+?)(?:[.,]0+)?", folded(text)[:100])
    return number[1] if number else folded(text)


def number_in(text: str) -> float | None:
    """With a decimal point or a decimal comma. None for anything else."""
    text = folded(text).replace("\N{MINUS SIGN}", "-")
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def number_at(table: Table, row: Row, column: int | None) -> float | None:
    """None for an empty cell. Raises BadFile for one that holds no number."""
    number = number_in(row[column])
    if number is None and row[column]:
        raise table.bad_cell(row, column, "is not a number. Write it like 7 or 7.5")
    return number


def plain_number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0.0:.10g}"


def new_table(path: Path, rows: Iterable[Sequence[str | float | None]]) -> Table:
    header, *others = (
        Row(number, [as_text(c) if isinstance(c, str) else plain_number(c) for c in cells])
        for number, cells in enumerate(rows, 1)
    )
    return Table(path, header, others)
