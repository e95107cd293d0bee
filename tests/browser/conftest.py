import os

import pytest
from lab import BROWSERS, find_browser


@pytest.fixture(scope="session")
def browser_found():
    """Skips where there is no browser, unless ORDERSUPPORT_REQUIRE_BROWSER=1."""
    if not find_browser():
        required = os.environ.get("ORDERSUPPORT_REQUIRE_BROWSER") == "1"
        stop = pytest.fail if required else pytest.skip
        stop(f"No browser on PATH. Install one of: {', '.join(BROWSERS)}.")
