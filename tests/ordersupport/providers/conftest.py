import pytest

from ordersupport.providers import retries


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each wait before a retry. Nobody really waits."""
    seconds = []
    monkeypatch.setattr(retries, "sleep", lambda wait, listener: seconds.append(wait))
    return seconds
