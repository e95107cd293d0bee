"""The server's life cycle, on the real llama.cpp with a tiny model."""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from typing import Literal

import httpx
import psutil
import pytest
from jupyter_client.manager import start_new_kernel
from pydantic import BaseModel
from tiny_model import OWN_TEMPLATE, write_tiny_model

from ordersupport import Agent, Limits, connect, save_run
from ordersupport.providers.builtin import BuiltInTransport, resources, server, server_main
from ordersupport.providers.builtin.server import running_servers, stop_servers

pytestmark = pytest.mark.slow

ENDLESS = {
    "context_tokens": 131072,
    "max_output_tokens": 130000,
    "extra_body": {"ignore_eos": True},
}
KERNEL = """
from ordersupport import Agent, connect
agent = Agent(connect("local"))
print("ready", flush=True)
input()
print(agent.ask("Hello").answer)
"""


@pytest.fixture
def frequent_polls(tmp_path, monkeypatch):
    """The real server, but it looks at its state every 0.5 s, so that tests wait less."""
    before, after = server.SCRIPT.read_text("utf-8").split("\nPOLL_SECONDS = 2\n")
    (script := tmp_path / "server.py").write_text(f"{before}\nPOLL_SECONDS = 0.5\n{after}", "utf-8")
    monkeypatch.setattr(server, "SCRIPT", script)


def ask(model=None, **options):
    return Agent(connect("local", model, **options)).ask("Hello")


def client(model=None):
    return httpx.Client(transport=BuiltInTransport(model), base_url="http://any.test", timeout=60)


def wait_until(condition, pause=0.02):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return result


def is_generating():
    return any(
        server_main.is_working(each.port, each.key) for each in running_servers() if each.port
    )


