"""Who sits the exam, by an export of the gradebook or a table of ids and names."""

from dataclasses import dataclass, field
from pathlib import Path

from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.tables import Row, read_table
from ordersupport_classroom.gradebooks.export import Export, name_key
from ordersupport_classroom.gradebooks.reading import KINDS

ASK_FOR_IDS = "give the heading of the ids with --column"


@dataclass(frozen=True)
class Candidate:
    id: str  # as ids are compared. The questions and the files' names depend on it
    name: str = ""
    printed_id: str = field(default="", compare=False)  # as the roster has it

    @property
    def label(self) -> str:
        id_ = self.printed_id or self.id
        is_named = self.name and name_key(self.name) != name_key(id_)
        return f"{self.name} ({id_})" if is_named else self.name or id_


def read_roster(path: Path, heading: str | None = None) -> Export:
    """The ids are under `heading`, or else under one that is known to mean ids."""
    known = [*Export.ID, *Export.OTHER_IDS, *Export.NAMES, *filter(None, [heading])]

    def is_header(row: Row, below: Row) -> bool:
        return any(kind.is_header(row, below) for kind in KINDS) or any(map(row.has, known))

    expected = (
        "the headings of a Canvas, Moodle, Blackboard or Brightspace export, or with ID and Name. "
        f"For another table of two or more columns, {ASK_FOR_IDS}"
    )
    table = read_table(path, is_header, f"the heading {heading!r}" if heading else expected)
    below = table.rows[0] if table.rows else Row(0, [])
    roster = next((kind for kind in KINDS if kind.is_header(table.header, below)), Export)(table)
    headings = f"Its headings are {', '.join(map(repr, filter(None, table.headings)))}"
    if not heading:
        ids = roster.columns([*Export.ID, *Export.OTHER_IDS])
        if type(roster) is Export and roster.id_column not in ids:
            raise BadFile(f"{path} does not show where the ids are. {headings}: {ASK_FOR_IDS}.")
    elif (column := table.column(heading)) is None:
        raise BadFile(f"{path} has no column {heading!r}. {headings}: {ASK_FOR_IDS}.")
    elif column != roster.id_column:  # an LMS's rules for its own ids do not hold for these
        names, roster = roster.name_columns, Export(table)
        roster.id_column, roster.id_columns, roster.name_columns = column, [column], names
    return roster


def candidates_in(roster: Export) -> list[Candidate]:
    """Each person once, in the roster's order."""
    found: dict[str, Candidate] = {}
    path, heading = roster.table.path, roster.table.header[roster.id_column]
    for row in roster.people:
        each = candidate_in(roster, row)
        # With names for ids, two equal rows may well be two people.
        if each.id in found and (found[each.id] != each or roster.id_column in roster.name_columns):
            raise BadFile(
                f"{path}, row {row.number}: an earlier row also has the id {each.printed_id!r}. "
                f"Give each student one row, with an id of their own under {heading!r}."
            )
        found.setdefault(each.id, each)
    if not found:
        raise BadFile(
            f"{path} has no student with an id under {heading!r}. Fill it in, or {ASK_FOR_IDS}."
        )
    return list(found.values())


def candidate_in(roster: Export, row: Row) -> Candidate:
    """A person who lacks the first id is known by another, and never by a place in the file."""
    for column in roster.id_columns:
        if id_ := roster.id_in(row) or roster.key(row[column]):
            return Candidate(id_, " ".join(roster.name_in(row).split()), row[column])
    raise roster.table.bad_cell(row, roster.id_column, "is not an id. Fill it in")
