"""The marking page, through its server."""

import re
import shutil
import signal
import socket
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from grading_helpers import (
    OWN_EXERCISE,
    TIDY,
    cells,
    enter,
    grade,
    imported,
    ordersupport,
    page_of,
    rows_of,
    scores_in,
    students_in,
    write,
)
from marking_server import Tab, client_for, decided, marking_command, serving
from messy_class import EXERCISE
from saved_classes import DOUBT, QUESTION, graded, passed, unreadable

from ordersupport.course.registry import load_exercise
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.marks.folder import locked
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.release import model_answers

MARKUP = "<script>alert(1)</script> [x](javascript:alert(1)) ![y](//localhost/y.png)"
CLASS = {
    "1": passed("It may alternate."),
    "2": passed("It  may\nalternate. "),
    "3": passed("To be safe.", review=[DOUBT]),
    "4": passed(MARKUP),
    "5": passed(""),
    "6": unreadable(),
    "mailed": passed("Only a cap is sure."),
}
MARK, COMMENT = f"06_turn_cap: {QUESTION} (out of 2)", f"comment on 06_turn_cap: {QUESTION}"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return graded(tmp_path_factory.mktemp("class"), CLASS).parent


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path, dirs_exist_ok=True) / "out"


@pytest.fixture
def start():
    with ExitStack() as servers:
        yield lambda out: Tab(servers.enter_context(serving(out)))


@pytest.fixture
def tab(start, out):
    return start(out)


def column(out, heading):
    return decided(out, heading.removesuffix(" (out of 2)"))


def answer(tab, words):
    tab.open("/look").follow(QUESTION)
    tab.open("/".join(tab.url.split("/")[:3]))
    row = next(each for each in tab.html.split("<tr>")[1:] if words in each)
    return tab.open(re.search(r'href="([^"]*)"', row)[1])


def student(tab, name):
    return tab.open("/everybody").follow(name)


def test_it_starts_with_those_who_need_a_look(tab):
    assert "3 students to look at" in tab.words
    tab.follow("Student3")
    assert "was defined again" in tab.words and "# 3 result" in tab.words
    assert "Passed: Does it all" in tab.words


def test_each_case_is_settled_in_turn(tab, out):
    tab.follow("Look at the first")
    assert "not one person" in tab.send("settle", how="save", owner="Abel").said
    tab.send("settle", how="save", owner="Abe Absent")
    assert "Accept this mark" not in tab.words
    assert "Give an override from 0 to 6" in tab.send("settle", how="accept").said
    tab.send("settle", how="save", override="4,5", comment="Read on paper")
    tab.send("settle", how="accept")
    assert "Every case is settled" in tab.words
    student(tab, "Student1").send("settle", how="save", adjustment="-1.5")
    assert column(out, "adjustment") == {"1": "-1.5", "3": "0"}
    tab.open("/finish").send("write")
    assert imported(out) == ["16", "16", "12", "16", "16", "16", "16", "12"]
    assert "Read on paper" in page_of(out, "6")


def test_work_that_was_set_aside_can_be_taken_back(tab):
    student(tab, "mailed").send("settle", how="save", owner="Nobody")
    assert "6 handed in" in tab.words
    assert "7 handed in" in tab.open("/look").send("take_back").words


def test_files_that_are_joined_have_no_mark_until_they_are_graded(tab, out):
    student(tab, "mailed").send("settle", how="save", owner="1")
    assert "Student1" in tab.words and "Run ordersupport grade again" in tab.words
    tab.open("/finish").send("write")
    assert scores_in(out)["1"] is None
    tab.send("undo").open("/finish").send("write")
    assert scores_in(out)["1"] == 6


def test_identical_answers_are_marked_once_and_names_wait_to_be_asked_for(tab, out):
    answer(tab, "alternate")
    assert "2 students wrote this" in tab.words and "Student1" not in tab.html
    assert "only the cap is a guarantee" in tab.words and "1 point:" in tab.words
    assert "Student1" in tab.open(f"{tab.url}?names=1").words
    before = tab.url
    tab.send("mark", give="1.5")
    assert column(out, MARK) == {"1": "1.5", "2": "1.5"}
    assert tab.url != before and "1 of 4 marked" in tab.words and "Student" not in tab.words


@pytest.mark.parametrize("typed", ["3", "-1", "nan", "1e0", "two", "", "1.5.", "1 5"])
def test_a_mark_out_of_range_is_refused_with_the_range(tab, out, typed):
    answer(tab, "safe").send("mark", mark=typed)
    assert tab.status == 422 and "from 0 to 2" in tab.said and not column(out, MARK)


