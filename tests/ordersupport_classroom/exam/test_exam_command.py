"""ordersupport exam"""

import json
import os
import subprocess
import sys

import pytest
from bs4 import BeautifulSoup
from grading_helpers import ordersupport, write
from messy_class import STARTER, answering, cell_with, notebook
from saved_classes import graded, passed, unreadable

from ordersupport_classroom.exam.papers import make_paper
from ordersupport_classroom.exam.roster import Candidate
from ordersupport_classroom.syllabus import load_course

ROSTER = "ID,Name\n1001,Ann Lee\n1002,Bo Chen\n"
EXPORTS = {
    "canvas": 'Student,ID,Section,Lab (7)\nPoints Possible,,,9\n"Lee, Ann",1001,A,\n',
    "moodle worksheet": "Identifier,Full name,Grade\nParticipant 1001,Ann Lee,\n",
    "blackboard": "Last Name,First Name,Username,Lab [Total Pts: 9 Score] |4\nLee,Ann,1001,\n",
    "brightspace": "OrgDefinedId,Last Name,First Name,End-of-Line Indicator\n#1001,Lee,Ann,#\n",
    "spreadsheet": "\ufeffClass list;\r\n\r\nid;name\r\n001001; Ann  Lee\r\n;\r\n",
    "utf-16": "ID\tName\n1001.0\tAnn Lee\n".encode("utf-16"),
    "listed twice": "ID,Name\n1001,Ann Lee\n1001,Ann Lee\n",
    "only a second id": "ID,Username,Name\n,1001,Ann Lee\n",
}


def exam(folder, roster=ROSTER, *options, out="exam"):
    write(folder, {"roster.csv": roster})
    return ordersupport("exam", folder / "roster.csv", "--out", folder / out, *options)


def files(folder):
    found = (each for each in folder.rglob("*") if each.is_file())
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in found}


def page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def oral(folder, id_, kind="papers"):
    return [each.get_text() for each in page(folder / f"exam/{kind}/{id_}.html").select("li")]


def with_only(lines):
    """No other answer is filled in, so a question can quote only these lines."""
    return notebook([*STARTER, cell_with("no_repeat_loop", answering("no_repeat_loop", *lines))])


def test_each_student_gets_a_paper_and_only_the_key_has_answers(tmp_path):
    assert "2 new papers of 26 points" in exam(tmp_path).out
    out = tmp_path / "exam"
    assert set(files(out)) == {
        *(f"{kind}/{id_}.html" for kind in ("papers", "keys") for id_ in (1001, 1002)),
        *("keys/seed.json", "papers_to_print_1.html", "keys_to_print_1.html"),
    }
    paper, key = page(out / "papers/1001.html"), page(out / "keys/1001.html")
    assert paper.code.text == key.code.text != page(out / "papers/1002.html").code.text
    assert len(paper.select(".box")) == len(key.select(".answer")) == 21
    assert not paper.select(".answer") and not any(each.text for each in paper.select(".box"))
    assert page(out / "papers_to_print_1.html").article == paper.article


@pytest.mark.slow
def test_a_seed_gives_the_same_papers_in_another_process(tmp_path):
    exam(tmp_path, ROSTER, "--seed", 0)
    command = [sys.executable, "-m", "ordersupport", "exam", tmp_path / "roster.csv", "--seed", "0"]
    environment = os.environ | {"PYTHONHASHSEED": "5"}
    subprocess.run([*command, "--out", tmp_path / "again"], check=True, env=environment)
    assert files(tmp_path / "exam") == files(tmp_path / "again")


def test_a_secret_seed_is_new_each_time_and_only_with_the_keys(tmp_path):
    printed = exam(tmp_path).out
    exam(tmp_path, out="other")
    ours = files(tmp_path / "exam")
    seed = json.loads(ours["keys/seed.json"])["seed"]
    assert int(seed) > 2**64 and seed not in printed
    assert [name for name in ours if seed.encode() in ours[name]] == ["keys/seed.json"]
    assert ours["papers/1001.html"] != files(tmp_path / "other")["papers/1001.html"]
    exam(tmp_path, ROSTER, "--seed", seed, out="again")
    assert files(tmp_path / "again") == ours


def test_a_late_student_changes_nobody_elses_paper(tmp_path):
    exam(tmp_path, ROSTER, "--seed", 3)
    before, longer = files(tmp_path / "exam"), ROSTER.replace("1001", "7,Cy\n1001")
    assert "New: Cy (7)." in exam(tmp_path, longer).out
    after = files(tmp_path / "exam")
    assert before.items() < after.items() and len(after) == len(before) + 2
    exam(tmp_path, longer, "--seed", 3, out="at_once")
    at_once = files(tmp_path / "at_once")
    assert all(at_once[name] == after[name] for name in after if "/" in name)


