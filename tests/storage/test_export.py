"""A real process exports to a loopback receiver, which decodes the real protobuf."""

import json
import os
import subprocess
import sys

import pytest
from mock_server import QUESTION, hang, serving
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ordersupport import Assistant, connect
from ordersupport.storage.export import tracer_provider


def ask(**environment):
    command = [sys.executable, "-m", "ordersupport", "ask", QUESTION, "--json"]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize(
    ("name", "path"), [("OTLP_TRACES_ENDPOINT", "/v1/traces"), ("OTEL_EXPORTER_OTLP_ENDPOINT", "/")]
)
def test_the_whole_trace_arrives(name, path):
    with serving({"body": "", "headers": {"content-type": "application/x-protobuf"}}) as viewer:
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


@pytest.mark.parametrize("response", [hang, {"status": 503, "body": ""}, lambda handler: None])
def test_a_viewer_that_is_down_costs_one_warning(response):
    with serving(response) as viewer:
        process = ask(OTLP_TRACES_ENDPOINT=f"{viewer.url}/v1/traces")
    assert json.loads(process.stdout)["status"] == "completed"
    (warning,) = process.stderr.splitlines()
    assert warning.startswith("No trace viewer took the spans")


def test_runs_are_marked_from_the_first_loss_until_the_viewer_is_back():
    taken = {"body": "", "headers": {"content-type": "application/x-protobuf"}}
    marks = []
    with serving({"status": 400, "body": ""}, taken) as viewer:
        provider = tracer_provider(f"{viewer.url}/v1/traces")
        for _ in range(3):
            run = Assistant(connect(), tracer_provider=provider).ask(QUESTION)
            marks.append(run.spans[0].attributes.get("export.failing"))
            provider.force_flush()
    assert marks == [None, True, None]
