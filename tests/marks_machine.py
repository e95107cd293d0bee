"""An instructor's term as a state machine, compared with a simple model of the deserved marks.

python tests/marks_machine.py MINUTES    runs it for that long, with fresh seeds

Only the checks are a stand-in: each notebook states its own score and written answer. A kill is
real: the command runs in a child process, which ends without any clean-up at one of its writes.
"""

import csv
import hashlib
import io
import json
import os
import secrets
import shutil
import sqlite3
import sys
import tempfile
import time
import zipfile
from collections import Counter
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ordersupport.course.exercise import Check, Exercise, Written
from ordersupport.course.result import Result, Verdict
from ordersupport_classroom import whole_class
from ordersupport_classroom.marks.folder import locked
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.older_folders import open_record
from ordersupport_classroom.marks.results import ExerciseMark, Marking
from ordersupport_classroom.pages.outputs import write_outputs

PEOPLE = {"1001": "Ann", "1002": "Bo", "1003": "Cy"}
EXPORT = "Student,ID,Section,Task (72)\nPoints Possible,,,100\n"
EXPORT += "".join(f"{name},{id_},A,\n" for id_, name in PEOPLE.items())
WHY, OUT_OF = "task: why", "override_out_of"
HEADINGS = {WHY: f"{WHY} (out of 2)"}
VALUES = {
    WHY: [0.0, 1.5, 2.0, None],
    "adjustment": [-1.0, 0.0, None],
    "override": [3.0, 6.0, None],
    "comment": ["See me.", "=Très bien", None],
}
WRITES = {"execute", "executemany", "executescript", "replace", "write", "unlink", "close", "mkdir"}
# A term kills processes and never the machine, so waiting for a disk would show nothing more.
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
read_once = cache(whole_class.load_course)

people = st.sampled_from(list(PEOPLE))
works = st.tuples(st.integers(0, 6), st.sampled_from(["Because.", "It loops.", ""]))
entries = st.sampled_from([(name, value) for name in VALUES for value in VALUES[name]])
picks = st.integers(0, 11)
kills = st.none() | st.integers(1, 110)
seen = Counter()


@dataclass
class StandInGrader:
    sandbox: object
    only: list
    private: list
    seed: int
    jobs: int = 1
    handout: object = None

    def __post_init__(self):
        check = Check("all", "All", [], print, points=8 if self.private else 6)
        self.exercises = {"task": Exercise("task", "Task", [check], [Written("why", "Why?")])}
        self.wanted = []

    def starting_workers(self):
        return nullcontext()

    def exercises_in(self, submission):
        return ["task"]

    def digest(self):
        return repr((self.seed, self.private))

    def mark_all(self, submissions):
        for each in submissions:
            latest = max(each.files, key=lambda file: file.saved)
            score, answer, _ = json.loads(latest.read())["metadata"]["work"]
            result = Result("all", "All", Verdict.PASSED, checked(score, self.seed), 6)
            facts = {"file": "a.ipynb", "notes": [], "review": [], "gradable": True}
            mark = ExerciseMark(exercise="task", results=[result], written={"why": answer}, **facts)
            yield each, Marking(exercises=[mark])


def checked(score, seed):
    return score * seed % 7


@dataclass(frozen=True)
class Work:
    score: int
    answer: str
    number: int  # in order of arrival

    @property
    def content(self):
        cell = {"cell_type": "code", "source": "x = 1", "metadata": {}, "outputs": []}
        metadata = {"work": [self.score, self.answer, self.number]}
        return json.dumps({"cells": [cell], "metadata": metadata, "nbformat": 4}).encode()


@dataclass
class Decision:
    value: object
    works: tuple  # those that it was made on
    order: int


