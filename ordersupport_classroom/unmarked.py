"""Finds what a solution's author meant to keep from students, but did not mark. It runs no code."""

import ast
import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ordersupport.course.exercise import is_blank
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.notebook_file import names_bound_by, tags_of

SOLUTION_ONLY = "solution-only"  # a cell with this tag is left out

Cells = Sequence[dict[str, Any]]


def refuse_misspelt_tags(path: Path, cells: Cells) -> None:
    for number, cell in enumerate(cells, 1):
        for tag in tags_of(cell):
            is_near = difflib.get_close_matches(tag.lower(), [SOLUTION_ONLY], cutoff=0.75)
            if tag != SOLUTION_ONLY and (is_near or re.search(r"(?i)(?<![a-z])solution", tag)):
                raise BadFile(
                    f"{path}, cell {number} has the tag {tag!r}, so students would get that cell. "
                    f"Only the tag {SOLUTION_ONLY} leaves a cell out, and only in a solution. "
                    "Correct the tag, or remove it."
                )


def refuse_given_answers(
    path: Path, solved: Cells, released: Cells, declared: Sequence[str] = ()
) -> None:
    """An answer is a name that the checks have `declared`, or that the solution gives to `check`.

    The statement that defines it last must differ between the solution and the exercise.
    """
    statements = list(_statements(solved))
    before, after = _definitions(statements), _definitions(_statements(released))
    for name in declared:
        if name not in before:
            raise BadFile(
                f"The checks ask for `{name}`, and no code cell of {path} defines it. "
                "Use one spelling in both, and see that its cell runs."
            )
    for name in [*declared, *_given_to_check(statements)]:
        if name in before and name in after and _is_given(before[name], after[name]):
            raise BadFile(
                f"{path} does not mark the answer `{name}`, so students would get it. Put it, or "
                "the part that they write, between the lines # BEGIN SOLUTION and # END SOLUTION."
            )


def _statements(cells: Cells) -> Iterator[ast.stmt]:
    for cell in cells:
        if cell["cell_type"] == "code":
            without_magics = re.sub(r"(?m)^( *)[%!]+[a-z].*", r"\1pass", "".join(cell["source"]))
            with suppress(SyntaxError, ValueError, RecursionError):
                yield from ast.parse(without_magics).body


def _definitions(statements: Iterable[ast.stmt]) -> dict[str, ast.stmt]:
    return {name: statement for statement in statements for name in names_bound_by(statement)}


def _given_to_check(statements: Iterable[ast.stmt]) -> Iterator[str]:
    for statement in statements:
        match statement:
            case ast.Expr(ast.Call(ast.Name("check"), _, keywords)):
                values = (each.value for each in keywords if each.arg not in (None, "seed"))
                yield from (value.id for value in values if isinstance(value, ast.Name))


def _is_given(solved: ast.stmt, released: ast.stmt) -> bool:
    match released:
        case ast.ImportFrom():  # the answer is in a side file, with its own markers
            return False
        case ast.Assign(value=ast.Constant(value)) if is_blank(value):  # there is no model answer
            return False
    return ast.dump(solved) == ast.dump(released)
