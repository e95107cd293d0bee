import pytest

from ordersupport.display import background


@pytest.fixture
def no_threads(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(background, "has_threads", lambda: False)
    monkeypatch.setattr("threading.Thread.start", refuse)
    monkeypatch.setattr("ordersupport._runtime.threads.idle", [])
