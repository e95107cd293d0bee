"""CSV files that people own, read however a spreadsheet saved them and written as UTF-8."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import decode, log

MAX_TABLE_BYTES = 50_000_000
HEADER_WITHIN_ROWS = 100
SEPARATORS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(eq=False)
class Row:
    number: int  # as a spreadsheet shows it
    cells: list[str]  # as they stand in the file

    def __getitem__(self, column: int | None) -> str:
        """The cell as a person sees it."""
        text = self.cells[column].strip() if column is not None and column < len(self.cells) else ""
        return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()

    def has(self, *headings: str) -> bool:
        return set(map(plain_key, headings)) <= set(map(plain_key, self.cells))

    def __setitem__(self, column: int, text: str) -> None:
        self.cells += [""] * (column + 1 - len(self.cells))
        self.cells[column] = text


@dataclass
class Table:
    path: Path
    header: Row
    rows: list[Row]  # those under the header that hold something
    separator: str = ","
    line_ending: str = "\r\n"
    has_bom: bool = True  # without one, Excel misreads names with accents
    above: list[Row] = field(default_factory=list)  # a title or notes, above the header
    encoding: str = "utf-8"  # as it was read
    warning: str = ""  # says so when that encoding is a guess

    @property
    def headings(self) -> list[str]:
        return [self.header[column] for column in range(len(self.header.cells))]

    def column(self, *names: str) -> int | None:
        """The column with the first of these headings that the table has."""
        headings = [plain_key(cell) for cell in self.header.cells]
        keys = [key for key in map(plain_key, names) if key in headings]
        if keys and headings.count(keys[0]) > 1:
            twice = self.header[headings.index(keys[0])]
            raise BadFile(f"{self.path} has two columns called {twice!r}. Delete or rename one.")
        return headings.index(keys[0]) if keys else None

    def add_column(self, heading: str) -> int:
        column = len(self.header.cells)
        for row in (self.header, *self.rows):
            row[column] = as_text(heading) if row is self.header else ""
        return column

    def bad_cell(self, row: Row, column: int | None, problem: str) -> BadFile:
        cell = f"{row[column][:60]!r} under {self.header[column]!r}"
        return BadFile(f"{self.path}, row {row.number}: {cell} {problem}.")

    def line(self, row: Row) -> bytes:
        stream = io.StringIO()
        writer = csv.writer(stream, delimiter=self.separator, lineterminator=self.line_ending)
        writer.writerow(row.cells)
        return stream.getvalue().encode(errors="replace")

    def to_bytes(self) -> bytes:
        lines = map(self.line, (*self.above, self.header, *self.rows))
        return (codecs.BOM_UTF8 if self.has_bom else b"") + b"".join(lines)


def read_table(
    path: Path,
    is_header: Callable[[Row, Row], bool],
    expected: str,
    *,
    allow_extra_cells: bool = False,
) -> Table:
    """Read a CSV file. `is_header` is given a row, and the next one that holds something.

    A cell past the last heading usually means that the row has shifted, so it is refused.
    """
    if not path.is_file():
        raise BadFile(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise BadFile(f"{path} is over {MAX_TABLE_BYTES // 10**6} MB. Split it into smaller files.")
    raw = path.read_bytes()
    decoded = decode(raw, path)
    found = _find_header(path, decoded.text, is_header)
    if found is None:
        raise BadFile(f"{path} has no header row that we know. Expected CSV UTF-8 with {expected}.")
    header, separator = found
    rows = _rows(path, decoded.text, separator, strict=True)
    under = [row for row in rows[header.number :] if not row.is_empty]
    if not allow_extra_cells:
        _refuse_extra_cells(path, header, under)
    if decoded.warning:
        log.warning(decoded.warning)
    return Table(
        path,
        header,
        under,
        separator,
        line_ending="\r\n" if "\r" in decoded.text else "\n",
        has_bom=not raw.startswith(decoded.text[:10_000].encode()),
        above=rows[: header.number - 1],
        encoding=decoded.encoding,
        warning=decoded.warning,
    )


def _find_header(
    path: Path, text: str, is_header: Callable[[Row, Row], bool]
) -> tuple[Row, str] | None:
    """The separator is the one under which some early row has the right headings."""
    for separator in SEPARATORS:
        early = _rows(path, text[:100_000], separator, strict=False)[:HEADER_WITHIN_ROWS]
        filled = [row for row in early if not row.is_empty]
        for header, below in pairwise([*filled, Row(0, [])]):
            if len(header.cells) > 1 and is_header(header, below):
                return header, separator
    return None


def _rows(path: Path, text: str, separator: str, strict: bool) -> list[Row]:
    stream, rows = io.StringIO(text, newline=""), list[Row]()
    try:
        for cells in csv.reader(stream, delimiter=separator, strict=strict):
            rows.append(Row(len(rows) + 1, cells))
    except csv.Error as error:
        raise BadFile(f"{path}, row {len(rows) + 1}: {error}. Look for a stray quote.") from None
    return rows


def _refuse_extra_cells(path: Path, header: Row, rows: list[Row]) -> None:
    for row in rows:
        if "".join(row.cells[len(header.cells) :]).strip():
            raise BadFile(
                f"{path}, row {row.number} has more cells than there are headings. Give each "
                "column a heading, and put a cell that contains the separator directly in quotes."
            )


def folded(text: str) -> str:
    """One spelling for all that looks the same: letter case, accents and full-width digits."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def plain_key(text: str) -> str:
    """For comparing headings, whatever their letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", folded(text))


def as_text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text
