import shutil

import pytest
from browsers import require, require_browser
from playwright.sync_api import expect
from visitor import PATIENCE_SECONDS

from ordersupport_classroom.site.build import build_site

expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 2)


@pytest.fixture(scope="session")
def programs():
    require_browser()
    require(shutil.which("npm"), "Install Node.js for these tests.")


@pytest.fixture(scope="session")
def site(programs, tmp_path_factory):
    """The built site, two folders below a server's root."""
    folder = tmp_path_factory.mktemp("www") / "my school" / "course"
    build_site(folder)
    return folder
