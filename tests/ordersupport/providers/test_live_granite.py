"""The built-in model itself: `python start.py model`, and then `python start.py test -m live`."""

import threading
import time
from typing import Literal

import httpx
import pytest
from pydantic import BaseModel

from ordersupport import Agent, Assistant, Limits, connect
from ordersupport.providers import builtin
from ordersupport.shop.tools import shop_tools

pytestmark = pytest.mark.live


@pytest.fixture(autouse=True)
def granite():
    if not (builtin.is_installed() and builtin.model_name().startswith("granite-3.3")):
        pytest.skip("Granite is not installed")


def ask(question, on_text=None, max_output_tokens=100):
    def order_tool(store, customer):
        return shop_tools(store, customer)[:1]

    model = connect("local", max_output_tokens=max_output_tokens)
    limits = Limits(3, max_seconds=1200)
    return Assistant(model, tools=order_tool, limits=limits).ask(question, on_text=on_text)


def server(method, path, **options):
    with httpx.Client(transport=builtin.BuiltInTransport(), timeout=600) as client:
        return client.request(method, f"http://model{path}", **options).raise_for_status().json()


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_an_order_is_answered_through_the_tool(stream):
    pieces = []
    run = ask("Where is my order 1042?", pieces.append if stream else None)
    assert run.status == "completed", run.message
    assert [(each.name, each.outcome) for each in run.results] == [("get_order_status", "ok")]
    assert "27" in run.answer
    assert not stream or (len(pieces) > 3 and "".join(pieces) == run.answer)


def test_a_call_that_is_cut_off_does_not_run():
    run = ask("Where is my order 1042?", max_output_tokens=12)
    assert (run.status, run.reason) == ("unfinished", "output_limit"), run.message
    assert not any(result.ran for result in run.results)


def test_structured_output():
    class Request(BaseModel):
        order_id: str
        wants: Literal["refund", "exchange"]

    agent = Agent(connect("local", max_output_tokens=60), output=Request)
    run = agent.ask("I want a refund for order 1042.")
    assert run.output == Request(order_id="1042", wants="refund"), run.message


def test_stop_frees_the_server_long_before_the_reply_would_end():
    cancel, pieces = threading.Event(), []
    agent = Agent(connect("local", max_output_tokens=2000, extra_body={"ignore_eos": True}))
    run = agent.ask(
        "Count to 1000.", cancel=cancel, on_text=lambda text: (pieces.append(text), cancel.set())
    )
    assert run.reason == "cancelled" and pieces
    while (slot := server("GET", "/slots")[0])["is_processing"]:
        time.sleep(2.5)
    assert slot["next_token"][0]["n_decoded"] < 500


def test_tokens_and_their_probabilities():
    assert 1 <= len(server("POST", "/tokenize", json={"content": "Hello"})["tokens"]) <= 2
    messages = [{"role": "user", "content": "Say hello."}]
    request = {"messages": messages, "max_tokens": 1, "logprobs": True, "top_logprobs": 3}
    [choice] = server("POST", "/v1/chat/completions", json=request)["choices"]
    assert len(choice["logprobs"]["content"][0]["top_logprobs"]) == 3
