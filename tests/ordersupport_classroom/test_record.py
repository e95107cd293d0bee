"""Sequences that must never change a mark in silence. The checks are a stand-in."""

import cProfile
import io
import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import nbformat
import pytest
from grading_helpers import enter, imported, page_of, reasons_in, rows_of, scores_in, write
from marks_machine import EXPORT, WHY, StandInGrader, Work
from messy_class import zipped

from ordersupport_classroom import whole_class
from ordersupport_classroom.execution.sandbox import Sandbox
from ordersupport_classroom.marks.folder import OUTPUT_FILES
from ordersupport_classroom.marks.graded_class import CannotUndo, GradedClass
from ordersupport_classroom.marks.history import history
from ordersupport_classroom.marks.older_folders import open_record
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.pages import outputs
from ordersupport_classroom.pages.returned import as_returned

ANN, NEWER_ANN, BO = "ann_1001_601_a.ipynb", "ann_1001_701_a.ipynb", "bo_1002_602_a.ipynb"


def work(score, answer="Because."):
    return Work(score, answer, 0).content


class Folder:
    def __init__(self, path):
        self.path, self.out = path, path / "out"

    def grade(self, name=ANN, content=None, **options):
        if content:
            write(self.path, {name: content})
        return whole_class.grade_class(self.path / name, self.out, **options)

    def opened(self):
        return GradedClass(open_record(self.out))

    def decide(self, id_, **values):
        values = {WHY if name == "why" else name: value for name, value in values.items()}
        self.opened().decide("A decision", "/", {id_: values})

    @property
    def marks(self):
        return imported(self.out)[1:]

    @property
    def outputs(self):
        return [(self.out / name).read_bytes() for name in OUTPUT_FILES]


@pytest.fixture
def empty(tmp_path, monkeypatch):
    monkeypatch.setattr(whole_class, "Grader", StandInGrader)
    monkeypatch.setattr(whole_class, "choose_sandbox", lambda hidden, wanted: Sandbox())
    return Folder(tmp_path)


@pytest.fixture
def folder(empty):
    write(empty.path, {"export.csv": EXPORT})
    assert empty.grade(ANN, work(3), gradebook=empty.path / "export.csv").changes == []
    return empty


@pytest.mark.parametrize("id_", ["1001", "1002"], ids=["an emptied cell", "an added row"])
def test_an_override_with_no_maximum_is_out_of_the_one_when_it_was_typed(folder, id_):
    write(folder.path, {"private.py": ""})
    with (folder.out / "your_marks.csv").open("a") as sheet:
        sheet.write("1002" + "," * 10 + "\n")
    enter(folder.out, id_, override=3, override_out_of="")
    folder.grade(checks=[folder.path / "private.py"])  # which raises the maximum from 6 to 8
    assert folder.marks[["1001", "1002"].index(id_)] == "50"


@pytest.mark.parametrize(("newer_work", "mark"), [(None, "50"), (work(5), "")])
def test_an_override_and_its_maximum_are_one_decision(folder, newer_work, mark):
    sheet = folder.out / "your_marks.csv"
    out_of_6 = sheet.read_bytes()
    write(folder.path, {"private.py": ""})
    folder.grade(NEWER_ANN if newer_work else ANN, newer_work, checks=[folder.path / "private.py"])
    folder.decide("1001", override=3.0)  # of 8
    sheet.write_bytes(out_of_6)
    enter(folder.out, "1001", override=3)
    folder.grade()
    assert folder.marks[0] == mark and reasons_in(folder.out)["1001"]


def test_an_added_row_that_is_saved_again_does_not_apply_to_later_work(folder):
    sheet = folder.out / "your_marks.csv"
    with sheet.open("a") as stream:
        stream.write("1002,,,0\n")
    still_open = sheet.read_bytes()
    folder.grade(BO, work(6))
    folder.decide("1002", override=None)
    sheet.write_bytes(still_open)
    assert "1002 (override is none, not 0)" in " ".join(folder.grade().notes)
    assert folder.marks[1] == "100"


