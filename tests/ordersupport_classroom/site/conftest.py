import os
import shutil

import pytest
from playwright.sync_api import expect
from visitor import PATIENCE_SECONDS, find_browser

from ordersupport_classroom.site.build import build_site

expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 2)


@pytest.fixture(scope="session")
def programs():
    """Skips as the other browser tests do."""
    if not (find_browser() and shutil.which("npm")):
        required = os.environ.get("ORDERSUPPORT_REQUIRE_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)("Install Chromium and Node.js for these tests.")


@pytest.fixture(scope="session")
def site(programs, tmp_path_factory):
    """The built site, two folders below a server's root."""
    folder = tmp_path_factory.mktemp("www") / "my school" / "course"
    build_site(folder)
    return folder