@pytest.mark.parametrize(("field", "said"), [("override", "0 to 6"), ("adjustment", "-6 to 6")])
def test_so_is_an_override_or_an_adjustment(tab, out, field, said):
    assert said in student(tab, "Student1").send("settle", how="save", **{field: "60"}).said
    assert not column(out, field)


def test_a_comment_is_reused_with_its_points_and_changed_for_all(tab, out):
    answer(tab, "safe").send("mark", mark="0.5", comment="=Say why")
    answer(tab, "alternate").reuse("a")
    answer(tab, "sure").reuse("a")
    answer(tab, "sure").send("mark", give="2")
    assert column(out, COMMENT) == dict.fromkeys(["1", "2", "3", "mailed"], "=Say why")
    tab.follow("change comments").send("change_comment", comment="Say <b>why</b>", mark="1")
    assert "4 students" in tab.said and "1 of them had another mark" in tab.said
    assert column(out, MARK) == {"1": "1", "2": "1", "3": "1", "mailed": "2"}
    answer(tab, "script").reuse("a").open("/finish").send("write")
    assert all("Say &lt;b&gt;why" in page_of(out, id_) for id_ in ("1", "4", "mailed"))


def test_a_comment_that_has_changed_is_not_reused_from_an_old_tab(tab, out):
    answer(tab, "safe").send("mark", mark="1", comment="Old")
    old = answer(Tab(tab.address), "sure")
    tab.follow("change comments").send("change_comment", comment="New")
    assert old.reuse("a").status == 409 and column(out, COMMENT) == {"3": "New"}


def test_comments_from_the_spreadsheet_are_offered_and_not_dropped(tab, out):
    for id_, text in (("1", "First"), ("2", "Second")):
        enter(out, id_, **{MARK: id_, COMMENT: text})
    assert "different marks" in answer(tab, "alternate").words
    tab.send("mark", give="0")
    assert column(out, COMMENT) == {"1": "First", "2": "Second"}
    answer(tab, "safe").reuse("s")
    assert (column(out, MARK)["3"], column(out, COMMENT)["3"]) == ("0", "Second")


def test_a_new_server_resumes_and_undoes_everything(tab, start, out):
    student(tab, "Student6").send("settle", how="save", override="3")
    student(tab, "mailed").send("settle", how="save", owner="999")
    answer(tab, "safe").send("mark", mark="1", comment="Thin").reuse("a")
    again = start(out)
    assert again.url == tab.url
    again.send("mark", give="2")
    for _ in range(5):
        assert again.send("undo").said.startswith("Undone")
    assert not any(column(out, each) for each in (MARK, COMMENT, "override", "belongs_to"))
    assert "Undo u" not in again.words


def test_undo_brings_back_what_an_override_was_out_of(tab, out):
    student(tab, "Student6").send("settle", how="save", override="3")
    answer(tab, "safe").send("mark", give="1")
    student(tab, "Student6").send("settle", how="reopen").send("undo")
    assert "3 of 6" in tab.words and column(out, "override_out_of")["6"] == "6"


def test_a_second_tab_or_server_is_not_overwritten(tab, start, out):
    for other, mark in ((Tab(tab.address), "1"), (start(out), "0.5")):
        answer(tab, "safe")
        answer(other, "safe").send("mark", give=mark)
        assert tab.send("mark", give="2").status == 409 and f"✓ {mark} of 2" in tab.words
        assert column(out, MARK) == {"3": mark}
    assert tab.send("mark", give="2").status == 200
    assert other.send("undo").status == 409 and column(out, MARK) == {"3": "2"}


def test_a_spreadsheets_edit_is_neither_overwritten_nor_undone(tab, out):
    answer(tab, "safe")
    enter(out, "1", adjustment=-1)
    assert tab.send("mark", give="2").status == 200 and column(out, "adjustment") == {"1": "-1"}
    tab.open("/finish").send("write")
    enter(out, "3", why_still=1)
    assert "Not undone" in tab.send("undo").said and column(out, MARK) == {"3": "1"}
    student(tab, "Student1")
    enter(out, "1", adjustment=-2)
    assert tab.send("settle", how="save", override="6").status == 409


