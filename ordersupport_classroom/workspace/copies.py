"""Finds a student's copies of notebooks under other names. An update does not change those."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.file_sets import Files, is_hidden
from ordersupport_classroom.workspace.history import WITHDRAWN, History
from ordersupport_classroom.workspace.moves import SAME_FILE, lines_of

PLACES = ("*.ipynb", "*/*.ipynb", "*/*/*.ipynb")


def outdated_copies(history: History, course: Files) -> list[tuple[str, str]]:
    """Pairs of a course's notebook and a copy that was made from an earlier version of it."""
    own = [name for name in _notebooks_in(history.folder) if name not in course]
    notebooks = [name for name in course if own and name.endswith(".ipynb")]
    given = {name: lines for name in notebooks if (lines := lines_of(name, course[name]))}
    found = []
    for copy in own if given else ():
        with suppress(OSError, BadFile):
            content = (history.folder / copy).read_bytes()
            kept = lines_of(copy, content)
            share, name = max((len(kept & each) / len(each), name) for name, each in given.items())
            if share >= SAME_FILE and history.base_of(name, content) not in (None, course[name]):
                found.append((name, copy))
    return found


def _notebooks_in(folder: Path) -> Iterator[str]:
    for path in sorted(path for place in PLACES for path in folder.glob(place)):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and not (is_hidden(name) or name.startswith(f"{WITHDRAWN}/")):
            yield name
