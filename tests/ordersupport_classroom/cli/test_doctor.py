import json
import shutil
import socket
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from ordersupport import ModelError, ScriptedModel, says
from ordersupport_classroom.cli import app
from ordersupport_classroom.diagnosis import try_model
from ordersupport_classroom.syllabus import make_workspace


def doctor(*options):
    result = CliRunner().invoke(app, ["doctor", "--json", *options], catch_exceptions=False)
    findings = json.loads(result.stdout)["findings"]
    return result.exit_code, {each["subject"]: (each["level"], each["detail"]) for each in findings}


@pytest.fixture(scope="module")
def clean_workspace(tmp_path_factory):
    make_workspace(folder := tmp_path_factory.mktemp("workspace"))
    return folder


@pytest.fixture
def workspace(clean_workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(clean_workspace, tmp_path / "workspace"))
    return folder


def test_the_version_is_that_of_the_installed_package():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"ordersupport {version('ordersupport')}\n")


def test_a_sound_set_up_passes_offline_and_prints_no_secret(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It went online."))
    monkeypatch.setenv("OPENAI_API_KEY", "hush")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://me:hush@models.example/v1?key=hush")
    status, findings = doctor()
    assert status == 0 and "sandbox" in findings and "hush" not in str(findings)
    assert findings["openai"] == (
        "ok",
        "set to https://models.example/v1, model not named, key set",
    )


def test_a_damaged_workspace_is_diagnosed(workspace):
    (workspace / "data/orders.json").write_bytes(b"{")
    (workspace / "data/policies.json").unlink()
    status, findings = doctor()
    assert status == 1
    assert findings["data"][0] == "problem" and "orders.json" in findings["data"][1]
    assert findings["course"][0] == "warning" and "policies.json" in findings["course"][1]


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("orders.json", "SHIPPED", "DELIVERED", "DELIVERED"),
        ("orders.json", "2026-10-20", "2026-10-21", "2026-10-21"),
        ("orders.json", '"1043"', '"1044"', '{"orderId": "1043"}'),
        ("orders.json", '"1043", "customerId": "C-100"', '"1043", "customerId": "C-200"', "1043"),
        ("policies.json", "are free", "cost £5", "cost £5"),
        ("help/articles.json", "24 months", "12 months", "12 months"),
    ],
)
def test_data_that_no_longer_matches_the_recordings_is_named(workspace, file, old, new, words):
    path = workspace / "data" / file
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    level, detail = doctor()[1]["data"]
    assert level == "problem" and words in detail and "differs from" in detail


def test_a_package_that_will_not_load_is_a_finding(monkeypatch):
    monkeypatch.setitem(sys.modules, "ordersupport.shop.help_centre", None)
    assert "Install the packages again" in doctor()[1]["data"][1]


def test_a_provider_with_a_missing_setting_is_a_problem():
    status, findings = doctor("--provider", "anthropic")
    assert status == 1 and "ANTHROPIC_MODEL" in findings["model"][1]


@pytest.mark.parametrize(
    ("step", "words"),
    [(says("It has shipped."), "supports tools"), (ModelError("down", "Start it."), "Start it.")],
)
def test_a_model_must_answer_through_a_tool(step, words):
    level, detail = try_model(ScriptedModel(step))
    assert level == "problem" and words in detail
