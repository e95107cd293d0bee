import json
import shutil
from dataclasses import astuple

import pytest
from grading_helpers import ordersupport
from refund_desk import RefundDesk

from ordersupport import Agent, ScriptedModel, ToolCall, asks, save_run, says
from ordersupport.storage import run_store


@pytest.fixture
def runs():
    return lambda *arguments: astuple(ordersupport("runs", *arguments))


@pytest.fixture
def desk(tmp_path):
    return RefundDesk(tmp_path)


@pytest.fixture
def made(desk):
    paused = desk.ask("refund 1", conversation="c")
    return [paused, desk.resume(paused), desk.ask("GRÜSSE", "bo"), desk.ask("note a, refund 2")]


@pytest.fixture(params=["store", "folder"])
def path(request, desk, made, monkeypatch):
    monkeypatch.setattr(run_store, "ROWS_AT_ONCE", 3)
    if request.param == "store":
        return desk.store.path
    for run in made:
        save_run(run, desk.folder / "saved" / run.user / f"{run.trace_id}.json")
    return desk.folder / "saved"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [3, 2, 1, 0]),
        ("--user ada", [3, 1, 0]),
        ("--user ada --ending completed", [1]),
        ("--ending Waiting", [3]),
        ("--ending resumed", [0]),
        ("--text grüße", [2]),
        ("--text noted", [3]),
        ("--text 10.", [0]),
        ("--text %", []),
        ("--limit 2", [3, 2]),
    ],
)
def test_filters(runs, path, made, options, expected):
    status, out, _ = runs(path, "--json", *options.split())
    listed = json.loads(out)
    assert [each["trace_id"] for each in listed["runs"]] == [made[n].trace_id for n in expected]
    assert (status, listed["more"]) == (0, "limit" in options)


def test_the_list_leads_to_one_run_with_its_timeline(runs, path, made):
    lines = runs(path)[1].splitlines()
    assert len(lines) == 5 and "unfinished, waiting" in lines[1] and "resumed" in lines[4]
    out = runs(path, lines[4].split()[0].upper())[1]
    for part in ("ada asked: refund 1", "approval.wait", f"Resumed as: {made[1].trace_id}"):
        assert part in out
    shown = json.loads(runs(path, made[1].trace_id, "--json")[1])
    assert shown["run"]["answer"] == "Refunded 1."


def test_a_mistyped_ending_is_pointed_out(runs, path):
    assert "Check --ending" in runs(path, "--ending", "wating")[2]
    assert runs(path, "--ending", "error")[2] == ""


def test_an_id_that_fits_no_run_or_several_is_refused(runs, path):
    assert "no such run" in runs(path, "xyz")[2]
    assert "Several runs" in runs(path, "")[2]


def test_nothing_secret_is_printed_and_no_text_drives_the_terminal(runs, desk):
    def sign_in(password: str):
        return "Signed in."

    call = asks(ToolCall("a", "sign_in", {"password": "open-sesame"}))
    model = ScriptedModel(call, says("Done."), says("It was open-sesame."))
    agent = Agent(model, [sign_in], store=desk.store)
    agent.ask("\x1b[2J\nsk-abcdefghijklmnop1234 \ud800", "ada", conversation="c")
    last = agent.ask("Was it open-sesame?", "ada", conversation="c").trace_id
    for arguments in ([], ["--json"], [last], [last, "--json"]):
        out = runs(desk.store.path, *arguments)[1]
        assert "[redacted]" in out
        assert not any(each in out for each in ("open-sesame", "sk-abc", "\x1b"))


def test_a_wrong_path_is_named_and_nothing_is_made_or_changed(runs, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "notes.txt").write_text("Not a store.\n" * 20)
    for name, words in [("typo", "no "), ("empty", "not a run"), ("notes.txt", "not a run")]:
        status, _, error = runs(tmp_path / name)
        assert status == 2 and name in error and words in error
    assert "no saved runs" in runs(tmp_path)[2]
    assert {each.name: each.stat().st_size for each in tmp_path.iterdir()} == {
        "empty": 0,
        "notes.txt": 260,
    }


def test_a_file_that_is_no_run_is_never_skipped_in_silence(runs, desk):
    save_run(desk.ask("Hello"), desk.folder / "good.json")
    (desk.folder / "bad.json").write_text("{")
    status, out, error = runs(desk.folder)
    assert status == 1 and "Hello" in out and "bad.json" in error


def test_a_file_is_known_by_its_content_and_not_its_name(runs, desk, made, tmp_path):
    saved = save_run(made[2], tmp_path / "run.json.txt")
    store = shutil.copy(desk.store.path, tmp_path / "store.json")
    assert [len(json.loads(runs(each, "--json")[1])["runs"]) for each in (saved, store)] == [1, 4]


def test_an_impossible_time_is_named(runs, made, tmp_path):
    path = save_run(made[2], tmp_path / "run.json")
    path.write_bytes(path.read_bytes().replace(b'"start_ns": ', b'"start_ns": 99999999999'))
    status, _, err = runs(path)
    assert status == 2 and "start_ns" in err