def test_an_old_copy_that_is_saved_over_the_sheet_removes_nothing(tab, out):
    old = (out / "your_marks.csv").read_bytes()
    answer(tab, "safe").send("mark", give="2").open("/finish").send("write")
    (out / "your_marks.csv").write_bytes(old)
    enter(out, "1", adjustment=-1)
    assert "old copy" in tab.open("/look").words
    assert (column(out, MARK), column(out, "adjustment")) == ({"3": "2"}, {"1": "-1"})


def test_a_guessed_encoding_is_shown(tab, out):
    export = out.parent / "export.csv"
    export.write_bytes(export.read_text("utf-8").replace("Abe", "Zoé").encode("cp1252"))
    assert grade(out.parent).status == 0
    assert all("export.csv is not UTF-8" in tab.open(url).words for url in ("/look", "/finish"))


def test_a_students_text_files_are_decoded_and_a_guess_is_shown(start, tmp_path):
    notes = {"old.txt": "Très bien".encode("cp1252"), "wide.txt": "Дякую".encode("utf-16")}
    write(tmp_path / "in/ann", notes)
    words = student(start(graded(tmp_path, {"ann": passed("Yes.")})), "ann").words
    assert "Très bien" in words and "old.txt is not UTF-8" in words
    assert "Дякую" in words and "wide.txt is not" not in words


def test_a_slip_in_the_sheet_is_named_until_it_is_corrected(tab, out):
    answer(tab, "safe")
    enter(out, "1", override="five")
    assert "'five' under 'override'" in tab.send("mark", give="2").said
    enter(out, "1", override=5)
    assert tab.send("mark", give="2").status == 200


def test_a_mark_that_cannot_be_written_is_not_shown_as_saved(tab, out, monkeypatch):
    def refuse(record, *events):
        raise OSError("The disk is full.")

    answer(tab, "safe").type("comment", "Mine")
    with monkeypatch.context() as patched:
        patched.setattr(Record, "add", refuse)
        assert tab.send("mark", give="2", comment="Mine").status == 503
    assert "0 of 4 marked" in tab.open("/finish").words and "Undo u" not in tab.words
    assert "Comment: Mine" in tab.words


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not replace an open file")
def test_a_mark_is_not_saved_into_a_record_that_has_been_replaced(tab, out):
    answer(tab, "safe")
    Path(shutil.copy(out / "record.sqlite", out / "backup")).replace(out / "record.sqlite")
    assert tab.send("mark", give="2").status == 503 and column(out, MARK) == {}


def test_grade_runs_while_the_page_is_open(tab, out, monkeypatch):
    answer(tab, "sure").send("mark", give="2", comment="Good")
    answer(tab, "safe")
    with locked(out), monkeypatch.context() as patched:
        patched.setattr("ordersupport_classroom.marks.folder.LOCK_SECONDS", 0)
        assert "Another command" in tab.send("mark", give="1").said
    graded(out.parent, CLASS | {"7": passed("To be safe.")})
    assert tab.send("mark", give="1").status == 409 and "2 students wrote this" in tab.words


def test_a_mark_for_an_older_answer_is_shown_as_that(tab, out):
    answer(tab, "safe").send("mark", give="0.5", comment="Too thin")
    graded(out.parent, CLASS | {"3": passed("Now I say more.")})
    answer(tab, "say more")
    assert "0 of 4 marked" in tab.words and "earlier answer, which had 0.5 of 2" in tab.words
    assert "Too thin" in tab.words and "To be safe." in tab.words
    assert (tab.form("mark")["mark"], tab.form("mark")["comment"]) == ("", "")
    tab.send("mark", give="2").open("/finish").send("write")
    assert scores_in(out)["3"] == 8 and "Too thin" not in page_of(out, "3")


@pytest.mark.parametrize(
    ("fields", "score"),
    [({"how": "keep"}, 3), ({"how": "drop"}, 6), ({"how": "accept"}, 6), ({"adjustment": "-1"}, 5)],
)
def test_an_override_of_older_work_waits_for_a_decision(tab, out, fields, score):
    student(tab, "Student6").send("settle", how="save", override="3")
    graded(out.parent, CLASS | {"6": passed("Readable now.")})
    assert "not counted: override 3" in student(tab, "Student6").words
    assert "6 of 6" in tab.words and "3 students to look at" in Tab(tab.address).open("/look").words
    tab.send("settle", **fields).open("/finish").send("write")
    assert scores_in(out)["6"] == score and "2 students still to look at" in tab.words


