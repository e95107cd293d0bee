import json
import re
from copy import deepcopy
from datetime import date

import httpx
import pytest
from mock_server import APIS, QUESTION, ok, serving, streamed
from mock_streams import encoded, events_of

from ordersupport import Assistant, recorded, save_run
from ordersupport.providers.recording import tape
from ordersupport.providers.recording.format import Recording, read_recording
from ordersupport.providers.recording.recorder import RecordingTransport
from ordersupport.providers.recording.replay import MissingRecording
from ordersupport.providers.settings import BadSetting
from ordersupport.shop.store import Store
from ordersupport.storage.folders import data_folder
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.redaction import remember_key

KEY = "planted-key-in-a-recording"
REASONING = {
    "ollama": {"thinking": "private musing"},
    "openai": {"reasoning_content": "private musing"},
    "openai-responses": [
        {
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": "private musing"}],
            "content": [{"type": "reasoning_text", "text": "private musing"}],
            "encrypted_content": "musing",
        }
    ],
    "anthropic": [{"type": "thinking", "thinking": "private musing", "signature": "musing"}],
}


LOOKUP = ("a", {"orderId": "1042"})


def record_from(path, api, *responses, prefix="", on_text=None, **options):
    with serving(*responses) as server:
        url = server.base_url(api).replace(server.url, server.url + prefix)
        model = recorded(path, api, record=True, model="demo", base_url=url, api_key=KEY, **options)
        return Assistant(model).ask(QUESTION, on_text=on_text), server


def record(path, monkeypatch, api, *responses, model="demo"):
    with serving(*responses) as server, monkeypatch.context() as patch:
        patch.setenv("ORDERSUPPORT_RECORD", "1")
        patch.setenv("OLLAMA_BASE_URL", server.url)
        patch.setenv("OLLAMA_MODEL", model)
        patch.setenv("OLLAMA_API_KEY", KEY)
        return Assistant(recorded(path, api)).ask(QUESTION)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tape.json"


@pytest.mark.parametrize("api", APIS)
def test_a_recording_replays_with_no_server_key_or_reasoning(api, path, monkeypatch):
    first = ok(api, calls=[("a", {"orderId": "1042"})], extra=REASONING[api])
    record(path, monkeypatch, api, first, ok(api, f"Shipped. {KEY}"))
    text = path.read_text(encoding="utf-8")
    assert KEY not in text and "musing" not in text
    assert re.search(r'"(thinking|reasoning_content|encrypted_content)":"\[redacted\]"', text)
    run = Assistant(recorded(path, api)).ask(QUESTION)
    assert (run.answer, run.model.kind) == ("Shipped. [redacted]", "recorded")


def test_any_change_to_the_request_finds_no_recording(path, monkeypatch):
    record(path, monkeypatch, "ollama", ok("ollama", "Hello."))
    for run in (
        Assistant(recorded(path)).ask("Where is my order 1043?"),
        Assistant(recorded(path), instructions="Be brief.").ask(QUESTION),
        Assistant(recorded(path), tools=[]).ask(QUESTION),
        Assistant(recorded(path, max_output_tokens=9)).ask(QUESTION),
        Assistant(recorded(path, "openai")).ask(QUESTION),
    ):
        assert (run.status, run.reason) == ("error", "no_recording")


def test_a_replay_shows_the_recorded_duration():
    seconds = tape("00_the_whole_system").recording.exchanges[0].seconds
    model = recorded("00_the_whole_system")
    first_call = Assistant(model).ask(QUESTION).spans_named("model.call")[0]
    assert first_call.milliseconds >= seconds * 1000 > 100


def test_recording_never_replaces_another_models_file_nor_keeps_a_failure(path, monkeypatch):
    record(path, monkeypatch, "ollama", {"status": 404, "body": {"error": "model not found"}})
    assert not path.exists()
    record(path, monkeypatch, "ollama", ok("ollama", "Hello."))
    with pytest.raises(BadSetting, match="Move the file away"):
        record(path, monkeypatch, "ollama", ok("ollama", "Other."), model="other")


