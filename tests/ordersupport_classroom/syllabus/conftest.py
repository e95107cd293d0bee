import pytest
from own_course import write_course


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


@pytest.fixture
def mine(tmp_path):
    return write_course(tmp_path / "mine")
