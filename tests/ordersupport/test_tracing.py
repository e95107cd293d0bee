from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest
from opentelemetry import trace as otel
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from ordersupport import (
    Agent,
    Assistant,
    Limits,
    Reply,
    ScriptedModel,
    Tool,
    ToolCall,
    asks,
    completed,
    connect,
    says,
    tool_loop,
    unfinished,
)
from ordersupport.model import ScriptExhausted
from ordersupport.shop.assistant import BadQuestion
from ordersupport.tracing import span


def test_the_provider_gets_real_spans_with_our_attributes_and_gen_ai_ones():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    call = ToolCall("a", "get_order_status", {"orderId": "2001"})
    model = ScriptedModel(Reply("tool_use", "", [call], "stop", 140, 18), says("Not found."))
    run = Assistant(model, tracer_provider=provider).ask("Where is 2001?")
    root, first, tool, second = spans = exporter.get_finished_spans()
    assert [each.name for each in spans] == [each.name for each in run.spans]
    assert {f"{each.context.trace_id:032x}" for each in spans} == {run.trace_id}
    assert {each.parent.span_id for each in spans[1:]} == {root.context.span_id}
    assert root.start_time <= first.end_time <= tool.start_time <= second.end_time <= root.end_time
    assert (root.attributes["customer.id"], root.attributes["run.status"]) == ("C-100", "completed")
    assert first.attributes["model.prompt_tokens"] == 140
    assert first.attributes["gen_ai.usage.output_tokens"] == 18
    assert [each.attributes["model.branch"] for each in (first, second)] == ["run_tools", "answer"]
    assert tool.attributes["tool.outcome"] == "not_authorized"
    assert tool.attributes["tool.arguments"] == '{"orderId": "2001"}'
    assert tool.attributes["gen_ai.operation.name"] == "execute_tool"
    assert all(each.status.is_unset for each in spans)


def test_a_handlers_exception_and_its_own_spans_go_to_the_trace():
    def search() -> str:
        with span("database", {}):
            raise ConnectionError("db-7 is down")

    run = Assistant(
        ScriptedModel(asks(ToolCall("a", "search")), says("Sorry.")), tools=[Tool(search)]
    )
    _, _, tool, database, _ = run.ask("Hi").spans
    assert (tool.error, tool.attributes["error.type"]) == ("db-7 is down", "ConnectionError")
    assert database.parent_id == tool.id


def uncapped(model, toolbox, messages, limits):
    while True:
        with suppress(Exception):
            model.reply(messages)


@pytest.mark.parametrize(
    ("loop", "reason", "says"),
    [
        (uncapped, "runaway", "limits.max_turns"),
        (lambda *_: 1 / 0, "crashed", "ZeroDivisionError"),
        (lambda *_: "Done.", "crashed", "returned str"),
        (lambda *_: completed(says("Done.")), "crashed", "answer is a Reply"),
        (lambda *_: unfinished("refusal", says("No.")), "crashed", "partial_text is a Reply"),
        (lambda *_: unfinished(says("No.")), "crashed", "reason is a Reply"),
    ],
)
def test_a_broken_loop_ends_as_an_error(loop, reason, says):
    run = Assistant(connect("practice"), loop=loop).ask("Hi")
    assert (run.status, run.reason) == ("error", reason)
    assert says in run.message


def test_a_loop_may_end_with_the_run_of_another_agent():
    other = Agent(ScriptedModel(says("From the other.")))
    run = Agent(ScriptedModel(), loop=lambda *_: other.ask("Passed on")).ask("Hi")
    assert (run.status, run.answer, run.question) == ("completed", "From the other.", "Hi")
    assert [each.question for each in run.children] == ["Passed on"]


def test_a_script_that_runs_out_fails_loudly():
    with pytest.raises(ScriptExhausted, match="holds 0"):
        Assistant(ScriptedModel()).ask("Hi")


def test_bad_questions_and_limits_are_refused_by_name():
    assistant = Assistant(connect("practice"))
    earlier = assistant.ask("Where is 1042?")
    with_a_reply = replace(earlier, messages=[*earlier.messages, says("Shipped.")])
    for arguments, message in [
        ({"question": " \n"}, "empty"),
        ({"question": "x" * 20_001}, "over 20,000"),
        ({"question": "Hi", "customer_id": "C-9"}, "'C-9'. Choose one of: C-100"),
        ({"question": "Hi", "customer_id": "C-200", "after": earlier}, "belongs to C-100"),
        ({"question": "Hi", "after": with_a_reply}, "put a Reply in its messages"),
    ]:
        with pytest.raises(BadQuestion, match=message):
            assistant.ask(**arguments)
    with pytest.raises(ValueError, match="max_turns >= 1"):
        Limits(max_turns=0)


