"""Whose file is whose, and the limits on archives."""

import io
import zipfile

import pytest
from grading_helpers import listed, write
from messy_class import zipped

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.intake.archives import files_in
from ordersupport_classroom.intake.downloads import sort_download
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.notebook import ParsedNotebooks
from ordersupport_classroom.intake.work import find_work

ATTEMPT = "Turn_cap_{}_attempt_2026-10-0{}-15-44-00{}"


def refusal_of(content):
    works, (problem,), _ = find_work(
        listed({"a.zip": content}), [], [], Handout(), ParsedNotebooks()
    )
    assert not works
    return problem


def sorted_out(files):
    files = files if isinstance(files, dict) else dict.fromkeys(files, b"")
    download = sort_download(listed(files), ["06_turn_cap", "lab"])
    return [(s.id, s.name, s.late, [f.path for f in s.files]) for s in download.submissions]


@pytest.mark.parametrize(
    ("name", "student", "called", "late", "file"),
    [
        ("doejane_12345_678901_06_loop.ipynb", "12345", "doejane", False, "06_loop.ipynb"),
        ("de_la_ö_LATE_12345_678901_a_1_2_b.ipynb", "12345", "de_la_ö", True, "a_1_2_b.ipynb"),
        ("team_1_12345_678901_a.ipynb", "12345", "team_1", False, "a.ipynb"),
        ("LATE_anon_12345_678901_a.ipynb", "12345", "12345", True, "a.ipynb"),
        ("doejane_7_9_a.ipynb", "7", "doejane", False, "a.ipynb"),
        ("doejane_12345_link.html", "12345", "doejane", False, "link.html"),
        ("Jane Doe_517_assignsubmission_file/a.ipynb", "517", "Jane Doe", False, "a.ipynb"),
        ("Jane Doe_517_assignsubmission_file_/a.ipynb", "517", "Jane Doe", False, "a.ipynb"),
        ("Participant_517_assignsubmission_file_a.ipynb", "517", "Participant", False, "a.ipynb"),
        (ATTEMPT.format("jd1", 3, "_a.ipynb"), "jd1", "jd1", False, "a.ipynb"),
        ("jane/06_turn_cap.ipynb", "jane", "jane", False, "06_turn_cap.ipynb"),
        ("jane.ipynb", "jane", "jane", False, "jane.ipynb"),
    ],
)
@pytest.mark.parametrize("wrapper", ["", "download/week 6/"])
def test_names(wrapper, name, student, called, late, file):
    other = name.replace(student, "88888").replace(called, "other")
    assert (student, called, late, [file]) in sorted_out([wrapper + name, wrapper + other])


def test_blackboards_latest_attempt_counts():
    files = {
        ATTEMPT.format("j_doe", 1, "_old.ipynb"): b"",
        ATTEMPT.format("j_doe", 3, "_new.ipynb"): b"",
        ATTEMPT.format("j_doe", 3, ".txt"): b"Name: Jane Doe (j_doe)\nAssignment: Turn cap",
        ATTEMPT.format("bo", 1, "_a.ipynb"): b"",
    }
    assert sorted_out(files) == [
        ("bo", "bo", False, ["a.ipynb"]),
        ("j_doe", "Jane Doe", False, ["new.ipynb"]),
    ]


def test_names_that_only_look_like_canvass_are_not_merged():
    found = sorted_out(["ann_2026_10_loop.ipynb", "bo_2026_10_loop.ipynb"])
    assert [student for student, *_ in found] == ["ann_2026_10_loop", "bo_2026_10_loop"]


@pytest.mark.parametrize(
    "names",
    [
        ["CS101_2026_1001_ann", "CS101_2026_1002_bo"],
        ["cs101_2026_1001_ann"],
        ["cs_101_1001_ann", "cs_101_1002_bo", "cs_102_1003_cy", "cs_102_1004_di"],
        [f"cs_101_100{number}_06_turn_cap" for number in range(3)],
    ],
)
def test_a_number_that_a_class_shares_is_no_canvas_id(names):
    assert [student for student, *_ in sorted_out([f"{name}.ipynb" for name in names])] == names


@pytest.mark.parametrize("own", [("06_turn_cap", "lab"), ("loop", "loop-1"), ("loop", "final")])
def test_one_canvas_student_may_upload_two_notebooks(own):
    names = [f"doe_1001_60{number}_{name}.ipynb" for number, name in enumerate(own)]
    assert [student for student, *_ in sorted_out(names)] == ["1001"]


