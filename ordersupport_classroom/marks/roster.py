"""The class: each submission with its rows in the gradebook, and one person's files together."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ordersupport.storage.tables import Row, plain_key
from ordersupport_classroom.gradebooks.export import Export, name_words
from ordersupport_classroom.gradebooks.reading import export_from_json
from ordersupport_classroom.intake.lms_names import ATTEMPT
from ordersupport_classroom.intake.submission import AFTER_ALL_DATES, Submission, with_files_of
from ordersupport_classroom.marks.events import HandIn
from ordersupport_classroom.marks.hand_ins import NOBODY, counting_work
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.spreadsheets import id_key

Matched = tuple[Submission, list[Row]]


def recorded_export(record: Record) -> Export | None:
    """The LMS's export that was last given."""
    digest = record.settings.gradebook
    return export_from_json(record.content(digest)) if digest else None


class Roster:
    """Who handed in what, by the record's hand-ins, owners, groups and gradebook."""

    def __init__(self, record: Record) -> None:
        self.export = recorded_export(record)
        self.groups, self.due = record.settings.groups, record.settings.due
        owners = filter(None, (record.latest(id_, "belongs_to") for id_ in record.hand_ins))
        self.owners = {each.student: str(each.value) for each in owners if each.value}
        self.rows: dict[str, list[Row]] = {}  # by the id of each submission that has any
        self.notes: list[str] = []
        counting = list(counting_work(record))
        self._arrivals = {work.id: number for work, number in counting}
        if aside := [id_ for id_ in record.hand_ins if id_ not in self._arrivals]:
            self.notes.append(f"Set aside by your sheet: {', '.join(aside)}.")
        # Release 1.0.0 kept no files, and knew some of them by another id.
        renamed = {id_ for work, _ in counting for id_ in work.other_ids if id_ != work.id}
        handed_in = [work for work, _ in counting if work.has_copy or work.id not in renamed]
        matched = [(each, self._rows_for(each)) for each in handed_in]
        joined = [self._joined(same) for same in self._by_person(matched)]
        claims = Counter(row for _, rows in joined for row in rows)
        for submission, rows in joined:
            if shared := [row for row in rows if claims[row] > 1]:
                doubt = f"Row {shared[0].number} of the gradebook fits another submission too."
                submission.review = [*submission.review, doubt]
            if own := [row for row in rows if row not in shared]:
                self.rows[submission.id] = own
        self._note_groups([submission for submission, _ in joined])
        if self.export and (rows_with_no_id := self.export.rows_with_no_id()):
            named = (f"{row.number} ({self.export.name_in(row)})" for row in rows_with_no_id)
            self.notes.append(f"These rows of the gradebook have no id: {', '.join(named)}.")
        self.submissions = [self._with_name_and_lateness(each) for each, _ in joined]
        self.hand_ins: dict[str, list[HandIn]] = {}  # all of each submission's, oldest first
        for each in self.submissions:
            found = (one for id_ in each.ids for one in record.hand_ins.get(id_, []))
            self.hand_ins[each.id] = sorted(found, key=lambda one: one.number)
        self.absent = self._absent({*record.hand_ins})

    @property
    def warnings(self) -> list[str]:
        """`grade` logs these, so they are no notes. The pages show both."""
        return [self.export.table.warning] if self.export and self.export.table.warning else []

    def _owner(self, submission: Submission) -> str:
        owner = self.owners.get(submission.id, "")
        return "" if owner.lower() == NOBODY else owner

    def _absent(self, taken_ids: set[str]) -> list[Submission]:
        """The enrolled who have no work. A decision on one stays theirs when work arrives."""
        if not self.export:
            return []
        absent = []
        holders = {row: each for each in self.submissions for row in self.rows.get(each.id, [])}
        for row in self.export.people:
            id_, holder = self.export.id_in(row) or f"row {row.number}", holders.get(row)
            while id_ in taken_ids and not (holder and holder.id == id_):
                id_ += " (gradebook)"
            taken_ids.add(id_)
            if not holder:
                absent.append(Submission(id_, self.export.name_in(row) or id_, has_copy=False))
                self.rows[id_] = [row]
            elif len(self.rows[holder.id]) == 1:
                holder.other_ids = [*holder.other_ids, id_]
        return absent

    def _rows_for(self, submission: Submission) -> list[Row]:
        if not self.export:
            return []
        named = [each for each in self._owner(submission).split(";") if each.strip()]
        group = self.groups.get(plain_key(submission.name), [])
        if not (names := [each.strip() for each in named or group]):
            return [] if submission.names_nobody else self.export.rows_for(submission)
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
        """The first gives the id. The files that reached the record last count as the latest."""
        first, *later = sorted((each for each, _ in same), key=lambda e: self._arrivals[e.id])
        work = replace(first)
        for rank, other in enumerate(later, AFTER_ALL_DATES):
            if other.digest != work.digest:
                both = work.has_work and other.has_work
                files = [replace(file, saved=(rank, *file.saved)) for file in other.files]
                work = with_files_of(work, replace(other, files=files))
                work.notes.append(
                    f"Files came as {first.id!r}, and later as {other.id!r}. They are marked "
                    "together, and the later ones count where they differ."
                )
                if both:
                    work.review.append(
                        f"There is work under {first.id!r} and under {other.id!r}. Where they "
                        f"differ, {other.id!r} counts, because it was graded later."
                    )
        joined = replace(
            same[0][0],
            files=work.files,
            digest=work.digest,
            late=work.late,
            attempt=work.attempt,
            notes=work.notes,
            review=work.review,
            has_copy=bool(work.files) or work.has_copy,
            other_ids=[id_ for each, _ in same for id_ in each.ids],
        )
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
            name = f"{submission.name}: {names}" if is_group else names
            submission.name = name or submission.name
        return submission


def _has_a_word_of(squeezed: str, name: str) -> bool:
    """Canvas leaves out of a file's name either the accents or the letters that have them."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = [*name_words(name), *name_words(plain)]
    words += name_words(name.encode("ascii", "ignore").decode())
    return not plain.strip(", ") or any(word in plain_key(squeezed) for word in words)