def test_an_edited_paper_is_kept_and_never_gets_a_key_that_may_not_match(tmp_path):
    exam(tmp_path)
    out = tmp_path / "exam"
    write(out, {"papers/1001.html": "my own question"})
    before = files(out)
    (out / "keys/1002.html").unlink()
    assert "written differently: Ann Lee (1001)." in exam(tmp_path).out
    assert files(out) == before
    (out / "keys/1001.html").unlink()
    ran = exam(tmp_path, ROSTER + "7,Cy\n")
    assert ran.status == 2 and "1001.html is missing" in ran.err
    assert files(out).items() < before.items()


@pytest.mark.parametrize(
    ("there", "message"),
    [
        ({"papers/1001.html": "mine"}, "is in use"),
        ({"keys/seed.json": '{"seed": 2}'}, "another seed"),
        ({"keys/seed.json": '{"seed": 1, "version": 2}'}, "Upgrade"),
        ({"keys/seed.json": ""}, "not readable JSON"),
    ],
)
def test_another_exams_folder_is_refused_and_unchanged(tmp_path, there, message):
    before = files(write(tmp_path / "exam", there))
    ran = exam(tmp_path, ROSTER, "--seed", 1)
    assert (ran.status, files(tmp_path / "exam")) == (2, before) and message in ran.err


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_a_student_the_same_paper(tmp_path, export):
    exam(tmp_path, "ID,Name\n1001,Ann\n", "--seed", 1, out="plain")
    assert "1 new paper " in exam(tmp_path, EXPORTS[export], "--seed", 1).out
    ours, plain = (page(tmp_path / each / "papers/1001.html") for each in ("exam", "plain"))
    assert ours.select("section") == plain.select("section")
    assert "Ann" in ours.h1.text and "Lee" in ours.h1.text


@pytest.mark.parametrize(
    ("roster", "message"),
    [
        ("ID,Name\n1,Ann\n01,Bo\n", "row 3: an earlier row also has the id '01'"),
        ("Username,Name\nal,Ann\nAL,Al\n", "an id of their own under 'Username'."),
        ("Name,Group\nAnn Lee,A\n", "Its headings are 'Name', 'Group': give the heading"),
        ("Seat,Name,Email\n1,Ann,a@example.org\n", "does not show where the ids are"),
        ("ID,Name\n", "no student"),
        ("Nummer,Punkte\n1,\n", "--column"),
    ],
)
def test_a_doubtful_roster_writes_nothing(tmp_path, roster, message):
    ran = exam(tmp_path, roster)
    assert ran.status == 2 and message in ran.err and not (tmp_path / "exam").exists()


@pytest.mark.parametrize(
    ("roster", "heading", "label"),
    [
        ("ID;Name\n007;Ann Doe\n", None, "Ann Doe (007)"),
        ("Full name,Student number\nAnn Doe,007\nAnn Doe,8\n", "student number", "Ann Doe (007)"),
        ("Punkte,Nummer\n3,07\n", "Nummer", "07"),
        ("ID,Name,Number\n1,Ann,7\n", "Number", "Ann (7)"),
        ("Student,ID,SIS User ID\nPoints Possible,,\nAnn,1,7\n", "SIS User ID", "Ann (7)"),
        ("Identifier,Full name,Grade,No\nParticipant 1,Ann,,7\n", "No", "Ann (7)"),
        ("OrgDefinedId,First Name\n#007,Ann\n", "OrgDefinedId", "Ann (#007)"),
    ],
)
def test_an_id_is_printed_as_the_roster_has_it_and_keeps_its_paper(
    tmp_path, roster, heading, label
):
    exam(tmp_path, roster, "--seed", 1, *(["--column", heading] if heading else []))
    paper, key = (page(tmp_path / f"exam/{kind}/7.html") for kind in ("papers", "keys"))
    assert paper.h1.bdi.text == key.h1.bdi.text == label
    assert paper.code.text == make_paper(Candidate("7"), 1).code


@pytest.mark.parametrize(
    ("heading", "message"),
    [
        ("Number", "no column 'Number'. Its headings are 'Name', 'Marks'"),
        ("Marks", "no student with an id under 'Marks'"),
        ("Name", "an id of their own under 'Name'"),
    ],
)
def test_a_column_that_has_no_ids_is_refused(tmp_path, heading, message):
    assert message in exam(tmp_path, "Name,Marks\nAnn,\nAnn,\n", "--column", heading).err


