"""Which model is meant, and what a person is told when it is missing. Nothing starts here."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from ordersupport import Agent, ModelError, connect
from ordersupport.providers import builtin
from ordersupport.providers.builtin import SetupError, extra
from ordersupport.providers.builtin.files import GRANITE, choose_model
from ordersupport.providers.settings import BadSetting
from ordersupport.storage.folders import PACKAGES_FOLDER

NAME = "granite-3.3-2b-instruct-Q4_K_M"


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr(extra, "is_present", lambda: False)
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "win-amd64")


def test_the_offer_gives_the_size_the_licence_and_the_memory():
    assert all(words in builtin.offer() for words in ("1.5 GB", "Apache 2.0", "3.0 GB of memory"))


@pytest.mark.parametrize("model", [None, "", " ", NAME, GRANITE.full_name])
def test_granite_is_the_default_under_each_of_its_names(model):
    assert choose_model(model).source == GRANITE and builtin.model_name(model) == NAME


def test_an_argument_comes_before_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("ORDERSUPPORT_LOCAL_MODEL", f' "{tmp_path / NAME}.gguf" ')
    assert choose_model().path == choose_model(NAME).path == tmp_path / f"{NAME}.gguf"
    assert choose_model(tmp_path / "b.gguf").path == tmp_path / "b.gguf"
    assert choose_model("~/b.gguf").path == Path.home() / "b.gguf"


def test_a_hub_name_is_a_file_if_that_file_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert choose_model("a/b/c/d.gguf").source.filename == "c/d.gguf"
    (tmp_path / "a/b/c").mkdir(parents=True)
    (tmp_path / "a/b/c/d.gguf").touch()
    assert choose_model("a/b/c/d.gguf").source is None


@pytest.mark.parametrize(
    "model", ["llama3", "owner/repo", "a/b/../../../c.gguf", "~nobody-at-all/a.gguf", ".", "a\0b"]
)
def test_any_other_name_is_a_missing_file(model):
    assert not builtin.is_installed(model)
    with pytest.raises(BadSetting, match="no model file at .*owner/repo/file.gguf"):
        connect("local", model)
    with pytest.raises(SetupError, match="no model file"):
        builtin.install(model=model)


def test_a_cut_short_granite_does_not_count_as_installed():
    choose_model().path.parent.mkdir(parents=True)
    choose_model().path.write_bytes(b"GGUF")
    assert not builtin.is_installed()


def test_the_transport_says_how_to_get_a_missing_model(no_extra):
    with pytest.raises(ModelError, match="To get the built-in model") as raised:
        httpx.Client(transport=builtin.BuiltInTransport()).get("http://any.test/props")
    assert raised.value.reason == "model_not_found"


def test_requests_name_the_files_stem_and_carry_no_other_providers_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not for this server")
    sent = []
    transport = httpx.MockTransport(lambda request: sent.append(request) or httpx.Response(400))
    model = connect("local", transport=transport)
    Agent(model).ask("Hello")
    assert json.loads(sent[0].content)["model"] == NAME and "authorization" not in sent[0].headers
    assert (model.info.provider, model.settings.timeout_seconds) == ("local", 900)


def test_output_that_llama_cpp_cannot_parse_is_not_asked_for_again():
    message = "The model produced output that does not match the expected peg-native format"
    error = httpx.Response(500, json={"error": {"code": 500, "message": message}})
    run = Agent(connect("local", transport=httpx.MockTransport(lambda _: error))).ask("Hello")
    assert run.reason == "bad_tool_call" and "model.retry" not in [each.name for each in run.spans]


@pytest.mark.parametrize("option", ["base_url", "api_key"])
def test_the_built_in_model_takes_no_address_or_key(option):
    with pytest.raises(BadSetting, match="takes no base URL or key"):
        connect("local", **{option: "http://localhost:8080"})


def test_the_advice_is_true_for_each_kind_of_install(no_extra, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert "`ordersupport model`" in builtin.how_to_get()
    (tmp_path / "installed-by-start").touch()
    monkeypatch.chdir(PACKAGES_FOLDER / "notebooks")
    assert "`python start.py model`" in builtin.how_to_get()
    monkeypatch.chdir(tmp_path)  # a workspace
    assert "`ordersupport model`" in builtin.how_to_get()
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "linux-aarch64")
    assert "not available for this kind of computer" in builtin.how_to_get()
    with pytest.raises(SetupError, match="not available for this kind of computer"):
        extra.add()


def test_a_browser_is_told_to_install_the_workbook_and_imports_nothing_that_it_lacks():
    program = """
import sys
sys.modules.update(psutil=None, platformdirs=None, filelock=None, huggingface_hub=None)
from ordersupport import connect
from ordersupport.providers import builtin
builtin.BuiltInTransport
sys.platform = "emscripten"
builtin.offer(), builtin.model_name(), builtin.BuiltInTransport()
print(builtin.is_installed(), builtin.how_to_get())
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert said.startswith("False A browser cannot run")


@pytest.mark.parametrize(
    ("errors", "advice"),
    [
        ("WARNING: Retrying (...)\nERROR: No matching distribution found", "network connection"),
        ("ERROR: No matching distribution found for xllamacpp", "this kind of computer"),
        ("ERROR: [Errno 28] No space left on device", "disk is full"),
        ("ERROR: [Errno 13] Permission denied\nCheck the permissions.", "denied. Ask whoever"),
        ("python: No module named pip", 'pip. Ask whoever .* "xllamacpp>='),
    ],
)
def test_a_failure_of_pip_is_explained(no_extra, monkeypatch, errors, advice):
    failed = SimpleNamespace(returncode=1, stderr=errors)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failed)
    with pytest.raises(SetupError, match=advice):
        extra.add()
