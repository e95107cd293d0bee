"""Filling in the instructor's export."""

import unicodedata
from datetime import datetime

import pytest
from marked_students import recorded, student

from ordersupport.course.exercise import Exercise
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import decode
from ordersupport_classroom.gradebooks.columns import choose_column
from ordersupport_classroom.gradebooks.reading import read_export, read_groups

CANVAS = """\
Student,ID,SIS Login ID,Section,Quiz (7),Turn cap (8),Current Score
,,,,,Manual Posting,
    Points Possible,,,,5.00,10.00,(read only)
"Müller, Zoé",11,zm,A,4.50,{},90.00
"Peña, José",12,jp,A,3.00,{},60.00
"Away, Synthetic",13,as,A,,,
"""
FILLED = """\
Student,ID,SIS Login ID,Section,Turn cap (8)
,,,,Manual Posting
    Points Possible,,,,10.00
"Müller, Zoé",11,zm,A,{}
"Peña, José",12,jp,A,{}
"Away, Synthetic",13,as,A,
"""
MOODLE = """\
Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 11,Zoé Müller,Submitted,{},10.00,-,
Participant 12,José Peña,Submitted,{},10.00,-,
"""


@pytest.fixture
def fill(tmp_path):
    def fill(content, students=None, column=""):
        path = tmp_path / "export.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        export, students = (
            read_export(path, column),
            students or [student("11", 6), student("12", 4)],
        )
        (tmp_path / "record.sqlite").unlink(missing_ok=True)
        filled = recorded(tmp_path, students, export, column).fill_gradebook()
        return decode(filled.content, path).text.replace("\r\n", "\n"), filled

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
    assert text == FILLED.format("10", "6.67")
    assert filled.absent == ["Away, Synthetic (13)"]


@pytest.mark.parametrize("name", ["Maë Göbâ-Toçvüsô", "✅✅", "李雷"])
def test_utf_8_is_never_taken_for_something_else(fill, name):
    assert name in fill(CANVAS.format("", "").replace("Away", name))[0]


def test_rows_that_are_nobody_and_points_possible_in_another_language(fill):
    export = CANVAS.replace("Points Possible", "Puntos posibles") + "Total,,,,7.50,,\n"
    text, filled = fill(export.format("", ""))
    expected = FILLED.replace("Points Possible", "Puntos posibles") + "Total,,,,\n"
    assert text == expected.format("10", "6.67") and len(filled.absent) == 1


def test_points_possible_is_found_wherever_sorting_left_it(fill):
    header, posting, points, *people = CANVAS.format("", "").splitlines(keepends=True)
    assert fill("".join([header, posting, *people, points]))[0] == FILLED.format("10", "6.67")
    with pytest.raises(BadFile, match="move that row to the top"):
        fill("".join([header, *people, points.replace("Points Possible", "Puntos posibles")]))


def test_not_applicable_is_no_mark(fill):
    text, filled = fill("Student,ID,Section,Week 1 (1)\nAnn,11,A,\nCy,13,A,N/A\n")
    assert text.endswith("Ann,11,A,6\nCy,13,A,N/A\n") and not filled.replaced


def test_an_excused_student_is_not_listed_as_having_handed_in_nothing(fill):
    _, filled = fill(CANVAS.format("", "EX"), [student("11", 6)])
    assert filled.absent == ["Away, Synthetic (13)"] and filled.excused == ["Peña, José (12)"]


def test_moodle_has_our_comment_replaced_and_keeps_another_persons(tmp_path):
    students = [student("11", 6, "moodle", "Zoé Müller"), student("12", 0, "moodle", "José Peña")]
    header, zoe, jose = MOODLE.format("", "").splitlines()
    rows = [header, f"{zoe}<p>Tpyo &amp; all</p>", f"{jose}<p>From the tutor</p>"]
    (tmp_path / "export.csv").write_text("\n".join(rows), "utf-8")
    graded = recorded(tmp_path, students, read_export(tmp_path / "export.csv"))
    for comment in ("Tpyo & all", "Typo"):
        graded.decide("", "/", {"11": {"comment": comment}, "12": {"comment": comment}})
    filled = graded.fill_gradebook()
    assert b"<p>Typo</p>\n" in filled.content and b"Tpyo" not in filled.content
    assert b"From the tutor" in filled.content
    assert [each.id for each in filled.by_hand] == ["12"]  # Moodle may skip a 0


@pytest.mark.parametrize(
    ("status", "day", "is_late"),
    [
        ("Submitted for grading", "Monday, 2", True),
        (
            "Submitted - Extension granted until: Friday, 6 November 2026, 11:59 PM",
            "Monday, 2",
            False,
        ),
        (
            "Submitted - Extension granted until: Friday, 6 November 2026, 11:59 PM",
            "Monday, 9",
            True,
        ),
        ("Submitted - Extension granted until: 6/11/26", "Monday, 2", False),
    ],
)
def test_a_moodle_extension_moves_the_due_time(tmp_path, status, day, is_late):
    row = f'Participant 1,"{status}",,"{day} November 2026, 10:00 AM"'
    (tmp_path / "export.csv").write_text(
        f"Identifier,Status,Grade,Last modified (submission)\n{row}"
    )
    export = read_export(tmp_path / "export.csv")
    assert export.is_late(export.people[0], datetime(2026, 10, 30, 23, 59)) == is_late


@pytest.mark.parametrize(
    ("squeezed", "is_warned"), [("mullerzoe", False), ("mllerzo", False), ("teamred", True)]
)
def test_only_a_name_that_is_not_the_students_suggests_a_group(tmp_path, squeezed, is_warned):
    (tmp_path / "export.csv").write_text(CANVAS.format("", ""), "utf-8")
    export = read_export(tmp_path / "export.csv")
    assert bool(recorded(tmp_path, [student("11", 6, name=squeezed)], export).notes) == is_warned


