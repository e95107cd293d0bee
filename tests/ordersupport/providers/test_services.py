"""What each service wants, or sends, that its API's other servers do not."""

import json
import re

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mock_server import APIS, ask_server, ok, serving, streamed
from pydantic import BaseModel

from ordersupport import Agent, Message, ScriptedModel, Tool, ToolCall, connect, load_run, save_run
from ordersupport.display import background
from ordersupport.display.forms.model_picker import ModelPicker
from ordersupport.model import ToolSpec, requiring
from ordersupport.providers.schemas import for_a_tool, for_anthropic
from ordersupport.providers.settings import BadSetting
from ordersupport_classroom.cli.common import model_from

HI = [Message("user", "Hi")]


def mocked(api, *responses, model="m", url="http://localhost", **options):
    """A model whose requests go nowhere, whatever its address, and the list of them."""
    requests = []

    def respond(request):
        requests.append(json.loads(request.content))
        response = responses[min(len(requests), len(responses)) - 1]
        if "chunks" in response:
            return httpx.Response(
                200, headers=response["headers"], content="".join(response["chunks"])
            )
        return httpx.Response(response.get("status", 200), json=response["body"])

    transport = httpx.MockTransport(respond)
    return connect(api, model, url, api_key="k", transport=transport, **options), requests


@pytest.mark.parametrize("api", APIS)
def test_a_key_in_the_environment_goes_only_to_its_own_server(api, monkeypatch):
    prefix, refusal = api.partition("-")[0].upper(), {"status": 401, "body": {"error": "No key"}}
    monkeypatch.setenv(f"{prefix}_API_KEY", "environment-key-1")
    with serving(refusal) as other:
        moved = {"status": 307, "body": {}, "headers": {"location": other.url}}
        for model in (connect(api, "m", other.url), model_from(api, "m", other.url, None)):
            assert f"{prefix}_BASE_URL to its address" in Agent(model).ask("Hi").message
        with serving(moved) as own:
            monkeypatch.setenv(f"{prefix}_BASE_URL", own.url)
            Agent(connect(api, "m", other.url)).ask("Hi")
            assert Agent(connect(api, "m", f"{own.url}/team")).ask("Hi").reason == "wrong_url"
    assert "environment-key-1" in str(own.headers[0])
    assert len(other.headers) == 3 and "environment" not in "".join(map(str, other.headers))


def test_an_address_that_is_typed_into_the_form_gets_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "environment-key-1")
    monkeypatch.setattr(background, "when", lambda *_: None)
    picker = ModelPicker({"scripted": ScriptedModel}, prefers_built_in=False)
    with serving(ok("openai", "Hello.")) as server:
        picker.choice.value = "live: openai"
        picker.name.value, picker.address.value = "m", server.url
        with picker.connected() as model:
            model.reply(HI)
    assert "authorization" not in server.headers[0]


def test_the_scheme_and_the_whole_host_must_match(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "environment-key-1")
    monkeypatch.setenv("OLLAMA_API_KEY", "environment-key-2")
    for url in (
        "http://api.openai.com/v1",
        "https://api.openai.com.example",
        "https://api.openai.com@a.example",
    ):
        assert not connect("openai", "m", url).settings.api_key
    assert connect("openai", "m", "https://API.openai.com:443/v1").settings.api_key
    assert connect("ollama", "m", "https://ollama.com").settings.api_key
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    with pytest.raises(BadSetting, match="OPENAI_BASE_URL to its address"):
        connect("openai", "m", "https://api.openai.com/v1")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("eos", None),
        ("eos_token", None),
        ("model_length", "output_limit"),
        ("sensitive", "refusal"),
        ("abort", "unknown_stop"),
    ],
)
def test_other_services_stop_words(word, reason, stream):
    response = ok("openai", "Hello.", stop=word)
    model, _ = mocked("openai", streamed("openai", response) if stream else response)
    run = Agent(model).ask("Hi")
    assert (run.reason, run.replies[0].raw_stop) == (reason, word)


@pytest.mark.parametrize(
    ("status", "error", "reason", "says"),
    [
        (
            400,
            {"message": "You have reached your specified workspace API usage limits."},
            "no_credit",
            "spending limit",
        ),
        (
            429,
            {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}},
            "no_credit",
            "spending limit",
        ),
        (400, {"message": "API key not valid."}, "bad_key", "API_KEY"),
        (
            400,
            {"message": "The input exceeds the maximum number of tokens allowed."},
            "context_full",
            "new conversation",
        ),
        (
            404,
            {"message": "No endpoints found that support tool use."},
            "bad_request",
            "supports tools",
        ),
        (
            400,
            {"message": "Function tools with reasoning_effort are not supported."},
            "bad_request",
            "openai-responses",
        ),
        (
            400,
            {"message": "top_p must be 1 when using greedy sampling."},
            "bad_request",
            "temperature=None",
        ),
    ],
)
def test_an_error_is_named_by_its_words_and_not_retried(status, error, reason, says):
    model, requests = mocked("openai", {"status": status, "body": [{"error": error}]})
    run = Agent(model).ask("Hi")
    assert (run.reason, len(requests)) == (reason, 1) and says in run.message


