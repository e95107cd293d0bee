"""Deals with the files that the course has renamed or withdrawn."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from ordersupport.storage.jsonfile import parse_json
from ordersupport_classroom.file_sets import Files, sha256
from ordersupport_classroom.merging.cells import share_in_common
from ordersupport_classroom.notebook_file import source_of
from ordersupport_classroom.workspace.history import CONTENTS, FOLDERS, WITHDRAWN, History

SAME_FILE = 0.6  # the least share of lines that a file keeps when it is renamed


def follow_renames(history: History, course: Files) -> dict[str, str]:
    """Move files to their new names, and bring back withdrawn ones. Returns each one's old name."""
    missing = [name for name in course if not _is_taken(history.folder / name)]
    candidates = []
    for old in _not_in(course, history):
        given = history.given[old]
        base = history.base_of(old, (history.folder / old).read_bytes()) or b""
        before = lines_of(old, base)
        for new in missing:
            # A name that has its own entry is a file that the student deleted, to start it afresh.
            if Path(new).suffix == Path(old).suffix and history.given.get(new, given) == given:
                is_copy = sha256(course[new]) == given
                share = 1 if is_copy else share_in_common(before, lines_of(new, course[new]))
                candidates.append((share, Path(new).name == Path(old).name, old, new))
    renamed: dict[str, str] = {}
    for share, _, old, new in sorted(candidates, reverse=True):
        if share >= SAME_FILE and new not in renamed and old not in renamed.values():
            _move(history, old, new)
            renamed[new] = old
    return renamed


def withdraw(history: History, course: Collection[str]) -> dict[str, str | None]:
    """Returns where each withdrawn file is now, or None if it was as given, and so was deleted."""
    places: dict[str, str | None] = {}
    for name in _not_in(course, history):
        if name.startswith(f"{WITHDRAWN}/"):
            continue
        path = history.folder / name
        if _is_as_given(history, name, path.read_bytes()):
            path.unlink()
            del history.given[name]
            places[name] = None
        else:
            names = numbered(f"{WITHDRAWN}/{name}")
            places[name] = free = next(n for n in names if not _is_taken(history.folder / n))
            _move(history, name, free)
    return places


def numbered(name: str) -> Iterator[str]:
    """a.md, a-2.md, a-3.md and so on."""
    yield name
    path = PurePosixPath(name)
    yield from (str(path.with_stem(f"{path.stem}-{number}")) for number in count(2))


def _not_in(course: Collection[str], history: History) -> list[str]:
    """Only files that we gave count. A student's own files and links are never moved."""
    root = history.folder.resolve()
    return [
        name
        for name in history.given
        if name not in course and name.partition("/")[0] in (*FOLDERS, CONTENTS, WITHDRAWN)
        if (root / name).is_file() and (root / name).resolve() == root / name
    ]


def _is_as_given(history: History, name: str, content: bytes) -> bool:
    base = history.base_of(name, content)  # without it, this may be work copied from a clone
    if name.endswith(".ipynb") and base:
        with suppress(ValueError, LookupError, TypeError):  # an update changes the metadata
            return bool(parse_json(content)["cells"] == parse_json(base)["cells"])
    return content == base


def _move(history: History, old: str, new: str) -> None:
    history.given[new] = history.given[old]
    history.save()  # with both names, so that the update can stop at any point
    (history.folder / new).parent.mkdir(parents=True, exist_ok=True)
    (history.folder / old).rename(history.folder / new)
    del history.given[old]


def _is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def lines_of(name: str, content: bytes) -> set[str]:
    text = content.decode(errors="replace")
    if name.endswith(".ipynb"):
        with suppress(ValueError, LookupError, TypeError):
            text = "\n".join(map(source_of, parse_json(text)["cells"]))
    return {line.strip() for line in text.split("\n")} - {""}
