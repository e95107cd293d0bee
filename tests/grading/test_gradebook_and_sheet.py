"""The two tables that an instructor owns."""

import pytest
from grading_helpers import rows_of

from ordersupport.course.registry import load_exercise
from ordersupport.course.result import Result, Verdict
from ordersupport.grading.downloads import Submission
from ordersupport.grading.gradebook import Gradebook
from ordersupport.grading.marks import ExerciseMark, Marking
from ordersupport.grading.sheet import Sheet
from ordersupport.grading.totals import Student
from ordersupport.storage.jsonfile import BadFile

CANVAS = """\
Student,ID,SIS Login ID,Section,Quiz (7),Turn cap (8),Current Score
,,,,,Manual Posting,
    Points Possible,,,,5.00,10.00,(read only)
"Müller, Zoé",11,zm,A,4.50,{},90.00
"Peña, José",12,jp,A,3.00,{},60.00
"Away, Synthetic",13,as,A,,,
"""
MOODLE = """\
Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 11,Zoé Müller,Submitted,{},10.00,-,
Participant 12,José Peña,Submitted,{},10.00,-,
"""
SHEET = "id,override,adjustment,comment,06_turn_cap: why_still_a_cap (out of 2)\n"


def student(id_, score, source="canvas", name="", text="Because.", digest="abc"):
    mark = ExerciseMark(
        exercise="06_turn_cap",
        file="a.ipynb",
        results=[Result("all", "All", Verdict.PASSED, score or 0, 6)],
        written={"why_still_a_cap": text},
        notes=[],
        review=[] if score is not None else ["It could not be read."],
        gradable=score is not None,
    )
    marking = Marking(submission=digest, exercises=[mark])
    return Student(Submission(id_, name or id_, source), marking, [load_exercise("06_turn_cap")])


@pytest.fixture
def fill(tmp_path):
    def fill(content, students=None, column=None):
        path = tmp_path / "export.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        book, students = Gradebook(path, column), students or [student("11", 6), student("12", 4)]
        filled = book.fill(students, book.match(students))
        return book.to_bytes().decode("utf-8-sig").replace("\r\n", "\n"), filled

    return fill


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("cp1252"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"Autumn term\n\n{text},,,,,,\n\n".replace('\n"Pe', '\n,,,,,,\n"Pe'),
        lambda text: text.replace(",", "\t").replace("\t ", ", "),
    ],
    ids=["clean", "bom", "cp1252", "utf-16", "crlf", "title and empty rows", "tabs"],
)
def test_a_canvas_export_however_it_was_saved(fill, saved):
    text, filled = fill(saved(CANVAS.format("", "")))
    assert text == CANVAS.format("10", "6.67")
    assert filled.absent == ["Away, Synthetic (13)"]


@pytest.mark.parametrize("name", ["Maë Göbâ-Toçvüsô", "✅✅", "李雷"])
def test_utf_8_is_never_taken_for_something_else(fill, name):
    assert name in fill(CANVAS.format("", "").replace("Away", name))[0]


def test_rows_that_are_nobody_and_points_possible_in_another_language(fill):
    export = CANVAS.replace("Points Possible", "Puntos posibles") + "Total,,,,7.50,,\n"
    text, filled = fill(export.format("", ""))
    assert text == export.format("10", "6.67") and len(filled.absent) == 1


def european(text):
    return text.replace(",", ";").replace("; ", ", ").replace('"', "").replace(".", ",")


def test_canvas_keeps_semicolons_and_decimal_commas(fill):
    assert fill(european(CANVAS.format("", "")))[0] == european(CANVAS.format("10", "6.67"))


def test_moodle_gets_commas_back_and_the_comment_as_html(fill):
    students = [student("11", 6, "moodle"), student("12", 4, "moodle")]
    text, _ = fill(european(MOODLE.format("", "")).encode("cp1252"), students)
    assert text == MOODLE.format("10", "6.67").replace("10.00", '"10,00"')
    students[0].own.comment = "=a < b"
    assert ",-,<p>=a &lt; b</p>\n" in fill(MOODLE.format("", ""), students)[0]


