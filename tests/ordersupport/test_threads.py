import os
import subprocess
import sys
import threading

import pytest

from ordersupport import Tool, Toolbox, ToolCall

START = """
import os, time
from ordersupport import Tool, Toolbox, ToolCall
def nap(seconds: float):
    time.sleep(seconds)
    return "awake"
def outcome(seconds, limit):
    call = ToolCall("a", "nap", {"seconds": seconds})
    return Toolbox([Tool(nap, timeout_seconds=limit)]).run(call).outcome
"""


def run(handler, **options):
    return Toolbox([Tool(handler, **options)]).run(ToolCall("a", handler.__name__))


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", START + program], text=True, timeout=120)


def test_a_hung_handler_holds_up_no_later_call_and_gives_it_nothing():
    release = threading.Event()

    def hangs():
        release.wait()
        return "late"

    def releases():
        release.set()
        return "prompt"

    assert run(hangs, timeout_seconds=0.01).outcome == "timeout"
    assert [run(releases).content for _ in range(20)] == ["prompt"] * 20


def test_calls_in_a_row_start_no_more_threads():
    def quick():
        return "done"

    run(quick)
    before = set(threading.enumerate())
    assert all(run(quick).ran for _ in range(50))
    assert set(threading.enumerate()) <= before


def test_a_handlers_own_timeout_error_is_a_failure():
    def gives_up():
        raise TimeoutError

    assert run(gives_up).outcome == "failed"


def test_a_hung_handler_does_not_hold_up_the_exit():
    assert output_of("print(outcome(3600, 0.01))") == "timeout\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_tools_run_in_a_forked_process():
    assert output_of("outcome(0, 30); os.wait() if os.fork() else print(outcome(0, 30))") == "ok\n"
