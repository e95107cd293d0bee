"""Settings for every test and notebook."""

import os

SETTING_PREFIXES = ("OPENAI_", "ANTHROPIC_", "OTEL_", "OTLP_", "ORDERSUPPORT_RECORD")


def pytest_configure(config):
    """Keep the tester's own keys, viewer and model server out of the tests."""
    live = config.option.markexpr.strip() == "live"
    for name in list(os.environ):
        if name.startswith(SETTING_PREFIXES) or (name.startswith("OLLAMA_") and not live):
            del os.environ[name]


def pytest_collectstart(collector):
    """Each HTML view has a text twin, and nbval compares that: the HTML holds pictures."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