def test_a_newer_format_asks_for_an_upgrade(path):
    path.write_text(json.dumps({"version": 3}))
    with pytest.raises(BadFile, match="Upgrade"):
        recorded(path)


@pytest.mark.parametrize("seconds", [float("nan"), float("inf"), -1])
def test_an_impossible_duration_is_named(tmp_path, seconds):
    exchange = {"path": "/", "request": {}, "status": 200, "response": {}, "seconds": seconds}
    path = tmp_path / "tape.json"
    path.write_text(json.dumps({"model": "m", "date": "2026-10-27", "exchanges": [exchange]}))
    with pytest.raises(ValueError, match="exchanges.0.seconds"):
        recorded(path)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stream", [False, True])
def test_any_provider_is_recorded_and_replayed_streamed_or_not(api, stream, path):
    responses = [ok(api, "Wait.", [LOOKUP], extra=REASONING[api]), ok(api, "It has shipped.")]
    responses = [streamed(api, each) for each in responses] if stream else responses
    shown = []
    on_text = shown.append if stream else None
    live, server = record_from(path, api, *responses, prefix="/team", on_text=on_text)
    assert server.paths[0].startswith("/team/") and KEY in str(server.headers[0])

    again = Assistant(recorded(path)).ask(QUESTION, on_text=(pieces := []).append)
    assert pieces == (shown if stream else ["Wait.", "It has shipped."])
    assert (again.answer, again.model.provider) == (live.answer, api)
    assert Assistant(recorded(path, api)).ask(QUESTION).answer == "It has shipped."


@pytest.mark.parametrize("api", APIS)
def test_a_recorded_stream_keeps_no_key_or_reasoning_even_in_pieces(api, path):
    call = ("a", {"orderId": KEY})
    first = ok(api, "<think>private musing</think>Wait.", [call], extra=REASONING[api])
    last = ok(api, f"Not {KEY}, and not the tags <think> or </think>.")
    responses = [streamed(api, first, size=3), streamed(api, last, size=8)]
    live, _ = record_from(path, api, *responses, on_text=len)
    assert not re.search(
        r'priv|"pri"|"mus"|sing\b|plan|"pla"|cording(?!","version)', path.read_text("utf-8")
    )
    assert Assistant(recorded(path)).ask(QUESTION, on_text=len).reason == "no_recording"
    record_from(alone := path.with_name("answer.json"), api, responses[1], on_text=len)
    again = Assistant(recorded(alone)).ask(QUESTION, on_text=len)
    assert again.answer == "Not [redacted], and not the tags <think> or </think>."
    assert live.answer == again.answer.replace("[redacted]", KEY)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("secret", [["hunter2"], {"value": "hunter2"}])
def test_a_streamed_call_with_a_secret_in_a_list_or_an_object_is_recorded(api, secret, path):
    responses = [ok(api, calls=[("a", {"password": secret})]), ok(api, "Done.")]
    run, _ = record_from(path, api, *(streamed(api, each) for each in responses), on_text=len)
    assert run.answer == "Done." and "hunt" not in path.read_text("utf-8")
    assert [each.had_secret for each in read_recording(path).exchanges] == [True, True]


@pytest.mark.parametrize("body", [b"", b"a=1", b"\xff"])
def test_a_request_with_no_json_body_has_no_recording(body):
    client = httpx.Client(transport=tape("00_the_whole_system"))
    with pytest.raises(MissingRecording, match="JSON body"):
        client.request("POST" if body else "GET", "http://localhost/props", content=body)


@pytest.mark.parametrize("api", APIS)
def test_nothing_is_kept_of_a_broken_stream_or_of_an_error_under_200(api, path):
    failed = streamed(api, ok(api, "Hello."))
    failed["chunks"].insert(
        -1, ("{}\n" if api == "ollama" else "data: {}\n\n").format('{"error": 1}')
    )
    cut = [streamed(api, ok(api, "Hello."), share=0.7, end=end) for end in ("close", "drop")]
    for response in (*cut, failed, {"body": {"error": "No such route"}}, {"body": "<html>"}):
        assert record_from(path, api, response, on_text=len)[0].status == "error"
        assert not path.exists()