def test_an_override_on_work_that_is_set_aside_keeps_its_maximum(folder):
    folder.grade("late.ipynb", work(1))
    folder.decide("late", belongs_to="nobody")
    (folder.out / "your_marks.csv").unlink()
    folder.grade()
    enter(folder.out, "late", override=3)
    write(folder.path, {"private.py": ""})
    folder.grade(checks=[folder.path / "private.py"])
    folder.decide("late", belongs_to="1002")
    folder.grade()
    assert folder.marks[1] == "50"


@pytest.mark.parametrize("names", [("late.ipynb",) * 2, ("a/kim.ipynb", "b/kim.ipynb")])
def test_a_second_file_of_the_same_name_is_another_hand_in(empty, names):
    for name, score in zip(names, (6, 2), strict=True):
        empty.grade(name, work(score))
    first = Path(names[0]).stem
    assert scores_in(empty.out) == {first: 6, f"{first} (2)": 2}
    assert "Say whose work" in reasons_in(empty.out)[f"{first} (2)"]
    assert len(empty.grade(names[1]).students) == 2


def test_two_zips_with_the_same_file_inside_are_two_hand_ins(empty):
    for name, score in (("A.zip", 6), ("B.zip", 2)):
        empty.grade(name, zipped({"task.ipynb": work(score)}))
    assert scores_in(empty.out) == {"A": 6, "B": 2}


def test_the_same_content_from_another_place_is_named(folder):
    folder.grade("a/late.ipynb", work(6))
    assert "is the same as the work" in " ".join(folder.grade("b/late.ipynb", work(6)).notes)


def test_an_upload_after_a_mailed_file_counts_and_is_listed(folder):
    folder.grade("late.ipynb", work(6))
    folder.decide("late", belongs_to="1002")
    assert folder.grade().changes[0].new == "6 of 6, as 100 in the gradebook"
    (change,) = folder.grade(BO, work(3)).changes
    assert folder.marks == ["50", "50", ""] and "Other work counts" in change.reasons[0]
    assert "'1002' counts" in reasons_in(folder.out)["1002"]
    feedback = (folder.out / "feedback/1002.html").read_text(encoding="utf-8")
    assert "the later ones count" in feedback and "graded later" not in feedback


def test_an_upload_after_two_mailed_files_counts(folder):
    for id_, score in (("late", 1), ("late (2)", 2)):
        folder.grade("late.ipynb", work(score))
        folder.decide(id_, belongs_to="1002")
    folder.grade(BO, work(6))
    assert folder.marks[1] == "100"


def test_an_older_download_does_not_replace_a_newer_upload(folder):
    folder.grade(NEWER_ANN, work(6))
    assert folder.grade("ann_1001_650_a.ipynb", work(0)).changes == []
    assert folder.marks[0] == "100"


def test_files_that_come_last_but_are_dated_first_are_listed_and_can_be_passed_over(folder):
    name = "in/Bo_1002_assignsubmission_file/a.ipynb"
    for score, date in ((6, 2e9), (3, 1e9)):
        os.utime(write(folder.path, {name: work(score)}) / name, (date, date))
        folder.grade("in")
    assert "dated before" in reasons_in(folder.out)["1002"]
    folder.decide("1002", counts=folder.opened().roster.hand_ins["1002"][0].version)
    folder.grade("in")
    assert (scores_in(folder.out)["1002"], reasons_in(folder.out)["1002"]) == (6, "")


def test_setting_work_aside_does_not_hide_a_later_upload(folder):
    folder.decide("1001", belongs_to="nobody")
    assert folder.grade().changes[0].new == "no mark"
    folder.grade(NEWER_ANN, work(6))
    assert folder.marks[0] == "100"


def test_a_mark_after_an_override_is_put_to_the_instructor(folder):
    folder.decide("1001", override=6)
    folder.decide("1001", why=0)
    folder.grade()
    assert folder.marks[0] == "" and "does not include" in reasons_in(folder.out)["1001"]
    enter(folder.out, "1001", override_out_of=8)
    folder.grade()
    assert folder.marks[0] == "75"


