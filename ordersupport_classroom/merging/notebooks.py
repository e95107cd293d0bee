"""Merges the course's changes into a student's notebook, and keeps all that the student wrote."""

from copy import deepcopy
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count
from typing import Any

from ordersupport_classroom.merging.cells import code_of, is_same, pair_cells
from ordersupport_classroom.merging.changes import list_changes
from ordersupport_classroom.merging.code import answer_names, bound_names, merge_code, used_names
from ordersupport_classroom.merging.lines import merge_lines
from ordersupport_classroom.notebook_file import Cell, Notebook, source_of

HEADING = "Course update"
_ABSENT = object()


class Note(StrEnum):
    """The text cell that marks a conflict. The grader knows these texts, so never reword one."""

    BOTH_CHANGED = (
        f"> **{HEADING}.** Your version is above, and the course's new version is below. "
        "Code there does not run. Copy what you need into yours. "
        "Then delete this note and the cell below."
    )
    REMOVED = (
        f"> **{HEADING}.** The course no longer has the cell above. "
        "It was kept because you changed it."
    )
    STILL_USED = (
        f"> **{HEADING}.** The course has changed or removed the cell above. "
        "This earlier version was kept because your code uses a name from it."
    )
    RESTORED = f"> **{HEADING}.** You deleted the cell below, but the course has since changed it."


@dataclass(frozen=True)
class Merged:
    notebook: Notebook
    conflicts: int  # each has a `Note` in the notebook


@dataclass
class _Versions:
    """One cell in the three notebooks, and the cells that take its place in the result."""

    base: Cell | None = None
    student: Cell | None = None
    course: Cell | None = None
    result: list[Cell] = field(default_factory=list)

    @property
    def is_worked_in(self) -> bool:
        return bool(self.student and not (self.base and is_same(self.base, self.student)))


def merge_notebooks(base: Notebook, student: Notebook, course: Notebook) -> Merged:
    """Each argument is a notebook's JSON, and is left as it is."""
    base, student, course = deepcopy(base), deepcopy(student), deepcopy(course)
    places = _in_order(base["cells"], student["cells"], course["cells"])
    for place in places:
        place.result = _merge_cell(place)
    _keep_answers_in_force(places)
    _keep_names_in_use(places)
    cells = [cell for place in places for cell in place.result]
    conflicts = sum(isinstance(cell["source"], Note) for cell in cells)
    _give_ids(places, course["cells"])
    _show_changes(places)
    for cell in cells:
        if isinstance(cell["source"], str):
            cell["source"] = cell["source"].splitlines(keepends=True)
    metadata = _merge_values(*(each.get("metadata", {}) for each in (base, student, course)))
    minor = max(5, course.get("nbformat_minor", 0))  # cells have ids from format 4.5
    notebook = course | {"cells": cells, "metadata": metadata, "nbformat_minor": minor}
    return Merged(notebook, conflicts)


def _in_order(base: list[Cell], student: list[Cell], course: list[Cell]) -> list[_Versions]:
    """The order is the course's, unless the student has moved a cell: their code may need that."""
    places = [_Versions(base=cell) for cell in base]
    orders = []
    for side, cells in (("student", student), ("course", course)):
        pairs = pair_cells(base, cells, trust_ids=side == "student")
        order = []
        for position, cell in enumerate(cells):
            if position not in pairs:
                places.append(_Versions())
            order.append(pairs.get(position, len(places) - 1))
            setattr(places[order[-1]], side, cell)
        orders.append(order)
    given = [at for at in orders[0] if at < len(base)]
    leading, following = orders if given != sorted(given) else reversed(orders)
    position = 0
    for at in following:  # a cell that only one side has stays behind the cell before it
        if at not in leading:
            leading.insert(position, at)
        position = leading.index(at) + 1
    return [places[at] for at in leading]


