"""start.py's decisions, with a stand-in for pip."""

import importlib.util
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "start.py"


@pytest.fixture
def start(tmp_path):
    """A copy of the script. `calls` are its commands; `pip_fails` makes installing fail."""
    (tmp_path / "start.py").write_bytes(SCRIPT.read_bytes())
    (tmp_path / "requirements.txt").write_bytes(b"example==1")
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.calls, module.pip_fails = [], False

    def call(command, cwd):
        module.calls.append(command)
        return module.pip_fails and "-r" in command

    module.subprocess = SimpleNamespace(call=call)
    return module


def test_it_installs_again_only_when_the_pins_change(start):
    start.install()
    start.install()
    assert len(start.calls) == 3 and start.PYTHON.exists()
    start.PINS.write_bytes(b"example==2")
    start.install()
    assert len(start.calls) == 6


def test_an_install_that_did_not_finish_begins_afresh(start):
    start.pip_fails = True
    with pytest.raises(SystemExit, match="network"):
        start.install()
    (start.VENV / "half a package").touch()
    start.pip_fails = False
    start.install()
    assert not (start.VENV / "half a package").exists() and start.STAMP.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "jupyterlab --LabApp.default_url=/lab/tree/notebooks/00_the_whole_system.ipynb"),
        (["test", "-k", "loop"], "pytest -k loop"),
    ],
)
def test_what_it_hands_over_to(start, monkeypatch, arguments, expected):
    monkeypatch.setattr("sys.argv", ["start.py", *arguments])
    start.hand_over = lambda *command: start.calls.append(command)
    start.main()
    assert " ".join(start.calls[-1]).startswith(expected)


def test_a_mistyped_command_installs_nothing(start, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["start.py", "tset"])
    with pytest.raises(SystemExit, match="2"):
        start.main()
    assert not start.VENV.exists() and "start.py test" in capsys.readouterr().out
