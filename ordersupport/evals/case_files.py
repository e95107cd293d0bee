"""Finds and parses files of cases. A file that may hold cases is read or refused, never skipped."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ordersupport.storage.jsonfile import BadFile, parse_json, read_bytes, read_json

VERSION = 1
JSON_LINES = {".jsonl", ".ndjson"}
# What is kept beside cases: notes, checks, pictures, and the files of editors and of Windows.
NO_CASES = re.compile(
    r"(readme|license)(\.txt)?|thumbs\.db|desktop\.ini|.*~"
    r"|.*\.(md|rst|py|pyc|ipynb|png|jpe?g|svg|bak|orig|log)",
    re.IGNORECASE,
)


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list(_walk(path, set()))
    if not files:
        raise BadFile(f"{path} holds no .json file. Give a folder of cases, or one file.")
    return files


def entries_in(path: Path) -> dict[str, Any]:
    """Each case as it was written, by its place in the file."""
    if path.suffix.lower() in JSON_LINES:
        return dict(_lines(path))
    content = read_json(path, object, "a file of cases", VERSION)
    if isinstance(content, dict):
        content.pop("version", None)
        if "cases" in content:
            if unknown := sorted(content.keys() - {"cases"}):
                raise BadFile(f"{path}: {unknown[0]}: unknown field. Use only version and cases.")
            content = content["cases"]
    return numbered(content if isinstance(content, list) else [content])


def numbered(entries: list[Any]) -> dict[str, Any]:
    return {f"case {number}": entry for number, entry in enumerate(entries, start=1)}


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Path.rglob would pass over a linked folder, and over one that cannot be read."""
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise BadFile(f"Cannot read {folder}: {error.strerror}. Make it readable.") from None
    for path in paths:
        # Hidden files are copies, such as JupyterLab's .ipynb_checkpoints.
        if path.name.startswith(".") or path.resolve() in seen:
            continue
        if path.is_dir():
            yield from _walk(path, seen)
        elif path.suffix.lower() in {".json", *JSON_LINES}:
            yield path
        elif not NO_CASES.fullmatch(path.name):
            raise BadFile(
                f"{path} may hold cases, but only .json and .jsonl files can be read. "
                "Convert it, move it out of the folder, or name one file."
            )


def _lines(path: Path) -> Iterator[tuple[str, Any]]:
    raw = read_bytes(path, "a file of cases")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise BadFile(f"{path} is not UTF-8, which JSON must be. Save it as UTF-8.") from None
    # Not splitlines(), which also splits at characters that a JSON string may hold.
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if line := line.strip("\ufeff \t"):  # joined files have a byte order mark in each part
            try:
                yield f"line {number}", parse_json(line, unique_keys=True)
            except ValueError as error:
                problem = f"is not readable JSON ({getattr(error, 'msg', error)})"
                raise BadFile(f"{path}, line {number} {problem}. Put one case on a line.") from None
