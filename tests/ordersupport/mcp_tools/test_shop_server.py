"""The shop as an MCP server, over both transports, with the SDK's own client and with ours."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mock_server import serving

from ordersupport import Assistant, Toolbox, ToolCall, recorded
from ordersupport.mcp import ServerError, mcp_tools

SHOP = [sys.executable, "-m", "ordersupport.shop.mcp_server", "--customer", "C-100"]


@contextmanager
def over_http():
    with subprocess.Popen(
        [*SHOP, "--port", "0"], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        try:
            found = (re.search(r"http://127\S+", line) for line in process.stderr)
            yield f"{next(filter(None, found))[0]}/mcp", process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def url():
    with over_http() as (address, _):
        yield address


async def use_the_shop(server, mode):
    async with Client(server, mode=mode) as client:
        listed = (await client.list_tools()).tools
        assert [each.name for each in listed] == ["get_order_status", "refund_policy"]
        assert list(listed[0].input_schema["properties"]) == ["orderId"]
        own, foreign, missing = [
            await client.call_tool("get_order_status", {"orderId": each})
            for each in ("1042", "2001", "9999")
        ]
        assert not own.is_error and "SHIPPED" in own.content[0].text
        assert foreign.model_dump_json().replace("2001", "9999") == missing.model_dump_json()
        as_another = {"orderId": "2001", "customerId": "C-200"}
        refused = await client.call_tool("get_order_status", as_another)
        assert refused.is_error and "DELIVERED" not in refused.content[0].text
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool("cancel_order", {})


def test_the_sdk_client_over_stdio():
    program = StdioServerParameters(command=SHOP[0], args=SHOP[1:])
    asyncio.run(use_the_shop(stdio_client(program, subprocess.DEVNULL), "auto"))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdk_client_over_http(url, mode):
    asyncio.run(use_the_shop(url, mode))


def test_the_model_gets_the_same_requests_as_with_local_tools(url):
    model, question = recorded("00_the_whole_system"), "Where is my order 1042?"
    with mcp_tools(url, timeout_seconds=60) as tools:
        run = Assistant(model, tools=tools).ask(question)
    assert run.status == "completed" and run.answer == Assistant(model).ask(question).answer


def test_an_http_server_that_goes_away_gives_failed_calls():
    call = ToolCall("1", "refund_policy", {"topic": "return"})
    with over_http() as (address, process), mcp_tools(address, timeout_seconds=60) as tools:
        assert Toolbox(tools).run(call).outcome == "ok"
        process.kill()
        process.wait()
        assert [Toolbox(tools).run(call).outcome for _ in range(2)] == ["failed", "failed"]


def test_a_secret_in_the_url_stays_out_of_an_error_that_quotes_it():
    error = {"code": -32000, "message": "Unknown: shop-9f8e7d, pw/1a2b3c4d, 5ea1ed-0ff, northern"}
    body = json.dumps({"jsonrpc": "2.0", "id": None, "error": error})
    refusal = {"status": 400, "body": body, "headers": {"content-type": "application/json"}}
    with serving(refusal) as server, pytest.raises(ServerError) as caught:
        url = server.url.replace("//", "//ada:pw%2F1a2b3c4d@")
        mcp_tools(f"{url}/mcp?apiKey=shop-9f8e7d&sig=5ea1ed-0ff&region=northern").__enter__()
    assert "Unknown: [redacted], [redacted], [redacted], northern" in str(caught.value)


def test_headers_are_sent_and_a_refusal_shows_no_secret():
    headers = {"Authorization": "Bearer token-of-m-7"}
    with serving({"status": 401, "body": "Unknown token-of-m-7"}) as server:
        with pytest.raises(ServerError, match="401") as caught:
            mcp_tools(f"{server.url}/mcp?key=private", headers=headers).__enter__()
        assert server.headers[0]["authorization"] == headers["Authorization"]
    assert "private" not in str(caught.value) and "token-of" not in str(caught.value)