def test_a_new_answer_is_unmarked_and_the_same_answer_keeps_its_mark(folder):
    folder.decide("1001", why=2, comment="Old words", **{f"comment on {WHY}": "Old praise"})
    folder.grade(NEWER_ANN, work(6))
    assert folder.marks[0] == "100" and "Old praise" in page_of(folder.out, "1001")
    folder.grade("ann_1001_801_a.ipynb", work(6, "Another."))
    assert folder.marks[0] == "" and "Old" not in page_of(folder.out, "1001")
    assert "You gave an earlier answer 2" in reasons_in(folder.out)["1001"]
    assert folder.opened().by_id["1001"].older[WHY].answer == "Because."


def test_an_earlier_mark_is_not_given_for_a_question_of_that_name_in_another_exercise(folder):
    folder.decide("1001", why=2)
    folder.grade(NEWER_ANN, work(6, "Another."))
    ann = folder.opened().by_id["1001"]
    [(_, name)] = ann.unmarked
    ann.older = {f"another_exercise: {name}": ann.older[WHY]}
    assert ann.review[0] == f"`{name}` has no mark from you yet."
    assert f"do not count: another_exercise: {name} 2" in ann.review[1]


def test_a_student_who_handed_in_nothing_can_have_a_mark_until_work_arrives(folder):
    folder.decide("1002", override=0)
    folder.grade()
    assert folder.marks == ["50", "0", ""]
    folder.grade("Bo.ipynb", work(6))
    assert folder.marks[1] == "" and "override 0" in reasons_in(folder.out)["Bo"]


def test_an_old_copy_of_the_sheet_removes_nothing_and_its_new_entry_counts(folder):
    old = (sheet := folder.out / "your_marks.csv").read_bytes()
    folder.decide("1001", adjustment=-3)
    folder.grade()
    sheet.write_bytes(old)
    enter(folder.out, "1001", comment="See me.")
    run = folder.grade()
    assert folder.marks[0] == "0" and "See me." in page_of(folder.out, "1001")
    assert "as an old copy does" in " ".join(run.notes) and not run.changes
    enter(folder.out, "1001", adjustment="")
    assert "Your adjustment was -3, and is none." in folder.grade().changes[0].reasons


def test_an_old_copy_that_changes_a_newer_decision_is_listed(folder):
    folder.decide("1001", why=2)
    enter(folder.out, "1001", why=1)
    folder.grade()
    assert "did not show your newer 2" in reasons_in(folder.out)["1001"]
    folder.decide("1001", why=2)
    assert not folder.opened().by_id["1001"].review


@pytest.mark.parametrize("lost", ["row", "column", "file"])
def test_what_the_sheet_has_lost_is_put_back(folder, lost):
    enter(folder.out, "1001", adjustment=-3)
    folder.grade()
    rows = rows_of(sheet := folder.out / "your_marks.csv")
    kept = rows[:1] if lost == "row" else [row[:2] + row[3:] for row in rows]
    sheet.write_text("\n".join(map(",".join, kept)))
    if lost == "file":
        sheet.unlink()
    assert not folder.grade().changes and folder.marks[0] == "0"
    header, row = rows_of(sheet)
    assert row[header.index("adjustment")] == "-3"


def test_undo_adds_to_the_record_and_leaves_what_the_sheet_has_changed(folder):
    for step in (1, 2):
        folder.decide("1001", adjustment=step)
    graded = folder.opened()
    assert graded.undo()[0].score == 4
    graded.write_sheet()
    enter(folder.out, "1001", adjustment=-1)
    with pytest.raises(CannotUndo):
        folder.opened().undo()
    assert [each.value for each in open_record(folder.out).entries["1001"]["adjustment"]] == [
        1,
        2,
        1,
        -1,
    ]


