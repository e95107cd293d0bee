"""Settings for every test and notebook."""

import os
import tempfile

from xdist.scheduler import LoadScopeScheduling

pytest_plugins = ["suggested_changes"]

SETTING_PREFIXES = ("OPENAI_", "ANTHROPIC_", "OTEL_", "OTLP_", "ORDERSUPPORT_RECORD")
MODEL_PREFIXES = ("OLLAMA_", "ORDERSUPPORT_LOCAL_")
# The tests in each of these folders share something that is slow to build.
KEPT_TOGETHER = ("tests/ordersupport_classroom/site/", "tests/browser/")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out slow and browser tests.")


def pytest_collection_modifyitems(config, items):
    """Slow files go first, so that no process is left to finish one alone at the end."""
    slow = {item for item in items if is_slow(item)}
    if config.option.quick:
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]
    else:
        slow_files = {item.path for item in slow}
        items.sort(key=lambda item: (not folder_kept(item.nodeid), item.path not in slow_files))


def folder_kept(nodeid):
    return next(filter(nodeid.startswith, KEPT_TOGETHER), None)


class KeepingTogether(LoadScopeScheduling):
    """Each process has its own session fixtures, so tests that share one go to the same process."""

    def _split_scope(self, nodeid):
        return folder_kept(nodeid) or super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return KeepingTogether(config, log) if config.option.dist == "loadscope" else None


def is_slow(item):
    marked = item.get_closest_marker("slow") or item.get_closest_marker("browser")
    if item.path.suffix == ".ipynb":
        return marked or is_a_slow_notebook(item.parent)
    return marked or "site" in getattr(item, "fixturenames", ())


def is_a_slow_notebook(file):
    """Quick tests run exercises and solutions with no kernel. A server takes seconds to start."""
    tags = (tag for cell in file.nb.cells for tag in cell.metadata.get("tags", []))
    return file.path.parent.name != "notebooks" or "needs-process" in tags


def pytest_configure(config):
    """Keep the tester's own keys, viewer and models out of the tests."""
    live = config.option.markexpr.strip() == "live"
    for name in list(os.environ):
        if name.startswith(SETTING_PREFIXES) or (name.startswith(MODEL_PREFIXES) and not live):
            del os.environ[name]
    if not live:  # an empty folder, so that the built-in model is not installed
        folder = tempfile.TemporaryDirectory(prefix="no-model-", ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["ORDERSUPPORT_MODEL_FOLDER"] = folder.name
    # Without cached bytecode, each kernel and command would compile its libraries again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collectstart(collector):
    """Each HTML view has a text twin, and nbval compares that: the HTML holds pictures."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
