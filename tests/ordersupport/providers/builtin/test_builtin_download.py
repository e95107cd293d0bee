"""The download and its command, against a mock of Hugging Face."""

import errno
import hashlib
import os
import shutil
import socket
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from filelock import FileLock
from tiny_model import write_tiny_model
from typer.testing import CliRunner

from ordersupport import connect
from ordersupport.providers import builtin
from ordersupport.providers.builtin import SetupError, extra, files, resources
from ordersupport.providers.builtin.server import running_servers
from ordersupport.providers.settings import BadSetting
from ordersupport_classroom.cli import app

constants = pytest.importorskip("huggingface_hub.constants")
pytest.importorskip("xllamacpp")

OTHER = "someone/their-model/small.gguf"


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it lists a file's size and hash, and redirects to its storage."""

    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers["range"]))
        if hub.status != 200:
            return self.begin(hub.status, {"content-length": 0})
        if "/resolve/" in self.path:
            listing = {"x-linked-etag": f'"{hub.sha256}"', "x-linked-size": hub.size}
            place = {"location": f"http://localhost:{hub.server_port}/storage"}
            return self.begin(302, listing | place | {"x-repo-commit": "c" * 40})
        start = int(self.headers["range"][6:-1]) if hub.obeys_ranges else 0
        body = hub.content[start:]
        headers = {"content-length": len(body), "content-type": hub.content_type}
        self.begin(206 if hub.obeys_ranges else 200, headers)
        self.wfile.write(body[: hub.cuts.pop(0)] if hub.cuts else body)
        return None

    do_GET = do_HEAD

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def use_hub_at(port, monkeypatch):
    root = f"http://127.0.0.1:{port}"
    template = root + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", root)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """It serves the tiny model, and Granite's pins are changed to match."""
    hub = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    hub.handle_error = lambda *_: None  # a client that hangs up
    hub.content = write_tiny_model(tmp_path / "source.gguf").read_bytes() + bytes(3_000_000)
    hub.size, hub.sha256 = len(hub.content), hashlib.sha256(hub.content).hexdigest()
    hub.requests, hub.cuts, hub.status, hub.obeys_ranges = [], [], 200, True
    hub.content_type = "application/octet-stream"
    Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    use_hub_at(hub.server_port, monkeypatch)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)  # the tester's own
    granite = replace(files.GRANITE, size=hub.size, sha256=hub.sha256)
    for module in (files, builtin):
        monkeypatch.setattr(module, "GRANITE", granite)
    yield hub
    hub.shutdown()
    hub.server_close()


each_model = pytest.mark.parametrize("model", [None, OTHER])


def ranges(hub):
    return [wanted for _, path, wanted in hub.requests if path == "/storage"]


def command(*arguments):
    return CliRunner().invoke(app, ["model", *arguments], catch_exceptions=False)


@each_model
def test_it_downloads_once_with_progress(hub, model):
    reports = []
    builtin.install(lambda *report: reports.append(report), model)
    assert builtin.is_installed(model)
    assert files.choose_model(model).path.read_bytes() == hub.content
    assert reports[0] == (0, hub.size) and reports[-1] == (hub.size, hub.size)
    assert len(reports) > 3 and reports == sorted(reports)
    hub.requests.clear()
    builtin.install(model=model)
    assert not hub.requests


def test_granite_comes_from_its_publisher_at_a_fixed_revision(hub):
    builtin.install()
    assert hub.requests[0][1] == (
        "/ibm-granite/granite-3.3-2b-instruct-GGUF/resolve/"
        f"{files.GRANITE.revision}/granite-3.3-2b-instruct-Q4_K_M.gguf"
    )


@each_model
def test_nothing_is_downloaded_unasked(hub, model, folder):
    assert not builtin.is_installed(model)
    with pytest.raises(BadSetting, match=f"model{f' {model}' if model else ''}`"):
        connect("local", model)
    assert "is not installed" in command("--status", *filter(None, [model])).stdout
    assert not hub.requests and not folder.exists()


def test_a_dropped_connection_is_resumed_at_once(hub):
    hub.cuts = [1000, 500]
    builtin.install()
    assert ranges(hub) == ["bytes=0-", "bytes=1000-", "bytes=1500-"] and builtin.is_installed()


@pytest.mark.parametrize("obeys_ranges", [True, False])
def test_a_later_attempt_continues_a_failed_one(hub, obeys_ranges):
    hub.cuts = [1000, 0]
    with pytest.raises(SetupError, match="Check your network.*continues"):
        builtin.install()
    assert not builtin.is_installed()
    hub.obeys_ranges = obeys_ranges
    builtin.install()
    assert ranges(hub)[-1] == "bytes=1000-"
    assert files.choose_model().path.read_bytes() == hub.content