def test_a_key_in_an_exception_reaches_no_span_and_no_message():
    key = "sk-planted-0123456789abcdef"

    def stock(item: str) -> str:
        raise ConnectionError(f"GET /stock?key={key} failed")

    def careless_loop(model, toolbox, messages, limits):
        toolbox.execute(ToolCall("a", "stock", {"item": "hat"}))

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    assistant = Assistant(
        ScriptedModel(), loop=careless_loop, tools=[Tool(stock)], tracer_provider=provider
    )
    run = assistant.ask("Any hats?")
    exported = [each.status.description for each in exporter.get_finished_spans()]
    for text in (run.message, *(each.error for each in run.spans), *exported):
        assert text.endswith("GET /stock?key=[redacted] failed")


def collecting(**options):
    provider, exporter = TracerProvider(**options), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, provider.get_tracer("test"), exporter


def calling(handler, **options):
    model = ScriptedModel(asks(ToolCall("a", "search")), says("Done."))
    return Agent(model, [Tool(handler, name="search")], **options)


def parents(exporter):
    spans = exporter.get_finished_spans()
    assert len({each.context.trace_id for each in spans}) == 1
    names = {each.context.span_id: each.name for each in spans}
    return {each.name: each.parent and names[each.parent.span_id] for each in spans}


@pytest.mark.parametrize("is_async", [False, True])
def test_a_run_joins_the_callers_trace_and_a_tools_spans_join_the_run(is_async):
    provider, tracer, exporter = collecting()

    def search() -> str:
        with tracer.start_as_current_span("database"), span("parse", {}):
            return "found"

    async def search_later() -> str:
        return search()

    with tracer.start_as_current_span("web request") as request:
        run = calling(search_later if is_async else search, tracer_provider=provider).ask("Hi")
        assert otel.get_current_span() is request
    assert parents(exporter) == {
        "web request": None,
        "assistant.request": "web request",
        "model.call": "assistant.request",
        "tool.call": "assistant.request",
        "database": "tool.call",
        "parse": "database",
    }
    assert run.trace_id == f"{request.get_span_context().trace_id:032x}"
    assert run.spans[0].parent_id is None  # the run's own record is a whole tree


def test_an_agent_with_no_provider_still_passes_the_trace_on():
    _, tracer, exporter = collecting()

    def search() -> str:
        with tracer.start_as_current_span("database"):
            return "found"

    with tracer.start_as_current_span("web request"):
        run = calling(search).ask("Hi")
    database, request = exporter.get_finished_spans()
    assert database.context.trace_id == request.context.trace_id == int(run.trace_id, 16)
    assert database.parent.span_id == int(run.spans_named("tool.call")[0].id, 16)


def test_a_loops_own_threads_stay_in_the_trace():
    provider, _, exporter = collecting()

    def threaded(model, toolbox, messages, limits):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(tool_loop, model, toolbox, messages, limits).result()

    calling(lambda: "found", loop=threaded, tracer_provider=provider).ask("Hi")
    assert parents(exporter)["tool.call"] == "assistant.request"


def test_an_agent_inside_a_tool_is_part_of_the_trace_and_keeps_its_own_text():
    provider, _, exporter = collecting()
    inner, pieces = Agent(ScriptedModel(says("Private.")), tracer_provider=provider), []
    outer = calling(lambda: inner.ask("Hi").answer, tracer_provider=provider)
    run = outer.ask("Hi", on_text=pieces.append)
    inner_root = exporter.get_finished_spans()[0]
    assert inner_root.parent.span_id == int(run.spans_named("tool.call")[0].id, 16)
    assert pieces == ["Done."]


def test_a_run_that_is_not_sampled_keeps_its_own_record():
    provider, _, exporter = collecting(sampler=ALWAYS_OFF)
    run = calling(lambda: "found", tracer_provider=provider).ask("Hi")
    assert (len({each.id for each in run.spans}), exporter.get_finished_spans()) == (4, ())


def test_span_decorates_a_function_and_does_nothing_outside_a_run():
    @span("parse", {"parse.outcome": "ok"})
    def search() -> str:
        return str(otel.get_current_span().get_span_context().is_valid)

    assert search() == "False"
    assert len(calling(search).ask("Hi").spans_named("parse")) == 1
