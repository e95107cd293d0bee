import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from mock_server import APIS, QUESTION, ask_server, ok, serving

from ordersupport import (
    Agent,
    Assistant,
    Message,
    Reply,
    ScriptedModel,
    ToolCall,
    connect,
    load_run,
    recorded,
    save_run,
)
from ordersupport.display import conversation
from ordersupport.storage import jsonfile
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.redaction import redact

KEY = "planted-key-in-a-run"


def test_a_run_reopens_to_the_same_views(tmp_path):
    run = Assistant(recorded("00_the_whole_system")).ask("Where is order 2001?")
    again = load_run(save_run(run, tmp_path / "run.json"))
    assert (again.spans, again.results, again.model) == (run.spans, run.results, run.model)
    assert again._repr_mimebundle_() == run._repr_mimebundle_()
    assert conversation(again)._repr_mimebundle_() == conversation(run)._repr_mimebundle_()


def test_a_stop_value_that_we_do_not_know_reopens(tmp_path):
    run = Assistant(ScriptedModel(Reply("paused", "Still looking \ud800"))).ask(QUESTION)
    again = load_run(save_run(run, tmp_path / "run.json"))
    assert (again.reason, again.replies[0].raw_stop) == ("unknown_stop", "paused")


def test_a_file_of_format_1_opens():
    run = load_run(Path(__file__).parents[1] / "cases" / "run_format_1.json")
    assert (run.status, run.model_calls, run.results[0].outcome) == ("completed", 2, "ok")


@pytest.mark.parametrize("api", APIS)
def test_keys_and_reasoning_are_redacted_and_the_structure_is_kept(api, tmp_path):
    extra = {
        "ollama": {"thinking": "musing"},
        "openai": {"reasoning": "musing", "reasoning_details": [{"text": "musing"}]},
        "openai-responses": [
            {
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": "musing"}],
                "encrypted_content": "musing",
            }
        ],
        "anthropic": [
            {"type": "thinking", "thinking": "musing", "signature": "musing"},
            {"type": "redacted_thinking", "data": "musing"},
        ],
    }[api]
    first = ok(api, "<think>musing</think>Checking.", [("a", {"orderId": KEY})], extra=extra)
    rejection = {"status": 401, "body": {"error": {"message": f"Incorrect key {KEY}"}}}
    run, _ = ask_server(api, first, rejection, api_key=KEY)
    saved = save_run(run, tmp_path / "run.json")
    for text in (saved.read_text("utf-8"), repr(run), repr(run.spans), repr(run.model)):
        assert KEY not in text
    for text in (saved.read_text("utf-8"), repr(vars(run)), str(run._repr_mimebundle_())):
        assert "musing" not in text
    kept, original = load_run(saved).messages[2].native[api], run.messages[2].native[api]
    assert json.dumps(kept) == re.sub(f"musing|{KEY}", "[redacted]", json.dumps(original))


def test_hashes_follow_the_instructions_and_the_tools(tmp_path):
    def hashes(**options):
        run = Assistant(connect("practice"), **options).ask(QUESTION)
        saved = json.loads(save_run(run, tmp_path / "run.json", overwrite=True).read_bytes())
        return saved["instructions_sha256"], saved["tools_sha256"]

    usual, reworded, toolless = hashes(), hashes(instructions="Be brief."), hashes(tools=[])
    assert usual[0] == toolless[0] != reworded[0]
    assert usual[1] == reworded[1] != toolless[1]


def test_saving_never_overwrites_unasked(tmp_path):
    (tmp_path / "run.json").write_text("mine")
    with pytest.raises(FileExistsError):
        save_run(Assistant(connect("practice")).ask(QUESTION), tmp_path / "run.json")
    assert (tmp_path / "run.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("{", "not readable JSON"),
        ("[" * 300 + "]" * 300, "nested more than"),
        ('{"version": 2}', "Upgrade"),
        ('{"version": 1}', "not a saved run: format"),
    ],
    ids=["broken", "deep", "newer", "other"],
)
def test_a_bad_file_is_named(tmp_path, content, says):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(BadFile, match=says):
        load_run(tmp_path / "run.json")


@pytest.mark.parametrize("api", APIS)
def test_arguments_that_are_named_like_reasoning_are_kept(api, tmp_path):
    def get_order_status(signature: str, reasoning: list[str], authorization: str) -> str:
        return "<think> is a tag"

    given = {"signature": "Ann", "reasoning": ["<think>late"], "authorization": "RMA-7"}
    responses = ok(api, "", [("a", given)]), ok(api, "Done.")
    with serving(*responses) as server:
        agent = Agent(connect(api, "demo", server.base_url(api)), [get_order_status])
        run = agent.ask("<think> means what?")
    assert run.results[0].outcome == "ok"
    again = load_run(save_run(run, tmp_path / "run.json"))
    assert (again.tools, again.results) == (run.tools, run.results)
    assert [replace(each, calls=tuple(each.calls)) for each in again.messages] == run.messages
    assert (again.question, again.replies[0].calls[0].arguments) == (run.question, given)
    assert [redact(each) for each in server.requests] == server.requests  # as a recording does


def test_a_run_that_could_not_be_opened_again_is_not_written(tmp_path, monkeypatch):
    run, deep = Assistant(connect("practice")).ask(QUESTION), []
    for _ in range(260):
        deep = [deep]
    calling = Message("assistant", calls=[ToolCall("a", "b", {"c": deep})])
    monkeypatch.setattr(jsonfile, "MAX_FILE_BYTES", 1_000_000)
    for changes, says in [
        ({"answer": "x" * 1_000_000}, "over 1 MB"),
        ({"messages": [calling]}, "nested more than"),
        ({"answer": 7}, "could not be opened again: run.answer"),
    ]:
        with pytest.raises(BadFile, match=says):
            save_run(replace(run, **changes), tmp_path / "run.json")
    assert list(tmp_path.iterdir()) == []
