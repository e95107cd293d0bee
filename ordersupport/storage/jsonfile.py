"""Reading and writing our JSON files, with errors that name the file and the field."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ordersupport.storage.files import write_file

MAX_FILE_BYTES = 50_000_000
MAX_NESTING = 250

Shape = TypeVar("Shape")


class BadFile(ValueError):
    """A file that cannot be used. The message names the file, the cause and the fix."""


def parse_json(raw: bytes | str) -> Any:
    """`json.loads`, refusing with a ValueError what is nested too deep to work on."""
    too_deep = ValueError(f"nested more than {MAX_NESTING} levels deep")
    try:
        value = json.loads(raw)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return value
    raise too_deep


def read_json(path: Path, shape: type[Shape], what: str, version: int | None = None) -> Shape:
    """Read `path` as `shape`. `what` names it in errors; `version` is the newest that we know."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadFile(f"{path} is over {MAX_FILE_BYTES // 10**6} MB, too large for {what}.")
        raw = path.read_bytes()
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        content = parse_json(raw)
    except ValueError as error:
        raise BadFile(f"{path} is not readable JSON ({error}). Correct it there.") from None
    found = content.get("version") if isinstance(content, dict) else None
    if version is not None and isinstance(found, int) and found > version:
        raise BadFile(f"{path} has format version {found}. Upgrade ordersupport to open it.")
    try:
        return TypeAdapter(shape).validate_python(content)
    except ValidationError as error:
        raise BadFile(f"{path} is not {what}: {first_problem(error)}. Correct that.") from None


def write_json(path: Path, content: object) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False) + "\n"
    # A lone surrogate cannot be UTF-8; its backslash form is a valid JSON escape.
    write_file(path, text.encode(errors="backslashreplace"))


def first_problem(error: ValidationError) -> str:
    """One line for a validation error. It never quotes the input, which may hold secrets."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the top level'}: {problem['msg']}"
