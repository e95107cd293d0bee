"""What lesson 17 says about the frameworks, beyond the outputs that it shows."""

import ast
import asyncio
import inspect
import threading

import pytest
from lesson_text import cells
from mock_server import serving
from suggested_changes import versions_of

from ordersupport.providers.local_server import MAX_REQUESTS, Scripted
from ordersupport_checks.e17_frameworks import calls_to_review, ending_from

agents = pytest.importorskip("agents", reason="needs: python start.py install frameworks")

pytestmark = pytest.mark.slow  # importing the frameworks takes seconds

FRAMEWORKS = ["pydantic-ai", "Agents SDK", "LangChain"]
LOOKUP, SHIPPED = Scripted("tool_calls", order="1042"), Scripted("stop", "It has shipped.")


class Lesson:
    """The lesson's own code, run on one event loop. Its names are attributes."""

    def __init__(self, runner):
        self.wait = runner.run
        for cell in cells("17_frameworks.ipynb"):
            if cell.cell_type == "code":
                code = compile(cell.source, "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
                if inspect.iscoroutine(pending := eval(code, vars(self))):
                    self.wait(pending)

    def steps(self, ask, *script):
        return self.wait(self.trial(ask, script))


@pytest.fixture(scope="module")
def lesson():
    """Run by a student who has a proxy, and has turned LangSmith on. Both lead to `outside`."""
    with (
        serving({"body": {}}) as outside,
        pytest.MonkeyPatch.context() as patch,
        asyncio.Runner() as runner,
    ):
        for name in ("HTTP_PROXY", "http_proxy", "LANGSMITH_ENDPOINT"):
            patch.setenv(name, outside.url)
        for name in ("NO_PROXY", "no_proxy"):
            patch.delenv(name, raising=False)
        patch.setenv("LANGSMITH_TRACING", "true")
        patch.setenv("LANGSMITH_API_KEY", "none")
        ran = Lesson(runner)
        ran.outside = outside
        yield ran
        ran.server.close()


def test_nothing_leaves_for_a_proxy_or_a_tracing_service(lesson):
    from langchain_core.tracers.langchain import wait_for_all_tracers
    from langsmith.utils import tracing_is_enabled

    wait_for_all_tracers()
    assert lesson.outside.paths == []
    assert not tracing_is_enabled()
    assert agents.trace("a run").export() is None


@pytest.mark.parametrize("name", ["our loop", *FRAMEWORKS])
def test_every_loop_sends_the_same_assistant(lesson, name):
    lesson.steps(lesson.loops[name], LOOKUP, SHIPPED)
    request = lesson.server.requests[-1]
    assert request["messages"][0]["content"] == lesson.INSTRUCTIONS
    assert "SHIPPED" in request["messages"][-1]["content"]
    assert [tool["function"]["name"] for tool in request["tools"]] == ["get_order_status"]


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_it_is_the_hook_that_stops_each_abnormal_reply(lesson, name):
    for script in lesson.abnormal.values():
        assert lesson.steps(lesson.fixed[name], *script)[1:] == [("raised", "Unfinished")]


def test_the_default_turn_caps_and_the_warning_on_the_way(lesson):
    requests = {}
    with pytest.warns(Warning, match="about to make model request 40 of the 50"):
        for name in FRAMEWORKS:
            lesson.steps(lesson.loops[name], LOOKUP)
            requests[name] = len(lesson.server.requests)
    assert requests == {"pydantic-ai": 50, "Agents SDK": 10, "LangChain": MAX_REQUESTS + 1}
    assert lesson.plain_agent.config["recursion_limit"] == 9_999


def test_what_happens_when_a_tool_raises(lesson, monkeypatch):
    monkeypatch.setattr(lesson.shop_lookup, "handler", lambda order: 1 / 0)
    endings = [lesson.steps(lesson.loops[name], LOOKUP, SHIPPED)[-1] for name in FRAMEWORKS]
    raised = ("raised", "ZeroDivisionError")
    assert endings == [raised, ("returned", SHIPPED.text), raised]


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_the_calls_of_one_reply_run_at_the_same_time(lesson, name, monkeypatch):
    both, met = threading.Barrier(2, timeout=60), []
    respond = lesson.server.respond

    def with_a_second_call(request):
        status, body = respond(request)
        if calls := body["choices"][0]["message"].get("tool_calls"):
            calls.append(calls[0] | {"id": "second"})
        return status, body

    monkeypatch.setattr(lesson.server, "respond", with_a_second_call)
    monkeypatch.setattr(lesson.shop_lookup, "handler", lambda order: met.append(both.wait()))
    lesson.steps(lesson.loops[name], LOOKUP, SHIPPED)
    assert sorted(met) == [0, 1]


def test_pydantic_ai_asks_again_after_an_empty_reply(lesson):
    steps = lesson.steps(lesson.loops["pydantic-ai"], Scripted("stop", ""), SHIPPED)
    assert steps[-1] == ("returned", SHIPPED.text)


def test_the_hint_for_a_missing_stop_reason_works(lesson):
    def hook(context, *, request_context, response):
        stop = (response.provider_details or {}).get("finish_reason")
        lesson.check_reply(stop, response.text, response.tool_calls)
        return response

    ask = lesson.with_pydantic_ai(lesson.Hooks(after_model_request=hook))
    assert lesson.steps(ask, Scripted(None, "Your order"))[-1] == ("raised", "Unfinished")
    assert lesson.steps(ask, LOOKUP, SHIPPED)[-1] == ("returned", SHIPPED.text)


def test_the_agents_sdk_rejects_an_incomplete_reply_of_the_responses_api(lesson):
    text = {"type": "output_text", "text": "Order 1042 has not", "annotations": []}
    output = [{"type": "message", "id": "m", "role": "assistant", "content": [text]}]

    def final_output(status):
        with serving({"body": {"id": "r", "status": status, "output": output}}) as server:
            client = lesson.openai.AsyncOpenAI(
                base_url=server.url, api_key="none", http_client=lesson.http_client()
            )
            agent = agents.Agent("support", model=agents.OpenAIResponsesModel("script", client))
            return lesson.wait(agents.Runner.run(agent, "Where is it?")).final_output

    assert final_output("completed") == text["text"]
    with pytest.raises(agents.ModelBehaviorError, match="incomplete"):
        final_output("incomplete")


def test_only_the_hook_stops_the_experiments_cut_off_replies(lesson):
    [cell] = [each for each in cells("17_frameworks.ipynb") if each.id == "17-experiment-cell"]
    runs = []
    for _, source in versions_of(cell.source):
        exec(source, vars(lesson))
        runs.append(lesson.real)
    brief, warm, german = runs
    assert (brief.status, brief.replies[-1].output_tokens) == ("completed", 31)
    assert warm.replies[-1].calls[0].unreadable_arguments and not german.replies[-1].calls
    for run in (warm, german):
        assert run.reason == "output_limit"
        replies = [lesson.as_scripted(reply) for reply in run.replies]
        for name in FRAMEWORKS:
            assert lesson.steps(lesson.loops[name], *replies)[-1] == ("returned", run.partial_text)
            assert lesson.steps(lesson.fixed[name], *replies)[-1] == ("raised", "Unfinished")


def real_history(lesson, script, *middleware):
    agent = lesson.create_agent(lesson.chat_model, [lesson.get_order_status], middleware=middleware)
    lesson.server.play(*script)
    result = lesson.wait(agent.ainvoke({"messages": [("user", "Where is my order 1042?")]}))
    return [each.model_dump() for each in result["messages"]]


def test_the_exercise_works_on_real_langchain_histories(lesson):
    histories = {name: real_history(lesson, script) for name, script in lesson.abnormal.items()}
    assert {name: ending_from(each).reason for name, each in histories.items()} == {
        "cut off in the text": "output_limit",
        "cut off after a call": "output_limit",
        "filtered, with text": "refusal",
        "filtered, no text": "refusal",
        "empty reply": "empty_reply",
        "missing call": "missing_call",
        "leaked call": None,  # its stop reason is normal, and the task says that it is left out
        "unknown stop": "unknown_stop",
    }
    assert calls_to_review(histories["cut off after a call"]) == ["call_1"]
    assert ending_from(real_history(lesson, [LOOKUP, SHIPPED])).answer == SHIPPED.text
    cap = lesson.middleware.ModelCallLimitMiddleware(run_limit=2)
    assert ending_from(real_history(lesson, [LOOKUP], cap)).reason == "unknown_stop"
