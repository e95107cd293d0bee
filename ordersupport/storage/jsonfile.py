"""The one JSON parser, and our JSON files, with errors that name the file and the field."""

import json
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from ordersupport.storage.files import write_file

MAX_FILE_BYTES = 50_000_000
MAX_NESTING = 250
MAX_STRICT_NESTING = 200  # lower, because a reply is later stored inside a run or a recording

Shape = TypeVar("Shape")

# Making an adapter takes longer than reading a small file.
adapter_for: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class BadFile(ValueError):
    """A file that cannot be used. The message names the file, the cause and the fix."""


def parse_json(raw: bytes | str, *, unique_keys: bool = False, strict: bool = False) -> Any:
    """The value of a JSON text. Raises ValueError, also for nesting that is too deep to work on.

    `unique_keys` refuses a key with two different values. `strict` is for a server's replies. It
    also refuses what could not be sent back: NaN, infinity, and half of a surrogate pair.
    """
    text = raw if isinstance(raw, str) else raw.decode(json.detect_encoding(raw), "surrogatepass")
    limit = MAX_STRICT_NESTING if strict else MAX_NESTING
    try:
        if strict:
            value = _STRICT_DECODER.decode(text)
        else:
            value = json.loads(text, object_pairs_hook=_with_unique_keys if unique_keys else None)
        # Counting the brackets is much faster than visiting every value.
        is_long = len(text) > 2 * limit and text.count("[") + text.count("{") > limit
        is_too_deep = is_long and _is_deeper(value, limit)
    except RecursionError:
        is_too_deep = True
    if is_too_deep:
        raise ValueError(f"nested more than {limit} levels deep")
    if strict and ("\\ud" in text or "\\uD" in text):
        json.dumps(value, ensure_ascii=False).encode()  # raises if a surrogate has no partner
    return value


def read_json(path: Path, shape: type[Shape], what: str, version: int | None = None) -> Shape:
    """Read `path` as `shape`. `what` names it in errors; `version` is the newest that we know."""
    return decode_json(read_bytes(path, what), path, shape, what, version)


def read_bytes(path: Path, what: str) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadFile(f"{path} is over {MAX_FILE_BYTES // 10**6} MB, too large for {what}.")
        return path.read_bytes()
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def decode_json(
    raw: bytes, path: Path, shape: type[Shape], what: str, version: int | None = None
) -> Shape:
    try:
        content = parse_json(raw, unique_keys=True)
    except UnicodeDecodeError:
        raise BadFile(f"{path} is not UTF-8, which JSON must be. Save it as UTF-8.") from None
    except ValueError as error:
        raise BadFile(f"{path} is not readable JSON ({error}). Correct it there.") from None
    found = content.get("version") if isinstance(content, dict) else None
    if version is not None and isinstance(found, int) and found > version:
        raise BadFile(f"{path} has format version {found}. Upgrade ordersupport to open it.")
    return validated(content, shape, path, what)


def validated(content: object, shape: type[Shape], path: Path, what: str) -> Shape:
    try:
        return cast(Shape, adapter_for(shape).validate_python(content))
    except ValidationError as error:
        raise BadFile(f"{path} is not {what}: {first_problem(error)}. Correct that.") from None


def write_json(path: Path, content: object, *, overwrite: bool = True) -> None:
    """Write a file that `read_json` can open, or nothing at all."""
    if _is_deeper(content, MAX_NESTING):
        problem = f"its content is nested more than {MAX_NESTING} levels deep"
        raise BadFile(f"{path} was not written: {problem}. Flatten it.")
    text = json.dumps(content, indent=1, ensure_ascii=False, default=str) + "\n"
    # A lone surrogate cannot be UTF-8; its backslash form is a valid JSON escape.
    raw = text.encode(errors="backslashreplace")
    if len(raw) > MAX_FILE_BYTES:
        raise BadFile(
            f"{path} was not written: it would be over {MAX_FILE_BYTES // 10**6} MB, "
            "which is too large to open again. Save less in one file."
        )
    write_file(path, raw, overwrite=overwrite)


def first_problem(error: ValidationError) -> str:
    """One line for a validation error. It never quotes the input, which may hold secrets."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the top level'}: {problem['msg']}"


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two values for one key, which silently drops the first."""
    content = dict(pairs)
    if len(content) < len(pairs):
        for key, value in pairs:
            if value is not content[key] and value != content[key]:
                raise ValueError(f"the key {key[:80]!r} is written twice in one object")
    return content


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number


_STRICT_DECODER = json.JSONDecoder(
    object_pairs_hook=_with_unique_keys, parse_float=_finite, parse_constant=_finite
)


def _is_deeper(value: object, limit: int) -> bool:
    level = [value]
    for _ in range(limit + 1):
        level = [
            child
            for node in level
            if isinstance(node, dict | list | tuple)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return False
    return True
