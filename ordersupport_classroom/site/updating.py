"""Updates the files that a browser has stored, by treating them as a workspace on a desktop.

page/worker.js runs this in Pyodide, and page/update.js stores the result.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import parse_json
from ordersupport_classroom.file_sets import Files, read_files, sha256
from ordersupport_classroom.notebook_file import source_of
from ordersupport_classroom.workspace import Action, Outcome, write_workspace
from ordersupport_classroom.workspace.history import HISTORY, History

KEY = "ordersupport_site"  # in the metadata of a notebook, and of a cell
# The update's archive has these two folders: the course today, and the release that kept no record.
COURSE, RELEASED = "update/course", "update/released"


@dataclass(frozen=True)
class Stored:
    content: bytes
    original: bytes | None = None  # the course's file that it was made from, if that is known
    names: frozenset[str] = frozenset()  # of all the course's files at that time


@dataclass(frozen=True)
class Updated:
    content: bytes
    original: bytes | None
    backup: bytes | None


@dataclass
class Update:
    files: dict[str, Updated] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    news: dict[str, str] = field(default_factory=dict)  # for the student, by path


def answer_page(request: str) -> str:
    """`update_stored`, in JSON. Bytes are in base64, and page/course.js describes `given`."""
    course, released = (read_files(Path(__file__).parents[2] / each) for each in (COURSE, RELEASED))
    stored = {}
    for name, file in json.loads(request).items():
        content, given = b64decode(file["content"]), file["given"] or {}
        if "original" in given:
            stored[name] = Stored(content, b64decode(given["original"]), frozenset(given["names"]))
        elif given and name in released:
            stored[name] = Stored(content, released[name], frozenset(released))
        else:
            stored[name] = Stored(content)
    update = asdict(update_stored(stored, course))
    return json.dumps(update, default=lambda content: b64encode(content).decode())


def update_stored(stored: Mapping[str, Stored], course: Files) -> Update:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        originals = _write_as_workspace(folder, stored, course)
        outcomes = write_workspace(folder, course, keep_originals=False)
        given, after = History(folder).given, read_files(folder)
    backups = {
        name.removeprefix(f"{HISTORY.as_posix()}/backups/").partition("/")[2]: content
        for name, content in after.items()
        if name.startswith(f"{HISTORY.as_posix()}/backups/")
    }
    skipped = {name for name, each in outcomes.items() if each.action == Action.SKIPPED}
    update = Update(removed=[name for name in stored if name not in after])
    for name, content in after.items():
        if name in stored:
            is_ours = stored[name].original is not None or name in course
            if name in skipped or (not is_ours and content == stored[name].content):
                continue
        elif name.startswith(".ordersupport-") or content == course.get(name):
            continue  # the site itself has the files in which the student has no work
        original = course.get(name)
        if name.startswith("withdrawn/"):
            original = originals.get(given.get(name, ""))
        update.files[name] = Updated(content, original, backups.get(name))
    # What the student must act on comes first.
    for name, outcome in sorted(outcomes.items(), key=lambda each: not each[1].detail):
        if outcome.detail or outcome.action not in (Action.CURRENT, Action.KEPT, Action.ADDED):
            update.news[name] = _in_words(outcome)
    return update


def _write_as_workspace(folder: Path, stored: Mapping[str, Stored], course: Files) -> Files:
    """Returns the originals, by their SHA-256."""
    history, originals = History(folder), {}
    for name, file in stored.items():
        content, original = file.content, file.original
        if name.endswith(".ipynb") and (original is not None or name in course):
            content, edition = _without_notes(content)
            if name in course and edition and edition == _edition_of(course[name]):
                original = course[name]
        write_file(folder / name, content)
        if original is not None:
            history.keep_original(original)
            history.given[name] = digest = sha256(original)
            originals[digest] = original
    history.save()
    # A workspace has the untouched files too. So only a new name can be that of a renamed file.
    leaving = [file.names for name, file in stored.items() if file.names and name not in course]
    for name in set(course).intersection(*leaving).difference(stored):
        write_file(folder / name, course[name])
    return originals


def _without_notes(content: bytes) -> tuple[bytes, object]:
    """Takes out what a download added, or release 1.1.0, and gives that release's `edition` too."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        notebook = parse_json(content)
        if edition := notebook["metadata"].pop(KEY).get("edition"):
            for cell in notebook["cells"]:  # the merge would keep these as the student's own
                cell.get("metadata", {}).pop(KEY, None)
        return json.dumps(notebook).encode(), edition
    return content, None


def _edition_of(content: bytes) -> str:
    """How release 1.1.0 named a version of a notebook, which may be an instructor's own."""
    text = "\0".join(map(source_of, parse_json(content)["cells"]))
    return sha256(text.encode(errors="backslashreplace"))[:16]


def _in_words(outcome: Outcome) -> str:
    if outcome.action == Action.SKIPPED:  # the detail is about a command and a scratch folder
        return "Not updated, because it cannot be read. To get the course's version, rename yours."
    return f"{outcome.action.capitalize()}. {outcome.detail}".strip()