def test_moodle_in_another_language_needs_the_column(fill):
    german = "ID,Vollständiger Name,Bewertung,Bestwertung\nTeilnehmer/in11,Zoé,{},12\n"
    with pytest.raises(BadFile, match="--column"):
        fill(german.format(""))
    assert fill(german.format(""), [student("11", 3, "moodle")], "Bewertung")[0] == german.format(6)


def test_moodles_whole_course_export_is_matched_by_name(fill):
    export = (
        "First name,Last name,ID number,Email address,Assignment: Turn cap (Real),Total (Real)\n"
    )
    export += "Zoé,Müller,,z@example.org,{},-\nZoé,Away,11,a@example.org,-,-\n"
    text, filled = fill(export.format("-"), [student("11", 4, "moodle", "Zoé Müller")])
    assert text == export.format(4) and not filled.replaced
    assert filled.absent == ["Zoé Away (a@example.org)"]


def test_folders_match_by_login_or_name_and_a_canvas_id_by_nothing_else(fill):
    students = [student("ZM", 6, "folder"), student("josé_peña", 3, "folder")]
    stranger = student("99", 6, name="Away, Synthetic")
    text, filled = fill(CANVAS.format("", ""), [*students, stranger])
    assert text == CANVAS.format("10", "5") and filled.unmatched == [stranger]


def test_two_submissions_for_one_row_match_nobody(fill):
    text, filled = fill(CANVAS.format("", ""), [student("zm", 6, "folder"), student("11", 3)])
    assert text == CANVAS.format("", "") and len(filled.unmatched) == 2


def test_an_excused_or_ungradable_student_keeps_their_cell(fill):
    text, filled = fill(CANVAS.format("EX", "2.00"), [student("11", 6), student("12", None)])
    assert text == CANVAS.format("EX", "2.00") and filled.excused and filled.held_back
    assert fill(CANVAS.format("10.00", "2.00"))[1].replaced == 1


def test_the_column_is_never_guessed_between_two(fill):
    export = "Student,ID,Section,Week 1 (1),Week 2 (2)\nAnn,11,A,{},{}\n"
    assert fill(export.format(3, ""))[0] == export.format(3, 6)
    with pytest.raises(BadFile, match=r"--column from: 'Week 1 \(1\)', 'Week 2 \(2\)'"):
        fill(export.format("", ""))
    assert fill(export.format("", ""), column="week 1")[0] == export.format(6, "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no header row"),
        (b"PK\3\4\0\0\xff", "no header row"),
        ('Student,ID,Loop (1)\n"Ann,11,\nBo,12,\n', "stray quote"),
        ("Student,ID,Loop (1)\nDoe, Ann,11,4\n", "row 2 has more cells"),
        ("Student,ID,Loop (1)\nPoints Possible,,ten\n", "row 2: 'ten'"),
    ],
)
def test_an_unusable_export_is_refused_with_its_cause(fill, content, message):
    with pytest.raises(BadFile, match=message):
        fill(content)


@pytest.fixture
def apply(tmp_path):
    def apply(students, content=None):
        path = tmp_path / "sheet.csv"
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        sheet = Sheet(path)
        warnings = sheet.apply_to(students)
        sheet.save(tmp_path / "backup.csv")
        return warnings

    return apply


def test_marks_adjustments_and_overrides_count(apply):
    students = [student("1", 4), student("2", 4), student("3", None), student("4", 6)]
    students.append(student("5", 6, text=""))
    apply(students, f"{SHEET}1,,,Good,1.5\n2,,-1,,2\n3,7,,,\n")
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
        (warning,) = apply(students, content)
        assert (students[0].score, students[0].own.comment) == (4.5, "Très bien, José")
        assert "'8'" in warning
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
