"""A server that misbehaves gives a named error, and is retried only when waiting can help."""

import socket
import time
from email.utils import formatdate

import httpx
import pytest
from mock_server import APIS, QUESTION, ask_server, hang, ok

from ordersupport import Assistant, Limits, connect

pytestmark = pytest.mark.parametrize("api", APIS)


def failure(status, error="Too busy.", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return {"status": status, "body": {"error": error}, "headers": headers}


def hang_up(handler):
    handler.close_connection = True


def trickle(handler):
    handler.send_response(200)
    handler.end_headers()
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


HTML = {"body": "<html><b>Oops</b></html>", "headers": {"content-type": "text/html"}}
FAILURES = {
    "bad key": (failure(401), "bad_key", 1),
    "forbidden": (failure(403), "bad_key", 1),
    "no model": (failure(404, "model 'demo' not found"), "model_not_found", 1),
    "no route": ({"status": 404, "body": "404 page not found"}, "wrong_url", 1),
    "redirect": ({"status": 307, "body": "", "headers": {"location": "/x"}}, "wrong_url", 1),
    "no credit": (failure(429, {"type": "insufficient_quota"}), "no_credit", 1),
    "too long": (
        failure(400, {"code": 400, "type": "exceed_context_size_error"}),
        "context_full",
        1,
    ),
    "lost question": (failure(500, "no user query found in messages"), "bad_request", 1),
    "bad history": (failure(500, "Failed to parse tool call arguments as JSON"), "bad_request", 1),
    "not implemented": (failure(501), "server_error", 1),
    "told not to retry": (failure(503, x_should_retry="false"), "server_error", 1),
    "told to retry": (failure(400, x_should_retry="true"), "bad_request", 3),
    "rate limit": (failure(429), "rate_limited", 3),
    "wait too long": (failure(429, retry_after="3600"), "rate_limited", 1),
    "overloaded": (failure(529), "server_error", 3),
    "html 502": ({**HTML, "status": 502}, "server_error", 3),
    "html 200": (HTML, "unreadable_reply", 1),
    "error under 200": (failure(200, {"message": "No such route"}), "bad_request", 1),
    "empty body": ({"body": ""}, "unreadable_reply", 1),
    "a list": ({"body": [1]}, "unreadable_reply", 1),
    "another format": ({"body": {"result": "Shipped."}}, "unreadable_reply", 1),
    "wrong types": ({"body": {"message": 1, "choices": [1], "content": 1}}, "unreadable_reply", 1),
    "deep": ({"body": "[" * 100_000}, "unreadable_reply", 1),
    "bad gzip": ({"body": "{}", "headers": {"content-encoding": "gzip"}}, "unreadable_reply", 1),
    "oversized": ({"body": " " * 5_000_001}, "reply_too_large", 1),
    "a key with two values": ({"body": '{"a": 1, "a": 2}'}, "unreadable_reply", 1),
    "hangs up": (hang_up, "connection_lost", 3),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_in_mid_run_is_named_and_keeps_the_history_and_spans(api, name):
    response, reason, attempts = FAILURES[name]
    run, server = ask_server(api, ok(api, calls=[("a", {"orderId": "1042"})]), response)
    assert (run.status, run.reason, run.answer) == ("error", reason, None)
    assert len(server.bodies) == 1 + attempts
    assert [message.role for message in run.messages] == ["system", "user", "assistant", "tool"]
    assert len(run.spans_named("tool.call")) == 1
    assert run.spans_named("model.call")[1].attributes["error.type"] == reason
    assert run.spans[0].error == run.message
    assert "\n" not in run.message and "<b>" not in run.message


ALLOWANCE = "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000"
REAL_ERRORS = {
    "Anthropic, no credit": (
        failure(
            400, {"type": "invalid_request_error", "message": "Your credit balance is too low"}
        ),
        ("no_credit", 1, "Add credit"),
    ),
    "OpenRouter, 429 under 200": (
        failure(200, {"code": 429, "message": "Provider returned error"}),
        ("rate_limited", 3, "Wait a while"),
    ),
    "OpenRouter, 502 under 200": (
        failure(200, {"code": 502, "message": "Provider returned error"}),
        ("server_error", 3, "Ask again later"),
    ),
    "OpenRouter, moderation": (
        failure(403, {"code": 403, "message": "Blocked", "metadata": {"flagged_input": "..."}}),
        ("content_blocked", 1, "Reword"),
    ),
    "LM Studio, wrong path": (
        failure(200, "Unexpected endpoint or method. (POST /chat/completions)"),
        ("wrong_url", 1, "/v1"),
    ),
    "Groq, 413": (
        failure(413, {"message": ALLOWANCE, "type": "tokens", "code": "rate_limit_exceeded"}),
        ("rate_limited", 1, "lower max_output_tokens"),
    ),
    "Ollama, a broken call": (
        failure(500, 'error parsing tool call: raw=\'{"note": "rate_limit\', err=EOF'),
        ("bad_tool_call", 1, "another model"),
    ),
    "Gemini, in a list": (
        {"status": 404, "body": [{"error": {"code": 404, "message": "No such model"}}]},
        ("model_not_found", 1, "No such model"),
    ),
    "Gemini, in a list under 200": (
        {"body": [{"error": {"code": 429, "message": "Allowance used"}}]},
        ("rate_limited", 3, "Allowance used"),
    ),
    "OpenAI, tools while reasoning": (
        failure(400, {"message": "Function tools with reasoning_effort are not supported"}),
        ("bad_request", 1, "openai-responses"),
    ),
    "Azure, the old limit field": (
        failure(400, {"message": "'max_tokens' is not supported. Use 'max_completion_tokens'."}),
        ("bad_request", 1, "extra_body"),
    ),
}


@pytest.mark.parametrize("name", REAL_ERRORS)
def test_what_an_error_says_counts_for_more_than_its_status(api, name):
    response, (reason, attempts, advice) = REAL_ERRORS[name]
    run, server = ask_server(api, response)
    assert (run.reason, len(server.bodies)) == (reason, attempts)
    assert advice in run.message


def test_retries_back_off_and_show_in_the_trace_without_marking_the_call(api, waits):
    run, _ = ask_server(api, failure(503), failure(429), ok(api, "Hello."))
    (call,), retries = run.spans_named("model.call"), run.spans_named("model.retry")
    assert (run.status, call.error) == ("completed", None)
    assert [each.attributes["retry.reason"] for each in retries] == ["server_error", "rate_limited"]
    assert {each.parent_id for each in retries} == {call.id}
    assert 0.5 <= waits[0] < 1 <= waits[1] < 2


def test_retry_after_is_read_in_each_spelling(api, waits):
    for headers in (
        {"retry_after": "7"},
        {"retry_after": "1", "retry_after_ms": "250"},
        {"retry_after": "-3"},
        {"retry_after": "nan"},
        {"retry_after": formatdate(time.time() + 29, usegmt=True)},
    ):
        ask_server(api, failure(429, **headers), ok(api, "Hello."))
    assert waits[:3] == [7, 0.25, 0]
    assert 0.5 <= waits[3] < 1 < waits[4] <= 29


def test_no_wait_outlasts_the_run(api, waits):
    run, _ = ask_server(api, failure(429, retry_after="20"), limits=Limits(max_seconds=10))
    assert (run.reason, waits) == ("rate_limited", [])


@pytest.mark.parametrize("slow", [hang, trickle])
def test_a_slow_server_meets_the_calls_timeout_or_the_runs_deadline(api, slow):
    run, _ = ask_server(api, slow, timeout_seconds=0.1)
    assert (run.status, run.reason) == ("error", "timeout")
    run, _ = ask_server(api, slow, limits=Limits(max_seconds=0.1))
    assert (run.status, run.reason) == ("unfinished", "deadline")


def test_a_server_that_is_not_running_says_to_start_it(api):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
    run = Assistant(connect(api, "demo", f"http://me:hunter2@127.0.0.1:{port}")).ask(QUESTION)
    assert (run.status, run.reason) == ("error", "unreachable")
    assert "Start" in run.message and "hunter2" not in run.message


def test_an_interrupted_call_leaves_the_assistant_usable(api):
    outcomes = [KeyboardInterrupt(), httpx.Response(200, json=ok(api, "Hello.")["body"])]

    def respond(request):
        if isinstance(outcome := outcomes.pop(0), BaseException):
            raise outcome
        return outcome

    transport = httpx.MockTransport(respond)
    assistant = Assistant(connect(api, "demo", "http://localhost", transport=transport))
    with pytest.raises(KeyboardInterrupt):
        assistant.ask(QUESTION)
    run = assistant.ask(QUESTION)
    assert (run.answer, len(run.spans)) == ("Hello.", 2)
