"""A run that is stopped from outside: cancelled, out of time, or interrupted."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from threading import Event
from time import monotonic

import pytest
from mock_server import hang, serving
from opentelemetry import trace as otel

import ordersupport
from ordersupport import (
    Agent,
    Limits,
    ModelError,
    ScriptedModel,
    Tool,
    Toolbox,
    ToolCall,
    asks,
    completed,
    connect,
    needs_approval,
    says,
    tool_loop,
)
from ordersupport.model import current_listener
from ordersupport.tracing import current_span, is_cancelled, seconds_left

PACKAGE = ordersupport.__path__[0]
PATIENCE = 30  # far below any limit that would end these runs without the cancellation
TWO_CALLS = asks(ToolCall("a", "work"), ToolCall("b", "work"))


class Obstacle:
    """Something that waits until the test is over, and knows nothing of cancellation."""

    def __init__(self):
        self.reached, self.over = Event(), Event()

    def block(self, *_):
        self.reached.set()
        self.over.wait()

    def cancel(self, agent, **options):
        cancel = Event()
        with ThreadPoolExecutor(1) as pool:
            asking = pool.submit(agent.ask, "Hi", cancel=cancel, **options)
            try:
                assert self.reached.wait(PATIENCE)
                cancel.set()
                run = asking.result(PATIENCE)
            finally:
                self.over.set()
        assert (run.status, run.reason, run.answer) == ("unfinished", "cancelled", None)
        assert all(span.end_ns >= span.start_ns for span in run.spans)
        return run


def tool(handler, **options):
    return Tool(handler, name="work", timeout_seconds=300, **options)


def test_cancelling_leaves_a_model_that_hangs_and_its_late_text_goes_nowhere():
    obstacle, pieces, finished = Obstacle(), [], Event()

    def step(messages):
        current_listener().hear("It is")
        obstacle.block()
        with suppress(ModelError):
            current_listener().hear(" late")
        finished.set()
        return says("It is late")

    run = obstacle.cancel(Agent(ScriptedModel(step)), on_text=pieces.append)
    assert finished.wait(PATIENCE)
    assert (run.partial_text, pieces, run.replies) == ("It is", ["It is"], [])


@pytest.mark.parametrize("on_text", [None, print])
def test_cancelling_leaves_a_server_that_hangs(on_text):
    obstacle = Obstacle()
    with serving(lambda request: (obstacle.reached.set(), hang(request))) as server:
        obstacle.cancel(Agent(connect("ollama", "mock", server.url)), on_text=on_text)


@pytest.mark.parametrize("is_async", [False, True])
def test_cancelling_leaves_a_tool_runs_no_more_and_allows_a_follow_up(is_async):
    obstacle = Obstacle()

    async def sleeps():
        obstacle.reached.set()
        await asyncio.sleep(3600)

    handler = sleeps if is_async else lambda: obstacle.block()
    agent = Agent(ScriptedModel(TWO_CALLS, says("Hello again.")), [tool(handler)])
    run = obstacle.cancel(agent)
    assert [(each.outcome, each.ran) for each in run.results] == [
        ("timeout", True),
        ("not_run", False),
    ]
    assert ([each.call_id for each in run.messages[-2:]], run.model_calls) == (["a", "b"], 1)
    assert agent.ask("Again", after=run).answer == "Hello again."


def test_cancelling_withdraws_an_approval_and_asks_for_no_other():
    obstacle, requests = Obstacle(), []

    def approver(request):
        requests.append(request)
        obstacle.reached.set()

    gated = tool(lambda: "done", gate=needs_approval(approver, seconds=300))
    run = obstacle.cancel(Agent(ScriptedModel(TWO_CALLS), [gated]))
    assert [(each.decision, each.approve()) for each in requests] == [("cancelled", False)]
    assert not any(each.ran for each in run.results)


def test_cancelling_reaches_an_agent_inside_a_tool():
    obstacle, inner_runs, finished = Obstacle(), [], Event()

    def delegate():
        inner_runs.append(Agent(ScriptedModel(obstacle.block)).ask("Hi"))
        inner_runs.append(is_cancelled())
        finished.set()

    obstacle.cancel(Agent(ScriptedModel(TWO_CALLS), [tool(delegate)]))
    assert finished.wait(PATIENCE)
    assert (inner_runs[0].reason, inner_runs[1]) == ("cancelled", True)


def test_a_loop_cannot_turn_a_cancellation_into_an_answer():
    def forgiving(*arguments):
        with suppress(Exception):
            return tool_loop(*arguments)
        return completed("All is well.")

    cancel, model = Event(), ScriptedModel()
    cancel.set()
    run = Agent(model, loop=forgiving).ask("Hi", cancel=cancel)
    assert (run.reason, run.answer, model.requests) == ("cancelled", None, [])


def test_a_run_that_is_not_cancelled_is_unchanged():
    agent = Agent(ScriptedModel(TWO_CALLS, says("Done.")), [tool(lambda: "ok")])
    run = agent.ask("Hi", cancel=Event())
    assert (run.status, len(run.spans)) == ("completed", 5)


@pytest.mark.parametrize(("max_seconds", "tool_seconds"), [(100, 300), (300, 100)])
def test_the_model_and_each_handler_know_how_long_they_have(max_seconds, tool_seconds):
    seen = {}

    def step(messages):
        seen["model"] = current_listener().deadline - monotonic()
        return asks(ToolCall("a", "work"))

    def inner_step(messages):
        seen["inner model"] = current_listener().deadline - monotonic()
        return says("Done.")

    def work():
        seen["tool"] = seconds_left()
        return Agent(ScriptedModel(inner_step)).ask("Hi").answer

    tools = [Tool(work, timeout_seconds=tool_seconds)]
    Agent(ScriptedModel(step, says("Done.")), tools, limits=Limits(max_seconds=max_seconds)).ask(
        "Hi"
    )
    assert max_seconds - PATIENCE < seen["model"] <= max_seconds
    assert 100 - PATIENCE < seen["inner model"] <= seen["tool"] <= 100


def test_a_loop_that_is_called_directly_passes_its_deadline_through_the_toolbox():
    obstacle = Obstacle()
    toolbox = Toolbox([tool(lambda: obstacle.block())], deadline=monotonic() + 0.05)
    assert toolbox.run(TWO_CALLS.calls[0]).outcome in ("timeout", "not_run")
    assert toolbox.run(TWO_CALLS.calls[1]).outcome == "not_run"
    obstacle.over.set()


def test_ctrl_c_comes_out_of_ask_wherever_it_lands():
    """Raises it at the first line that `ask` runs, then at the second, and so on."""
    tools = [tool(lambda: "ok")]
    for target in count(1):
        agent, lines = (
            Agent(ScriptedModel(asks(ToolCall("a", "work")), says("Done.")), tools),
            count(1),
        )

        def tracer(frame, event, argument, lines=lines, target=target):
            # Python itself drops an exception in a generator that is being thrown away.
            if frame.f_code.co_name == "<genexpr>" or PACKAGE not in frame.f_code.co_filename:
                return None
            if event == "line" and next(lines) == target:
                raise KeyboardInterrupt
            return tracer

        previous = sys.gettrace()
        sys.settrace(tracer)
        try:
            run = agent.ask("Hi")
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(previous)
        assert current_span() is None and otel.get_current_span() is otel.INVALID_SPAN
    assert run.status == "completed" and 200 < next(lines) <= target + 1
