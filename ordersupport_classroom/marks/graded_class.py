"""A class as its record shows it. `grade` and `mark` both open it here. No student's code runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.decisions import ABOUT_OWNERS, OUT_OF, apply_decisions
from ordersupport_classroom.marks.events import Change, Entry, Event, SheetCopy, Value, version_of
from ordersupport_classroom.marks.filled_gradebook import FilledGradebook
from ordersupport_classroom.marks.folder import SHEET
from ordersupport_classroom.marks.merge import merge_row, revision_of
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.marks.results import Marking
from ordersupport_classroom.marks.roster import Roster
from ordersupport_classroom.marks.saved_exercises import handout_from
from ordersupport_classroom.marks.sheet import REVISION, Sheet, stamp_of
from ordersupport_classroom.marks.totals import (
    QuestionId,
    Student,
    columns_of,
    exercises_of,
    mark_column,
)
from ordersupport_classroom.spreadsheets import plain_number

NOT_RUN_YET = (
    "These files have no result yet: they were joined or changed, or grading did not finish. "
    "Run `ordersupport grade` again."
)
NO_AUTOMATIC_MARK = "no mark"
UNMATCHED = "This matches nobody in the gradebook. Say whose work it is, under `belongs_to`."
SAME_NAME = "Other work came under the name {!r}. Say whose work this is, under `belongs_to`."


class CannotUndo(Exception):
    """All that the change did has been changed again since."""


class GradedClass:
    """Opening a class adds to the record whatever was newly typed into the sheet.

    `maxima` has, by id, what an override in a sheet of an earlier release was out of.
    """

    def __init__(self, record: Record, maxima: Mapping[str, float] = {}) -> None:
        self.record, self.path, self._maxima = record, record.path.parent, maxima
        self.sheet_notes: list[str] = []
        record.refresh()
        self._derive()
        self._merge_sheet()

    @property
    def is_current(self) -> bool:
        """Whether nobody else has added to the record, or saved the sheet."""
        self.record.refresh()
        return (self.record.number, stamp_of(self.path / SHEET)) == (self._number, self.sheet.stamp)

    @property
    def notes(self) -> list[str]:
        return [*self.roster.notes, *self.sheet_notes]

    @property
    def reported(self) -> list[Student]:
        """Those who handed in, and the absent on whom the instructor has decided something."""
        decided = (e for e in self.absent if e.score is not None or e.entered.comment or e.review)
        return [*self.students, *decided]

    def decide(
        self,
        what: str,
        place: str,
        values: Mapping[str, Mapping[str, Value]],
        done_with: Iterable[str] = (),
    ) -> list[Student]:
        """Record `values`, which are by id and field. Returns the students whose marks changed.

        `done_with` has the keys of drafts that were put aside. They go in the same transaction.
        """
        entries = [each for id_ in values for each in self._entries_for(id_, dict(values[id_]))]
        return self._record(Change(what=what, place=place, entries=entries), done_with)

    def undo(self) -> list[Student]:
        """Put back what stood before the page's last change, except where it has changed since."""
        change, entries = self.record.undoable[-1], []
        for each in change.entries:
            history = self.record.entries[each.student][each.field]
            before = [one for one in history if one.number < change.number]
            value, on = (before[-1].value, before[-1].on) if before else (None, each.on)
            if (history[-1].value, history[-1].on) == (each.value, each.on):
                entries.append(Entry(student=each.student, field=each.field, value=value, on=on))
        what = f"Undone: {change.what}"
        self.record.add(Change(what=what, entries=entries, undoes=change.number))
        changed = self._take_in(entries)
        if not entries:
            raise CannotUndo(f"Not undone: {change.what}. It has been changed in {SHEET} since.")
        return changed

    def fill_gradebook(self) -> FilledGradebook | None:
        if not self.roster.export:
            return None
        entries = (each.get("comment", []) for each in self.record.entries.values())
        ours = [str(each.value) for some in entries for each in some if each.value]
        everybody, column = [*self.students, *self.absent], self.record.settings.column
        return FilledGradebook(self.roster.export, self.roster.rows, everybody, column, ours)

    def write_sheet(self) -> None:
        """Bring the sheet up to date with the record."""
        if stamp_of(self.path / SHEET) != self.sheet.stamp:
            self._merge_sheet()
        for id_ in dict.fromkeys([*self.by_id, *self.record.hand_ins, *self.record.entries]):
            student = self._holders.get(id_)
            has_work = id_ in self.record.hand_ins and (not student or student.id == id_)
            if has_work or self.record.entries[id_] or id_ in self.sheet.rows:
                self.sheet.put(id_, self._cells_for(id_, student))
        self.sheet.save()
        self._note_sheet(is_ours=True)

    def note(self, event: Event) -> None:
        """Record an event that changes no mark."""
        self.record.add(event)
        self._number = self.record.number

    def _derive(self) -> None:
        record, self.roster = self.record, Roster(self.record)
        self._known = {each.name: each.as_exercise() for each in record.settings.outlines}
        self.handout = handout_from(record.settings.handout)
        self._counted: set[QuestionId] = set()  # shared by all the students
        self.students = [self._student(each) for each in self.roster.submissions]
        self.absent = [self._student(each, is_absent=True) for each in self.roster.absent]
        self.by_id = {each.id: each for each in (*self.students, *self.absent)}
        self._holders = {id_: each for each in self.students for id_ in each.ids} | self.by_id
        self._points = {
            (exercise.name, each.name): each.points
            for exercise in exercises_of(self.students)
            for each in exercise.written
        }
        self._questions = {column: each for each in self._points for column in columns_of(each)}
        self._marked: dict[QuestionId, set[str]] = {each: set() for each in self._points}
        self._apply(self.by_id.values())

    def _student(self, submission: Submission, is_absent: bool = False) -> Student:
        """A student is marked on the class's exercises, or on their own if they have none."""
        counting, digest = self.record.settings.exercises, submission.digest
        missing = Marking(submission=digest, review=[NOT_RUN_YET], is_our_failure=True)
        marking = self.record.markings.get((submission.id, version_of(digest)), missing)
        own = [self._known[e.exercise] for e in marking.exercises if e.exercise in self._known]
        student = Student(submission, marking, [self._known[name] for name in counting])
        student.counted, student.is_absent = self._counted, is_absent
        if is_absent:
            student.marking = Marking()
        elif own and not any(exercise.name in counting for exercise in own):
            student.exercises, student.is_off_topic = own, bool(counting)
        if self.roster.export:
            rows = self.roster.rows.get(submission.id, [])
            student.gradebook_ids = list(map(self.roster.export.id_in, rows))
            student.owner_doubt = "" if rows else UNMATCHED
        elif not is_absent and student.id not in self.roster.owners:
            first_id = self.record.hand_ins[submission.id][0].first_id
            student.owner_doubt = SAME_NAME.format(first_id) if first_id else ""
        return student

    def _apply(self, students: Iterable[Student]) -> list[Student]:
        """A question's first mark makes it count, which changes everybody's maximum."""
        students = list(students)
        for student in students:
            apply_decisions(student, self.record, self._questions)
            for question, ids in self._marked.items():
                if question in student.entered.written or mark_column(question) in student.older:
                    ids.add(student.id)
                else:
                    ids.discard(student.id)
        self._number = self.record.number
        if (counted := {each for each, ids in self._marked.items() if ids}) == self._counted:
            return students
        self._counted.clear()
        self._counted.update(counted)
        return list(self.by_id.values())

    def _record(self, change: Change, done_with: Iterable[str] = ()) -> list[Student]:
        assigned = {
            each.student: self._version(each.student)
            for each in change.entries
            if each.field == "belongs_to"
        }
        with self.record.transaction():
            for key in done_with:
                self.record.put_aside(key, None)
            if change.entries:
                self.record.add(change)
        changed = self._take_in(change.entries)
        # What came with an owner stays with these files, if they are now that student's latest.
        kept = [
            each.model_copy(update={"on": student.version})
            for each in change.entries
            if each.field not in ABOUT_OWNERS and each.on == assigned.get(each.student)
            if (student := self._holders.get(each.student)) and student.version != each.on
            if [one.id for one in self.roster.hand_ins.get(student.id, [])][-1:] == [each.student]
        ]
        if kept:
            self._record(change.model_copy(update={"entries": kept}))
        return changed

    def _take_in(self, entries: Sequence[Entry]) -> list[Student]:
        if any(each.field in ABOUT_OWNERS for each in entries):
            self._derive()
            return list(self.by_id.values())
        holders = filter(None, (self._holders.get(each.student) for each in entries))
        return self._apply({each.id: each for each in holders}.values())

    def _entries_for(self, id_: str, values: dict[str, Value]) -> Iterator[Entry]:
        student = self._holders.get(id_)
        if "override" in values:
            is_removed = values["override"] in (None, "")
            values.setdefault(OUT_OF, None if is_removed else self._maximum(id_))
        for field, value in values.items():
            others = student.ids if student and field not in ABOUT_OWNERS else []
            for each in dict.fromkeys([id_, *others]):
                new = value if each == id_ and value != "" else None
                old = self.record.latest(each, field)
                if new is not None or (old and old.value is not None):
                    yield Entry(student=each, field=field, value=new, on=self._version(id_))

    def _version(self, id_: str) -> str:
        if student := self._holders.get(id_):
            return student.version
        return self.record.hand_ins[id_][-1].version if id_ in self.record.hand_ins else "v"

    def _maximum(self, id_: str) -> float:
        """What a new override is out of. Work that is set aside has the class's maximum."""
        student = self._holders.get(id_) or self._student(Submission(id_, id_), is_absent=True)
        return float(self._maxima.get(id_) or student.class_max)

    def _merge_sheet(self) -> None:
        record, sheet = self.record, Sheet(self.path / SHEET, self._points)
        decided = [id_ for id_, fields in record.entries.items() if fields]
        ids = {**self._holders, **record.hand_ins, **dict.fromkeys(decided)}
        rows = sheet.read(ids, record)
        self.sheet, self.sheet_notes, entries = sheet, [], []
        behind = [id_ for id_ in decided if id_ not in rows]
        for id_, row in rows.items():
            typed, cells = merge_row(record, id_, row, self._version(id_))
            entries += typed
            behind += [f"{id_} ({'; '.join(cells)})"] if cells else []
        if entries:
            entries = [*self._replaced_in_other_rows(entries), *entries]
            self._record(Change(what=f"Typed in {SHEET}", entries=entries))
        self._record_maxima()
        if sha256(sheet.content) != record.sheet.sha256:
            self._note_edited_automatic()
            record.keep(sheet.content)
            self._note_sheet(is_ours=False)
        if behind and not record.sheet.is_ours:
            self.sheet_notes.append(
                f"{SHEET} lacked your latest entries for {', '.join(behind)}, as an old copy "
                "does. They still count, and are put back. To change one, open the sheet again."
            )
        self.sheet_notes += [
            f"{SHEET}, row {row.number}: the id {row[sheet.columns['id']]!r} is nobody's, so that "
            "row counts for nothing."
            for row in sheet.strays
        ]

    def _record_maxima(self) -> None:
        """An override that was typed without a maximum keeps the one that the class has now."""
        entries = []
        for id_ in list(self.record.entries):
            override, out_of = (self.record.latest(id_, each) for each in ("override", OUT_OF))
            has_maximum = override and out_of and out_of.number >= override.number
            if override and override.value is not None and not has_maximum:
                maximum = {"field": OUT_OF, "value": self._maximum(id_), "unseen": None}
                entries.append(override.model_copy(update=maximum))
        if entries:
            self._record(Change(what="Taken from the class's maximum", entries=entries))

    def _replaced_in_other_rows(self, entries: Sequence[Entry]) -> Iterator[Entry]:
        """A student with work under two ids has two rows. Only one may show each decision."""
        typed = {(each.student, each.field) for each in entries}
        for each in entries:
            student = self._holders.get(each.student)
            if not student or each.field in (*ABOUT_OWNERS, OUT_OF) or each.on != student.version:
                continue
            old = self.record.latest(each.student, each.field)
            is_new = each.value is not None and (not old or old.value != each.value)
            for id_ in student.ids if is_new else []:
                other = self.record.latest(id_, each.field)
                if other and other.value is not None and (id_, each.field) not in typed:
                    yield Entry(student=id_, field=each.field, value=None, on=each.on)

    def _note_edited_automatic(self) -> None:
        column = self.sheet.columns.get("automatic")
        edited = [
            id_
            for id_, row in self.sheet.rows.items()
            if (student := self._holders.get(id_)) and student.automatic is not None
            if row[self.sheet.columns.get("submission")] == student.version
            if row[column] not in ("", NO_AUTOMATIC_MARK, _automatic_of(student))
        ]
        if edited:
            self.sheet_notes.append(
                f"{SHEET} had another `automatic` for {', '.join(edited)}. That column only shows "
                "the checks' mark. To change a mark, use `adjustment` or `override`."
            )

    def _note_sheet(self, is_ours: bool) -> None:
        digest, last = sha256(self.sheet.content), self.record.sheet
        if (digest, is_ours) != (last.sha256, last.is_ours):
            columns = [*self.sheet.columns, *self.sheet.table.headings]
            self.note(SheetCopy(sha256=digest, columns=columns, is_ours=is_ours))

    def _cells_for(self, id_: str, student: Student | None) -> dict[str, Value]:
        entries = {field: self.record.latest(id_, field) for field in self.sheet.fields}
        cells = {field: entry.value if entry else None for field, entry in entries.items()}
        older = [e.on for e in entries.values() if e and student and e.field in student.older]
        version = self._version(id_)
        cells["submission"] = older[0] if older else version
        cells[REVISION] = revision_of(self.record, id_, version, bool(older))
        if student:
            remark = " (your entries are for earlier work)" if older else ""
            cells["automatic"] = _automatic_of(student) + remark
            cells["name"] = student.name
        if cells["override"] is None or not cells[OUT_OF]:
            cells[OUT_OF] = self._maximum(id_)
        return cells


def _automatic_of(student: Student) -> str:
    if student.automatic is None:
        return NO_AUTOMATIC_MARK
    return f"{plain_number(student.automatic)} of {sum(e.max_points for e in student.exercises):g}"