def test_a_mark_after_an_override_is_a_question_at_finish(tab, out):
    student(tab, "Student3").send("settle", how="save", override="6")
    assert "has an override" in answer(tab, "safe").words
    tab.send("mark", give="0").open("/finish")
    assert "override of 6 out of 6 does not include" in tab.words
    assert "from 0 to 8" in student(tab, "Student3").send("settle", how="accept").said
    assert "6 of 8" in student(tab.send("settle", how="reopen"), "Student3").words
    student(tab.send("undo"), "Student3").send("settle", how="save", override="6")
    assert "does not include" not in tab.open("/finish").words
    assert "6 of 8, as 12" in tab.words


@pytest.mark.parametrize("how", ["save", "accept", "reopen", "keep", "drop"])
def test_every_button_saves_all_that_was_typed(tab, out, how):
    student(tab, "mailed").send("settle", how=how, adjustment="-1,5", comment="Late", owner="999")
    assert tab.said.startswith("Saved") and "-1.5" in tab.said
    saved = [column(out, each)["mailed"] for each in ("adjustment", "comment", "belongs_to")]
    assert saved == ["-1.5", "Late", "999"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"adjustment": "-1", "override": "3"}, "takes no adjustment"),
        ({"adjustment": "-0.125"}, "2 decimals"),
        ({"adjustment": "-1", "owner": "Unknown"}, "not one person"),
    ],
)
def test_a_form_is_saved_whole_or_not_at_all(tab, out, typed, said):
    assert said in student(tab, "Student1").send("settle", how="save", comment="Hm", **typed).said
    assert tab.status == 422 and not column(out, "comment") and not column(out, "adjustment")


def test_reusing_or_removing_keeps_what_was_typed(tab, out):
    answer(tab, "safe").send("mark", mark="1", comment="Thin.")
    answer(tab, "sure").reuse("a", comment="Good start.", mark="1,5")
    assert column(out, MARK)["mailed"] == "1.5"
    assert column(out, COMMENT)["mailed"] == "Good start.\nThin."
    answer(tab, "safe").send("mark", remove="1", comment="Ask them.")
    assert "3" not in column(out, MARK) and column(out, COMMENT)["3"] == "Ask them."


def test_a_draft_is_kept_while_grade_runs_and_after_its_answer_is_gone(tab, start, out):
    answer(tab, "safe")
    with locked(out):
        tab.type("comment", MARKUP)
    assert start(out).url == tab.url
    graded(out.parent, CLASS | {"3": passed("Another.")})
    assert MARKUP in tab.open("/finish").words and "<script>" not in tab.html
    assert not column(out, COMMENT) and MARKUP not in tab.send("discard").words


@pytest.mark.parametrize("wrong", [{"url": "//elsewhere"}, {"field": '"><b'}, {"text": 1}])
def test_a_draft_that_no_page_sent_is_refused(tab, wrong):
    assert tab.type(**{"field": "comment", "text": "Mine"} | wrong).status_code == 400


def test_a_student_who_handed_in_nothing_can_be_given_a_mark(tab, out):
    student(tab, "Absent, Abe").send("settle", how="save", override="4,5", comment="On paper")
    assert "Absent, Abe (999) no mark 4.5 of 6" in tab.open("/finish").words
    tab.send("write")
    assert imported(out)[1] == "12" and "Absent, Abe (999) no mark 4.5 of 6" in tab.words


def test_the_class_page_counts_the_same_cases(tab, out):
    flagged = [id_ for id_, each in students_in(out).items() if each["needs_review"]]
    assert f"{len(flagged)} students to look at" in tab.words


def test_a_history_has_every_hand_in_decision_and_export(tab, out):
    student(tab, "Student3").send("settle", how="save", adjustment="-2", comment=MARKUP)
    tab.send("undo").open("/finish").send("write")
    graded(out.parent, CLASS | {"3": passed("Second try.")})
    words = student(tab, "Student3").follow("History").words
    printed = ordersupport("mark", out, "--history", "synthétic STUDENT3").out
    for text in (words, printed):
        assert re.search("Hand-in.*Exported.*set to -2.*removed.*Hand-in", text, re.S)
        assert "Student1" not in text.partition("History of")[2]
    assert "<script>" not in tab.html
    first = re.search(r'name="number" value="(\d+)"', tab.html)[1]
    assert "To be safe." in student(tab.send("choose_hand_in", number=first), "Student3").words


@pytest.mark.parametrize(
    ("who", "said"), [("Synthetic", "Student2"), ("Zed", "nobody"), ("", "nobody")]
)
def test_a_history_is_never_of_a_guessed_student(out, who, said):
    ran = ordersupport("mark", out, "--history", who)
    assert ran.status == 2 and said in ran.err and not ran.out


