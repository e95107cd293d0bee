import os

import pytest
from lab import BROWSERS, PATIENCE_SECONDS, find_browser, jupyter_lab
from playwright.sync_api import expect, sync_playwright

from ordersupport_classroom.syllabus import make_workspace

expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 2)


@pytest.fixture(scope="session")
def browser_found():
    """Skips where there is no browser, unless ORDERSUPPORT_REQUIRE_BROWSER=1."""
    if not find_browser():
        required = os.environ.get("ORDERSUPPORT_REQUIRE_BROWSER") == "1"
        stop = pytest.fail if required else pytest.skip
        stop(f"No browser on PATH. Install one of: {', '.join(BROWSERS)}.")


@pytest.fixture(scope="module")
def chromium(browser_found):
    """A browser for pages that need no JupyterLab. Beside `lab`, use `lab.browser` instead."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A student's workspace."""
    folder = tmp_path_factory.mktemp("workspace")
    make_workspace(folder)
    return folder


@pytest.fixture(scope="module")
def served(browser_found, folder):
    with jupyter_lab(folder) as lab:
        yield lab


@pytest.fixture
def lab(served):
    """JupyterLab on `folder`. A test's pages are closed after it."""
    yield served
    for context in served.browser.contexts:
        context.close()