def test_an_interrupted_download_keeps_what_it_has(hub):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        builtin.install(interrupt)
    builtin.install()
    assert int(ranges(hub)[-1][6:-1]) >= 1_000_000 and builtin.is_installed()


@each_model
@pytest.mark.parametrize("change", ["a byte", "longer", "shorter"])
def test_a_damaged_download_is_never_used(hub, model, change):
    right = hub.content
    hub.content = right[:-1] + {"a byte": b"x", "longer": b"\0\0", "shorter": b""}[change]
    with pytest.raises(SetupError, match="damaged"):
        builtin.install(model=model)
    assert not builtin.is_installed(model)
    hub.content = right
    builtin.install(model=model)
    assert builtin.is_installed(model)


def test_granite_is_checked_against_our_pin_and_not_the_hubs_word(hub):
    hub.content = hub.content[:-1] + b"x"
    hub.sha256 = hashlib.sha256(hub.content).hexdigest()
    with pytest.raises(SetupError, match="damaged"):
        builtin.install()


@each_model
def test_a_file_that_was_damaged_later_is_replaced(hub, model):
    builtin.install(model=model)
    path = files.choose_model(model).path
    path.write_bytes(hub.content[:-1] + b"x")
    builtin.install(model=model)
    assert path.read_bytes() == hub.content


def test_a_sign_in_page_does_not_replace_half_a_download(hub):
    hub.cuts = [1000, 0]
    with pytest.raises(SetupError):
        builtin.install()
    hub.obeys_ranges, hub.content_type = False, "text/html"
    with pytest.raises(SetupError, match="a web page"):
        builtin.install()
    assert resources.partial_file(files.choose_model().path).stat().st_size == 1000


@each_model
@pytest.mark.parametrize(
    ("status", "advice"), [(404, "Check the name"), (401, "HF_TOKEN"), (503, "Try again later")]
)
def test_a_refusal_is_explained(hub, model, status, advice):
    hub.status = status
    with pytest.raises(SetupError, match=advice):
        builtin.install(model=model)


@each_model
def test_no_network_is_explained(monkeypatch, model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    use_hub_at(port, monkeypatch)
    with pytest.raises(SetupError, match="Check your network connection"):
        builtin.install(model=model)


def test_offline_mode_is_explained(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(SetupError, match="HF_HUB_OFFLINE"):
        builtin.install()


@each_model
def test_a_disk_with_no_room_is_found_first(hub, monkeypatch, model):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    with pytest.raises(SetupError, match="only 1.0 MB is free.*ORDERSUPPORT_MODEL_FOLDER"):
        builtin.install(model=model)
    assert not ranges(hub)


def test_a_disk_that_fills_on_the_way_is_explained():
    def fill(done, total):
        if done:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(SetupError, match="The disk is full"):
        builtin.install(fill)


def test_too_little_memory_is_found_before_anything_is_installed(hub, monkeypatch, tmp_path):
    (tmp_path / "memory.max").write_text("2000000\n")
    monkeypatch.setattr(resources, "CONTAINER_LIMIT", tmp_path / "memory.max")
    monkeypatch.setattr(extra, "is_present", lambda: False)
    monkeypatch.setattr(extra, "add", pytest.fail)
    with pytest.raises(SetupError, match="of memory, and this computer has 2.0 MB"):
        builtin.install()
    assert not hub.requests


def test_two_downloads_never_write_one_file():
    path = files.choose_model().path
    path.parent.mkdir(parents=True)
    with FileLock(f"{path}.lock"), pytest.raises(SetupError, match="Another program"):
        builtin.install()


@pytest.mark.slow
def test_the_command_offers_downloads_asks_stops_and_removes():
    said = command().stdout
    order = ["Apache 2.0", "of memory", "3.1/3.1 MB", "Answer: ok", "tokens a second", "installed"]
    places = [said.index(words) for words in order]
    assert places == sorted(places)
    assert f"Process {running_servers()[0].pid}" in command("--status").stdout
    assert "has stopped" in command("--stop").stdout and not running_servers()
    assert "Answer: ok" in command().stdout
    assert "freed 3.1 MB" in command("--remove").stdout
    assert not builtin.is_installed() and not running_servers()
    assert "nothing was deleted" in command("--remove").stdout


def test_a_failed_command_says_that_the_course_still_works(hub):
    hub.status = 503
    with pytest.raises(SetupError, match="lessons still work"):
        command()


def test_the_command_never_deletes_a_file_that_it_did_not_download(tiny):
    with pytest.raises(ValueError, match="not deleted"):
        command("--remove")
    assert tiny.exists()


@pytest.mark.slow
def test_the_other_commands_take_the_provider_local(tiny):
    def run(*arguments):
        return CliRunner().invoke(app, [*arguments, "--provider", "local"]).stdout

    assert '"answer": "ok"' in run("ask", "Hello", "--json")
    assert "live: tiny é on this computer] answered" in run("doctor")