@pytest.mark.parametrize(("delay", "wait"), [("4s", 4), ("12.5s", 12.5), ("-1s", None), (7, None)])
def test_geminis_wait_is_read_from_the_error(delay, wait, waits):
    error = {"error": {"code": 429, "details": [{"@type": "QuotaFailure"}, {"retryDelay": delay}]}}
    model, _ = mocked("openai", {"status": 429, "body": [error]}, ok("openai", "Hello."))
    assert model.reply(HI).text == "Hello."
    assert waits[0] == wait if wait else waits[0] < 1


CHAT = {"prompt_tokens": 100, "completion_tokens": 20}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("api", "usage", "counts"),
    [
        (
            "openai",
            CHAT | {"total_tokens": 120, "prompt_tokens_details": None},
            (20, None, None, None),
        ),
        (
            "openai",
            CHAT
            | {
                "prompt_tokens_details": {"cached_tokens": 90, "cache_write_tokens": 4},
                "completion_tokens_details": {"reasoning_tokens": 15},
            },
            (20, 90, 4, 15),
        ),
        ("openai", CHAT | {"prompt_cache_hit_tokens": 64}, (20, 64, None, None)),
        ("openai", CHAT | {"total_tokens": 2120}, (2020, None, None, 2000)),
        (
            "openai-responses",
            {
                "input_tokens": 100,
                "output_tokens": 20,
                "input_tokens_details": {"cached_tokens": 90},
                "output_tokens_details": {"reasoning_tokens": 15},
            },
            (20, 90, None, 15),
        ),
        (
            "anthropic",
            {
                "input_tokens": 6,
                "output_tokens": 20,
                "cache_read_input_tokens": 90,
                "cache_creation_input_tokens": 4,
            },
            (20, 90, 4, None),
        ),
    ],
)
def test_cached_and_thinking_tokens_are_parts_of_the_two_counts(api, usage, counts, stream):
    response = ok(api, "Hello.")
    response["body"]["usage"] = usage
    reply = mocked(api, streamed(api, response) if stream else response)[0].reply(HI)
    assert (reply.stop, reply.prompt_tokens) == ("end_turn", 100)
    parts = reply.cached_tokens, reply.cache_write_tokens, reply.thinking_tokens
    assert (reply.output_tokens, *parts) == counts


@pytest.mark.parametrize(
    ("url", "kept"), [("http://localhost", {"reasoning_content"}), ("https://api.groq.com", set())]
)
def test_a_field_that_a_service_refuses_is_not_sent_back(url, kept):
    extra = {"channel": "analysis", "reasoning_content": "Hm."}
    model, requests = mocked("openai", ok("openai", "Hello.", extra=extra), url=url)
    model.reply([*HI, model.reply(HI).message, *HI])
    assert requests[1]["messages"][1].keys() == {"role", "content", *kept}


@pytest.mark.parametrize(
    ("options", "top_p"),
    [
        ({"model": "mistral-large-4"}, 1),
        ({"url": "https://api.mistral.ai/v1"}, 1),
        ({"model": "mistral-large-4", "temperature": 0.5}, None),
        ({"model": "mistral:7b"}, None),
    ],
)
def test_mistral_gets_top_p_with_a_temperature_of_zero(options, top_p):
    model, requests = mocked("openai", ok("openai", "Hello."), **options)
    model.reply(HI)
    assert requests[0].get("top_p") == top_p


class Counts(BaseModel):
    by_item: dict[str, int]


class Tree(BaseModel):
    branches: list["Tree"]


@pytest.mark.parametrize(
    ("api", "name"), [("anthropic", "claude-any"), ("openai", "deepseek-chat")]
)
def test_a_schema_that_a_service_refuses_is_asked_for_in_words_once(api, name):
    model, requests = mocked(api, ok(api, '{"by_item": {"hat": 2}}'), model=name)
    assert Agent(model, output=Counts).ask("Two hats.").output.by_item == {"hat": 2}
    requiring(model, schema=Counts.model_json_schema()).reply(HI)
    for request in requests:
        assert "json_schema" not in str(request) and str(request).count("additionalProperties") == 1
    assert for_anthropic(Tree.model_json_schema()) is None


