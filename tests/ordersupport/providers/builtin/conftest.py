import pytest
from tiny_model import write_tiny_model

from ordersupport.providers.builtin.server import stop_servers


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test has its own downloads and servers."""
    monkeypatch.setenv("ORDERSUPPORT_MODEL_FOLDER", str(tmp_path / "modèles de Zoë"))
    yield tmp_path / "modèles de Zoë"
    monkeypatch.setenv("ORDERSUPPORT_MODEL_FOLDER", str(tmp_path / "modèles de Zoë"))
    stop_servers()


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """The tiny model's file, named as an instructor would name one for a lab."""
    pytest.importorskip("xllamacpp", reason="the extra `model` is not installed")
    path = write_tiny_model(tmp_path / "tiny é.gguf")
    monkeypatch.setenv("ORDERSUPPORT_LOCAL_MODEL", str(path))
    return path
