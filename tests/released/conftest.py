"""The files of earlier releases. Never edit the zips: README.md says where each came from."""

import shutil
from pathlib import Path

import pytest

from ordersupport.storage.folders import WORKSPACE_MARKER

HERE = Path(__file__).parent


@pytest.fixture
def stored(tmp_path):
    """What a user of 1.1.0 stored."""
    shutil.unpack_archive(HERE / "stored_by_1.1.0.zip", tmp_path / "stored")
    return tmp_path / "stored"


@pytest.fixture
def workspace(tmp_path, stored):
    """The course of 1.1.0 in a folder of its own, where lessons read that release's data/."""
    shutil.unpack_archive(HERE / "course_of_1.1.0.zip", tmp_path / "workspace")
    shutil.copy(stored / "workspace.json", tmp_path / "workspace" / WORKSPACE_MARKER)
    return tmp_path / "workspace"
