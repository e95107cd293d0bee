"""The instructor's sheet of marks."""

import pytest
from grading_helpers import rows_of
from marked_students import student

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.marks.sheet import Sheet

SHEET = "id,override,adjustment,comment,06_turn_cap: why_still_a_cap (out of 2)\n"


@pytest.fixture
def apply(tmp_path):
    def apply(students, content=None):
        path = tmp_path / "sheet.csv"
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        sheet = Sheet(path)
        sheet.apply_to(students)
        sheet.save(tmp_path / "backup.csv")
        return sheet.notes

    return apply


def test_marks_adjustments_and_overrides_count(apply):
    students = [student("1", 4), student("2", 4), student("3", None), student("4", 6)]
    students.append(student("5", 6, text=""))
    apply(students, f"{SHEET}1,,,Good,1.5\n2,,\uff0d\uff11,,2\n3,7,,,\n")
    assert [each.score for each in students] == [5.5, 5, 7, 6, 6]
    assert {each.max_score for each in students} == {8}
    assert [each.is_ready for each in students] == [True, True, True, False, True]
    assert [bool(each.review) for each in students] == [False, False, False, True, False]


def test_a_question_that_nobody_was_marked_on_does_not_count(apply):
    apply([ann := student("1", 6)])
    assert (ann.score, ann.max_score, ann.is_ready, ann.review) == (6, 6, True, [])


def test_a_sheet_from_a_spreadsheet_survives_a_regrade(apply, tmp_path):
    saved = "ID;Override;Comment;My notes\n7;4,5;Très bien, José;kept\n;;;\n8;1;;\n".encode(
        "cp1252"
    )
    for content in (saved, None):
        students = [student("007", 6), student("李", 6)]
        stray_row, original = apply(students, content)
        assert (students[0].score, students[0].entered.comment) == (4.5, "Très bien, José")
        assert "'8'" in stray_row and "sheet.original-" in original
    rows = rows_of(tmp_path / "sheet.csv", delimiter=";")
    assert [row[0] for row in rows] == ["ID", "7", "8", "李"] and rows[1][3] == "kept"
    assert (tmp_path / "backup.csv").read_bytes() == saved


def test_marks_for_an_earlier_submission_still_count_and_are_flagged(apply):
    apply([student("1", 4)], f"{SHEET}1,5,,,\n")
    apply([again := student("1", 6, digest="def")])
    assert again.score == 5 and "earlier submission" in again.review[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,five,,,", "row 2: 'five' under 'override' is not a number"),
        ("1,nan,,,", "not a number"),
        ("1,-2,,,", "below 0"),
        ("1,,,,3", "not from 0 to 2"),
        ("1,,,,1\n1,,,,2", "in row 2 too"),
    ],
)
def test_a_slip_in_the_sheet_is_named_and_the_sheet_is_kept(apply, tmp_path, rows, message):
    with pytest.raises(BadFile, match=message):
        apply([student("1", 6)], SHEET + rows)
    assert (tmp_path / "sheet.csv").read_text() == SHEET + rows