def test_a_draft_goes_with_the_decision_that_it_became(folder):
    graded = folder.opened()
    for key in ("draft a", "draft b"):
        graded.record.put_aside(key, "Half a")
    graded.decide("", "/", {"1001": {"comment": "Half a thought"}}, done_with=["draft a"])
    assert open_record(folder.out).aside("draft") == {"draft b": "Half a"}


def test_settings_are_remembered_and_a_change_is_said(folder):
    private = write(folder.path, {"private.py": ""}) / "private.py"
    run = folder.grade(seed=2, checks=[private], due=datetime(2026, 10, 3))
    assert "A setting has changed. --seed 2 is new." in run.notes
    assert "--seed 2 is new." in run.changes[0].reasons
    run = folder.grade(BO, work(3))
    assert folder.marks == ["75", "75", ""] and run.newly_marked == 1
    assert all(each in run.notes[-1] for each in ("--checks", "--seed 2", "--due 2026-10-03"))
    private.unlink()
    with pytest.raises(ValueError, match="--forget checks"):
        folder.grade()
    assert len(folder.grade(forget=["checks"]).changes) == 2


def test_no_sandbox_is_remembered_but_not_by_a_copy_of_the_folder(folder, monkeypatch):
    asked = []
    monkeypatch.setattr(whole_class, "choose_sandbox", lambda _, wanted: asked.append(wanted))
    folder.grade(sandbox=False)
    assert "can reach your files" in folder.grade().notes[-1]
    folder.out = shutil.copytree(folder.out, folder.path / "copy")
    folder.grade()
    assert asked == [False, False, True]


def test_a_change_is_listed_until_the_instructor_has_been_told(folder):
    def interrupted(run):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        folder.grade(NEWER_ANN, work(6), report=interrupted)
    assert not outputs.are_outputs_current(folder.opened())
    assert len(folder.grade().changes) == 1 and "Other work counts" in page_of(folder.out)
    assert outputs.are_outputs_current(folder.opened()) and not folder.grade().changes
    (folder.out / "feedback/1001.html").unlink()
    assert not outputs.are_outputs_current(folder.opened())