def processes_listening(folder):
    """The servers that really exist, whatever the state files say."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(str(folder) in argument for argument in process.cmdline()):
                sockets = process.net_connections()
                found += [(process.pid, s.laddr.ip) for s in sockets if s.status == "LISTEN"]
    return found


def test_the_first_question_starts_it_and_later_ones_reuse_it(tiny):
    model = connect("local")
    assert not running_servers()
    run = Agent(model).ask("Hello")
    assert (run.answer, run.model.label) == ("ok", "live: tiny é on this computer")
    [first] = running_servers()
    model.close()
    pieces = []
    assert Agent(connect("local")).ask("Hello", on_text=pieces.append).answer == "ok"
    assert pieces == ["o", "k"] and running_servers() == [first]


def test_stop_reasons_and_structured_output_come_through(tiny):
    class Verdict(BaseModel):
        word: Literal["yes"]

    assert ask(max_output_tokens=1).reason == "output_limit"
    assert Agent(connect("local"), output=Verdict).ask("Hello").output == Verdict(word="yes")
    assert Agent(connect("local")).ask("x" * 9000).reason == "context_full"
    assert Agent(connect("local", context_tokens=10000)).ask("x" * 9000).answer == "ok"


def test_the_transport_serves_any_request_under_any_host(tiny):
    with client() as http:
        assert len(http.post("/tokenize", json={"content": "ok"}).json()["tokens"]) >= 2
        request = {"messages": [{"role": "user", "content": "Hi"}], "logprobs": True}
        reply = http.post("/v1/chat/completions", json=request | {"temperature": 0}).json()
    assert reply["choices"][0]["logprobs"]["content"][0]["token"] == "o"
    assert reply["model"] == "tiny é" and str(tiny.parent) not in str(reply)


def test_it_listens_on_loopback_and_wants_a_key_that_stays_private(tiny, folder, tmp_path):
    run = ask()
    [running] = running_servers()
    assert processes_listening(folder) == [(running.pid, "127.0.0.1")]
    with httpx.Client(base_url=f"http://127.0.0.1:{running.port}", trust_env=False) as keyless:
        assert keyless.post("/v1/chat/completions", json={}).status_code == 401
        assert keyless.get("/slots").status_code == 401
    [state] = [f for f in folder.rglob("*") if f.is_file() and running.key in read_unlocked(f)]
    if os.name != "nt":
        assert not (state.stat().st_mode | state.parent.stat().st_mode) & 0o077
    save_run(run, tmp_path / "run.json")
    process, response = psutil.Process(running.pid), client().get("/props")
    seen = [process.cmdline(), process.environ(), running, response.request.headers.raw]
    seen += [response.text, (tmp_path / "run.json").read_text("utf-8"), run.spans]
    assert running.key not in repr(seen)


def read_unlocked(path):
    return "" if path.suffix == ".lock" else path.read_text("utf-8", "replace")


def test_kernels_that_start_it_at_once_share_one_that_outlives_them(tiny, folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    kernels = [subprocess.Popen([sys.executable, "-c", KERNEL], **pipes) for _ in range(3)]
    assert [each.stdout.readline() for each in kernels] == ["ready\n"] * 3
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda each: each.communicate("\n", 120)[0], kernels))
    assert answers == ["ok\n"] * 3
    [running] = running_servers()
    assert processes_listening(folder) == [(running.pid, "127.0.0.1")]


def test_it_survives_the_interruption_and_restart_of_the_kernel_that_started_it(tiny):
    manager, kernel = start_new_kernel()
    try:
        cell = "from ordersupport import *; assert Agent(connect('local')).ask('Hi').answer"
        assert kernel.execute_interactive(cell, timeout=60)["content"]["status"] == "ok"
        servers = running_servers()
        manager.interrupt_kernel()
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel()
    if os.name != "nt":  # there, a kernel that shuts down ends every process that it started
        assert running_servers() == servers
    assert ask().answer == "ok"


def test_threads_that_start_it_at_once_share_one(tiny, folder):
    with ThreadPoolExecutor(4) as pool:
        assert [run.answer for run in pool.map(lambda _: ask(), range(4))] == ["ok"] * 4
    assert len(processes_listening(folder)) == 1


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_it_recovers_after_being_killed(tiny, ending):
    agent = Agent(connect("local"))
    agent.ask("Hello")
    [first] = running_servers()
    getattr(psutil.Process(first.pid), ending)()
    wait_until(lambda: not running_servers())
    assert agent.ask("Hello").answer == "ok"
    [second] = running_servers()
    assert second.pid != first.pid and second.key != first.key


def test_a_request_that_its_death_interrupts_goes_to_a_new_server(tiny):
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(Agent(connect("local", **ENDLESS)).ask, "Hello", cancel=cancel)
        try:
            wait_until(is_generating)
            assert stop_servers() == 1
            wait_until(is_generating)
        finally:
            cancel.set()
    retries = [each for each in run.result().spans if each.name == "model.retry"]
    assert retries[0].attributes["retry.reason"] == "connection_lost"


@pytest.mark.parametrize("damage", ["another program's id", "half a file"])
def test_a_stale_state_file_is_not_believed(tiny, folder, damage):
    ask()
    [first], [state] = running_servers(), folder.rglob("*.json")
    stop_servers()
    stale = json.dumps(asdict(first) | {"pid": os.getpid()})
    state.write_text(stale[:20] if damage == "half a file" else stale)
    assert running_servers() == []
    assert ask().answer == "ok"


def test_it_ends_itself_when_idle_and_comes_back(tiny, folder, monkeypatch, frequent_polls):
    monkeypatch.setenv("ORDERSUPPORT_LOCAL_IDLE_SECONDS", "1")
    agent = Agent(connect("local"))
    assert agent.ask("Hello").answer == "ok"
    wait_until(lambda: not running_servers() and not processes_listening(folder))
    assert agent.ask("Hello").answer == "ok"


def test_neither_short_requests_nor_one_long_reply_count_as_idle(tiny, monkeypatch, frequent_polls):
    """Each lasts longer than the idle time and two polls."""
    monkeypatch.setenv("ORDERSUPPORT_LOCAL_IDLE_SECONDS", "1")
    with httpx.Client(transport=BuiltInTransport(None, ENDLESS["context_tokens"])) as http:
        http.get("http://any.test/props")
        servers = running_servers()
        for _ in range(11):
            time.sleep(0.2)
            http.get("http://any.test/props")
    run = Agent(connect("local", **ENDLESS), limits=Limits(max_seconds=2.2)).ask("Hello")
    assert run.reason == "deadline" and running_servers() == servers


def test_it_ends_when_its_state_file_is_deleted(tiny, folder, frequent_polls):
    ask()
    next(folder.rglob("*.json")).unlink()
    wait_until(lambda: not processes_listening(folder))


@pytest.mark.parametrize("on_text", [None, str], ids=["whole", "streamed"])
def test_stop_ends_the_generation_on_the_server(tiny, on_text):
    agent, cancel = Agent(connect("local", **ENDLESS)), threading.Event()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(agent.ask, "Hello", cancel=cancel, on_text=on_text)
        try:
            wait_until(is_generating)
        finally:
            cancel.set()
    assert run.result().reason == "cancelled"
    # Unless it streams, llama.cpp finds a closed connection only after a second with no request.
    wait_until(lambda: not is_generating(), pause=0.3 if on_text else 2.5)
    with httpx.Client(transport=BuiltInTransport(None, ENDLESS["context_tokens"])) as http:
        [slot] = http.get("http://any.test/slots").json()
    assert slot["next_token"][0]["n_decoded"] < ENDLESS["max_output_tokens"]


def test_stop_does_not_wait_for_the_model_to_load(tiny, monkeypatch):
    cancel = threading.Event()
    monkeypatch.setattr(server, "_start", lambda *_: cancel.set())  # a server that never comes
    assert Agent(connect("local")).ask("Hello", cancel=cancel).reason == "cancelled"


@pytest.mark.parametrize(
    ("name", "template", "expected"),
    [
        ("other.gguf", OWN_TEMPLATE, "[user]Hi[reply]"),
        ("granite-3.3-2b-instruct-Q4_K_M.gguf", OWN_TEMPLATE, "<|start_of_role|>user"),
        ("renamed.gguf", OWN_TEMPLATE + server_main.GRANITE_MARK.decode(), "<|start_of_role|>user"),
    ],
)
def test_granite_gets_our_template_and_another_model_its_own(tiny, name, template, expected):
    path = write_tiny_model(tiny.with_name(name), template)
    history = {"messages": [{"role": "user", "content": "Hi"}]}
    assert expected in client(path).post("/apply-template", json=history).json()["prompt"]


def test_each_model_answers_from_its_own_server(tiny):
    other = write_tiny_model(tiny.with_name("other.gguf"))
    assert [ask().model.name, ask(str(other)).model.name] == ["tiny é", "other"]
    assert stop_servers(other) == 1
    assert [each.model for each in running_servers()] == [str(tiny)]


@pytest.mark.parametrize("keep", [0, 3, 100, 20_000])
def test_a_damaged_file_is_named_and_works_once_replaced(tiny, keep):
    whole = tiny.read_bytes()
    tiny.write_bytes(whole[:keep])
    run = ask()
    assert run.reason == "unreachable" and "damaged" in run.message and "Copy it" in run.message
    tiny.write_bytes(whole)
    assert ask().answer == "ok"


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ("raise ImportError('libgomp.so.1: cannot open shared object file')", "install libgomp1"),
        ("raise ImportError('DLL load failed while importing xllamacpp')", "Visual C++"),
        ("raise MemoryError('std::bad_alloc')", "ran out of memory"),
    ],
)
def test_a_server_that_cannot_load_says_why(tiny, tmp_path, monkeypatch, failure, advice):
    (tmp_path / "xllamacpp.py").write_text(failure)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert advice in ask().message


def test_too_little_memory_is_said_before_anything_starts(tiny, monkeypatch):
    monkeypatch.setattr(resources, "usable_memory", lambda: 100_000)
    assert "of memory, and only 0.1 MB is free" in ask().message
    assert not running_servers()


@pytest.mark.parametrize("value", ["soon", "0", "nan", "inf"])
def test_a_bad_idle_time_is_refused(tiny, monkeypatch, value):
    monkeypatch.setenv("ORDERSUPPORT_LOCAL_IDLE_SECONDS", value)
    assert "Give a number from 1" in ask().message


def test_a_folder_that_cannot_be_written_is_named(tiny, folder):
    folder.write_text("a file, where the folder should be")
    assert "ORDERSUPPORT_MODEL_FOLDER" in ask().message
