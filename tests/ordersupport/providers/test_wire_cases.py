"""The server replies in cases/wire.json: how each run ends, and what the next request holds."""

import json
from pathlib import Path

import pytest
from mock_server import ask_server, pairs_sent

WIRE = Path(__file__).parents[1] / "cases" / "wire.json"
CASES = {case["id"]: case for case in json.loads(WIRE.read_text(encoding="utf-8"))}

REASONS = {
    "ollama-length-with-repaired-call": "output_limit",
    "ollama-done-false": "unknown_stop",
    "ollama-swallowed-call": "empty_reply",
    "ollama-call-leaked-as-text": "leaked_call",
    "ollama-model-not-found": "model_not_found",
    "ollama-cut-between-calls": "output_limit",
    "openai-tool-calls-empty-list": "missing_call",
    "openai-length-one-whole-one-cut": "output_limit",
    "openai-content-filter": "refusal",
    "openai-empty-choices": "unreadable_reply",
    "openai-error-under-200": "bad_request",
    "openai-quota-429": "no_credit",
    "openai-cut-labelled-tool-calls": "output_limit",
    "anthropic-max-tokens-with-call": "output_limit",
    "anthropic-schema-enforcement-failed": "unknown_stop",
    "anthropic-pause-turn": "unknown_stop",
    "anthropic-empty-end-turn": "empty_reply",
    "anthropic-bad-key": "bad_key",
}


def play(name):
    case = CASES[name]
    limit = case.get("max_output_tokens", 1024)
    run, server = ask_server(case["api"], *case["responses"], max_output_tokens=limit)
    return run, server.requests


@pytest.mark.parametrize("name", CASES)
def test_case_ends_as_expected_and_every_request_pairs_its_calls(name):
    run, requests = play(name)
    expect = CASES[name]["expect"]
    assert (run.answer is not None) == expect["answered"]
    assert run.reason == REASONS.get(name)
    assert sum(result.ran for result in run.results) == expect["tools_run"]
    assert expect["requests"] in (None, len(requests))
    for request in requests:
        calls, results = pairs_sent(CASES[name]["api"], request)
        ids = [call_id for call_id, _ in calls]
        assert ids == [call_id for call_id, _ in results]
        assert all(ids) and len(set(ids)) == len(ids)


def test_ollama_gets_its_thinking_and_call_back_and_a_named_result():
    *_, assistant, result = play("ollama-stop-with-call")[1][1]["messages"]
    assert assistant == CASES["ollama-stop-with-call"]["responses"][0]["body"]["message"]
    assert result["tool_name"] == "get_order_status"


@pytest.mark.parametrize("name", ["ollama-two-calls-no-ids", "openai-duplicate-ids"])
def test_results_keep_call_order_without_usable_ids(name):
    _, results = pairs_sent(CASES[name]["api"], play(name)[1][1])
    assert [json.loads(content)["orderId"] for _, content in results] == ["1042", "1043"]


def test_nothing_of_another_customers_order_is_sent():
    run, requests = play("ollama-other-customers-order")
    assert (run.status, run.results[0].outcome) == ("completed", "not_authorized")
    for secret in ("DELIVERED", "2026-10-20", "C-200", "authorized"):
        assert secret not in json.dumps(requests)


def test_an_integer_order_id_finds_the_order():
    assert "SHIPPED" in play("ollama-integer-order-id")[1][1]["messages"][-1]["content"]


def test_openai_gets_its_reasoning_back_and_a_content_key():
    assistant = play("openai-stop-with-call-null-content")[1][1]["messages"][2]
    assert (assistant["reasoning_content"], assistant["content"]) == ("Look up 1042 first.", "")


def test_missing_usage_is_unknown_not_zero():
    run, _ = play("openai-answer-with-empty-list-no-usage")
    assert not [key for span in run.spans for key in span.attributes if key.endswith("tokens")]


@pytest.mark.parametrize(
    ("name", "echoed"),
    [
        ("openai-arguments-as-object", '{"orderId": "1042"}'),
        ("openai-broken-json-under-tool-calls", "{}"),
    ],
)
def test_openai_arguments_go_back_as_valid_json_text(name, echoed):
    assert play(name)[1][1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == echoed


def test_an_error_under_200_is_shown():
    assert "No such route: POST /chat/completions" in play("openai-error-under-200")[0].message


def test_anthropic_gets_all_five_blocks_back_and_both_results_in_one_message():
    name = "anthropic-thinking-and-two-calls"
    run, requests = play(name)
    _, assistant, results = requests[1]["messages"]
    assert assistant["content"] == CASES[name]["responses"][0]["body"]["content"]
    assert (results["role"], len(results["content"])) == ("user", 2)
    assert run.replies[0].prompt_tokens == 140


def test_only_the_unknown_tool_is_flagged_as_an_error():
    run, requests = play("anthropic-unknown-tool-beside-known")
    assert [each.get("is_error") for each in requests[1]["messages"][2]["content"]] == [True, None]
    assert run.status == "completed_with_errors"


def test_an_empty_turn_is_not_kept():
    assert play("anthropic-empty-end-turn")[0].messages[-1].role == "tool"


def test_a_retry_in_mid_loop_repeats_only_the_request(waits):
    _, requests = play("anthropic-overloaded-then-ok")
    assert waits == [1]
    assert requests[1] == requests[2]


def test_the_limit_is_really_sent():
    assert play("ollama-cut-between-calls")[1][0]["options"]["num_predict"] == 45
    assert play("openai-cut-labelled-tool-calls")[1][0]["max_tokens"] == 45