def test_recording_obeys_the_limits(path):
    stalled = streamed("openai", ok("openai", "Hello."), share=0.5, end="hang")
    assert record_from(path, "openai", stalled, timeout_seconds=0.2)[0].reason == "timeout"
    assert record_from(path, "openai", {"body": " " * 5_000_001})[0].reason == "reply_too_large"


def test_a_replayed_stream_shows_its_recorded_times(path):
    record_from(path, "ollama", streamed("ollama", ok("ollama", "Hello.")), on_text=len)
    content = json.loads(path.read_bytes())
    for number, event in enumerate(content["exchanges"][0]["stream"]["events"], start=1):
        event["seconds"] = 1000 * number
    path.write_text(json.dumps(content))
    (call,) = Assistant(recorded(path)).ask(QUESTION, on_text=len).spans_named("model.call")
    assert round(call.attributes["gen_ai.response.time_to_first_chunk"], -3) == 1000
    assert round(call.milliseconds, -6) == 3_000_000


def test_a_tape_gives_a_client_of_your_own_the_events(path):
    response = streamed("anthropic", ok("anthropic", "Hi"))
    _, server = record_from(path, "anthropic", response, on_text=len)
    client = httpx.Client(transport=tape(path))
    text = client.post("http://localhost/v1/messages", json=server.requests[0]).text
    assert text.replace(" ", "") == "".join(response["chunks"]).replace(" ", "")


@pytest.mark.parametrize(("switch", "api"), [("openai", None), ("1", "openai")])
def test_a_lesson_is_recorded_from_the_provider_that_the_switch_names(
    path, monkeypatch, switch, api
):
    with serving(ok("openai", "Hello.")) as server, monkeypatch.context() as patch:
        patch.setenv("ORDERSUPPORT_RECORD", switch)
        patch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:hunter2@") + "/v1")
        patch.setenv("OPENAI_MODEL", "granite")
        Assistant(recorded(path, api)).ask(QUESTION)
    run = Assistant(recorded(path)).ask(QUESTION)
    assert (run.answer, run.model.name, run.model.provider) == ("Hello.", "granite", "openai")
    assert "hunter2" not in path.read_text("utf-8")


@pytest.mark.parametrize(
    "options",
    [
        {"provider": "ollama", "headers": None, "extra_body": None},
        {"provider": "local", "model": "owner/repo/model-1.5b.gguf"},
    ],
)
def test_the_arguments_that_made_a_recording_also_replay_it(path, options):
    body = ok("openai" if options["provider"] == "local" else "ollama", "Hello.")["body"]
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=body))
    for record in (True, False):
        model = recorded(path, record=record, transport=transport, **options)
        assert Assistant(model).ask(QUESTION).answer == "Hello."


def test_a_switch_that_names_no_provider_is_refused(path, monkeypatch):
    monkeypatch.setenv("ORDERSUPPORT_RECORD", "llama")
    with pytest.raises(BadSetting, match="ORDERSUPPORT_RECORD is 'llama'"):
        recorded(path)


def test_a_version_1_file_is_only_read_by_a_replay_and_can_be_added_to(path):
    original = (data_folder() / "recordings" / "00_the_whole_system.json").read_bytes()
    path.write_bytes(original)
    answer = Assistant(recorded(path)).ask(QUESTION, on_text=len).answer
    assert answer and path.read_bytes() == original and json.loads(original)["version"] == 1
    with serving(ok("ollama", "New.")) as server:
        model = recorded(path, record=True, model="smollm2-tools", base_url=server.url)
        Assistant(model).ask("Something new?")
    replay = Assistant(recorded(path))
    assert (replay.ask(QUESTION).answer, replay.ask("Something new?").answer) == (answer, "New.")


def changed_store(tmp_path):
    for name in ("orders.json", "policies.json"):
        text = (data_folder() / name).read_text("utf-8")
        (tmp_path / name).write_text(text.replace("SHIPPED", "DELIVERED"), "utf-8")
    return Store.load(tmp_path)