def test_a_failure_while_writing_leaves_the_old_outputs(folder, monkeypatch):
    before = folder.outputs
    monkeypatch.setattr(outputs, "class_page", lambda *facts: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        folder.grade(NEWER_ANN, work(6))
    assert folder.outputs == before


def test_an_output_that_is_open_in_excel_gives_advice_and_replaces_nothing(folder, monkeypatch):
    before, opened = folder.outputs, Path.open

    def open_as_on_windows(path, mode="r", *more, **named):
        if path == folder.out / "marks.csv" and mode == "r+b":
            raise PermissionError
        return opened(path, mode, *more, **named)

    monkeypatch.setattr(Path, "open", open_as_on_windows)
    with pytest.raises(PermissionError, match=r"marks\.csv .* close it"):
        folder.grade(NEWER_ANN, work(6))
    assert folder.outputs == before


def test_a_sheet_that_stays_open_in_excel_still_counts(folder, monkeypatch):
    def refuse(path, content):
        raise PermissionError

    monkeypatch.setattr("ordersupport_classroom.marks.sheet.write_file", refuse)
    for step, mark in ((3, "100"), (-3, "0")):
        enter(folder.out, "1001", adjustment=step)
        assert "is open in another program" in " ".join(folder.grade().notes)
        assert folder.marks[0] == mark and not reasons_in(folder.out)["1001"]


def test_the_history_has_every_step_even_of_work_that_was_given_to_another(folder):
    folder.grade("late.ipynb", work(6))
    folder.decide("late", belongs_to="1002", adjustment=-1)
    folder.grade()
    folder.decide("late", belongs_to="1003")
    folder.grade()
    graded = folder.opened()
    text = "\n".join(each.text for each in history(graded, graded.by_id["1002"]))
    steps = ["late.ipynb", "task 6", "adjustment set to -1", "5 of 6", "“1003”", "no longer theirs"]
    assert sorted(steps, key=text.index) == steps and "1001" not in text


def test_the_history_has_the_exports_of_a_row_that_has_only_a_login(empty):
    write(empty.path, {"export.csv": "Student,ID,SIS Login ID,Task (7)\nAnn Doe,,adoe,\n"})
    empty.grade("adoe.ipynb", work(6), gradebook=empty.path / "export.csv")
    graded = empty.opened()
    assert "Exported for Ann Doe" in history(graded, graded.by_id["adoe"])[-1].text


def test_saving_a_decision_does_the_same_work_in_a_larger_class(folder):
    calls = []
    for size in (3, 60):
        files = {f"s_{n}_{n}9_a.ipynb": work(3) for n in range(2000, 2000 + size)}
        folder.grade("in.zip", zipped(files))
        graded = folder.opened()
        graded.decide("", "/", {"2000": {WHY: 1}})
        with cProfile.Profile() as profile:
            assert graded.is_current and graded.decide("", "/", {"2001": {WHY: 1}})
        calls.append(sum(each.callcount for each in profile.getstats()))
    assert calls[1] <= calls[0] * 1.1


def test_feedback_for_canvas_has_the_type_of_the_upload(folder):
    with zipfile.ZipFile(folder.out / "feedback.zip") as archive:
        notebook = json.loads(archive.read("ann_1001_601_feedback.ipynb"))
    nbformat.validate(notebook)
    assert "3 of 6" in notebook["cells"][1]["outputs"][0]["data"]["text/html"]
    ann = folder.opened().by_id["1001"]
    ann.submission.files = [replace(each, parts=("a.zip",)) for each in ann.submission.files]
    name, content = as_returned(ann, b"page")
    assert name == "ann_1001_601_feedback.zip"
    assert zipfile.ZipFile(io.BytesIO(content)).read("feedback.html") == b"page"


def test_a_record_that_is_damaged_or_newer_is_refused_with_the_cause(folder):
    with closing(sqlite3.connect(path := folder.out / "record.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="Upgrade ordersupport"):
        Record(path)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(ValueError, match="is damaged"):
        folder.grade()


def test_two_sections_with_one_name_in_common_stay_apart(empty):
    empty.grade("a.zip", zipped({"kim.ipynb": work(6), "al.ipynb": work(1)}))
    empty.grade("b.zip", zipped({"kim.ipynb": work(2), "bo.ipynb": work(3)}))
    assert scores_in(empty.out) == {"kim": 6, "al": 1, "kim (2)": 2, "bo": 3}
    assert "Say whose work" in reasons_in(empty.out)["kim (2)"]


def test_a_later_download_of_the_same_class_replaces_work_by_name(empty):
    first = {"kim.ipynb": work(2), "al.ipynb": work(1)}
    empty.grade("a.zip", zipped(first))
    empty.grade("b.zip", zipped(first | {"kim.ipynb": work(6), "bo.ipynb": work(3)}))
    assert scores_in(empty.out) == {"kim": 6, "al": 1, "bo": 3}


def test_a_person_with_no_id_in_the_gradebook_is_named(empty):
    write(empty.path, {"export.csv": f"{EXPORT}Di,,A,\n"})
    notes = empty.grade(ANN, work(3), gradebook=empty.path / "export.csv").notes
    assert "These rows of the gradebook have no id: 6 (Di)." in notes


def test_moodle_says_who_is_late_wherever_its_columns_are(empty):
    export = "Identifier,Full name,Grade,Maximum Grade,A,B,Status\n"
    export += "Participant 5,Bo,,12,,,Submitted for grading - 2 days late\n"
    write(empty.path, {"export.csv": export, "in/Bo_5_assignsubmission_file/a.ipynb": work(3)})
    assert empty.grade("in", gradebook=empty.path / "export.csv").students[0].submission.late


def test_an_override_keeps_its_share_in_a_column_with_no_maximum(empty):
    write(empty.path, {"export.csv": "id,Task\nann,\nbo,\n"})
    write(empty.path / "in", {"ann.ipynb": work(6), "bo.ipynb": work(6, "")})
    empty.grade("in", gradebook=empty.path / "export.csv", column="Task")
    empty.decide("bo", override=3.0)
    empty.grade("in")
    empty.decide("ann", why=2.0)
    assert "class's maximum" in str(empty.grade("in").changes[1])
    assert imported(empty.out) == ["8", "4"]


def test_giving_an_earlier_file_again_says_that_it_does_not_count(folder):
    folder.grade("right/1002.ipynb", work(6))
    assert "Another hand-in" not in " ".join(folder.grade("oops/1002.ipynb", work(3)).notes)
    assert "given counts for 1002" in " ".join(folder.grade("right/1002.ipynb").notes)


def test_an_adjustment_that_cannot_be_meant_is_listed(folder):
    enter(folder.out, "1001", adjustment=10)
    folder.grade()
    assert folder.marks[0] == "" and "above the maximum" in reasons_in(folder.out)["1001"]
    enter(folder.out, "1001", adjustment=-1, override=3)
    folder.grade()
    assert folder.marks[0] == "50" and "has no effect" in reasons_in(folder.out)["1001"]


def test_a_mailed_file_takes_its_owner_and_its_marks_in_one_edit(folder):
    enter(folder.out, "1001", why=2)
    folder.grade("late.ipynb", work(6, "Another."))
    enter(folder.out, "late", belongs_to="1001", why=1, adjustment=-1)
    folder.grade()
    assert scores_in(folder.out) == {"1001": 6}
    enter(folder.out, "late", why=0)
    folder.grade()
    header, *rows = rows_of(folder.out / "your_marks.csv")
    assert [row[header.index(f"{WHY} (out of 2)")] for row in rows] == ["", "0"]


def test_a_mailed_files_outputs_name_its_owner(folder):
    folder.grade("late.ipynb", work(6))
    enter(folder.out, "late", belongs_to="Bo")
    folder.grade()
    assert [row[-1] for row in rows_of(folder.out / "marks.csv")[1:]] == ["1001", "1002"]
    assert sorted(page.name[:7] for page in (folder.out / "feedback").iterdir())[1:] == ["1002_Bo"]


def test_an_edit_that_cannot_count_is_named_and_kept(folder):
    gradebook = folder.out / "gradebook_filled.csv"
    gradebook.write_bytes(edited := gradebook.read_bytes().replace(b",50", b",70"))
    enter(folder.out, "1001", automatic="6 of 6")
    notes = " ".join(folder.grade().notes)
    assert "was edited" in notes and "another `automatic` for 1001" in notes
    assert [path.read_bytes() for path in folder.out.glob("*.edited-*")] == [edited]
    assert folder.marks[0] == "50" and "edited" not in " ".join(folder.grade().notes)


def test_a_cell_that_is_changed_back_in_an_open_sheet_is_named(folder):
    sheet = folder.out / "your_marks.csv"
    as_opened = sheet.read_bytes()
    enter(folder.out, "1001", adjustment=-1)
    folder.grade()
    sheet.write_bytes(as_opened)
    assert "1001 (adjustment is -1, not none)" in " ".join(folder.grade().notes)


def test_another_assignments_sheet_is_refused(folder):
    write(folder.out, {"your_marks.csv": "id,adjustment,override,lab: why (out of 2)\n1001,-3,,\n"})
    with pytest.raises(ValueError, match="another assignment's sheet"):
        folder.grade()


def test_the_page_takes_an_owner_and_an_adjustment_together(folder):
    folder.grade("late.ipynb", work(6))
    folder.decide("late", belongs_to="1001", adjustment=-3.0)
    folder.grade()
    assert folder.marks[0] == "50"


def test_an_override_settles_an_earlier_adjustment(folder):
    folder.decide("1001", adjustment=-1.0)
    folder.decide("1001", override=3.0)
    assert not folder.opened().by_id["1001"].review
