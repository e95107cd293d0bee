"""Reads the tables that an instructor exports from an LMS: the gradebook, and the groups."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import Row, Table, plain_key, read_table
from ordersupport_classroom.gradebooks.blackboard import BlackboardExport
from ordersupport_classroom.gradebooks.brightspace import BrightspaceExport
from ordersupport_classroom.gradebooks.canvas import CanvasExport
from ordersupport_classroom.gradebooks.export import Export
from ordersupport_classroom.gradebooks.moodle import MoodleCourseExport, MoodleWorksheet

KINDS = (CanvasExport, BrightspaceExport, BlackboardExport, MoodleCourseExport, MoodleWorksheet)
TABLE = TypeAdapter(Table)
GROUP_HEADINGS = ("group_name", "group")
MEMBER_HEADINGS = ("canvas_user_id", "id", "username", "login_id", "email")


def read_export(path: Path, heading: str | None = None) -> Export:
    """The export in a file. A table from no known LMS is recognised by the `heading` for marks."""

    def is_header(row: Row, below: Row) -> bool:
        is_known = any(kind.is_header(row, below) for kind in KINDS)
        return is_known or bool(heading and row.has(heading))

    expected = (
        "the headings of a Canvas, Moodle, Blackboard or Brightspace export. For another "
        "table, put the ids first and name the column for marks with --column"
    )
    return _export_of(read_table(path, is_header, expected))


def export_to_json(export: Export) -> bytes:
    """The table as it was read, so that it is never decoded in a second way."""
    table = replace(export.table, path=Path(export.table.path.name))
    return TABLE.dump_json(table)


def export_from_json(content: bytes) -> Export:
    return _export_of(TABLE.validate_json(content))


def _export_of(table: Table) -> Export:
    below = table.rows[0] if table.rows else Row(0, [])
    return next((kind for kind in KINDS if kind.is_header(table.header, below)), Export)(table)


def read_groups(path: Path) -> dict[str, list[str]]:
    """The members of each group, by the group's name as `plain_key` spells it."""
    table = read_table(
        path,
        lambda row, _: any(map(row.has, GROUP_HEADINGS)) and any(map(row.has, MEMBER_HEADINGS)),
        "the columns group_name and canvas_user_id, as in Canvas's group roster, or group and id",
    )
    group, member = table.column(*GROUP_HEADINGS), table.column(*MEMBER_HEADINGS)
    groups = defaultdict(list)
    for row in table.rows:
        if plain_key(row[group]) and row[member]:
            groups[plain_key(row[group])].append(row[member])
    if not groups:
        raise BadFile(f"{path} has no row with both a group and a member. Export it again.")
    return dict(groups)