@dataclass
class Model:
    """What the instructor has done, and the marks that follow from it."""

    uploads: dict = field(default_factory=dict)  # each person's latest
    mails: dict = field(default_factory=dict)  # by the id that the sheet shows
    decisions: dict = field(default_factory=dict)  # by id and column
    typed: list = field(default_factory=list)
    seed: int = 1
    has_checks: bool = False

    def decide(self, id_, column, value, works):
        self.typed.append((id_, column, value))
        self.decisions[id_, column] = Decision(value, works, len(self.typed))

    def value(self, id_, column):
        return self.decisions[id_, column].value if (id_, column) in self.decisions else None

    def ids_with(self, id_):
        owner = id_ if id_ in PEOPLE else self.value(id_, "belongs_to")
        if owner not in PEOPLE:
            return [] if owner else [id_]
        return [owner, *(each for each in self.mails if self.value(each, "belongs_to") == owner)]

    def works_of(self, id_):
        found = filter(None, map((self.uploads | self.mails).get, self.ids_with(id_) or [id_]))
        return tuple(sorted(found, key=lambda work: work.number))

    def standing(self, id_, column):
        """The decision that is about the present work, and whether there is only an older one."""
        works = self.works_of(id_)
        made = [self.decisions.get((each, column)) for each in self.ids_with(id_)]
        made = [each for each in made if each and each.value is not None]
        current = [
            each
            for each in made
            if each.works == works
            or (
                column == WHY and works and each.works and each.works[-1].answer == works[-1].answer
            )
        ]
        if current:
            return max(current, key=lambda each: each.order), False
        return None, any((column, each.value) != ("adjustment", 0) for each in made)

    @property
    def is_why_counted(self):
        return any(any(self.standing(id_, WHY)) for id_ in [*PEOPLE, *self.mails])

    @property
    def maximum(self):
        return 6 + 2 * self.has_checks + 2 * self.is_why_counted

    def deserved(self, person):
        """The mark out of 100, or None while the instructor has something to decide."""
        works = self.works_of(person)
        columns = ("override", OUT_OF, "adjustment", WHY)
        override, out_of, adjustment, why = (self.standing(person, each)[0] for each in columns)
        if self.standing(person, "override")[1] or self.standing(person, "adjustment")[1]:
            return None
        if override:
            if why and (why.order > out_of.order or out_of.value != self.maximum):
                return None
            return round(100 * override.value / out_of.value, 2)
        if not works or (self.is_why_counted and works[-1].answer and not why):
            return None
        total = checked(works[-1].score, self.seed) + sum(e.value for e in (why, adjustment) if e)
        return round(100 * max(total, 0) / self.maximum, 2)


@dataclass
class SheetCopy:
    rows: list  # each is a dict, by heading
    works: dict  # what each id had handed in when we wrote this copy


