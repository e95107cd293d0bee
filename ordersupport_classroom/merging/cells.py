"""Finds which cell of a later notebook each cell of an earlier one has become."""

import re
from collections.abc import Callable, Sequence

from ordersupport_classroom.merging.code import answer_names
from ordersupport_classroom.notebook_file import Cell, source_of

# The least share of words that two versions of one cell have in common.
ALIKE_WITH_SAME_ID = 0.3
ALIKE = 0.6


def code_of(cell: Cell | None) -> str:
    return source_of(cell) if cell and cell["cell_type"] == "code" else ""


def is_same(one: Cell, other: Cell) -> bool:
    """Running a cell does not change it."""
    return (
        one["cell_type"] == other["cell_type"]
        and source_of(one).rstrip() == source_of(other).rstrip()
        and (one.get("attachments") or {}) == (other.get("attachments") or {})
    )


def are_same(one: Sequence[Cell], other: Sequence[Cell]) -> bool:
    return len(one) == len(other) and all(map(is_same, one, other))


def share_in_common(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def pair_cells(before: Sequence[Cell], after: Sequence[Cell], *, trust_ids: bool) -> dict[int, int]:
    """Positions in `before`, by the position in `after` of the same cell.

    An id is not always enough. Some editors drop ids, and a course whose ids are numbers gives an
    old id to a new cell.
    """
    rules: list[Callable[[Cell, Cell], bool]] = [
        lambda old, new: _has_same_id(old, new) and is_same(old, new),
        lambda old, new: _has_same_id(old, new) and trust_ids,
        is_same,
        lambda old, new: bool(answer_names(code_of(old)) & answer_names(code_of(new))),
        lambda old, new: _has_same_id(old, new) and _likeness(old, new) >= ALIKE_WITH_SAME_ID,
        lambda old, new: _likeness(old, new) >= ALIKE,
    ]
    pairs: dict[int, int] = {}
    unpaired = dict(enumerate(before))
    for rule in rules:
        for position, new in enumerate(after):
            if position not in pairs:
                found = [at for at, old in unpaired.items() if rule(old, new)]
                if found:
                    pairs[position] = max(found, key=lambda at: _likeness(before[at], new))
                    del unpaired[pairs[position]]
    return pairs


def _has_same_id(old: Cell, new: Cell) -> bool:
    return "id" in old and old["id"] == new.get("id")


def _likeness(old: Cell, new: Cell) -> float:
    if old["cell_type"] != new["cell_type"]:
        return 0
    return share_in_common(*(set(re.findall(r"\w+", source_of(cell))) for cell in (old, new)))
