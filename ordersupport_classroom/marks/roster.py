"""The class: each submission with its rows in the gradebook, and one person's files together."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from ordersupport.storage.tables import Row, id_key, plain_key
from ordersupport_classroom.gradebooks.export import Export, name_words
from ordersupport_classroom.intake.lms_names import ATTEMPT
from ordersupport_classroom.intake.submission import Submission, with_files_of

NOBODY = "nobody"  # under belongs_to, it sets a submission aside

Matched = tuple[Submission, list[Row]]


class Roster:
    """Who handed in what. `owners` is the sheet's belongs_to column; `groups` has the members."""

    def __init__(
        self,
        handed_in: Sequence[Submission],
        export: Export | None,
        owners: Mapping[str, str],
        groups: Mapping[str, Sequence[str]],
        due: datetime | None,
    ) -> None:
        self.export, self.owners, self.groups, self.due = export, owners, groups, due
        self.rows: dict[str, list[Row]] = {}  # by the id of each submission that has any
        self.notes: list[str] = []
        aside = [each for each in handed_in if self._owner(each).lower() == NOBODY]
        if aside:
            self.notes.append(f"Set aside by your sheet: {', '.join(each.id for each in aside)}.")
        matched = [(each, self._rows_for(each)) for each in handed_in if each not in aside]
        joined = [self._joined(same) for same in self._by_person(matched)]
        claims = Counter(row for _, rows in joined for row in rows)
        for submission, rows in joined:
            if shared := [row for row in rows if claims[row] > 1]:
                doubt = f"Row {shared[0].number} of the gradebook fits another submission too."
                submission.review = [*submission.review, doubt]
            if own := [row for row in rows if row not in shared]:
                self.rows[submission.id] = own
        self._note_groups([submission for submission, _ in joined])
        self.submissions = [self._with_name_and_lateness(each) for each, _ in joined]

    def _owner(self, submission: Submission) -> str:
        return self.owners.get(id_key(submission.id), "")

    def _rows_for(self, submission: Submission) -> list[Row]:
        if not self.export:
            return []
        named = [each for each in self._owner(submission).split(";") if each.strip()]
        group = self.groups.get(plain_key(submission.name), [])
        if not (names := [each.strip() for each in named or group]):
            return self.export.rows_for(submission)
        if unknown := [name for name in names if not self.export.called(name)]:
            self.notes.append(
                f"{unknown[0]!r}, named for {submission.id}, is not in the gradebook."
            )
        return [row for name in names for row in self.export.called(name)]

    def _by_person(self, matched: Sequence[Matched]) -> list[list[Matched]]:
        """Each person's submissions, with the one from the LMS before any sent in another way."""
        people: list[list[Matched]] = []
        by_key: dict[Hashable, list[Matched]] = {}
        for each in sorted(
            matched, key=lambda m: (m[0].source == "folder", bool(self._owner(m[0])))
        ):
            submission, rows = each
            sure: list[Hashable] = [("upload", upload) for upload in submission.uploads]
            sure += [("id", id_key(owner))] if (owner := self._owner(submission)) else []
            same_rows: list[Hashable] = [("rows", frozenset(rows))] if rows else []
            # Two ids in one LMS are two people, whatever their names.
            keys = sure + same_rows if submission.source == "folder" or owner else sure
            person = next((by_key[key] for key in keys if key in by_key), None)
            if person is None:
                people.append(person := [])
            person.append(each)
            for key in [*sure, *same_rows, ("id", id_key(submission.id))]:
                by_key.setdefault(key, person)
        return people

    def _joined(self, same: Sequence[Matched]) -> Matched:
        joined = replace(same[0][0])
        for other, _ in same[1:]:
            ids = [*joined.other_ids, other.id, *other.other_ids]
            if other.digest != joined.digest:
                joined = with_files_of(joined, other)
                joined.notes.append(f"The files under {other.id!r} were added to these.")
            joined.other_ids = ids
        return joined, next((rows for _, rows in same if rows), [])

    def _note_groups(self, submissions: Sequence[Submission]) -> None:
        """Canvas names a group's files after the group, with the id of one member."""
        if not self.export or len(self.export.people) <= sum(map(len, self.rows.values())):
            return
        names = [
            each.name
            for each in submissions
            if each.source == "canvas" and each.name != each.id and not self._owner(each)
            if len(rows := self.rows.get(each.id, [])) == 1
            if not _has_a_word_of(each.name, self.export.name_in(rows[0]))
        ]
        if names:
            self.notes.append(
                f"These are not the names of the students whose ids they have: {', '.join(names)}. "
                "If they are groups, give --groups, or only one member of each gets the mark."
            )

    def _with_name_and_lateness(self, submission: Submission) -> Submission:
        rows = self.rows.get(submission.id, [])
        if self.due and submission.attempt > f"{self.due:{ATTEMPT}}":
            submission.late = True
        if self.export and rows:
            submission.late |= any(self.export.is_late(row, self.due) for row in rows)
            names = "; ".join(filter(None, map(self.export.name_in, rows)))
            # A download squeezes "Doe, Jane" into "doejane".
            is_group = len(rows) > 1
            submission.name = (
                f"{submission.name}: {names}" if is_group else names or submission.name
            )
        return submission


def _has_a_word_of(squeezed: str, name: str) -> bool:
    return any(word in re.sub(r"\W", "", squeezed.casefold()) for word in name_words(name))
