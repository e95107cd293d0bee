"""What a user stored with 1.1.0 opens whole. The tests of each format have those of 1.0.0."""

import json

import pytest
from grading_helpers import ordersupport, rows_of
from marking_server import Tab, serving

from ordersupport import Assistant, connect, load_run, save_run
from ordersupport.evals.cases import load_cases
from ordersupport.evals.ledger import append_to_ledger, read_ledger
from ordersupport_classroom.marks.older_folders import open_record


def holds_all_of(new, old):
    """Whether `new` has every value of `old`. A later format may add keys."""
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@pytest.mark.parametrize("name", ["plain_run.json", "nested_run.json"])
def test_a_saved_run_loses_nothing(stored, name):
    save_run(load_run(stored / name), stored / "again.json")
    old, new = (json.loads((stored / each).read_bytes())["run"] for each in (name, "again.json"))
    assert holds_all_of(new, old)


def test_a_ledger_opens_and_takes_a_row(stored):
    run = Assistant(connect("practice")).ask("Where is my order 1042?")
    append_to_ledger(stored / "ledger.csv", run, request_type="new")
    rows = read_ledger(stored / "ledger.csv")
    assert [row["request_type"] for row in rows] == ["status", "status", "new"]
    assert rows[0]["notes"].startswith("café / practice") and rows[1]["model_calls"] == "3"


def test_evaluation_cases_open(workspace):
    assert len(load_cases(workspace / "data" / "evals")) == 26


def marks_in(folder):
    """All that an instructor typed, and all that goes to the students' records."""
    students = json.loads((folder / "results.json").read_bytes())["students"]
    facts = ("name", "score", "max_score", "automatic_score", "late", "comment", "stages")
    files = ("your_marks.csv", "gradebook_filled.csv")
    return (
        {each["id"]: [each[fact] for fact in facts] for each in students},
        {each["id"]: [one["comments"] for one in each["exercises"]] for each in students},
        [(folder / name).read_bytes() for name in files],
    )


def without(student, facts, comments, files):
    lines = [line for file in files for line in file.splitlines() if student.encode() not in line]
    return facts | {student: None}, comments | {student: None}, lines


@pytest.mark.slow
def test_a_marks_folder_gives_the_same_marks_when_it_is_graded_again(stored):
    before = marks_in(stored / "marks")
    download, export = stored / "class" / "submissions.zip", stored / "class" / "export.csv"
    ran = ordersupport("grade", download, "--out", stored / "marks", "--gradebook", export)
    assert ran.status == 0, ran.err
    after = marks_in(stored / "marks")
    # Only a clock stops this student's answer, which now gets no mark, as the changelog says.
    assert after[0]["10010"][1] is None and ran.out.count("→") == ran.out.count("→ no mark") == 1
    assert without("10010", *after) == without("10010", *before)
    assert [
        row[-1] for row in rows_of(stored / "marks/gradebook_filled.csv") if "10010" in row
    ] == [""]
    assert all(len(each) <= 2 for each in open_record(stored / "marks").hand_ins.values())


def test_the_marking_page_opens_a_marks_folder_and_can_undo_its_last_change(stored):
    before = marks_in(stored / "marks")
    with serving(stored / "marks") as address:
        tab = Tab(address)
        assert tab.open("/finish").send("write").status == 200
        assert marks_in(stored / "marks") == before
        assert "Say why." in (stored / "marks" / "feedback" / "10001.html").read_text("utf-8")
        tab.send("undo")
        assert tab.open("/finish").send("write").status == 200  # or the sheet waits for a pause
    sheet = (stored / "marks" / "your_marks.csv").read_text("utf-8")
    assert "Say why." not in sheet and "Très bien" in sheet
