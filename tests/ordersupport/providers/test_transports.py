"""What a browser needs: replay with no sockets or threads, and one place to swap the transport."""

import subprocess
import sys

import httpx
import pytest
from mock_server import APIS, QUESTION, ok

from ordersupport import Agent, connect, recorded
from ordersupport.providers.transports import use_transport


@pytest.fixture(autouse=True)
def usual_transport_afterwards():
    yield
    use_transport(None)


@pytest.mark.parametrize("api", APIS)
def test_one_call_swaps_the_transport_for_connecting_and_recording(api, tmp_path):
    urls = []

    def make(base_url):
        urls.append(base_url)
        return httpx.MockTransport(lambda _: httpx.Response(200, json=ok(api, "Hello.")["body"]))

    use_transport(make)
    server = {"model": "demo", "base_url": "http://localhost"}
    for model in connect(api, **server), recorded(tmp_path / "a.json", api, record=True, **server):
        assert Agent(model).ask(QUESTION).answer == "Hello."
    assert urls == ["http://localhost"] * 2


def test_a_transport_can_give_its_own_advice():
    class Blocked(httpx.BaseTransport):
        if_unreachable = "Set OLLAMA_ORIGINS."

        def handle_request(self, request):
            raise httpx.ConnectError("blocked")

    use_transport(lambda _: Blocked())
    run = Agent(connect("ollama")).ask(QUESTION)
    assert run.reason == "unreachable" and run.message.endswith("Set OLLAMA_ORIGINS.")


def test_a_replay_needs_no_thread_socket_or_tls():
    program = """
import socket, sys, threading

def refuse(*arguments, **options):
    raise RuntimeError("not in a browser")

threading.Thread.start = socket.socket.__init__ = refuse
sys.modules["ssl"] = sys.modules["httpcore"] = None
from ordersupport import Assistant, recorded
print(Assistant(recorded("00_the_whole_system")).ask("Where is order 2001?", on_text=len).status)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "completed\n"
