import json
from dataclasses import astuple

import pytest
from grading_helpers import ordersupport
from mock_server import QUESTION, ok, serving

from ordersupport import load_run


@pytest.fixture
def ask():
    return lambda *arguments: astuple(ordersupport("ask", *arguments))


def test_the_answer_comes_with_its_label_timeline_and_trace_id(ask, tmp_path):
    status, out, _ = ask(QUESTION, "--save", tmp_path / "run.json")
    assert status == 0
    for part in ("2026-10-27", "practice", "tool.call", load_run(tmp_path / "run.json").trace_id):
        assert part in out


def test_json_of_a_capped_run(ask):
    status, out, _ = ask(QUESTION, "--max-turns", 1, "--json")
    run = json.loads(out)
    assert (status, run["reason"], run["answer"], run["model_calls"]) == (1, "turn_cap", None, 1)
    assert run["tool_results"] == [
        {"call_id": "call_1", "name": "get_order_status", "outcome": "not_run", "ran": False}
    ]


def test_a_model_cannot_drive_the_terminal(ask):
    with serving(ok("ollama", "\x1b[2J[bold]已发货")) as server:
        status, out, _ = ask(QUESTION, "--provider", "ollama", "--base-url", server.url)
    assert status == 0
    assert "\x1b" not in out and "[bold]已发货" in out


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([" "], "question is empty"),
        ([QUESTION, "--customer", "C-9"], "Unknown customer 'C-9'"),
        ([QUESTION, "--provider", "olama"], "Unknown provider"),
        ([QUESTION, "--save", __file__], "exists"),
    ],
)
def test_a_wrong_call_exits_2_with_one_line(ask, arguments, says):
    status, out, err = ask(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert says in err


def test_streamed_text_comes_first_and_the_report_says_what_it_was(ask):
    status, out, _ = ask(QUESTION, "--stream")
    streamed, report = out.split("\n\n", 1)
    assert (status, "2026-10-27" in streamed) == (0, True)
    assert streamed in report and "completed" in report


def test_with_json_the_server_streams_and_only_the_object_is_printed(ask):
    line = {"message": {"content": "Hello"}, "done": True, "done_reason": "stop"}
    with serving({"body": json.dumps(line) + "\n"}) as server:
        options = "--provider", "ollama", "--base-url", server.url
        status, out, _ = ask("Hi", *options, "--stream", "--json")
    assert (status, json.loads(out)["answer"], server.requests[0]["stream"]) == (0, "Hello", True)


def test_a_stream_that_drops_is_no_answer_and_cannot_drive_the_terminal(ask):
    line = {"message": {"content": "\x1b[2JIt has"}, "done": False}
    with serving({"body": json.dumps(line) + "\n"}) as server:
        status, out, _ = ask("Hi", "--provider", "ollama", "--base-url", server.url, "--stream")
    assert status == 1
    assert out.startswith("\\x1b[2JIt has\n") and "\x1b" not in out


def test_settings_for_a_real_server_reach_it(ask):
    with serving(ok("openai", "Hello")) as server:
        ask(
            *("Hi", "--provider", "openai", "--model", "m", "--base-url", f"{server.url}/v1"),
            *("--temperature", 0.5, "--header", "X-Team: blue", "--extra-body", '{"seed": 7}'),
        )
    sent = server.requests[0]
    assert (sent["temperature"], sent["seed"], server.headers[0]["x-team"]) == (0.5, 7, "blue")