def test_a_row_with_no_id(tmp_path):
    assert "Row 4 (Cy) has no id" in exam(tmp_path, ROSTER + ",Cy\n").out
    assert "may not be students: Total." in exam(tmp_path, ROSTER + "Total,\n").out


def test_names_and_ids_stay_text(tmp_path):
    name = "</title><script>alert(1)</script> `x` {{ 7 }} 李 \x1b"
    exam(tmp_path, f"ID,Name\n../../up,{name}\ncon,Bo\n")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["exam", "roster.csv"]
    pages = [page(each) for each in (tmp_path / "exam").rglob("*.html")]
    assert len(pages) == 6 and not any(each.script for each in pages)
    assert sum(name[:-1] in each.h1.text for each in pages) == 4


def test_each_practice_paper_is_new_and_has_its_key(tmp_path):
    for number in (1, 2):
        assert (
            f"practice-{number}.html" in ordersupport("exam", "--practice", "--out", tmp_path).out
        )
    codes = {page(each).code.text for each in tmp_path.glob("papers/*")}
    assert len(codes) == 2 and codes == {page(e).code.text for e in tmp_path.glob("keys/*.html")}
    assert "--practice" in ordersupport("exam", "--out", tmp_path).err
    assert exam(tmp_path, ROSTER, "--practice").status == 2


def test_practice_papers_share_no_folder_or_seed_with_an_exam(tmp_path):
    exam(tmp_path)
    ordersupport("exam", "--practice", "--out", tmp_path / "practice")
    before = files(tmp_path)
    for out in ("practice", "practice/inside"):
        assert "holds practice papers" in exam(tmp_path, out=out).err
    assert "holds a real exam" in ordersupport("exam", "--practice", "--out", tmp_path / "exam").err
    assert ordersupport("exam", "--practice", "--out", tmp_path / "new", "--seed", 0).status == 2
    assert files(tmp_path) == before


@pytest.mark.slow
def test_an_exam_takes_the_course_of_its_marks_and_names_it(tmp_path):
    marks = graded(tmp_path, {"1": passed("a")}, course="workshop")
    title = load_course("workshop").title
    for options in (["--marks", marks], []):  # and then the folder remembers it
        said = exam(tmp_path, ROSTER, *options).out
        assert f"Course: {title}. " in said and "06_turn_cap, 09_green_is_not_correct.\n" in said
    for kind in ("papers", "keys"):
        assert page(tmp_path / f"exam/{kind}/1001.html").select_one(".course").text == title
    said = exam(tmp_path, ROSTER, "--marks", marks, "--course", "full", out="all").out
    assert "26 points" in said and "12_conversations." in said


@pytest.mark.slow
def test_oral_questions_quote_the_students_own_code_as_text(tmp_path):
    lines = ['if messages == "<img src=x>":', "    return None", "if limits.mine:", "    return 1"]
    write(tmp_path / "in", {"1001.ipynb": with_only(lines)})
    marks = tmp_path / "marks"
    ordersupport("grade", tmp_path / "in", "--out", marks, "--jobs", 1, "--no-sandbox")
    assert (
        "two oral questions from: Bo Chen (1002)." in exam(tmp_path, ROSTER, "--marks", marks).out
    )
    failure, own = oral(tmp_path, 1001)
    assert "reported:" in failure and "Your no_repeat_loop tests" in own
    assert "Listen for" not in failure + own and not oral(tmp_path, 1002)
    assert all("Listen for" in each for each in oral(tmp_path, 1001, "keys"))

    lines[2] = "if messages == '<img src=y>':"
    write(tmp_path / "in", {"1002.ipynb": with_only(lines)})
    ordersupport("grade", tmp_path / "in", "--out", marks, "--jobs", 1, "--no-sandbox")
    exam(tmp_path, ROSTER, "--marks", marks, out="second")
    paper = page(tmp_path / "second/papers/1002.html")
    assert "<img src=" in paper.ol.text and not paper.img


@pytest.mark.slow
def test_nobody_is_asked_about_another_persons_work(tmp_path):
    marks = graded(tmp_path, {"1": passed("a"), "2": passed("b"), "3": unreadable()})
    people = ["1,Somebody Else", "9,Synthetic Student2", '3,"Student3, Synthetic"']
    exam(tmp_path, "\n".join(["ID,Name", *people]), "--marks", marks)
    assert [bool(oral(tmp_path, id_)) for id_ in (1, 9, 3)] == [False, True, False]
    assert "not a graded folder" in exam(tmp_path, ROSTER, "--marks", tmp_path / "in").err
