"""The tracer provider, which also sends spans to a viewer when an OTLP endpoint is set."""

import atexit
import logging
import os
from collections.abc import Sequence
from functools import cache
from threading import Event, Thread

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

from ordersupport.storage.redaction import without_credentials

EXIT_WAIT_SECONDS = 1.5  # the longest that a viewer may hold up the program's exit

log = logging.getLogger("ordersupport")
_exporters: dict[object, "WarnOnceExporter"] = {}  # by provider


def traces_endpoint() -> str | None:
    """Our own setting, else OpenTelemetry's two standard ones."""
    for name in ("OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        if endpoint := os.environ.get(name, "").strip():
            return endpoint
    root = os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "").strip()
    return f"{root.rstrip('/')}/v1/traces" if root else None


@cache
def tracer_provider(endpoint: str | None = None) -> TracerProvider:
    """One provider for each endpoint. Never the global one, which can be set only once."""
    name = os.environ.get("OTEL_SERVICE_NAME", "ordersupport")
    provider = TracerProvider(
        resource=Resource.create({"service.name": name}), shutdown_on_exit=False
    )
    if endpoint:
        exporter = _exporters[provider] = WarnOnceExporter(endpoint)
        # Batches leave from a background thread, so no answer ever waits for the viewer.
        provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=500))
        _send_the_rest_at_exit(provider, exporter)
    return provider


def is_failing(provider: object) -> bool:
    """Whether the last spans that this provider sent were lost. Only a later run can record it."""
    return provider in _exporters and _exporters[provider].failing


class WarnOnceExporter(SpanExporter):
    """The official OTLP/HTTP exporter, with one warning in place of one for every attempt."""

    def __init__(self, endpoint: str) -> None:
        # Imported here: protobuf is slow to load, and most runs export nothing.
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        logging.getLogger("opentelemetry.exporter").setLevel(logging.CRITICAL)
        logging.getLogger("opentelemetry.sdk._shared_internal").setLevel(logging.CRITICAL)
        self.endpoint = endpoint
        self.exporter = OTLPSpanExporter(endpoint, timeout=1)
        self.failing = self.warned = False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = SpanExportResult.FAILURE
        try:
            result = self.exporter.export(spans)
        finally:
            self.failing = result is not SpanExportResult.SUCCESS
            if self.failing:
                self.warn()
        return result

    def warn(self) -> None:
        if not self.warned:
            self.warned = True
            log.warning(
                "No trace viewer took the spans at %s. Answers are not affected. "
                "Start the viewer, or unset the OTLP endpoint.",
                without_credentials(self.endpoint),
            )

    def shutdown(self) -> None:
        self.exporter.shutdown()  # type: ignore[no-untyped-call]


def _send_the_rest_at_exit(provider: TracerProvider, exporter: WarnOnceExporter) -> None:
    """The SDK's own exit hook would wait up to 30 s for a viewer that hangs."""
    exiting = Event()

    def send() -> None:
        exiting.wait()
        provider.shutdown()

    def wait_briefly() -> None:
        exiting.set()
        sender.join(EXIT_WAIT_SECONDS)
        if sender.is_alive():
            exporter.warn()

    sender = Thread(target=send, daemon=True)
    sender.start()  # now, because Python 3.12 starts no thread once it is exiting
    atexit.register(wait_briefly)
