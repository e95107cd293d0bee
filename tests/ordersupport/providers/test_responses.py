"""What is particular to the Responses API."""

import pytest
from mock_server import QUESTION, ask_server, ok, streamed

from ordersupport import Message, ToolCall, connect
from ordersupport.model import Requirement

API = "openai-responses"
LOOKUP = ("a", '{"orderId": "1042"}')


def said(text, **fields):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def test_the_request_is_not_stored_and_its_tools_are_flat_and_not_strict():
    request = ask_server(API, ok(API, "Hello."))[1].requests[0]
    assert request["input"] == [{"role": "user", "content": QUESTION}]
    assert "order-support assistant" in request["instructions"]
    assert (request["store"], request["include"]) == (False, ["reasoning.encrypted_content"])
    assert (request["max_output_tokens"], request["temperature"]) == (1024, 0)
    tool = request["tools"][0]
    assert (tool["type"], tool["name"], tool["strict"]) == ("function", "get_order_status", False)


def test_the_openai_settings_apply(monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "gpt-5")
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    model = connect(API)
    assert (model.settings.base_url, model.settings.api_key) == ("https://api.openai.com/v1", "k")
    assert "temperature" not in model.write_request([], [], Requirement())


def test_a_history_from_another_model_can_be_sent():
    history = [Message("assistant", "One moment.", [ToolCall("a", "f", {"n": 1})])]
    model = connect(API, "m", "http://localhost/v1")
    assert model.write_request(history, [], Requirement())["input"] == [
        {"role": "assistant", "content": "One moment."},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": '{"n": 1}'},
    ]


def test_commentary_goes_back_with_its_phase_and_is_not_the_answer():
    aside = said("Let me check.", phase="commentary")
    last = ok(API, extra=[aside, said("Shipped.", phase="final_answer")])
    run, server = ask_server(API, ok(API, calls=[LOOKUP], extra=[aside]), last)
    assert run.answer == "Shipped." and aside in server.requests[1]["input"]
    assert ask_server(API, ok(API, extra=[aside]))[0].reason == "missing_call"


@pytest.mark.parametrize("status", ["incomplete", "in_progress"])
def test_an_unfinished_item_is_not_an_answer_whatever_the_status_of_the_reply(status):
    run, _ = ask_server(API, ok(API, extra=[said("It has", status=status)]))
    assert (run.reason, run.partial_text) == ("unknown_stop", "It has")


def test_a_last_event_with_no_output_stands_for_the_finished_items():
    response = streamed(API, ok(API, "Hello."))
    last = '{"type": "response.completed", "response": {"status": "completed", "output": null}}'
    response["chunks"][-1] = f"data: {last}\n\n"
    assert ask_server(API, response, on_text=len)[0].answer == "Hello."


def test_a_last_event_that_says_incomplete_is_believed():
    response = streamed(API, ok(API, "It has"))
    response["chunks"][-1] = response["chunks"][-1].replace(".completed", ".incomplete")
    assert ask_server(API, response, on_text=len)[0].reason == "unknown_stop"
