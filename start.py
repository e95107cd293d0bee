"""Set the workbook up in .venv, then use it.

python start.py [JupyterLab options]     open the first lesson
python start.py test [pytest options]    run the tests
python start.py install                  only set up
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
PINS = ROOT / "requirements.txt"
VENV = ROOT / ".venv"
PYTHON = VENV / "Scripts" / "python.exe" if os.name == "nt" else VENV / "bin" / "python"
STAMP = VENV / "installed-by-start"  # empty until an install has finished


def install() -> None:
    # A virtual environment holds its own path, so one that was moved is out of date too.
    wanted = hashlib.sha256(PINS.read_bytes() + os.fsencode(ROOT)).digest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_bytes() == wanted:
        return
    print("Installing into .venv. This takes a few minutes, once.", flush=True)
    if STAMP.exists() or not PYTHON.exists():  # pip cannot mend a half-installed package
        shutil.rmtree(VENV, ignore_errors=True)
        venv.create(VENV, symlinks=os.name != "nt")
    STAMP.write_bytes(b"")
    pip = "pip install --disable-pip-version-check --no-deps"
    for step, advice in (
        ("ensurepip --default-pip", "On Debian or Ubuntu, install the package python3-venv"),
        (f"{pip} -r {PINS.name}", "Check your network connection and free disk space"),
        (f"{pip} --no-build-isolation -e .", "Check that this folder is a whole copy"),
    ):
        if subprocess.call([str(PYTHON), "-m", *step.split()], cwd=ROOT):
            sys.exit(f"The install failed; the cause is above. {advice}, then start again.")
    STAMP.write_bytes(wanted)


def hand_over(*arguments: str) -> None:
    """Run a module in .venv, with the `ordersupport` command on its PATH."""
    os.chdir(ROOT)
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), *os.get_exec_path()])
    command = [str(PYTHON), "-m", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    os.environ["PYTHONPATH"] = str(ROOT)  # older Pythons misread an accent in the installed path
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the child to answer
    sys.exit(subprocess.call(command))


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"This is Python {sys.version.split()[0]}. Start again with Python 3.11 or newer.")
    first = sys.argv[1] if sys.argv[1:] else "--"
    if first in ("-h", "--help") or not (first in ("install", "test") or first.startswith("-")):
        print(__doc__)
        sys.exit(0 if first.startswith("-") else 2)
    install()
    if first == "test":
        hand_over("pytest", *sys.argv[2:])
    elif first != "install":
        lesson = "--LabApp.default_url=/lab/tree/notebooks/00_the_whole_system.ipynb"
        # Left to choose, JupyterLab may start a login shell, which would reset PATH.
        shell = f"--ServerApp.terminado_settings=shell_command={os.environ.get('SHELL', 'sh')}"
        hand_over("jupyterlab", lesson, *([] if os.name == "nt" else [shell]), *sys.argv[1:])


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted. Start again, and the install begins afresh.")
    except OSError as error:
        sys.exit(f"{error}. Close whatever uses .venv, and check that you may write here.")
