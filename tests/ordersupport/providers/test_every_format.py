"""Each kind of odd reply, in every format."""

import json

import pytest
from mock_server import APIS, QUESTION, ask_server, ok, pairs_sent, serving

from ordersupport import Assistant, connect

pytestmark = pytest.mark.parametrize("api", APIS)

LOOKUP = ("a", {"orderId": "1042"})


@pytest.mark.parametrize("stop", [None, "", "load", "abort", "function_call", "stop_sequence"])
@pytest.mark.parametrize("calls", [(), [LOOKUP]])
def test_an_unknown_stop_is_unfinished_and_kept(api, stop, calls):
    run, _ = ask_server(api, ok(api, "It has shipped.", calls, stop))
    assert (run.reason, run.answer, run.partial_text) == ("unknown_stop", None, "It has shipped.")
    assert run.replies[0].raw_stop == stop
    assert [result.outcome for result in run.results] == ["not_run"] * len(calls)


@pytest.mark.parametrize("calls", [(), [LOOKUP]])
@pytest.mark.parametrize(("tokens", "reason"), [(44, None), (45, "output_limit")])
def test_reaching_the_limit_is_a_cut_off_whatever_the_label(api, calls, tokens, reason):
    first = ok(api, "It has", calls, output_tokens=tokens)
    run, _ = ask_server(api, first, ok(api, "Shipped."), max_output_tokens=45)
    assert run.reason == reason
    assert any(result.ran for result in run.results) == bool(calls and not reason)


@pytest.mark.parametrize("ids", [("", ""), (None, None), ("a", "a"), ("call_1", None), (7, 7)])
def test_ids_are_repaired_on_both_sides_and_across_turns(api, ids):
    reply = ok(api, calls=[(ids[0], {"orderId": "1042"}), (ids[1], {"orderId": "1043"})])
    _, server = ask_server(api, reply, reply, ok(api, "Both found."))
    calls, results = pairs_sent(api, server.requests[-1])
    assert len(dict(calls)) == 4
    assert [(i, json.loads(text)["orderId"]) for i, text in results] == [
        (i, arguments["orderId"]) for i, arguments in calls
    ]


@pytest.mark.parametrize(
    ("arguments", "outcome", "echoed"),
    [
        ({"orderId": "1042"}, "ok", {"orderId": "1042"}),
        ('{"orderId": "1042"}', "ok", {"orderId": "1042"}),
        *[
            (bad, "invalid_arguments", {})
            for bad in (None, "", "null", '{"orderId": "10', "[1]", [1], 5, '{"orderId": NaN}')
        ],
        ('{"orderId": "1042", "orderId": "1043"}', "invalid_arguments", {}),
        ('{"orderId": "1042", "orderId": "1042"}', "ok", {"orderId": "1042"}),
        pytest.param("[" * 100_000, "invalid_arguments", {}, id="deep"),
    ],
)
def test_arguments_in_any_form_go_back_in_the_apis_own(api, arguments, outcome, echoed):
    run, server = ask_server(api, ok(api, calls=[("a", arguments)]), ok(api, "Done."))
    assert run.results[0].outcome == outcome
    assert pairs_sent(api, server.requests[1])[0] == [("a", echoed)]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "get_order_status", "arguments": {"orderId": "1042"}}',
        '```json\n[{"name": "track", "parameters": {}}]\n```',
        'Let me look. <tool_call>{"name": "get_order',
        '<|tool_call>call:get_order_status{orderId:<|"|>1042<|"|>}<tool_call|>',
        "[TOOL_CALLS]get_order_status",
        '[get_order_status(orderId="1042")]',
    ],
)
def test_a_call_written_as_text_is_neither_run_nor_an_answer(api, text):
    run, _ = ask_server(api, ok(api, text))
    assert (run.reason, run.answer, run.results) == ("leaked_call", None, [])


@pytest.mark.parametrize("text", ["I used get_order_status.", '{"name": "jacket"}', "Call: 555"])
def test_text_that_only_resembles_a_call_is_an_answer(api, text):
    assert ask_server(api, ok(api, text))[0].answer == text


@pytest.mark.parametrize("text", [None, "", " \n", "<think>Hmm.</think>", "<think>Hmm, and"])
def test_no_text_is_no_answer(api, text):
    run, _ = ask_server(api, ok(api, text))
    assert (run.reason, run.partial_text.strip()) == ("empty_reply", "")


def test_reasoning_in_the_text_goes_back_to_the_model_but_not_to_the_customer(api):
    first = ok(api, "<think>Look it up.</think>", [LOOKUP])
    run, server = ask_server(api, first, ok(api, "<think>Easy.</think>\nShipped."))
    assert run.answer == "Shipped."
    assert "Look it up." in json.dumps(server.requests[1])


def test_a_follow_up_after_a_cut_off_sends_a_valid_history(api):
    with serving(ok(api, calls=[LOOKUP], output_tokens=2000), ok(api, "Shipped.")) as server:
        assistant = Assistant(connect(api, "demo", server.base_url(api)))
        run = assistant.ask("Try again.", after=assistant.ask(QUESTION))
    assert run.answer == "Shipped."
    assert pairs_sent(api, server.requests[1]) == ([LOOKUP], [("a", "Not run: output_limit.")])


def test_the_key_travels_in_the_apis_own_header_to_its_own_path(api):
    _, server = ask_server(api, ok(api, "Hello."), api_key="planted-key-1234\n")
    path, header, value = {
        "ollama": ("/api/chat", "authorization", "Bearer planted-key-1234"),
        "openai": ("/v1/chat/completions", "authorization", "Bearer planted-key-1234"),
        "openai-responses": ("/v1/responses", "authorization", "Bearer planted-key-1234"),
        "anthropic": ("/v1/messages", "x-api-key", "planted-key-1234"),
    }[api]
    assert (server.paths[0], server.headers[0][header]) == (path, value)