def test_json_that_was_required_is_not_taken_for_a_call():
    model, _ = mocked("openai", ok("openai", '{"name": "Ann", "input": "a hat"}'))
    assert requiring(model, schema={"type": "object"}).reply(HI).stop == "end_turn"
    assert model.reply(HI).stop == "leaked_call"


EITHER = {
    "$defs": {"ByUrl": {"properties": {"url": {"type": "string"}, "size": {"type": "integer"}}}},
    "anyOf": [
        {
            "properties": {"text": {"type": "string"}, "size": {"type": "null"}},
            "required": ["text"],
        },
        {"$ref": "#/$defs/ByUrl"},
    ],
}


@pytest.mark.parametrize("api", APIS)
def test_alternatives_at_the_root_of_a_tools_schema_become_one_object(api):
    model, requests = mocked(api, ok(api, "Hello."))
    model.reply(HI, [ToolSpec("attach", "Attach.", EITHER)])
    tool = requests[0]["tools"][0].get("function", requests[0]["tools"][0])
    sent = tool.get("parameters") or tool["input_schema"]
    assert sent["type"] == "object" and "anyOf" not in sent and "anyOf" in sent["description"]
    assert list(sent["properties"]) == ["text", "size", "url"]
    assert sent["properties"]["size"] == {"anyOf": [{"type": "null"}, {"type": "integer"}]}


def test_a_schema_that_refers_to_itself_is_still_one_object():
    assert list(for_a_tool(Tree.model_json_schema())["properties"]) == ["branches"]


def names_in(request):
    return re.findall(r'"(?:name|tool_name)": "([^"]*)"', json.dumps(request, ensure_ascii=False))


@pytest.mark.parametrize("api", APIS)
def test_any_name_of_a_tool_reaches_the_server_and_comes_back(api):
    own = ["orders.find", "orders_find", "größe", "grüße", "x" * 70, "x" * 71]
    tools = [ToolSpec(name, "A tool.", {"type": "object"}) for name in own]
    model, requests = mocked(api, ok(api, "Hello."))
    model.reply(HI, tools)
    sent = names_in(requests[0])
    assert len(set(sent)) == len(own) and sent[1] == "orders_find"

    calls = [(str(number), {}, name) for number, name in enumerate([*sent, "made up!"])]
    model, requests = mocked(api, ok(api, calls=calls))
    reply = model.reply(HI, tools)
    assert [call.name for call in reply.calls] == [*own, "made up!"]
    results = [Message("tool", "Done.", (), call.id, call.name) for call in reply.calls]
    model.reply([*HI, reply.message, *results], tools)
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in names_in(requests[1]))


def test_a_forced_tool_keeps_its_own_name():
    model, _ = mocked("ollama", ok("ollama", '{"name": "a_b", "arguments": {}}'))
    reply = requiring(model, tool="a.b").reply(HI, [ToolSpec("a.b", "A tool.", {"type": "object"})])
    assert [call.name for call in reply.calls] == ["a.b"]


def test_claude_gets_its_thinking_back_only_after_the_same_beginning():
    thinking = [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}]
    model, requests = mocked(
        "anthropic", ok("anthropic", "Yes.", extra=thinking), model="claude-any"
    )
    history = [Message("system", "Be brief."), *HI]
    for _ in range(2):
        history += [model.reply(history).message, *HI]

    def blocks_sent(messages, tools=()):
        reply = model.reply(messages, tools)
        return str(requests[-1]).count("signed"), reply

    assert blocks_sent(history)[0] == 2
    assert blocks_sent(history, [ToolSpec("a", "A tool.", {"type": "object"})])[0] == 0
    assert blocks_sent([Message("system", "Be kind."), *history[1:]])[0] == 0
    count, reply = blocks_sent(trimmed := [history[0], *history[3:]])
    assert (count, blocks_sent([*trimmed, reply.message, *HI])[0]) == (0, 1)


SIGNED = {
    "anthropic": [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}],
    "openai-responses": [{"type": "reasoning", "id": "rs_1", "encrypted_content": "signed"}],
    "openai": {"reasoning_details": [{"type": "reasoning.encrypted", "data": "signed"}]},
}


@pytest.mark.parametrize("api", SIGNED)
def test_a_loaded_run_continues_without_the_reasoning_that_its_file_lost(api, tmp_path):
    model, requests = mocked(api, ok(api, "Yes.", extra=SIGNED[api]))
    run = Agent(model).ask("Hi")
    Agent(model).ask("More?", after=run)
    Agent(model).ask("More?", after=load_run(save_run(run, tmp_path / "run.json")))
    assert "signed" in str(requests[1]) and "Yes." in str(requests[2])
    assert not re.search("redacted|signed|rs_1", str(requests[2]))


