"""Spans are exported to a loopback receiver, which decodes the real protobuf."""

import json
import os
import subprocess
import sys
import time

import pytest
from mock_server import QUESTION, hang, serving
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ordersupport import Assistant, connect
from ordersupport.storage import export
from ordersupport.storage.export import default_provider, tracer_provider, traces_endpoint

TAKEN = {"body": "", "headers": {"content-type": "application/x-protobuf"}}


def ask(**environment):
    command = [sys.executable, "-m", "ordersupport", "ask", QUESTION, "--json"]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.fixture
def ask_here(monkeypatch):
    """Asks in this process, with no provider or warning left over from another test."""

    def ask_with(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        tracer_provider.cache_clear()
        export._warn_once.cache_clear()
        run = Assistant(connect()).ask(QUESTION)
        if flush := getattr(default_provider(), "force_flush", None):
            flush()
        return run

    yield ask_with
    tracer_provider.cache_clear()


@pytest.mark.parametrize(
    ("name", "path"), [("OTLP_TRACES_ENDPOINT", "/v1/traces"), ("OTEL_EXPORTER_OTLP_ENDPOINT", "/")]
)
def test_the_whole_trace_arrives(name, path):
    with serving(TAKEN) as viewer:
        process = ask(**{name: viewer.url + path})
    spans = [
        span
        for body in viewer.bodies
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]
    assert set(viewer.paths) == {"/v1/traces"}
    assert [each.name for each in spans] == [
        "assistant.request",
        "model.call",
        "tool.call",
        "model.call",
    ]
    assert {each.trace_id.hex() for each in spans} == {json.loads(process.stdout)["trace_id"]}
    assert process.stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("response", "seconds"),
    [(hang, ""), ({"status": 503, "body": ""}, "0.2"), (lambda handler: None, "0.2")],
)
def test_a_viewer_that_is_down_costs_one_warning(response, seconds):
    with serving(response) as viewer:
        process = ask(
            OTLP_TRACES_ENDPOINT=f"{viewer.url}/v1/traces", OTEL_EXPORTER_OTLP_TIMEOUT=seconds
        )
    assert json.loads(process.stdout)["status"] == "completed"
    (warning,) = process.stderr.splitlines()
    assert warning.startswith("No trace viewer took the spans")


def test_runs_are_marked_from_the_first_loss_until_the_viewer_is_back():
    marks = []
    with serving({"status": 400, "body": ""}, TAKEN) as viewer:
        provider = tracer_provider(f"{viewer.url}/v1/traces")
        for _ in range(3):
            run = Assistant(connect(), tracer_provider=provider).ask(QUESTION)
            marks.append(run.spans[0].attributes.get("export.failing"))
            provider.force_flush()
    assert marks == [None, True, None]


@pytest.mark.parametrize(
    "setting",
    [
        {"OTEL_TRACES_EXPORTER": "none"},
        {"OTEL_SDK_DISABLED": "true"},
        {"OTEL_TRACES_SAMPLER": "always_off"},
    ],
    ids=str,
)
def test_export_can_be_switched_off(setting, ask_here, caplog):
    with serving(TAKEN) as viewer:
        run = ask_here(OTEL_EXPORTER_OTLP_ENDPOINT=viewer.url, **setting)
    assert (viewer.bodies, caplog.text) == ([], "")
    assert int(run.trace_id, 16)


@pytest.mark.slow
def test_the_standard_variables_apply():
    def slowly(handler):
        time.sleep(1.7)  # longer than the default timeout, and than the default wait at exit
        handler.send(**TAKEN)

    with serving(slowly) as viewer:
        process = ask(
            OTEL_EXPORTER_OTLP_ENDPOINT=viewer.url,
            OTEL_EXPORTER_OTLP_TIMEOUT="30",
            OTEL_EXPORTER_OTLP_HEADERS="x-team=blue",
            OTEL_EXPORTER_OTLP_PROTOCOL="http/protobuf",
            OTEL_RESOURCE_ATTRIBUTES="service.name=library",
            OTEL_TRACES_EXPORTER="console, OTLP",
        )
    resource = ExportTraceServiceRequest.FromString(viewer.bodies[0]).resource_spans[0].resource
    assert {each.key: each.value.string_value for each in resource.attributes}[
        "service.name"
    ] == "library"
    assert viewer.headers[0]["x-team"] == "blue"
    assert '"name": "tool.call"' in process.stdout + process.stderr
    assert "No trace viewer" not in process.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "5s"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
    ],
)
def test_a_value_that_we_cannot_use_is_named_once(name, value, ask_here, caplog):
    with serving(TAKEN) as viewer:
        ask_here(OTEL_EXPORTER_OTLP_ENDPOINT=viewer.url, **{name: value})
    assert caplog.text.count(f"{name}={value} is ignored") == 1


def test_grpc_takes_the_endpoint_as_it_is_and_names_the_package_that_it_needs(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.grpc.trace_exporter", None)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with serving(TAKEN) as viewer:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", viewer.url)
        assert traces_endpoint() == viewer.url
        assert Assistant(connect()).ask(QUESTION).status == "completed"
    assert "install opentelemetry-exporter-otlp-proto-grpc" in caplog.text


def test_the_applications_global_provider_is_used_whenever_it_is_set():
    program = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from ordersupport import Assistant, connect

made_before, provider = Assistant(connect()), TracerProvider()
exporter = ConsoleSpanExporter(formatter=lambda span: span.name + " ")
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
made_before.ask("Hello")
Assistant(connect()).ask("Hello")
"""
    names = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert names == ["assistant.request", "model.call"] * 2


def test_the_applications_own_exporter_keeps_its_log(ask_here, caplog):
    with serving({"status": 400, "body": ""}) as viewer:
        ask_here(OTLP_TRACES_ENDPOINT=f"{viewer.url}/v1/traces")
        assert [each.name for each in caplog.records] == ["ordersupport"]
        OTLPSpanExporter(f"{viewer.url}/v1/traces").export([])
    assert caplog.records[-1].name.startswith("opentelemetry.exporter")
