"""A notebook as its JSON, with nothing left out, and what its cells hold."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ordersupport.storage.jsonfile import read_json, validated

Notebook = dict[str, Any]
Cell = dict[str, Any]


@dataclass
class _CellShape:
    cell_type: str
    source: str | list[str]
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass
class _NotebookShape:
    cells: list[_CellShape]
    metadata: dict[str, Any] = field(default_factory=dict)


def read_notebook(path: Path) -> Notebook:
    notebook = read_json(path, Notebook, "a notebook")
    validated(notebook, _NotebookShape, path, "a notebook")  # the parts that we rely on
    return notebook


def notebook_bytes(notebook: Notebook) -> bytes:
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


def source_of(cell: Cell) -> str:
    return "".join(cell["source"]).replace("\r\n", "\n")


def with_source(cell: Cell, text: str) -> Cell:
    return cell | {"source": text.splitlines(keepends=True)}


def tags_of(cell: Cell) -> list[str]:
    tags = cell.get("metadata", {}).get("tags") or []
    return list(map(str, tags if isinstance(tags, list) else [tags]))  # one, typed without [ ]


def parse_cell(source: str) -> ast.Module | None:
    """None if it is not Python. IPython's commands, such as %%time, count as empty lines."""
    for text in (source, re.sub(r"(?m)^[%!].*", "", source)):  # in a string, such a line stays
        with (
            warnings.catch_warnings(action="ignore"),
            suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        ):
            return ast.parse(text)
    return None


def statements_in(source: str) -> list[ast.stmt]:
    return tree.body if (tree := parse_cell(source)) else []


def names_bound_by(node: ast.AST) -> Iterator[str]:
    """The names that a statement imports, defines or assigns for later cells."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Name(name, ast.Store()) | ast.alias(name, None) | ast.alias(_, str(name)):
            yield name.partition(".")[0]  # `import a.b` binds `a`
        case ast.comprehension():
            pass  # its variables are its own
        case _:
            for child in ast.iter_child_nodes(node):
                yield from names_bound_by(child)