@pytest.mark.parametrize("name", ["gradebook_filled.csv", "feedback.zip", "feedback/1.html"])
def test_files_that_are_gone_are_not_called_up_to_date(tab, start, out, name):
    assert "Files are up to date" in tab.words
    (out / name).unlink()
    for each in (tab, start(out)):
        assert "out of date" in each.open("/finish").words and "Up to date" not in each.words


def test_writing_that_stops_halfway_is_not_called_up_to_date(tab, start, out, monkeypatch):
    def replace(path, target, real=Path.replace):
        if Path(target).name == "gradebook_filled.csv":
            raise OSError("The power is off.")
        return real(path, target)

    before = imported(out)
    student(tab, "Student1").send("settle", how="save", adjustment="-3").open("/finish")
    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", replace)
        assert tab.send("write").status == 503
    again = start(out).open("/finish")
    assert "Files are out of date" in again.words and "3 of 6" in again.words
    assert imported(out) == before
    assert "1 mark changed" in again.send("write").said and "Up to date" in again.words


def test_the_sheet_follows_when_the_page_is_idle(tab, out, monkeypatch):
    monkeypatch.setattr("ordersupport_classroom.marking_page.server.IDLE_SECONDS", 0)
    answer(tab, "safe").send("mark", give="2", comment="=Fine").open("/look").open("/look")
    assert "'=Fine" in (out / "your_marks.csv").read_text("utf-8")


def test_similar_work_is_reported_and_shown_and_changes_no_mark(start, tmp_path):
    own = f"{MARKUP} " + " ".join(f"reason{number}" for number in range(40))
    texts = {
        "1": own,
        "2": f"Well, {own}",
        "3": model_answers(load_exercise(EXERCISE))[QUESTION],
        "4": "No.",
    }
    out = graded(tmp_path, {id_: passed(text) for id_, text in texts.items()})
    assert "the solution: 3 hand-ins" in page_of(out) and "Similar work" in page_of(out)
    assert set(scores_in(out).values()) == {6}
    assert not any(each["needs_review"] for each in students_in(out).values())
    assert not any("early the same" in page_of(out, id_) for id_ in texts)
    tab = start(out).follow("Similar work").follow("Student2")
    assert (
        "Student1" in tab.words and "<mark>Well,</mark>" in tab.html and "<script>" not in tab.html
    )
    assert "The published solution" in student(tab, "Student3").follow("Nearly the same").words
    student(tab, "Student1").send("settle", how="save", owner="nobody")
    assert "Student2" not in tab.follow("Similar work").words


def test_members_of_one_group_may_share_their_work(tmp_path):
    own = " ".join(f"reason{number}" for number in range(40))
    results = {"1": passed(own), "2": passed(own)}
    for other, is_reported in (("Red", False), ("Blue", True)):
        write(tmp_path, {"groups.csv": f"group,id\nRed,1\n{other},2\n"})
        out = graded(tmp_path, results, groups=tmp_path / "groups.csv")
        assert ("Similar work" in page_of(out)) == is_reported


def test_the_preview_is_what_is_written_and_grade_agrees(tab, out, monkeypatch):
    graded(out.parent, CLASS, in_export="9")
    answer(tab, "alternate").send("mark", give="1")
    before = (out / "gradebook_filled.csv").read_bytes()
    tab.open("/finish")
    assert "Files are out of date" in tab.words and "4 have none yet" in tab.words
    change = r"Student1, Synthetic \(1\) 6 of 6[^.]* 7 of 8, as 14 .{0,200}why_still_a_cap was none"
    assert re.search(change, tab.words) and "9 → 14" in tab.words
    enter(out, "3", why_still=2)
    assert tab.send("write").status == 409
    assert (out / "gradebook_filled.csv").read_bytes() == before
    monkeypatch.setattr(Grader, "__init__", lambda *_: pytest.fail("Nothing may be run."))
    assert "Files are up to date" in tab.send("write").words
    assert imported(out) == ["16", "", "14", "14", "16", "9", "12", "9"]
    assert tab.client.get("/written/feedback.zip").content == (out / "feedback.zip").read_bytes()
    with zipfile.ZipFile(out / "feedback.zip") as pages:
        assert len(pages.namelist()) == len(CLASS)
    monkeypatch.undo()
    names = [
        "gradebook_filled.csv",
        "marks.csv",
        "results.json",
        "feedback/1.html",
    ]
    from_page = [(out / name).read_bytes() for name in names]
    graded(out.parent, CLASS, in_export="9")
    assert [(out / name).read_bytes() for name in names] == from_page


