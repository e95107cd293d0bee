"""Python in a browser cannot start a thread. Everything must still run."""

import os
import subprocess
import sys

import pytest
from mock_server import serving

PROGRAM = """
import threading
def refuse(thread):
    raise RuntimeError("can't start new thread")
threading.Thread.start = refuse

import asyncio, os, sys, time
from ordersupport import *
from ordersupport.evals.evaluation import evaluate
from ordersupport.evals.ledger import append_to_ledger, read_ledger

def plain() -> str:
    return "done"
async def awaited() -> str:
    await asyncio.sleep(0.001)
    return "done"
def slow() -> str:
    time.sleep(0.05)
    return "late"

async def cell():
    approved = Tool(plain, name="approved", gate=needs_approval(lambda request: request.approve()))
    tools = [Tool(plain), Tool(awaited), Tool(slow, timeout_seconds=0.01), approved]
    model = ScriptedModel(asks(*(ToolCall("", each.name) for each in tools)), says("All done."))
    pieces = []
    run = Agent(model, tools).ask("Hi", on_text=pieces.append, cancel=threading.Event())
    print(*(each.outcome for each in run.results), "".join(pieces))
    append_to_ledger(sys.argv[1], run, request_type="test")
    print(len(read_ledger(sys.argv[1])))
    print(Assistant(recorded("00_the_whole_system")).ask("Where is my order 1042?").status)
    case = {"id": "a", "input": "Where is 1042?", "expect": {"answerMentions": ["shipped"]}}
    print(evaluate(Assistant(connect("practice")), case).score)

async def in_a_browser():
    from ordersupport._runtime import threads
    threads.sys = type("sys", (), {"platform": "emscripten"})
    asyncio.new_event_loop = None  # there, it gives a loop that cannot be waited for
    await cell()

asyncio.run(in_a_browser() if "BROWSER" in os.environ else cell())
"""
EXPECTED = ["ok ok timeout ok All done.", "1", "completed", "1 of 1 passed"]


def lines_printed(tmp_path, **environment):
    command = [sys.executable, "-c", PROGRAM, tmp_path / "ledger.csv"]
    return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()


def test_tools_approvals_streams_replays_and_evaluation_run(tmp_path):
    assert lines_printed(tmp_path) == EXPECTED


def test_async_tools_need_no_event_loop_of_the_platform(tmp_path):
    assert lines_printed(tmp_path, BROWSER="1") == EXPECTED


@pytest.mark.slow
def test_spans_are_still_exported(tmp_path):
    with serving({"body": "", "headers": {"content-type": "application/x-protobuf"}}) as viewer:
        assert lines_printed(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=viewer.url) == EXPECTED
    assert any(b"approval.wait" in body for body in viewer.bodies)
