"""A demonstration is a cell of ours that only shows an answer at work. No mark needs it."""

import ast
import re
from functools import cache

from ordersupport_classroom.intake.notebook import Cell
from ordersupport_classroom.intake.work import Work


def cells_to_run(work: Work) -> list[Cell]:
    """All code but the unchanged demonstrations whose names no other cell mentions."""
    cells = [cell for cell in work.cells if cell.is_code and cell.source.strip()]
    if work.exercise.side_files:  # a demonstration may write one
        return cells
    ours, answers = work.starter.sources, frozenset(work.exercise.answer_names)
    left_out = {c for c in cells if c.source in ours and _is_demonstration(c.source, answers)}
    while left_out:
        words = set(re.findall(r"\w+", "\n".join(c.source for c in cells if c not in left_out)))
        if not (needed := {cell for cell in left_out if words & _names_in(cell.source)[1]}):
            break
        left_out -= needed
    return [cell for cell in cells if cell not in left_out]


def _is_demonstration(source: str, answers: frozenset[str]) -> bool:
    used, bound = _names_in(source)
    return bool(used & answers) and not bound & answers and "check" not in used


@cache
def _names_in(source: str) -> tuple[set[str], set[str]]:
    """The names that the code reads, and those to which it gives or adds something."""
    used: set[str] = set()
    bound: set[str] = set()
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # it needs IPython, so it is run
        return used, bound
    for node in nodes:
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                used.add(name)
            case ast.Name(id=name) | ast.alias(asname=str(name)) | ast.alias(name=name):
                bound.add(name.partition(".")[0])
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                bound.add(node.name)
            case ast.Attribute(value=ast.Name(id=name)) | ast.Subscript(value=ast.Name(id=name)):
                bound.add(name)  # a method or an assignment may change the object
    return used, bound