class Term(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(prefix="term-", dir=IN_MEMORY))
        self.out, self.model = self.folder / "marks", Model()
        self.sheet = self.out / "your_marks.csv"
        self.handed_in, self.downloads, self.copies, self.events = [], [], [], []
        self.on_disk = None  # the instructor's copy of the sheet, until we write over it
        self.shown = {}  # the values that each revision of a row has had in the instructor's hands
        self.exported = []  # the gradebook's cells since the instructor was last told
        (self.folder / "export.csv").write_text(EXPORT)
        (self.folder / "private.py").write_text("")

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(work=works)
    def first_run(self, work):
        self.grade(self.download({"1001": work}), None, gradebook=self.folder / "export.csv")

    @rule(uploads=st.dictionaries(people, works, min_size=1), kill=kills)
    def add_or_resubmit(self, uploads, kill):
        self.read_sheet()
        self.grade(self.download(uploads), kill)

    @rule(work=works, kill=kills)
    def mail(self, work, kill):
        self.read_sheet()
        count = len(self.model.mails) + 1
        self.model.mails["late" if count == 1 else f"late ({count})"] = new = self.new_work(work)
        (self.folder / "late.ipynb").write_bytes(new.content)
        self.grade(self.folder / "late.ipynb", kill)

    @rule(pick=picks, kill=kills)
    def grade_an_old_download(self, pick, kill):
        self.grade(self.downloads[pick % len(self.downloads)], kill)

    @rule(change=st.sampled_from([1, 2, 3, "checks", "no checks"]), kill=kills)
    def change_a_setting(self, change, kill):
        self.read_sheet()
        if isinstance(change, int):
            self.model.seed, options = change, {"seed": change}
        else:
            self.model.has_checks = change == "checks"
            private = {"checks": [self.folder / "private.py"]}
            options = private if self.model.has_checks else {"forget": ["checks"]}
        self.grade(self.downloads[-1], kill, **options)

    @precondition(lambda self: self.model.mails)
    @rule(pick=picks, owner=people | st.just("nobody"))
    def reassign(self, pick, owner):
        id_ = list(self.model.mails)[pick % len(self.model.mails)]
        self.read_sheet()
        self.on_the_page(lambda graded: graded.decide("", "/", {id_: {"belongs_to": owner}}))
        self.model.decide(id_, "belongs_to", owner, ())
        self.grade(self.downloads[-1], None)

    @rule(person=people, entry=entries, kill=st.none() | st.integers(1, 30))
    def mark_or_override(self, person, entry, kill):
        column, value = entry
        if column == WHY and not self.model.works_of(person):
            return
        self.read_sheet()
        what = f"Change {len(self.events)} {column}"

        def decide(graded):
            graded.decide(what, "/", {person: {column: value}})

        if self.killed(lambda: self.on_the_page(decide), kill):
            self.on_the_page(lambda graded: None)
            if not any(what in data for *_, data in self.read_record("events")):
                return
        values = {column: value}
        if column == "override":
            values[OUT_OF] = value and self.model.maximum
        for name, new in values.items():
            for id_ in self.model.ids_with(person):
                if id_ == person or self.model.value(id_, name) is not None:
                    works = self.model.works_of(person)
                    self.model.decide(id_, name, new if id_ == person else None, works)

    @rule(pick=picks, row=picks, entry=entries, is_open_still=st.booleans())
    def edit_the_sheet(self, pick, row, entry, is_open_still):
        """The spreadsheet may have been open since before other commands ran."""
        copy = (
            self.copies[pick % len(self.copies)]
            if is_open_still
            else self.on_disk or self.copies[-1]
        )
        rows = [dict(each) for each in copy.rows]
        column, value = entry
        if rows:
            rows[row % len(rows)][HEADINGS.get(column, column)] = (
                "" if value is None else str(value)
            )
            self.save_sheet(SheetCopy(rows, copy.works))

    @rule(person=people, value=st.sampled_from([3.0, 6.0]))
    def override_with_no_maximum(self, person, value):
        """In a sheet that is up to date. A student who has no row yet gets a new one."""
        self.export(None)
        copy = self.copies[-1]
        rows = [dict(each) for each in copy.rows]
        if not (row := next((each for each in rows if each["id"] == person), None)):
            rows.append(row := dict.fromkeys(rows[0], "") | {"id": person})
            self.shown |= {(person, "", "", column): [None] for column in [*VALUES, OUT_OF]}
        row |= {"override": str(value), OUT_OF: ""}
        self.save_sheet(SheetCopy(rows, copy.works))

    @rule(pick=picks, loses_a_row=st.booleans())
    def restore_the_sheet(self, pick, loses_a_row):
        copy = self.copies[pick % len(self.copies)]
        rows = copy.rows[::-1]
        self.save_sheet(SheetCopy(rows[1:] if loses_a_row and len(rows) > 1 else rows, copy.works))

    @rule(pick=picks)
    def keep_older_decisions(self, pick):
        """As the manual says: by emptying the `submission` cell of a sheet that is up to date."""
        self.export(None)
        rows = [dict(each) for each in self.copies[-1].rows]
        if not rows:
            return
        row = rows[pick % len(rows)]
        row["submission"], id_ = "", row["id"]
        self.write_rows(rows)
        order = len(self.model.typed) + 1
        for column in [*VALUES, OUT_OF]:
            if (value := self.model.value(id_, column)) is not None:
                self.model.decide(id_, column, value, self.model.works_of(id_))
                self.model.decisions[id_, column].order = order  # they are made together
        self.export(None)

    @rule(kill=kills)
    def export(self, kill):
        self.read_sheet()
        if self.killed(self.finish, kill):
            self.finish()
        self.check_the_export()

    @invariant()
    def nothing_is_lost_or_changed(self):
        events = self.read_record("events")
        assert events[: len(self.events)] == self.events
        self.events = events
        kept = {sha256 for sha256, _ in self.read_record("files")}
        assert {hashlib.sha256(each.content).hexdigest() for each in self.handed_in} <= kept
        changes = [json.loads(data) for _, _, kind, data in events if kind == "Change"]
        entries = [entry for each in changes for entry in each["entries"]]
        recorded = {(each["field"], each["value"]) for each in entries}
        assert {each[1:] for each in self.model.typed if each[2] is not None} <= recorded

    def new_work(self, work):
        self.handed_in.append(Work(*work, len(self.handed_in)))
        return self.handed_in[-1]

    def download(self, uploads):
        self.model.uploads |= {person: self.new_work(work) for person, work in uploads.items()}
        self.downloads.append(self.folder / f"submissions {len(self.downloads)}.zip")
        with zipfile.ZipFile(self.downloads[-1], "w") as archive:
            for id_, work in self.model.uploads.items():
                name = f"{PEOPLE[id_].lower()}_{id_}_{500 + work.number}_a.ipynb"
                archive.writestr(name, work.content)
        return self.downloads[-1]

    def grade(self, source, kill, **options):
        def command():
            with patch.multiple(whole_class, Grader=StandInGrader, load_course=read_once):
                whole_class.grade_class(
                    source, self.out, sandbox=False, report=self.tell, **options
                )

        self.read_sheet()
        if self.killed(command, kill):
            if kill % 2:  # Finish, on a folder that is half graded
                self.finish()
                self.check_the_report()
            command()
        self.check_the_export()

    def on_the_page(self, action):
        with locked(self.out):
            action(GradedClass(open_record(self.out)))

    def finish(self):
        self.on_the_page(lambda graded: write_outputs(graded, report=self.tell))

    def tell(self, run):
        """Through a file, since a child process may be the one that tells."""
        labels = " ".join(each.label for each in run.changes if each.reasons)
        descriptor = os.open(self.folder / "told", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, labels.encode())
        os.close(descriptor)

    def killed(self, command, at):
        """Run the command, and return whether it reached its write number `at` and was killed."""
        if at is None or not hasattr(os, "fork"):
            command()
            return False
        if not (child := os.fork()):
            left = iter(range(at))

            def count(frame, event, function):
                is_write = event == "c_call" and function.__name__ in WRITES
                if is_write and not isinstance(function.__self__, str) and next(left, None) is None:
                    os._exit(9)

            try:
                sys.setprofile(count)
                command()
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        seen["kills"] += status == 9
        self.exported.append(self.read_gradebook())  # it is whole, and so are the others
        assert json.loads((self.out / "results.json").read_bytes())["students"]
        assert not zipfile.ZipFile(io.BytesIO((self.out / "feedback.zip").read_bytes())).testzip()
        return status == 9

    def write_rows(self, rows):
        with self.sheet.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def save_sheet(self, copy):
        self.write_rows(copy.rows)
        self.on_disk = copy
        self.copies.append(copy)

    def read_sheet(self):
        """A value is newly typed unless that row has shown it before, or it counts already."""
        typed, maxima = {}, []
        for row in self.on_disk.rows if self.on_disk else []:
            id_ = row["id"]
            works = self.on_disk.works[id_] if row["submission"] else self.model.works_of(id_)
            for column, value in values_in(row).items():
                shown = self.shown[id_, row.get("revision", ""), row["submission"], column]
                is_new = value not in shown and value != self.model.value(id_, column)
                if column == "override" and value is not None:  # with its maximum, it is one mark
                    most = number_in(row[OUT_OF])
                    shown_most = self.shown[id_, row.get("revision", ""), row["submission"], OUT_OF]
                    is_new |= most not in (None, *shown_most, self.model.value(id_, OUT_OF))
                if is_new:
                    shown.append(value)
                    self.model.decide(id_, column, value, works)
                    typed[id_, column] = value is not None and works == self.model.works_of(id_)
                    if column == "override" and value is not None:
                        self.model.decide(id_, OUT_OF, most, works)
                        maxima.append((self.model.decisions[id_, OUT_OF], shown_most))
        for id_, column in filter(typed.get, typed):  # it empties that cell of their other rows
            for other in self.model.ids_with(id_):
                if (other, column) not in typed and self.model.value(other, column) is not None:
                    self.model.decide(other, column, None, ())
        for each, shown_most in maxima:
            each.value = each.value or self.model.maximum
            shown_most.append(each.value)

    def read_record(self, table):
        with closing(sqlite3.connect(self.out / "record.sqlite")) as database:
            return database.execute(f"SELECT * FROM {table}").fetchall()

    def read_gradebook(self):
        _, _, *rows = csv.reader((self.out / "gradebook_filled.csv").read_text().splitlines())
        assert len(rows) == len(PEOPLE)
        return {row[1]: float(row[-1]) if row[-1] else None for row in rows}

    def check_the_report(self):
        cells, told = self.read_gradebook(), (self.folder / "told").read_text()
        for person in PEOPLE:
            if any(before[person] != cells[person] for before in self.exported):
                assert f"({person})" in told, f"{person}'s mark changed in silence"
                seen["reported changes"] += 1
        (self.folder / "told").unlink()
        self.exported = [cells]

    def check_the_export(self):
        self.check_the_report()
        students = json.loads((self.out / "results.json").read_bytes())["students"]
        listed = {each["id"] for each in students if each["needs_review"]}
        for person, cell in self.read_gradebook().items():
            assert cell == self.model.deserved(person), f"{person} does not deserve {cell}"
            is_listed = not listed.isdisjoint(self.model.ids_with(person))
            assert cell is not None or is_listed or not self.model.works_of(person)
            seen["marks" if cell is not None else "held back"] += 1
        assert {
            id_ for id_ in self.model.mails if not self.model.value(id_, "belongs_to")
        } <= listed

        with self.sheet.open(encoding="utf-8-sig", newline="") as stream:
            rows = list(csv.DictReader(stream))
        works = {row["id"]: self.model.works_of(row["id"]) for row in rows}
        self.copies.append(SheetCopy(rows, works))
        self.on_disk = None
        for row in rows:
            for column, value in values_in(row).items():
                assert value == self.model.value(row["id"], column), "the sheet is out of date"
            for column in [*VALUES, OUT_OF]:
                key = row["id"], row.get("revision", ""), row["submission"], column
                self.shown.setdefault(key, [self.model.value(row["id"], column)])


def values_in(row):
    texts = {column: row[HEADINGS.get(column, column)].removeprefix("'") for column in VALUES}
    return {c: (text or None) if c == "comment" else number_in(text) for c, text in texts.items()}


def number_in(text):
    return float(text) if text else None


def run(number, examples, steps, **more):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        **more,
    )
    run_state_machine_as_test(seed(number)(lambda: Term()), settings=chosen)


if __name__ == "__main__":
    end = time.monotonic() + 60 * float(sys.argv[1])
    while time.monotonic() < end:
        number = int(sys.argv[2]) if sys.argv[2:] else secrets.randbits(32)
        print(f"Seed {number}. So far: {dict(seen)}", flush=True)
        run(number, examples=20, steps=40, phases=[Phase.generate])  # shrinking takes hours
        seen["terms"] += 20
    print(f"No fault found: {dict(seen)}")
