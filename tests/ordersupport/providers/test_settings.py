import pytest
from mock_server import APIS, ask_server, ok, serving

from ordersupport import Message, connect, save_run
from ordersupport.model import Requirement
from ordersupport.providers.settings import BadSetting, ollama_url
from ordersupport_classroom.cli.common import model_from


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
        ({"provider": "ollama", "base_url": "localhost:11434"}, "not a server address"),
        ({"provider": "ollama", "base_url": "http://box:port"}, "not a server address"),
        ({"provider": "ollama", "max_output_tokens": 0}, "max_output_tokens"),
        ({"provider": "ollama", "api_key": "“quoted”"}, "Copy it again"),
        ({"provider": "openai-responses"}, "set OPENAI_MODEL"),
        ({"provider": "openai-responses", "model": "m"}, "Set OPENAI_API_KEY"),
        ({"provider": "ollama", "timeout_seconds": "5"}, "timeout_seconds"),
        ({"provider": "ollama", "max_retries": -1}, "max_retries"),
        *[({"provider": "ollama", "temperature": t}, "temperature") for t in (-1, "hot", 1e999)],
        ({"provider": "ollama", "headers": ["X: y"]}, "must be a dict"),
        ({"provider": "ollama", "headers": {"X:": "y"}}, "one word"),
        ({"provider": "ollama", "headers": {"X": "y\r\nZ: 1"}}, "one line"),
        ({"provider": "ollama", "headers": {"X": 1}}, "one line"),
        ({"provider": "ollama", "headers": {"Content-Length": "1"}}, "Leave it out"),
        ({"provider": "ollama", "extra_body": [1]}, "dict of JSON values"),
        ({"provider": "ollama", "extra_body": {"a": {1}}}, "dict of JSON values"),
        ({"provider": "ollama", "extra_body": {"stream": True}}, "on_text"),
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
    model = connect(provider, name, url, api_key="k")
    request = model.write_request([Message("user", "Hi")], [], Requirement())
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


def sent(api, response=None, **options):
    run, server = ask_server(api, response or ok(api, "Hello."), **options)
    return run, server.requests[0], server.headers[0]


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("model", ["demo", "gpt-5", "claude-any"])
@pytest.mark.parametrize("temperature", [0, 0.7, None])
def test_a_temperature_that_is_given_is_sent_to_any_model(api, model, temperature):
    run, request, _ = sent(api, model=model, temperature=temperature)
    assert request.get("options", request).get("temperature") == temperature
    assert run.model.settings["temperature"] == temperature


@pytest.mark.parametrize("api", APIS)
def test_headers_replace_ours_and_their_secrets_are_never_kept(api, tmp_path):
    headers = {"Authorization": "Token planted-header-1", "api-key": "planted-header-2", "X-A": "b"}
    echo = {"status": 401, "body": {"error": "Not planted-header-1 or planted-header-2."}}
    run, _, received = sent(api, echo, api_key="other", headers=headers)
    assert {name: received.get_all(name) for name in headers} == {
        name: [value] for name, value in headers.items()
    }
    assert "planted" not in save_run(run, tmp_path / "run.json").read_text("utf-8") + run.message


def test_a_login_in_the_url_is_sent():
    with serving(ok("ollama", "Hello.")) as server:
        connect("ollama", "m", server.url.replace("//", "//me:p%40ss@")).reply([])
    assert server.headers[0]["authorization"] == "Basic bWU6cEBzcw=="


def test_extra_body_adds_merges_and_removes():
    extra = {"keep_alive": "1h", "options": {"seed": 7, "num_ctx": None}, "think": None}
    _, request, _ = sent("ollama", extra_body=extra)
    assert request["options"] == {"temperature": 0, "num_predict": 1024, "seed": 7}
    assert request["keep_alive"] == "1h" and "think" not in request


def test_an_azure_deployment_can_have_the_newer_limit_field():
    _, request, _ = sent(
        "openai", extra_body={"max_completion_tokens": 50, "reasoning_effort": "none"}
    )
    assert (request["max_completion_tokens"], request["reasoning_effort"]) == (50, "none")
    assert not {"max_tokens", "temperature"} & set(request)


@pytest.mark.parametrize(
    ("limit", "tokens", "reason"), [(40, 40, "output_limit"), (4000, 2000, None)]
)
@pytest.mark.parametrize("api", APIS)
def test_a_cut_off_is_judged_by_the_limit_that_was_sent(api, limit, tokens, reason):
    extra = {
        "ollama": {"options": {"num_predict": limit}},
        "openai-responses": {"max_output_tokens": limit},
    }.get(api, {"max_tokens": limit})
    assert sent(api, ok(api, "It has", output_tokens=tokens), extra_body=extra)[0].reason == reason


def test_the_command_line_takes_the_same_options():
    options = {"temperature": 0.5, "headers": ["X-Url: http://a"], "extra_body": '{"seed": 7}'}
    settings = model_from("ollama", None, None, None, **options).settings
    assert (settings.temperature, settings.headers) == (0.5, {"X-Url": "http://a"})
    assert settings.extra_body == {"seed": 7}
    for bad, says in [({"headers": ["X"]}, "no colon"), ({"extra_body": "{seed: 7}"}, "not JSON")]:
        with pytest.raises(ValueError, match=says):
            model_from("ollama", None, None, None, **bad)
