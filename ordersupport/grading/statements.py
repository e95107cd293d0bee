"""What each top-level statement of a notebook defines, reads and changes, without running it."""

import ast
import symtable
import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from ordersupport.course.exercise import is_blank
from ordersupport.grading.parsing import Unreadable, parse_cell

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
Names = frozenset[str]


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt  # with its own line numbers in its cell
    code: str  # without comments or layout, so that equal code is equal text
    binds: Names
    imports: Names  # those of `binds` that an import gives; "*" for a star import
    reads: Names  # now, or when a function that it defines is called
    reads_now: Names
    assigns_into: Names  # TABLE["x"] = 1
    may_change: Names  # TABLE.update(...), del TABLE["x"]
    calls: tuple[tuple[str, Names], ...]  # a function's name, and the names given to it
    changes_when_called: Names  # what the functions that it defines do to other names
    is_stub: bool
    may_import: bool  # anywhere inside it; a big library takes seconds to load


@lru_cache(maxsize=512)  # a class shares most of its cells
def statements_in(source: str) -> tuple[list[Statement], list[Unreadable]]:
    nodes, unreadable = parse_cell(source)
    statements = []
    for node in chain.from_iterable(map(_one_import_each, nodes)):
        try:
            statements.append(_describe(node))
        except (SyntaxError, ValueError, RecursionError) as error:
            text = "\n".join(source.split("\n")[node.lineno - 1 : node.end_lineno])
            unreadable.append(Unreadable(text, node.lineno, getattr(error, "msg", "too complex")))
    return statements, unreadable


def _one_import_each(node: ast.stmt) -> Iterator[ast.stmt]:
    """`import json, pandas` as two statements, so that an unused one costs nothing."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        yield node
        return
    for name in node.names:
        single = copy(node)
        single.names = [name]
        yield single


def _describe(node: ast.stmt) -> Statement:
    code = ast.unparse(node)
    with warnings.catch_warnings(action="ignore"):
        table = symtable.symtable(code, "<cell>", "exec")
    top = table.get_symbols()
    inner = [each for each in _inner_symbols(table) if each.is_global()]
    everything, now = list(ast.walk(node)), list(_run_at_once(node))
    passing = _passing_names(now)
    imports = {each.get_name() for each in top if each.is_imported()}
    if any(isinstance(each, ast.alias) and each.name == "*" for each in now):
        imports.add("*")
    binds = ({each.get_name() for each in top if each.is_assigned()} - passing) | imports
    reads_now = frozenset(each.get_name() for each in top if each.is_referenced()) - passing
    reads_later = {each.get_name() for each in inner if each.is_referenced()}
    assigns_into, may_change = _changes(now)
    if (assigns_into | may_change) & passing:  # for row in ROWS: row["x"] = 1
        may_change |= reads_now
    changed_later = frozenset().union(*_changes(everything)) & reads_later
    return Statement(
        node=node,
        code=code,
        binds=frozenset(binds),
        imports=frozenset(imports),
        reads=reads_now | reads_later,
        reads_now=reads_now,
        assigns_into=assigns_into - passing,
        may_change=may_change - passing,
        calls=tuple(_calls(now)),
        changes_when_called=changed_later
        | {each.get_name() for each in inner if each.is_assigned()},
        is_stub=_is_stub(node),
        may_import=any(isinstance(each, ast.alias) for each in everything),
    )


def _inner_symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    for child in table.get_children():
        yield from child.get_symbols()
        yield from _inner_symbols(child)


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a statement that run with it, which leaves out the bodies of definitions."""
    yield node
    if isinstance(node, DEFINITIONS):
        # A decorator is called with what it decorates.
        children: list[ast.AST] = [ast.Call(each, [], []) for each in node.decorator_list]
    else:
        children = [] if isinstance(node, ast.Lambda) else list(ast.iter_child_nodes(node))
    for child in children:
        yield from _run_at_once(child)


def _passing_names(nodes: list[ast.AST]) -> Names:
    """Names that `for`, `with` and `except` use on the way, and that define nothing."""
    targets = [each.target for each in nodes if isinstance(each, ast.For | ast.comprehension)]
    targets += [
        each.optional_vars
        for each in nodes
        if isinstance(each, ast.withitem) and each.optional_vars
    ]
    targets += [target for each in nodes if isinstance(each, ast.Delete) for target in each.targets]
    names = [
        name.id
        for target in targets
        for name in ast.walk(target)
        if isinstance(name, ast.Name) and not isinstance(name.ctx, ast.Load)
    ]
    names += [each.name for each in nodes if isinstance(each, ast.ExceptHandler) and each.name]
    return frozenset(names)


def _changes(nodes: list[ast.AST]) -> tuple[Names, Names]:
    """The names that are assigned into, and the names that are perhaps changed some other way."""
    assigned, perhaps = set(), set()
    for node in nodes:
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            assigned.add(_root(node))
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Del):
            perhaps.add(_root(node))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            perhaps.add(_root(node.func))
    return frozenset(assigned), frozenset(perhaps)


def _calls(nodes: list[ast.AST]) -> Iterator[tuple[str, Names]]:
    for node in nodes:
        if isinstance(node, ast.Call):
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            yield _root(node.func), frozenset(map(_root, given))


def _root(node: ast.expr) -> str:
    """The name at the start of `a.b["c"](d)`, or "" if there is none."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_stub(node: ast.stmt) -> bool:
    """A blank value, or a function with only a docstring, `...`, `pass` or a `raise` in it."""
    if isinstance(node, ast.Assign | ast.AnnAssign):
        try:
            return node.value is None or is_blank(ast.literal_eval(node.value))
        except (ValueError, TypeError):
            return False
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(each, ast.Pass | ast.Raise)
        or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        for each in node.body
    )
