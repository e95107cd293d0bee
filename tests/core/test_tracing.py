from contextlib import suppress

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ordersupport import (
    Assistant,
    Limits,
    Reply,
    ScriptedModel,
    Tool,
    ToolCall,
    asks,
    connect,
    says,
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
    ],
)
def test_a_broken_loop_ends_as_an_error(loop, reason, says):
    run = Assistant(connect("practice"), loop=loop).ask("Hi")
    assert (run.status, run.reason) == ("error", reason)
    assert says in run.message


def test_a_script_that_runs_out_fails_loudly():
    with pytest.raises(ScriptExhausted, match="holds 0"):
        Assistant(ScriptedModel()).ask("Hi")


def test_bad_questions_and_limits_are_refused_by_name():
    assistant = Assistant(connect("practice"))
    earlier = assistant.ask("Where is 1042?")
    for arguments, message in [
        ({"question": " \n"}, "empty"),
        ({"question": "x" * 20_001}, "over 20,000"),
        ({"question": "Hi", "customer_id": "C-9"}, "'C-9'. Choose one of: C-100"),
        ({"question": "Hi", "customer_id": "C-200", "after": earlier}, "belongs to C-100"),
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