def _merge_cell(place: _Versions) -> list[Cell]:
    base, student, course = place.base, place.student, place.course
    if base and student and course:
        merged = _with_both_changes(base, student, course)
        return [merged] if merged else _both(student, course)
    if base and student:
        return [student, _note(Note.REMOVED)] if place.is_worked_in else []
    if base and course:
        return [] if is_same(base, course) else [_note(Note.RESTORED), course]
    return [cell for cell in (student, course) if cell]


def _with_both_changes(base: Cell, student: Cell, course: Cell) -> Cell | None:
    cells = base, student, course
    metadata = {"metadata": _merge_values(*(cell.get("metadata", {}) for cell in cells))}
    if is_same(base, student):
        has_own_outputs = is_same(base, course) and student.get("outputs") != base.get("outputs")
        return (student if has_own_outputs else course) | metadata
    if is_same(base, course) or is_same(student, course):
        return student | metadata
    if len({cell["cell_type"] for cell in cells}) > 1:
        return None
    merge = merge_code if student["cell_type"] == "code" else merge_lines
    if (text := merge(*map(source_of, cells))) is None:
        return None
    pictures = _merge_values(*(cell.get("attachments", {}) for cell in cells))
    return student | metadata | {"source": text} | ({"attachments": pictures} if pictures else {})


def _keep_answers_in_force(places: list[_Versions]) -> None:
    """A blank that the course adds below an answer of the same name would replace that answer."""
    answered: set[str] = set()
    for place in places:
        if place.is_worked_in:
            answered |= bound_names(code_of(place.result[0]))
        elif place.course and place.result:
            added = answer_names(code_of(place.course)) - answer_names(code_of(place.student))
            if added & answered:
                place.result = _both(place.student, place.course)


def _keep_names_in_use(places: list[_Versions]) -> None:
    """The course may drop an import or a helper that only the student's code still needs."""
    needed: set[str] = set()
    for place in places:
        if place.is_worked_in:
            needed |= used_names(code_of(place.result[0]))
    for place in places:
        needed.difference_update(*(bound_names(code_of(cell)) for cell in place.result))
    for place in places:
        if place.student and (names := needed & bound_names(code_of(place.student))):
            place.result = [dict(place.student), _note(Note.STILL_USED), *place.result]
            needed -= names


def _both(student: Cell | None, course: Cell) -> list[Cell]:
    """The course's code becomes a raw cell. If it ran, it would replace the student's answer."""
    if course["cell_type"] == "code":
        course = {"cell_type": "raw", "metadata": {}, "source": course["source"]}
    return [cell for cell in (student, _note(Note.BOTH_CHANGED), course) if cell]


def _note(note: Note) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": note}


def _show_changes(places: list[_Versions]) -> None:
    """The course's version alone does not tell a correction from what the student replaced."""
    for place in places:
        for cell in place.result:
            if place.base and place.course and isinstance(cell["source"], Note):
                cell["source"] += list_changes(source_of(place.base), source_of(place.course))


def _give_ids(places: list[_Versions], course: list[Cell]) -> None:
    """The cell that stands for one of the course's gets its id, for the next merge to find."""
    taken = {str(cell.get("id")) for cell in course}
    spare = (f"kept-{number}" for number in count(1))
    for place in places:
        is_conflict = any(source_of(cell) == Note.BOTH_CHANGED for cell in place.result)
        main = place.result[:1] if is_conflict and place.student else place.result[-1:]
        for cell in place.result:
            if cell is main[0] and place.course and "id" in place.course:
                identity = place.course["id"]
            else:
                identity = cell.get("id")
                while not isinstance(identity, str) or identity in taken:
                    identity = next(spare)
            taken.add(identity)
            cell["id"] = identity


def _merge_values(base: Any, student: Any, course: Any) -> Any:
    """Metadata is merged key by key. Where both changed a value, the student's counts."""
    if student == base:
        return course
    if not all(isinstance(each, dict) for each in (base, student, course)):
        return student
    merged = {
        key: _merge_values(*(each.get(key, _ABSENT) for each in (base, student, course)))
        for key in course | student
    }
    return {key: value for key, value in merged.items() if value is not _ABSENT}