def from_zip(tmp_path, *names):
    (tmp_path / "Ann.zip").write_bytes(zipped(dict.fromkeys(names, "")))
    with files_in(tmp_path / "Ann.zip") as files:
        return sort_download(files, ["06_turn_cap", "lab"], "Ann.zip")


@pytest.mark.parametrize(
    "names",
    [
        ["lab.ipynb", "lab/evidence.md", "helper.py"],
        ["lab/implementation/paper.toml"],
        ["Copy of 06_turn_cap (2).ipynb"],
        ["data/orders.json", "exercises/lab.ipynb", "notebooks/06_turn_cap.ipynb"],
    ],
)
def test_one_students_zip_is_one_hand_in_with_the_zips_name(tmp_path, names):
    (found,) = from_zip(tmp_path, *names).submissions
    assert (found.id, found.names_nobody, found.origin) == ("Ann", False, "Ann.zip")
    assert [file.path for file in found.files] == names


def test_a_general_name_is_nobodys(tmp_path):
    general = ["late", "06_turn_cap (1)", "Copy_of_06_turn_cap", "Untitled3", "__notebook_source__"]
    own = ["06_turn_cap_ann", "hw_1001", "7", "Lately"]
    found = from_zip(tmp_path, *(f"{name}.ipynb" for name in general + own)).submissions
    assert {each.id: each.names_nobody for each in found} == {
        n: n in general for n in general + own
    }


@pytest.mark.parametrize(
    ("name", "student"),
    [
        (". Suharto_302_assignsubmission_file/a.ipynb", "302"),
        ("._302_assignsubmission_file/a.ipynb", "302"),
        (".Suharto_302_assignsubmission_file_a.ipynb", "302"),
        (".NET_su_attempt_2026-10-03-15-44-00_a.ipynb", "su"),
        (". Suharto/a.ipynb", ". Suharto"),
    ],
)
def test_a_dot_does_not_hide_a_student(tmp_path, name, student):
    assert {each.id for each in from_zip(tmp_path, name, "bo.ipynb").submissions} == {student, "bo"}


def test_hidden_work_is_named_and_other_hidden_files_are_not_read(tmp_path):
    found = from_zip(tmp_path, ".cy/a.ipynb", "bo/.a.ipynb", "bo/.env", "di/a.ipynb", "._di.ipynb")
    bo, _ = found.submissions
    assert (found.strays, [file.path for file in bo.files]) == ([".cy/a.ipynb"], [".a.ipynb"])
    assert ".a.ipynb is hidden" in find_work(bo.files, [], [], Handout(), ParsedNotebooks())[1][0]


def test_a_notebook_without_a_suffix_is_no_zip(tmp_path):
    with files_in(write(tmp_path, {"ann": b'{"cells": [{"cell_type": "code"}]}'}) / "ann") as files:
        assert [each.id for each in sort_download(files, []).submissions] == ["ann"]


@pytest.mark.parametrize("path", ["../a", "a/../../b", "/a", "C:\\a", "..\\a"])
def test_a_path_that_leads_outside_is_refused(path):
    assert "leads outside" in refusal_of(zipped({path: ""}))


def test_too_many_files_too_much_and_too_deep_are_refused():
    big = io.BytesIO()
    with zipfile.ZipFile(big, "w") as archive:
        archive.writestr("a.ipynb", "")
        archive.filelist[0].file_size = 10**9  # refused on its word, without unpacking
    for content, message in [
        (zipped({str(number): "" for number in range(2_001)}), "more than 2,000 files"),
        (big.getvalue(), "200 MB"),
        (zipped({"b.zip": zipped({"c.zip": zipped({"d": ""})})}), "inside 2 others"),
    ]:
        assert message in refusal_of(content)


def test_checkpoints_and_our_own_marks_are_left_out_and_a_link_is_not_followed(tmp_path):
    names = ["ann/a.ipynb", "ann/.ipynb_checkpoints/a.ipynb", "__MACOSX/a.ipynb", "out/class.html"]
    write(tmp_path, dict.fromkeys(names, ""))
    try:
        (tmp_path / "ann/link.ipynb").symlink_to(tmp_path / "ann/a.ipynb")
    except OSError:
        pytest.skip("this account cannot make links")
    with files_in(tmp_path, leave_out=tmp_path / "out") as files:
        assert sorted(file.path for file in files) == ["ann/a.ipynb", "ann/link.ipynb"]
        with pytest.raises(BadFile, match="is a link"):
            max(files, key=lambda file: file.path).read()