def european(text):
    return text.replace(",", ";").replace("; ", ", ").replace('"', "").replace(".", ",")


def test_canvas_keeps_semicolons_and_decimal_commas(fill):
    assert fill(european(CANVAS.format("", "")))[0] == european(FILLED.format("10", "6.67"))


def test_moodle_gets_commas_back_and_the_comment_as_html(fill):
    students = [student("11", 6, "moodle", "Zoé Müller"), student("12", 4, "moodle", "José Peña")]
    text, _ = fill(european(MOODLE.format("", "")).encode("cp1252"), students)
    assert text == MOODLE.format("10", "6.67").replace("10.00", '"10,00"')
    students[0].entered.comment = "=a < b"
    assert ",-,<p>=a &lt; b</p>\n" in fill(MOODLE.format("", ""), students)[0]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Müller", "cp1252"), ("Świętek", "cp1250"), ("Šťastný", "cp1250"), ("Иванова", "cp1251")],
)
def test_an_export_in_a_guessed_code_page_keeps_the_bytes_of_its_names(fill, name, encoding):
    def saved(text):
        return (
            text.replace("Müller, Zoé", f"{name}, Z").replace("Peña, José", "P, J").encode(encoding)
        )

    _, filled = fill(saved(CANVAS.format("", "")))
    assert filled.content == saved(FILLED.format("10", "6.67"))


def test_a_comment_for_moodle_does_not_depend_on_a_guessed_code_page(fill):
    zoe = student("11", 6, "moodle", "Zoé Müller")
    zoe.entered.comment = "Très 好"
    _, filled = fill(MOODLE.format("", "").encode("cp1252"), [zoe])
    assert b"Zo\xe9" in filled.content and b"<p>Tr&#232;s &#22909;</p>" in filled.content


def test_a_name_matches_however_its_accents_are_stored(fill):
    export = unicodedata.normalize("NFD", MOODLE)
    text, _ = fill(export.format("", ""), [student("11", 6, "moodle", "Zoé Müller")])
    assert text == export.format(10, "")


def test_moodle_in_another_language_needs_the_column(fill):
    german = "ID,Vollständiger Name,Bewertung,Bestwertung\nTeilnehmer/in11,Zoé,{},12\n"
    with pytest.raises(BadFile, match="--column"):
        fill(german.format(""))
    zoe = student("11", 3, "moodle", "Zoé")
    assert fill(german.format(""), [zoe], "Bewertung")[0] == german.format(6)


def test_moodles_whole_course_export_is_matched_by_name(fill):
    export = (
        "First name,Last name,ID number,Email address,Assignment: Turn cap (Real),Total (Real)\n"
    )
    export += "Zoé,Müller,,z@example.org,{},-\nZoé,Away,11,a@example.org,-,-\n"
    text, filled = fill(export.format("-"), [student("11", 4, "moodle", "Zoé Müller")])
    assert text.split("\n")[1] == "Zoé,Müller,,z@example.org,4" and not filled.replaced
    assert filled.absent == ["Zoé Away (a@example.org)"]


def test_folders_match_by_login_or_name_and_a_canvas_id_by_nothing_else(fill):
    students = [student("ZM", 6, "folder"), student("josé_peña", 3, "folder")]
    stranger = student("99", 6, name="Away, Synthetic")
    text, filled = fill(CANVAS.format("", ""), [*students, stranger])
    assert text == FILLED.format("10", "5") and [each.id for each in filled.unmatched] == ["99"]


def test_two_submissions_for_one_row_match_nobody(fill):
    text, filled = fill(CANVAS.format("", ""), [student("011", 6), student("11", 3)])
    assert text == FILLED.format("", "") and len(filled.unmatched) == 2


def test_an_excused_or_ungradable_student_keeps_their_cell(fill):
    text, filled = fill(CANVAS.format("EX", "2.00"), [student("11", 6), student("12", None)])
    assert text == FILLED.format("EX", "2.00") and filled.excused and filled.held_back
    assert fill(CANVAS.format("10.00", "2.00"))[1].replaced == 1


@pytest.mark.parametrize("title", ["What a run costs", "Exercise: what a run costs", "token_cost"])
def test_the_column_has_the_exercises_name_or_its_title(tmp_path, title):
    path = tmp_path / "export.csv"
    path.write_text(f"Student,ID,Section,What a run costs quiz (1),{title} (2)\nAnn,11,A,,3\n")
    export = read_export(path, "")
    column = choose_column(export, [Exercise("token_cost", "What a run costs", [])])
    assert export.table.header[column] == f"{title} (2)"


def test_the_column_is_never_guessed_between_two(fill):
    export = "Student,ID,Section,Week 1 (1),Week 2 (2)\nAnn,11,A,{},{}\n"
    for first_week in ("", "3", "EX"):
        with pytest.raises(BadFile, match=r"--column from: 'Week 1 \(1\)', 'Week 2 \(2\)'"):
            fill(export.format(first_week, ""))
    text, _ = fill(export.format("", 3), column="week 1")
    assert text == "Student,ID,Section,Week 1 (1)\nAnn,11,A,6\n"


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


def test_a_groups_file_with_no_group_is_refused(tmp_path):
    (tmp_path / "groups.csv").write_text("id,group\n11,\n")
    with pytest.raises(BadFile, match="no row with both a group and a member"):
        read_groups(tmp_path / "groups.csv")
