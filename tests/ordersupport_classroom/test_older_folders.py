"""Marks folders of releases 1.0.0 and 1.1.0 gain a record, and lose nothing."""

import zipfile
from pathlib import Path

import pytest
from grading_helpers import enter, imported, ordersupport, rows_of, students_in

from ordersupport_classroom.marks.exports import Preview
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.history import history
from ordersupport_classroom.marks.older_folders import COPY, open_record
from ordersupport_classroom.pages.outputs import are_outputs_current, write_outputs

HERE = Path(__file__).parent
ZIPS = {"1.0.0": HERE / "marks_of_1.0.0.zip", "1.1.0": HERE.parent / "released/stored_by_1.1.0.zip"}


@pytest.fixture(params=ZIPS)
def out(request, tmp_path):
    with zipfile.ZipFile(ZIPS[request.param]) as archive:
        archive.extractall(tmp_path)
    return tmp_path / "marks"


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def totals_in(out):
    facts = ("name", "score", "max_score", "automatic_score", "late", "comment", "needs_review")
    return {id_: [each[fact] for fact in facts] for id_, each in students_in(out).items()}


def test_the_marks_are_the_same_and_a_whole_copy_is_kept(out):
    files, totals, sheet = files_of(out), totals_in(out), rows_of(out / "your_marks.csv")
    written = write_outputs(GradedClass(open_record(out)))
    assert written.changes == [] and totals_in(out) == totals
    assert [row[: len(sheet[0])] for row in rows_of(out / "your_marks.csv")] == sheet
    assert (out / "gradebook_filled.csv").read_bytes() == files[Path("gradebook_filled.csv")]
    assert files_of(out / COPY) == files and not (out / ".saved").exists()


def test_a_gradebook_that_cannot_be_filled_again_is_not_called_current(out):
    graded = GradedClass(open_record(out))
    written = write_outputs(graded)
    assert are_outputs_current(graded) == bool(written.filled)
    assert ("from an earlier run" in " ".join(written.notes)) == (not written.filled)


def test_what_was_typed_after_the_last_run_is_reported(out):
    first = next(iter(students_in(out)))
    enter(out, first, adjustment=-2)
    graded = GradedClass(open_record(out))
    (change,) = Preview(graded).changes
    assert change.student_id == first and change.reasons
    told = " ".join(each.text for each in history(graded, graded.by_id[first]))
    assert "adjustment set to -2" in told and told.count("All above is from") == 1


def test_an_upgrade_that_a_slip_stops_changes_nothing_and_starts_again(out):
    first = next(iter(students_in(out)))
    enter(out, first, adjustment="two")
    files = files_of(out)
    with pytest.raises(ValueError, match="'two' under 'adjustment'"):
        open_record(out)
    assert files.items() <= files_of(out).items()
    enter(out, first, adjustment="")
    assert Preview(GradedClass(open_record(out))).changes == []


def test_the_old_pages_last_change_can_be_undone(out):
    graded = GradedClass(open_record(out))
    if graded.record.undoable:
        graded.undo()
        assert not any(each.entered.written for each in graded.students)
    assert graded.students[0].entered.comment == "Très bien"


def test_a_mark_that_the_old_sheet_knew_to_be_for_earlier_files_stays_so(out):
    first = next(iter(students_in(out)))
    enter(out, first, submission="v00000000")
    student = GradedClass(open_record(out)).by_id[first]
    assert student.unmarked and not student.entered.comment and not student.is_ready


def test_a_sheet_in_the_code_page_that_the_old_release_read_still_opens(out):
    sheet = out / "your_marks.csv"
    sheet.write_bytes(sheet.read_text("utf-8-sig").encode("cp1252"))
    assert GradedClass(open_record(out)).students[0].entered.comment == "Très bien"


@pytest.mark.parametrize("out", ["1.0.0"], indirect=True)  # tests/released/ has 1.1.0
def test_grading_the_same_download_again_changes_no_mark(out):
    marks, download, export = (
        imported(out),
        out.parent / "submissions.zip",
        out.parent / "export.csv",
    )
    ran = ordersupport("grade", download, "--out", out, "--gradebook", export, "--jobs", "1")
    assert ran.status == 0 and imported(out) == marks and "→" not in ran.out
    assert all(len(each) <= 2 for each in open_record(out).hand_ins.values())
