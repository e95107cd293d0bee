"""start.py's decisions, with a stand-in for pip."""

import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "start.py"


@pytest.fixture
def start(tmp_path, monkeypatch):
    """A copy of the script. `calls` are its commands; `pip_fails` makes installing fail."""
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    (tmp_path / "start.py").write_bytes(SCRIPT.read_bytes())
    (tmp_path / "requirements.txt").write_bytes(b"example==1")
    for extra in ("test", "model", "mcp", "frameworks", "sandbox", "embeddings", "web", "site"):
        (tmp_path / f"requirements-{extra}.txt").write_text(f"{extra}==1")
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
    assert len(start.calls) == 4 and start.PYTHON.exists()
    start.PINS.write_bytes(b"example==2")
    start.install()
    assert len(start.calls) == 8


def pins_installed(start):
    return [command[-1] for command in start.calls if "-r" in command]


def test_a_student_gets_no_test_tools_and_a_tester_adds_only_those(start):
    start.install()
    assert pins_installed(start) == ["requirements.txt"]
    (start.VENV / "a package of my own").touch()
    for _ in range(2):
        start.install("test")
    assert pins_installed(start) == ["requirements.txt", "requirements-test.txt"]
    assert (start.VENV / "a package of my own").exists()


def test_new_pins_do_not_take_the_test_tools_away(start):
    start.install("test")
    (start.PYTHON.parent / f"pytest{start.PYTHON.suffix}").touch(0o755)
    start.PINS.write_bytes(b"example==2")
    start.install()
    assert pins_installed(start) == ["requirements.txt", "requirements-test.txt"] * 2


@pytest.mark.parametrize(
    ("command", "added"),
    [
        ("install mcp", ["mcp"]),
        ("install site frameworks", ["frameworks", "site"]),
        (
            "install test",
            ["embeddings", "frameworks", "mcp", "model", "sandbox", "site", "test", "web"],
        ),
    ],
)
def test_an_extra_is_one_command_and_outlives_new_pins(start, monkeypatch, command, added):
    monkeypatch.setattr("sys.argv", ["start.py", *command.split()])
    start.main()
    start.main()
    expected = ["requirements.txt", *(f"requirements-{name}.txt" for name in added)]
    assert pins_installed(start) == expected
    start.PINS.write_bytes(b"example==2")
    start.install()
    assert pins_installed(start) == expected * 2


def test_an_extra_that_fails_to_install_does_not_block_the_lessons(start):
    start.install()
    start.pip_fails = True
    with pytest.raises(SystemExit):
        start.install("frameworks")
    start.install()
    assert pins_installed(start) == ["requirements.txt", "requirements-frameworks.txt"]


@pytest.mark.parametrize(
    ("version", "platform", "folder", "advice"),
    [
        ((3, 15), "linux-x86_64", "w", "Install Python 3.14"),
        ((3, 13), "win-arm64", "w", "(x64)"),
        ((3, 13), "win-amd64", "w" * 100, "Move this folder"),
        ((3, 13), "win-amd64", "w", "network"),
    ],
)
def test_a_failed_install_gives_advice_for_this_computer(start, version, platform, folder, advice):
    start.sys = SimpleNamespace(version_info=version)
    start.sysconfig = SimpleNamespace(get_platform=lambda: platform)
    start.ROOT = Path(folder)
    assert advice in start.advice_for_pins()


def test_the_package_is_found_with_no_pth_file(tmp_path):
    """This .venv has nothing installed, which is how one with a hidden .pth file looks."""
    shutil.copy(SCRIPT, tmp_path)
    venv.create(tmp_path / ".venv", symlinks=os.name != "nt")
    (tmp_path / "ordersupport.py").touch()
    (tmp_path / "kernel.py").write_text(
        "import subprocess, sys\n"
        "subprocess.run([sys.executable, '-c', 'import ordersupport'], cwd='.venv', check=True)"
    )
    command = [sys.executable, "-c", "import start; start.hand_over('kernel')"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, check=True)


def test_an_install_that_did_not_finish_begins_again(start):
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
        (["model", "--stop"], "ordersupport model --stop"),
        (["test", "-k", "loop"], "pytest --numprocesses=3 -k loop"),
    ],
)
def test_what_it_hands_over_to(start, monkeypatch, arguments, expected):
    monkeypatch.setattr("sys.argv", ["start.py", *arguments])
    start.hand_over = lambda *command: start.calls.append(command)
    start.main()
    assert " ".join(start.calls[-1]).startswith(expected)
    assert ("requirements-test.txt" in pins_installed(start)) == ("test" in arguments)


def test_a_mistyped_command_installs_nothing(start, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["start.py", "tset"])
    with pytest.raises(SystemExit, match="2"):
        start.main()
    assert not start.VENV.exists() and "start.py test" in capsys.readouterr().out