@pytest.mark.parametrize("api", APIS)
def test_a_miss_names_the_first_difference(api, path, tmp_path):
    record_from(path, api, ok(api, calls=[LOOKUP]), ok(api, "Shipped."))

    def miss(question=QUESTION, model=None, **options):
        run = Assistant(model or recorded(path), **options).ask(question, on_text=len)
        assert run.reason == "no_recording" and run.message.isprintable()
        return run.message

    assert re.search("a tool result.*SHIPPED.*DELIVERED", miss(store=changed_store(tmp_path)))
    assert re.search("a question.*1042.*1043", miss("Where is my order 1043?"))
    assert re.search(r"the system prompt.*now 'Be\\nbrief", miss(instructions="Be\nbrief."))
    assert "the tool definitions" in miss(tools=[])
    assert re.search("a setting.*1024, now 9", miss(model=recorded(path, max_output_tokens=9)))
    other = "anthropic" if api == "ollama" else "ollama"
    assert "It has no request to /" in miss(model=recorded(path, other))


def with_logprobs(api, stream, written, **parts):
    """A reply that also reports each token that the model has `written`, as its text and bytes."""
    pieces = [written[start : start + 20] for start in range(0, len(written), 20)]
    steps = [{"token": each, "bytes": [*each.encode()], "logprob": -0.5} for each in pieces]
    steps = [step | {"top_logprobs": [step]} for step in steps]
    response = ok(api, **parts)
    if stream:  # a step in each event, so that no event has a whole secret
        events = list(events_of(api, response["body"], 4))
        empty = {"ollama": {"message": {"content": ""}}, "openai": {"choices": [{"delta": {}}]}}
        shell = empty.get(api, {"type": "response.output_text.delta", "delta": ""})
        events[:0] = [with_steps(api, deepcopy(shell), [step]) for step in steps]
        chunks = [encoded(api, event) for event in events]
        return streamed(api, response) | {"chunks": chunks}
    return {"body": with_steps(api, response["body"], steps)}


def with_steps(api, body, steps):
    if api == "openai":
        body["choices"][0]["logprobs"] = {"content": steps}
    elif "output" in body:
        next(item for item in body["output"] if "role" in item)["content"][0]["logprobs"] = steps
    else:
        body["logprobs"] = steps
    return body


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["ollama", "openai", "openai-responses"])
@pytest.mark.parametrize("hidden", ["key", "field", "inline", "only in the tokens", "nothing"])
def test_tokens_are_stored_only_if_they_spell_nothing_hidden(api, stream, hidden, path, tmp_path):
    thought = "<think>private musing</think>Done."
    text, written, extra = {
        "key": (f"It is {KEY}.", f"It is {KEY}.", None),
        "field": ("Done.", "private musing Done.", REASONING[api]),
        "inline": (thought, thought, None),
        "only in the tokens": ("Done.", thought, None),
        "nothing": ("-" * 20, "-" * 20, None),  # alone, it looks like a secret called `token`
    }[hidden]
    first = with_logprobs(api, stream, written, text=text, extra=extra, calls=[LOOKUP])
    last = streamed(api, ok(api, "Shipped.")) if stream else ok(api, "Shipped.")
    run, _ = record_from(path, api, first, last, on_text=print if stream else None)

    stored = path.read_text(encoding="utf-8")
    assert ('"bytes"' in stored, f'"token":"{written[:20]}"' in stored) == (
        hidden == "nothing",
    ) * 2
    assert '"bytes"' not in save_run(run, tmp_path / "run.json").read_text(encoding="utf-8")
    assert run.answer == Assistant(recorded(path)).ask(QUESTION).answer == "Shipped."


def test_the_tokens_of_a_prompt_with_a_key_are_not_stored(path):
    pieces = {"tokens": [{"id": 7, "piece": KEY[:9]}, {"id": 8, "piece": KEY[9:]}]}
    remember_key(KEY)
    with serving({"body": pieces}) as server:
        recording = Recording(model="demo", date=date.today())
        client = httpx.Client(transport=RecordingTransport(path, recording, httpx.HTTPTransport()))
        assert client.post(f"{server.url}/tokenize", json={"content": KEY}).json() == pieces
    assert [each.response for each in read_recording(path).exchanges] == [{"tokens": []}]