def test_with_no_gradebook_the_feedback_is_still_written(start, tmp_path):
    tab = start(graded(tmp_path, {"ann": passed("Yes.")}, export=False))
    assert "No gradebook file" in tab.open("/finish").words
    assert tab.send("write").said.startswith("Wrote feedback.zip")


def test_a_students_markup_stays_text(start, tmp_path):
    name = "<img src=x onerror=alert(1)>" if sys.platform != "win32" else "a&b"
    tab = start(graded(tmp_path, {name: passed(MARKUP, review=[MARKUP])}))
    pages = [tab.html, tab.follow("Look at").html, tab.open("/finish").html]
    pages += [answer(tab, "script").open(f"{tab.url}?names=1").html, tab.follow("List all").html]
    assert len(set(pages)) == 5
    for page in pages:
        assert not re.search(r"<img|<script>|href=.javascript", page)
    assert "script-src 'self';" in tab.client.get("/").headers["Content-Security-Policy"]


def test_nothing_is_served_without_the_token(tab, out):
    file = f"{student(tab, 'Student1').url}/file/0"
    assert b'"cells"' in tab.client.get(file).content
    form = answer(tab, "safe").form("mark") | {"give": "2"}
    with client_for(tab.address) as stranger:
        for url in ("/", "/?token=wrong", "/marking.js", "/written/feedback.zip", file, "/a.b"):
            assert stranger.get(url).status_code == 403
        assert all(stranger.post(url, data=form).status_code == 403 for url in ("/", "/draft"))
    assert tab.client.post("/", data=form | {"_xsrf": ""}).status_code == 403
    assert tab.client.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 403
    assert not column(out, MARK) and tab.client.base_url.host == "127.0.0.1"


def test_with_the_token_there_is_only_the_page(tab):
    file = f"{student(tab, 'Student1').url}/file/1"
    others = ["/api/kernels", "/api/contents", "/terminals/1", "/login", "/files/marks.csv", file]
    for url in (*others, "/written/..%2Fexport.csv", "/written/record.sqlite", "/frame"):
        assert tab.client.get(url).status_code == 404


def test_an_instructors_own_exercise_opens_without_its_file(start, tmp_path):
    checks = Path(shutil.copy(OWN_EXERCISE, tmp_path))
    write(tmp_path / "in", {"ann.ipynb": cells(TIDY, "why_tidy = 'It is certain.'")})
    assert grade(tmp_path, "--checks", checks).status == 0
    checks.unlink()
    tab = start(tmp_path / "out").follow("why_tidy")
    assert "Code does it every time." in tab.words and "the general rubric" in tab.words
    tab.send("mark", give="2").open("/finish").send("write")
    assert scores_in(tmp_path / "out") == {"ann": 3}


def test_a_folder_of_the_first_release_opens_with_its_marks(start, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("marks_of_1.0.0.zip"), tmp_path)
    before = scores_in(tmp_path / "marks")
    gradebook = (tmp_path / "marks/gradebook_filled.csv").read_bytes()
    tab = start(tmp_path / "marks")
    assert "no copy of the student's files" in student(tab, "<bdi>").words
    assert tab.open("/finish").send("write").status == 200
    assert scores_in(tmp_path / "marks") == before
    assert (tmp_path / "marks/gradebook_filled.csv").read_bytes() == gradebook
    assert "An older one stays as it is" in tab.words and "Up to date" not in tab.words


def test_the_command_refuses_what_it_cannot_open(out):
    ran = ordersupport("mark", out.parent / "missing", "--no-browser")
    assert ran.status == 2 and "not a graded folder" in ran.err
    assert not (out.parent / "missing").exists()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = ordersupport("mark", out, "--no-browser", "--port", taken.getsockname()[1])
    assert ran.status == 2 and "Leave out --port" in ran.err


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM")
def test_stopping_says_that_the_outputs_are_old(out):
    with marking_command(out) as (process, address):
        answer(Tab(address), "safe").send("mark", give="2")
        process.send_signal(signal.SIGTERM)
        assert "out of date" in process.stdout.read() and process.wait() == 0
    header, *rows = rows_of(out / "your_marks.csv")
    assert [row[0] for row in rows if row[header.index(MARK)]] == ["3"]
