"""Finds and starts Chromium, for every test that needs a browser."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# The headless shell is Chromium without its windows and menus, which cost CPU at each new page.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
OPTIONS = (
    "--disable-gpu",  # a simulated GPU is slower than none
    "--disable-features=AutofillServerCommunication",  # Chromium's own request to another host
)


def find_browser():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def require(program, advice):
    """Skip the test if `program` was not found. With ORDERSUPPORT_REQUIRE_BROWSER=1, fail it."""
    if not program:
        is_required = os.environ.get("ORDERSUPPORT_REQUIRE_BROWSER") == "1"
        (pytest.fail if is_required else pytest.skip)(advice)


def require_browser():
    require(find_browser(), f"No browser on PATH. Install one of: {', '.join(BROWSERS)}.")


@contextmanager
def running_chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=OPTIONS)
