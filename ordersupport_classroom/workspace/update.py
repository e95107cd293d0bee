"""Writes the course's files into a workspace, and merges them with the student's work."""

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import takewhile
from pathlib import Path

from ordersupport.display.wording import counted
from ordersupport.storage.files import write_file
from ordersupport.storage.jsonfile import BadFile, parse_json, write_json
from ordersupport_classroom.file_sets import Files, sha256
from ordersupport_classroom.merging.cells import are_same
from ordersupport_classroom.merging.notebooks import HEADING, merge_notebooks
from ordersupport_classroom.merging.side_files import merge_side_file
from ordersupport_classroom.notebook_file import read_notebook
from ordersupport_classroom.release import is_untouched
from ordersupport_classroom.workspace.copies import outdated_copies
from ordersupport_classroom.workspace.history import History, stamp_for
from ordersupport_classroom.workspace.moves import follow_renames, numbered, withdraw


class Action(StrEnum):
    CURRENT = "already up to date"
    KEPT = "changed by you, with nothing new from the course"
    ADDED = "added"
    UPDATED = "updated"
    MERGED = "merged with your work"
    WITHDRAWN = "withdrawn from the course"
    CONFLICT = "kept in both versions, for you to compare"
    SKIPPED = "not updated"


@dataclass(frozen=True)
class Outcome:
    action: Action
    detail: str = ""


def write_workspace(
    folder: Path, course: Files, *, source: str = "", keep_originals: bool = True
) -> dict[str, Outcome]:
    """Make `folder` a workspace, or bring it up to date. Returns what was done with each file.

    `course` has the files by their paths, and `source` says where to find them again.
    A later update needs the originals in order to merge.
    """
    history = History(folder)
    history.course = source or history.course
    try:
        for content in course.values() if keep_originals else ():
            history.keep_original(content)
        history.save()  # so that an update that is stopped goes on with the same course
        try:
            return _update_all(history, course)
        finally:
            history.save()
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.strerror else error
        raise OSError(
            f"Cannot make the workspace: {cause}. "
            "Move that out of the way or choose another folder, and run this again."
        ) from None


def _update_all(history: History, course: Files) -> dict[str, Outcome]:
    renamed = follow_renames(history, course)
    outcomes = {
        name: Outcome(Action.WITHDRAWN, f"Your copy is now {place}." if place else "")
        for name, place in withdraw(history, course).items()
    }
    copies = outdated_copies(history, course)
    for name, content in course.items():
        target = history.folder / name
        if not (target.exists() or target.is_symlink()):  # deleting a file starts it afresh
            write_file(target, content)
            history.given[name] = sha256(content)
            outcomes[name] = Outcome(Action.ADDED)
            continue
        try:
            outcomes[name] = _update_file(history, name, content)
        except (BadFile, PermissionError) as error:  # damaged, or held open by another program
            outcomes[name] = Outcome(Action.SKIPPED, str(error))
    for new, old in renamed.items():
        outcomes[new] = replace(outcomes[new], detail=f"It was {old}. {outcomes[new].detail}")
    for name, copy in copies:
        if outcomes[name].action not in (Action.CURRENT, Action.KEPT, Action.SKIPPED):
            detail = f"{outcomes[name].detail.strip()} Your copy {copy} was not updated."
            outcomes[name] = replace(outcomes[name], detail=detail.strip())
    return outcomes


def _update_file(history: History, name: str, course: bytes) -> Outcome:
    target = history.folder / name
    student = target.read_bytes() if target.is_file() else None
    if student == course:
        history.given[name] = sha256(course)
        return Outcome(Action.CURRENT)
    if student is None or target.is_symlink():
        if history.given.get(name) == sha256(course):
            return Outcome(Action.KEPT)
        raise BadFile("It is a link or a folder. To get the course's version, rename it.")
    if target.suffix == ".ipynb":
        return _update_notebook(history, name, student, course)
    outcome = _update_side_file(history, name, student, course)
    history.given[name] = sha256(course)
    return outcome


def _update_side_file(history: History, name: str, student: bytes, course: bytes) -> Outcome:
    target, given = history.folder / name, history.given.get(name)
    if given == sha256(course) or history.is_merge(student, course):
        return Outcome(Action.KEPT)
    _renew_copy_beside(history, name, course)
    base = history.base_of(name, student)
    if base == student or (base is None and _may_be_replaced(history, name, student)):
        _check_unchanged(target, student)
        write_file(target, course)
        return Outcome(Action.UPDATED)
    merged = None if base is None else merge_side_file(target.suffix, base, student, course)
    if merged is None:
        return _write_beside(history, name, course)
    history.back_up(name, student)
    history.note_merge(merged, course)
    _check_unchanged(target, student)
    write_file(target, merged)
    return Outcome(Action.MERGED)


def _update_notebook(history: History, name: str, student: bytes, course: bytes) -> Outcome:
    target = history.folder / name
    try:
        notebook = read_notebook(target)
    except BadFile as error:
        raise BadFile(f"{error} Or rename it, and run this again for a new copy.") from None
    base = history.base_of(name, student)
    if base is None and _may_be_replaced(history, name, student, is_blank=is_untouched(notebook)):
        base = student
    if base is None:
        outcome = _write_beside(history, name, course)
        history.given[name] = sha256(course)
        return outcome
    given = parse_json(base)
    is_worked_in = not are_same(given["cells"], notebook["cells"])
    if base == course:
        return Outcome(Action.KEPT if is_worked_in else Action.CURRENT)
    merged = merge_notebooks(given, notebook, parse_json(course))
    merged.notebook["metadata"] |= stamp_for(course)
    if notebook["cells"] != given["cells"]:  # outputs count too
        history.back_up(name, student)
    _check_unchanged(target, student)
    write_json(target, merged.notebook)
    if merged.conflicts:
        places = counted(merged.conflicts, "place")
        return Outcome(Action.CONFLICT, f'Search it for "{HEADING}", which marks {places}.')
    return Outcome(Action.MERGED if is_worked_in else Action.UPDATED)


def _may_be_replaced(history: History, name: str, student: bytes, is_blank: bool = False) -> bool:
    """For a file whose original we lack. Releases before 2.0 copied a clone with any work in it."""
    may_hold_answers = name.startswith("exercises/") and not is_blank
    if may_hold_answers or history.given.get(name) != sha256(student):
        return False
    history.back_up(name, student)
    return True


def _check_unchanged(target: Path, content: bytes) -> None:
    if target.read_bytes() != content:
        raise BadFile("It was saved during the update. Run this again.")


def _renew_copy_beside(history: History, name: str, course: bytes) -> None:
    """The grader could not tell the lines of an outdated NAME.new from a student's answers."""
    paths = (history.folder / each for each in numbered(f"{name}.new"))
    for path in takewhile(Path.is_file, paths):
        if sha256(path.read_bytes()) == history.given.get(name):
            write_file(path, course)


def _write_beside(history: History, name: str, course: bytes) -> Outcome:
    """The suffix comes last, so that nothing that reads a folder's *.json finds the copy."""
    paths = (history.folder / each for each in numbered(f"{name}.new"))
    copy = next(p for p in paths if not p.exists() or (p.is_file() and p.read_bytes() == course))
    write_file(copy, course)
    return Outcome(Action.CONFLICT, f"Yours is unchanged. The course's is {copy.name}, beside it.")
