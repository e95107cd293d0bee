import pytest
from mock_server import ask_server, ok

from ordersupport import Message, connect
from ordersupport.providers.settings import BadSetting, ollama_url


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        ("box:1234", "http://box:1234"),
        ("http://box", "http://box:80"),
        ("https://box/ollama", "https://box:443/ollama"),
        (":1234", "http://127.0.0.1:1234"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::]:9", "http://[::1]:9"),
        ("::1", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("ollama.com", "https://ollama.com:443"),
        (' "box:99999" ', "http://box:11434"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert ollama_url(host) == url


def test_arguments_beat_base_url_which_beats_host(monkeypatch):
    assert connect("ollama").settings.model == "gemma4:e2b"
    monkeypatch.setenv("OLLAMA_HOST", "a")
    assert connect("ollama").settings.base_url == "http://a:11434"
    monkeypatch.setenv("OLLAMA_BASE_URL", "http://b/")
    assert connect("Ollama").settings.base_url == "http://b"
    assert connect("ollama", base_url="http://c").settings.base_url == "http://c"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"provider": "olama"}, "Choose one of"),
        ({"provider": "practice", "model": "gemma4:e2b"}, "Name the provider"),
        ({"provider": "openai"}, "OPENAI_MODEL"),
        ({"provider": "anthropic", "model": "m"}, "ANTHROPIC_API_KEY"),
        ({"provider": "ollama", "base_url": "localhost:11434"}, "no server address"),
        ({"provider": "ollama", "base_url": "http://box:port"}, "no server address"),
        ({"provider": "ollama", "max_output_tokens": 0}, "max_output_tokens"),
        ({"provider": "ollama", "api_key": "“quoted”"}, "Copy it again"),
    ],
)
def test_a_bad_setting_is_named(arguments, says):
    with pytest.raises(BadSetting, match=says):
        connect(**arguments)


def test_ollama_is_told_not_to_stream_think_or_truncate():
    request = ask_server("ollama", ok("ollama", "Hello."))[1].requests[0]
    assert [request[name] for name in ("stream", "think", "truncate", "shift")] == [False] * 4
    assert request["options"] == {"temperature": 0, "num_predict": 1024, "num_ctx": 8192}


@pytest.mark.parametrize(
    ("provider", "name", "url", "sent"),
    [
        ("openai", "local", "http://localhost/v1", {"max_tokens", "temperature"}),
        ("openai", "gpt-5-mini", "http://localhost/v1", {"max_completion_tokens"}),
        ("openai", "any", None, {"max_completion_tokens"}),
        ("anthropic", "local", "http://localhost", {"max_tokens", "temperature"}),
        ("anthropic", "claude-any", None, {"max_tokens"}),
    ],
)
def test_a_model_is_sent_only_settings_that_it_accepts(provider, name, url, sent):
    request = connect(provider, name, url, api_key="k").write_request([Message("user", "Hi")], [])
    assert set(request) - {"model", "messages"} == sent


def test_an_openai_refusal_comes_under_stop():
    run, _ = ask_server("openai", ok("openai", None, extra={"refusal": "I cannot."}))
    assert (run.reason, run.partial_text) == ("refusal", "I cannot.")


def test_a_signature_on_a_call_goes_back():
    first = ok("openai", calls=[("", {"orderId": "1042"})])
    signed = {"google": {"thought_signature": "abc"}}
    first["body"]["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signed
    _, server = ask_server("openai", first, ok("openai", "Shipped."))
    assert server.requests[1]["messages"][2]["tool_calls"][0]["extra_content"] == signed
