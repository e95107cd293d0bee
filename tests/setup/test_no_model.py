"""conftest.py hides a tester's own model from every test but the live ones."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROBE = """
import os, pytest

@pytest.mark.live
def test_live():
    assert os.environ["ORDERSUPPORT_LOCAL_MODEL"] == os.environ["ORDERSUPPORT_MODEL_FOLDER"]

def test_other():
    assert "ORDERSUPPORT_LOCAL_MODEL" not in os.environ
    assert os.listdir(os.environ["ORDERSUPPORT_MODEL_FOLDER"]) == []
"""


@pytest.mark.slow
@pytest.mark.parametrize("selection", ["live", "not live"])
def test_only_live_tests_see_an_installed_model(tmp_path, selection):
    shutil.copy(Path(__file__).parents[2] / "conftest.py", tmp_path)
    (tmp_path / "test_probe.py").write_text(PROBE)
    own = dict.fromkeys(["ORDERSUPPORT_LOCAL_MODEL", "ORDERSUPPORT_MODEL_FOLDER"], str(tmp_path))
    environment = os.environ | own | {"PYTHONPATH": str(Path(__file__).parents[1])}  # for a plugin
    command = [sys.executable, "-m", "pytest", "-m", selection]
    assert b"1 passed" in subprocess.check_output(command, cwd=tmp_path, env=environment)
