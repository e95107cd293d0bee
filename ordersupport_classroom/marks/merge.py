"""Merges a row of the sheet three ways: as it was written, as it is now, and as the record is.

A row's `revision` cell has the number of its last decision when we wrote it, and the version of
the work at that time. The record gives the row's values from that number. So a cell that differs
from them was typed, and any other is only as old as the copy.
"""

import re
from itertools import zip_longest

from ordersupport_classroom.marks.decisions import ABOUT_OWNERS, OUT_OF
from ordersupport_classroom.marks.events import Entry, Value
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.marks.sheet import TypedRow
from ordersupport_classroom.marks.totals import shown as in_words

REVISION = re.compile(r"r(\d{1,12})(v[0-9a-f]{0,8})")


def revision_of(record: Record, id_: str, version: str, has_older: bool) -> str | None:
    number = max((entries[-1].number for entries in record.entries[id_].values()), default=0)
    return f"r{number}{version}" if number > record.upgraded_at or has_older else None


def merge_row(
    record: Record, id_: str, row: TypedRow, version: str
) -> tuple[list[Entry], list[str]]:
    """What was newly typed into the row, and each cell that is older than the record, in words."""
    stamp = REVISION.fullmatch(row.revision)
    written_at = max(int(stamp[1]) if stamp else 0, record.upgraded_at)
    version = stamp[2] if stamp else row.submission or version
    revision = row.revision or row.submission or ""  # a row that was added by hand has neither
    cells: dict[str, Entry] = {}
    typed, behind = set(), {}
    for field, value in row.values.items():
        entries = record.entries[id_].get(field, [])
        before = [each.value for each in entries if each.number <= written_at]
        since = [each for each in entries if each.number > written_at]
        # A spreadsheet that stays open saves the same revision several times.
        shown = [before[-1] if before else None]
        shown += [each.value for each in since if each.revision == revision]
        now = entries[-1].value if entries else None
        cells[field] = Entry(student=id_, field=field, value=value, on=version, revision=revision)
        if field == OUT_OF and "override" in typed:
            typed.add(field)
        elif _is_same(value, now):
            cells[field].value = now
            if now is not None and row.submission == "" and not since and field not in ABOUT_OWNERS:
                typed.add(field)  # confirmed for this work
        else:
            cells[field].unseen = None if now in shown else now
            if any(_is_same(value, each) for each in shown):
                behind[field] = f"{field} is {in_words(now)}, not {in_words(value)}"
            else:  # an override and its maximum are one decision
                typed |= {field, "override"} if field == OUT_OF else {field}
    return (
        [entry for field, entry in cells.items() if field in typed],
        [words for field, words in behind.items() if field not in typed],
    )


def _is_same(typed: Value, known: Value) -> bool:
    """A spreadsheet changes line endings, and writes ? for a letter that its code page lacks."""
    if not (isinstance(typed, str) and isinstance(known, str)):
        return typed == known
    typed, known = " ".join(typed.split()), " ".join(known.split())
    if typed == known or "?" not in typed:
        return typed == known
    known = re.sub("[\U00010000-\U0010ffff]", r"??" if len(typed) > len(known) else "?", known)
    pairs = zip_longest(typed, known, fillvalue="")
    return all(new == old or (new == "?" and not old.isascii()) for new, old in pairs)
