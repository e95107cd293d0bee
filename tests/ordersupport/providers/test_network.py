"""Proxy and certificate settings. The only proxy here is a mock server on this machine."""

import os
import sys

import pytest
from mock_server import QUESTION, down_url, ok, serving

from ordersupport import Assistant, connect
from ordersupport.providers.network import NetworkTransport
from ordersupport.providers.settings import BadSetting

REMOTE = "http://models.invalid"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.mark.parametrize("name", ["HTTP_PROXY", "all_proxy"])
@pytest.mark.parametrize(
    ("value", "says"),
    [
        ("socks5://me:hunter2@127.0.0.1:1", "pip install socksio"),
        ("socks://me:hunter2@127.0.0.1:1", "not a proxy address"),
        ("http://me:hunter2@127.0.0.1:port", "not a proxy address"),
        ("http://[::1", "not a proxy address"),
        ("http://", "not a proxy address"),
    ],
)
def test_a_proxy_that_cannot_work_is_named_without_its_password(monkeypatch, name, value, says):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv(name, value)
    with pytest.raises(BadSetting, match=f"(?i){name} .*{says}") as raised:
        connect("ollama", "demo", REMOTE)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_request_goes_through_the_proxy(monkeypatch, scheme):
    with serving(ok("ollama", "Hello.")) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", scheme))
        assert Assistant(connect("ollama", "demo", REMOTE)).ask(QUESTION).answer == "Hello."
    assert proxy.paths == [f"{REMOTE}/api/chat"]


def test_a_proxy_that_is_down_is_named(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", down_url())
    run = Assistant(connect("ollama", "demo", REMOTE)).ask(QUESTION)
    assert run.reason == "unreachable" and "HTTP_PROXY" in run.message.upper()


def test_a_proxy_that_does_not_apply_is_not_even_read(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "socks://broken")
    monkeypatch.setenv("NO_PROXY", "other, .invalid")
    for url in ("http://localhost:1", "http://[::1]", "https://models.example", REMOTE):
        assert NetworkTransport(url).proxy_setting is None


def test_a_missing_certificate_file_is_named_if_it_is_needed(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    assert connect("ollama", "demo", "http://localhost")
    with pytest.raises(BadSetting, match="SSL_CERT_FILE"):
        connect("ollama", "demo", "https://localhost")
