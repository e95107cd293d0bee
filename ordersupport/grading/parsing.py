"""From a cell as students write it, with magics and mistakes, to the Python that can be run."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass

MAX_REPAIRS = 100  # for one cell; each parses the cell again
WRAPPING_MAGIC = re.compile(r"%%(time|capture|prun)\b.*")  # the rest of the cell runs as usual
NOT_PYTHON = re.compile(
    r"(\s*)(?:%time\s+(.*)|[%!?].*|[\w, ]+=\s*[%!].*|[\w.]+\?+|(?:pip|conda) .*)"
)
STARTS_A_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[\w@]")


@dataclass(frozen=True)
class Unreadable:
    """A top-level statement with a syntax error."""

    source: str
    line: int
    problem: str


def parse_cell(source: str) -> tuple[list[ast.stmt], list[Unreadable]]:
    """The statements that parse, on their own line numbers, and those that do not."""
    lines = textwrap.dedent(source).split("\n")
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if WRAPPING_MAGIC.fullmatch(lines[first]):
        lines[first] = ""
    elif lines[first].startswith("%%"):
        return [], []
    unreadable: list[Unreadable] = []
    for _ in range(MAX_REPAIRS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines)).body, unreadable
        except SyntaxError as error:
            # Letting Python point at the line keeps a "%" or "!" inside a string or a sum safe.
            index = max(0, min(error.lineno or 1, len(lines)) - 1)
            if magic := NOT_PYTHON.fullmatch(lines[index][:1000].rstrip()):
                lines[index] = magic[1] + (magic[2] or "pass")
            else:
                unreadable.append(_cut_statement(lines, index, error.msg))
        except (ValueError, RecursionError, MemoryError):  # a null byte, or absurd nesting
            break
    return [], [Unreadable(source, 1, "Python cannot read this cell")]


def _cut_statement(lines: list[str], index: int, problem: str) -> Unreadable:
    """Blank the top-level statement around a line, with its decorators."""
    shown = lines[index].strip()
    starts = [
        number
        for number, line in enumerate(lines)
        if STARTS_A_STATEMENT.match(line) and not (number and lines[number - 1].startswith("@"))
    ]
    # A block with no body is reported on the first line of whatever follows it.
    last = index - 1 if problem.startswith(("expected an indented", "expected 'except'")) else index
    start = max((number for number in starts if number <= last), default=0)
    end = min((number for number in starts if number > max(last, start)), default=len(lines))
    source = "\n".join(lines[start:end])
    lines[start:end] = [""] * (end - start)
    return Unreadable(source, index + 1, f"{problem}: {shown[:200]}")
