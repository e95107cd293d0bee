"""What a merge must know about Python, so that a correction cannot change what an answer does."""

import ast
import re

from ordersupport_classroom.merging.lines import merge_lines
from ordersupport_classroom.notebook_file import names_bound_by, parse_cell, statements_in

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def merge_code(base: str, student: str, course: str) -> str | None:
    """Like `merge_lines`, but in a function that the student changed, only comments may change."""
    merged = merge_lines(base, student, course)
    if merged is None or merged in (student, course):
        return merged
    if parse_cell(student) is None or parse_cell(merged) is None:
        return None
    answers = _definitions(student) - _definitions(base)
    return merged if answers <= _definitions(merged) else None


def answer_names(source: str) -> set[str]:
    """Its functions, classes, long texts and blanks. A pattern also works for unfinished code."""
    pattern = r'^(?:(?:async +)?(?:def|class) +(\w+)|(\w+) *= *(?:"""|\.\.\.))'
    return {function or value for function, value in re.findall(pattern, source, re.M)}


def bound_names(source: str) -> set[str]:
    """The names that it imports, defines or assigns for later cells."""
    return {name for statement in statements_in(source) for name in names_bound_by(statement)}


def used_names(source: str) -> set[str]:
    """The names that it reads, apart from the variables of a function or a comprehension."""
    used: set[str] = set()
    for statement in statements_in(source):
        nodes = list(ast.walk(statement))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        read -= assigned.difference(names_bound_by(statement))
        if isinstance(statement, _Definition):
            read -= {node.arg for node in nodes if isinstance(node, ast.arg)}
        used |= read
    return used


def _definitions(source: str) -> set[str]:
    return {ast.dump(each) for each in statements_in(source) if isinstance(each, _Definition)}
