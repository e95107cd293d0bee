"""The run context reaches all the code inside a run, and none outside it."""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from time import monotonic

import pytest

from ordersupport import (
    Agent,
    Limits,
    ScriptedModel,
    Tool,
    Toolbox,
    ToolCall,
    asks,
    completed,
    load_run,
    needs_approval,
    requiring,
    save_run,
    says,
    tool_loop,
)
from ordersupport.model import current_listener, current_requirement
from ordersupport.tracing import is_cancelled, seconds_left

WORK = ToolCall("a", "work")


def test_outside_a_run_nothing_is_limited_or_required():
    Agent(ScriptedModel(asks(WORK), says("Done.")), [Tool(lambda: "ok", name="work")]).ask("Hi")
    assert (seconds_left(), current_listener().deadline) == (math.inf, math.inf)
    assert not is_cancelled() and current_requirement().schema is None


@pytest.mark.parametrize(("toolbox_seconds", "tool_seconds"), [(100, 300), (300, 100)])
def test_a_handler_knows_its_time_with_no_agent(toolbox_seconds, tool_seconds):
    tool = Tool(lambda: seconds_left(), name="work", timeout_seconds=tool_seconds)
    result = Toolbox([tool], deadline=monotonic() + toolbox_seconds).run(WORK)
    assert 70 < float(result.content) <= 100
    assert seconds_left() == math.inf


def test_a_loops_own_thread_keeps_the_user_the_deadline_and_the_requirement():
    seen = {}

    def step(messages):
        seen.update(seconds=seconds_left(), tool=current_requirement().tool)
        return asks(WORK)

    def approver(request):
        seen["user"] = request.user
        request.approve()

    def threaded(model, *others):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(tool_loop, requiring(model, tool="work"), *others).result()

    tool = Tool(lambda: "ok", name="work", gate=needs_approval(approver))
    model, limits = ScriptedModel(step, says("Done.")), Limits(max_seconds=100)
    assert Agent(model, [tool], loop=threaded, limits=limits).ask("Hi", "m-7").answer == "Done."
    assert (seen["user"], seen["tool"]) == ("m-7", "work") and 70 < seen["seconds"] <= 100


@pytest.mark.parametrize("same_thread", [False, True])
def test_a_model_inside_a_handler_stops_with_the_call(same_thread):
    stopped = Event()

    def work():
        try:
            while True:
                current_listener().check()
                time.sleep(0.001)
        finally:
            stopped.set()

    result = Toolbox([Tool(work, timeout_seconds=0.02, same_thread=same_thread)]).run(WORK)
    assert result.outcome == "timeout" and stopped.wait(30)


def test_a_run_keeps_each_call_that_its_loop_made_beside_the_result(tmp_path):
    calls = [ToolCall("a", "add", {"numbers": [1, 2]}), ToolCall("b", "add", {"numbers": []})]

    def add(numbers: list[int]) -> int:
        return sum(numbers)

    def workflow(model, toolbox, messages, limits):
        toolbox.run(calls[0])
        toolbox.skip(calls[1], "it is not needed")
        return completed("3")

    run = Agent(ScriptedModel(), [add], loop=workflow).ask("Hi")
    assert (run.calls, [each.outcome for each in run.results]) == (calls, ["ok", "not_run"])
    assert load_run(save_run(run, tmp_path / "run.json")).calls == []


def test_seeding_random_does_not_repeat_a_trace_id(request):
    state = random.getstate()
    request.addfinalizer(lambda: random.setstate(state))
    ids = set()
    for _ in range(2):
        random.seed(1)
        ids.add(Agent(ScriptedModel(says("Hello."))).ask("Hi").trace_id)
    assert len(ids) == 2
