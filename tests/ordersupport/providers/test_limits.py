"""Time limits, size limits and cancellation cover every step of an exchange."""

import gzip
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from time import monotonic

import httpcore
import httpx
import pytest
from mock_server import APIS, QUESTION, ask_server, hang, ok, serving, streamed

from ordersupport import Assistant, Message, ModelError, connect
from ordersupport._runtime import threads
from ordersupport.model import Listener
from ordersupport.providers import network, retries
from ordersupport.providers.retries import sleep as real_sleep

HISTORY = [Message("user", QUESTION)]
STREAM = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"


def endless(start, piece, pause=0.02):
    def respond(handler):
        handler.wfile.write(start)
        while not handler.server.closing.wait(pause):
            handler.wfile.write(piece)

    return respond


@contextmanager
def answering(response):
    with serving(response) as server:
        yield server.url, HISTORY


@contextmanager
def never_reading(scheme="http", text="Hello"):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield f"{scheme}://127.0.0.1:{listening.getsockname()[1]}", [Message("user", text)]


@contextmanager
def never_connecting():
    over = threading.Event()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(httpcore.SyncBackend, "connect_tcp", lambda *_, **__: over.wait(60))
        yield "http://127.0.0.1", HISTORY
        over.set()


# None of these ends by itself within a minute.
STALLS = {
    "connecting": never_connecting,
    "TLS handshake": lambda: never_reading("https"),
    "sending": lambda: never_reading(text="x" * 20_000_000),
    "silence": lambda: answering(hang),
    "status line": lambda: answering(endless(b"HTTP/1.1 200 ", b"O")),
    "headers": lambda: answering(endless(b"HTTP/1.1 200 OK\r\n", b"x-a: a\r\n")),
    "102": lambda: answering(endless(b"", b"HTTP/1.1 102 Processing\r\n\r\n")),
    "body": lambda: answering(endless(b"HTTP/1.1 200 OK\r\n\r\n", b" ")),
    "error body": lambda: answering(endless(b"HTTP/1.1 500 Oops\r\n\r\n", b" ")),
    "keep-alives": lambda: answering(endless(STREAM, b": ping\n\n")),
    "mid-stream": lambda: answering(streamed("openai", ok("openai", "Hi"), share=0.5, end="hang")),
}


def reason_of(listener, url, history, **options):
    started = monotonic()
    with pytest.raises(ModelError) as raised:
        listener.ask(connect("openai", "demo", url, **options), history, ())
    assert monotonic() - started < 30
    return raised.value.reason


@pytest.mark.parametrize("stall", STALLS)
def test_a_stall_at_any_step_is_ended(stall):
    def ended_by(reason):
        soon = monotonic() + 0.2
        listener = {
            "timeout": Listener(len),
            "deadline": Listener(len, deadline=soon),
            "cancelled": Listener(len, is_cancelled=lambda: monotonic() > soon),
        }[reason]
        seconds = 0.2 if reason == "timeout" else 120
        return reason_of(listener, url, history, timeout_seconds=seconds)

    reasons = ["timeout", "deadline", "cancelled"]
    with STALLS[stall]() as (url, history), ThreadPoolExecutor(len(reasons)) as pool:
        assert list(pool.map(ended_by, reasons)) == reasons


def test_a_read_with_no_time_out_of_its_own_is_ended():
    """httpcore reads a SOCKS proxy's greeting in this way."""

    class Greeting(httpx.BaseTransport):
        def handle_request(self, request):
            url, timeout = request.url, request.extensions["timeout"]["connect"]
            backend = network._LimitedBackend()
            with closing(backend.connect_tcp(url.host, url.port, timeout=timeout)) as stream:
                stream.read(max_bytes=4096)

    with never_reading() as (url, history):
        options = {"transport": Greeting(), "timeout_seconds": 0.1}
        assert reason_of(Listener(), url, history, **options) == "timeout"


def test_cancelling_cuts_the_wait_before_a_retry_short(monkeypatch):
    cancel = threading.Event()

    def cancel_and_sleep(seconds, listener):
        cancel.set()
        real_sleep(seconds * 2, listener)

    monkeypatch.setattr(retries, "sleep", cancel_and_sleep)
    with serving({"status": 429, "body": {}, "headers": {"retry-after": "29"}}) as server:
        assert reason_of(Listener(is_cancelled=cancel.is_set), server.url, HISTORY) == "cancelled"
    assert len(server.bodies) == 1


def test_cancelling_closes_the_connection_so_that_the_server_stops_work():
    cancel, closed = threading.Event(), threading.Event()

    def respond(handler):
        cancel.set()
        if handler.rfile.read(1) == b"":
            closed.set()

    with serving(respond, ok("ollama", "Hello.")) as server:
        assistant = Assistant(connect("ollama", "demo", server.url))
        assert assistant.ask(QUESTION, cancel=cancel).reason == "cancelled"
        assert closed.wait(30)
        assert assistant.ask(QUESTION).answer == "Hello."


def compressed(raw, encoding):
    return {"chunks": [raw], "headers": {"content-encoding": encoding}}


CHUNKED = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
FLOODS = {
    "headers": endless(b"HTTP/1.1 200 OK\r\n", b"x-a: " + b"a" * 9000 + b"\r\n", 0),
    "102": endless(b"", b"HTTP/1.1 102 Processing\r\n\r\n" * 100, 0),
    "chunk extensions": endless(CHUNKED, b"1;" + b"a" * 50_000 + b"\r\n \r\n", 0),
    "error body": endless(b"HTTP/1.1 500 Oops\r\n\r\n", b" " * 50_000, 0),
    "one line": endless(STREAM + b"data: ", b"a" * 50_000, 0),
    "comments": endless(STREAM, b":" + b"a" * 50_000 + b"\n", 0),
    "compressed": compressed(gzip.compress(b" " * 6_000_000), "gzip"),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_at_any_step_is_refused(flood):
    run, server = ask_server("openai", FLOODS[flood], on_text=len)
    assert (run.reason, len(server.bodies)) == ("reply_too_large", 1)


def test_a_reply_that_is_compressed_twice_is_refused_unopened():
    run, _ = ask_server("openai", compressed(gzip.compress(gzip.compress(b"{}")), "gzip, gzip"))
    assert "compressed more than once" in run.message


def test_a_stream_may_be_larger_when_the_output_limit_is():
    response = streamed("openai", ok("openai", "Hello."))
    response["chunks"].insert(0, ":" + "a" * 7_000_000 + "\n")
    assert ask_server("openai", response, on_text=len)[0].reason == "reply_too_large"
    assert ask_server("openai", response, on_text=len, max_output_tokens=8000)[0].answer


@pytest.mark.parametrize("api", APIS)
def test_one_connection_serves_whole_replies_and_streams(api, monkeypatch):
    monkeypatch.setattr("ordersupport.providers.transfer.POLL_SECONDS", 30)  # for a busy machine
    call = ok(api, calls=[("a", {"orderId": "1042"})])
    _, server = ask_server(api, streamed(api, call), call, ok(api, "Shipped."), on_text=len)
    assert len(server.clients) == 3 and len(set(server.clients)) == 1


@pytest.mark.parametrize("on_text", [None, len])
def test_a_call_and_its_time_limit_need_no_thread(monkeypatch, on_text):
    monkeypatch.setattr(threads, "_free_thread", lambda: None)
    assert ask_server("ollama", ok("ollama", "Hi."), on_text=on_text)[0].answer == "Hi."
    assert ask_server("ollama", hang, on_text=on_text, timeout_seconds=0.2)[0].reason == "timeout"