@pytest.mark.parametrize("api", APIS)
def test_half_of_a_surrogate_pair_does_not_stop_a_request(api):
    model, requests = mocked(api, ok(api, "Hello."))
    model.reply([Message("user", "a \ud83d b 😀")])
    assert "a \ufffd b 😀" in str(requests[0])


@pytest.mark.parametrize("api", APIS)
def test_reasoning_with_no_opening_marker_is_not_streamed_once_it_is_expected(api):
    def shown(model):
        Agent(model).ask("Hi", on_text=(pieces := []).append)
        return pieces

    response = streamed(api, ok(api, "private musing</think>Hello there."))
    assert shown(mocked(api, response, model="DeepSeek-R1-Distill")[0]) == ["Hello there."]
    shown(unknown := mocked(api, response)[0])
    assert shown(unknown) == ["Hello there."]


def test_a_reasoning_model_still_streams_where_the_server_separates_the_reasoning():
    response = streamed("anthropic", ok("anthropic", "Hello there.", extra=SIGNED["anthropic"]))
    Agent(mocked("anthropic", response, model="qwq")[0]).ask("Hi", on_text=(pieces := []).append)
    assert len(pieces) == 3


@pytest.mark.parametrize(("port", "reason"), [(11434, "context_full"), (8080, None)])
def test_a_prompt_that_ollama_has_shortened_gets_no_answer(port, reason):
    model, _ = mocked("openai", ok("openai", "Hello."), url=f"http://localhost:{port}/v1")
    assert Agent(model, instructions="Be brief. " * 1500).ask("Hi").reason == reason


def chat_stream(fragments):
    deltas = [{"delta": {"tool_calls": [each]}} for each in fragments]
    events = [
        json.dumps({"choices": [each]}) for each in (*deltas, {"finish_reason": "tool_calls"})
    ]
    chunks = [f"data: {each}\n\n" for each in (*events, "[DONE]")]
    return {"chunks": chunks, "headers": {"content-type": "text/event-stream"}}


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text('a{}" ', max_size=4), min_size=1, max_size=3), st.data())
def test_each_call_comes_once_however_a_proxy_repeats_it(orders, data):
    def fragments(index, text, has_id=True, has_name=True):
        cut = data.draw(st.integers(0, len(text)))
        first = {"name": "refund" if has_name else None, "arguments": text[:cut]}
        yield {"index": index, "id": f"c{index}" if has_id else None, "function": first}
        yield {"index": index, "function": {"arguments": text[cut:]}}

    sent = []
    for index, order in enumerate(orders):
        sent += fragments(index, json.dumps({"order": order}))
        for _ in range(data.draw(st.integers(0, 2))):
            again = json.dumps({"order": order}, indent=data.draw(st.sampled_from([None, 1])))
            sent += fragments(index, again, data.draw(st.booleans()), data.draw(st.booleans()))
    calls = mocked("openai", chat_stream(sent))[0].reply(HI).calls
    assert list(calls) == [ToolCall(f"c{n}", "refund", {"order": o}) for n, o in enumerate(orders)]


@pytest.mark.parametrize("second", ['{"n": 1}', "{}"])
def test_an_empty_placeholder_before_the_arguments_is_no_call(second):
    sent = [
        {"index": 0, "id": "a", "function": {"name": "f", "arguments": a}} for a in ("{}", second)
    ]
    calls = mocked("openai", chat_stream(sent))[0].reply(HI).calls
    assert list(calls) == [ToolCall("a", "f", json.loads(second))]


def test_two_different_objects_as_one_calls_arguments_are_never_chosen_between():
    response = ok("openai", calls=[("a", '{"n": 1}{"n": 2}')])
    assert mocked("openai", response)[0].reply(HI).calls[0].unreadable_arguments


@pytest.mark.parametrize("api", APIS)
def test_a_call_that_is_listed_twice_runs_once_and_goes_back_once(api):
    refunded = []
    refund = Tool(lambda: refunded.append(1) or "Refunded.", name="refund")
    calls = [("a", {}, "refund"), ("a", {}, "refund"), ("b", {}, "refund")]
    model, requests = mocked(api, ok(api, calls=calls), ok(api, "Done."))
    assert Agent(model, [refund]).ask("Refund both.").answer == "Done."
    assert len(refunded) == 2 and json.dumps(requests[1]).count('"a"') == 2


def test_a_span_names_the_company_for_both_of_openais_apis():
    run, _ = ask_server("openai-responses", ok("openai-responses", "Hello."))
    assert {each.attributes["gen_ai.provider.name"] for each in run.spans} == {"openai"}
