"""Install the workbook into .venv, then use it.

python start.py [JupyterLab options]     open the first lesson
python start.py model                    download the built-in model, and ask it a question
python start.py test [pytest options]    add the test tools, and run the tests
python start.py test --quick             leave out the browser tests and other slow ones
python start.py install [EXTRA ...]      only install, and add these extras:

    model         the built-in model's server, without the model
    mcp           for lesson 15
    frameworks    for lesson 17
    embeddings    for new texts in lesson 23
    web           for lesson 24
    sandbox       for lesson 22
    site          for building the browser edition
    test          the test tools, and all the extras above
"""

import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)  # every pin has a wheel for these
LONGEST_WINDOWS_FOLDER = 90  # JupyterLab's deepest file then fits in Windows' 260 characters
ROOT = Path(__file__).resolve().parent
PINS = ROOT / "requirements.txt"
EXTRAS = ("model", "mcp", "frameworks", "embeddings", "web", "sandbox", "site", "test")
VENV = ROOT / ".venv"
PYTHON = VENV / "Scripts" / "python.exe" if os.name == "nt" else VENV / "bin" / "python"
STAMP = VENV / "installed-by-start"  # empty until the install has finished
# Wheels only: a missing one is then a clear message, and not a compiler's error.
PIP = "-m pip install --disable-pip-version-check --no-deps --only-binary :all:"
# One process more than there are cores, because a test often waits for a kernel or a browser.
# At most four, so that those fit in memory.
TEST_PROCESSES = min((os.cpu_count() or 1) + 1, 4)
# Compiling every module would add 100 MB. Importing these compiles the ones that get used.
WARM_UP = "bm25s, ipykernel.kernelapp, ipywidgets, jupyterlab.labapp, ordersupport.shop.assistant"


def install(*extras: str) -> None:
    """Bring .venv up to date, and add these extras. It keeps the extras that it already has."""
    wanted = {*extras, *(name for name in EXTRAS if stamp_of(name).exists())}
    if shutil.which("pytest", path=PYTHON.parent):
        wanted.add("test")
    if not is_installed(PINS, STAMP):
        print("Installing into .venv. This takes a few minutes, once.", flush=True)
        if STAMP.exists() or not PYTHON.exists():  # pip cannot fix a half-installed package
            shutil.rmtree(VENV, ignore_errors=True)
            venv.create(VENV, symlinks=os.name != "nt")
        for stamp in (STAMP, *map(stamp_of, wanted)):
            stamp.write_bytes(b"")
        step("-m ensurepip --default-pip", "On Debian or Ubuntu, install the package python3-venv")
        step(f"{PIP} --no-compile -r {PINS.name}", advice_for_pins())
        step(f"{PIP} --no-build-isolation -e .", "Check that this folder is a complete copy")
        step(f'-c "import {WARM_UP}"', "Fix that cause")
        STAMP.write_bytes(fingerprint(PINS))
    for name in sorted(wanted):
        if not is_installed(pins_of(name), stamp_of(name)):
            add_extra(name)


def add_extra(name: str) -> None:
    """The built-in model's download calls this too, from a notebook or from its command."""
    print(f"Adding the extra '{name}' to .venv.", flush=True)
    step(f"{PIP} --force-reinstall -r {pins_of(name).name}", advice_for_pins())
    stamp_of(name).write_bytes(fingerprint(pins_of(name)))


def pins_of(extra: str) -> Path:
    return ROOT / f"requirements-{extra}.txt"


def stamp_of(extra: str) -> Path:
    return VENV / f"{extra}-installed-by-start"


def is_installed(pins: Path, stamp: Path) -> bool:
    return PYTHON.exists() and stamp.exists() and stamp.read_bytes() == fingerprint(pins)


def fingerprint(pins: Path) -> bytes:
    # A virtual environment contains its own path, so one that was moved is out of date too.
    return hashlib.sha256(pins.read_bytes() + os.fsencode(ROOT)).digest()


def step(command: str, advice: str) -> None:
    if subprocess.call([str(PYTHON), *shlex.split(command)], cwd=ROOT):
        sys.exit(f"The install failed; the cause is above. {advice}, then start again.")


def advice_for_pins() -> str:
    """What to do about the most likely reason that pip fails on this computer."""
    platform = sysconfig.get_platform()
    if sys.version_info[:2] > NEWEST_PYTHON:
        return "Some packages may not exist for this Python yet. Install Python {}.{}".format(
            *NEWEST_PYTHON
        )
    if platform in ("win-arm64", "win32"):
        return "Some packages do not exist for this kind of Python. Install the 64-bit (x64) one"
    if platform.startswith("win") and len(str(ROOT)) > LONGEST_WINDOWS_FOLDER:
        return r"Windows limits the length of paths. Move this folder to one like C:\workbook"
    return (
        "If pip found no matching version, install with conda (see docs/students.md). "
        "Otherwise check your network connection and free disk space"
    )


def hand_over(*arguments: str) -> None:
    """Run a module in .venv, with the `ordersupport` command on its PATH."""
    os.chdir(ROOT)
    # The install's .pth file is not enough. Python skips it once macOS marks it as hidden, as it
    # does in a synced folder, and older Pythons on Windows misread an accent in it.
    for name, first in (("PATH", PYTHON.parent), ("PYTHONPATH", ROOT)):
        os.environ[name] = os.pathsep.join(filter(None, [str(first), os.environ.get(name)]))
    command = [str(PYTHON), "-m", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the child to answer
    sys.exit(subprocess.call(command))


def from_this_folder(argument: str) -> str:
    """`hand_over` changes folder, after which a relative path would name another file."""
    return str(Path(argument).absolute()) if Path(argument).is_file() else argument


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"This is Python {sys.version.split()[0]}. Start again with Python 3.11 to 3.14.")
    arguments = sys.argv[1:]
    first = arguments[0] if arguments else "--"
    if first == "install" and set(arguments[1:]) <= set(EXTRAS):
        install(*(EXTRAS if "test" in arguments else arguments[1:]))
    elif first == "model":
        install()  # the command adds its extra, once it has said what the model needs
        hand_over("ordersupport", "model", *map(from_this_folder, arguments[1:]))
    elif first == "test":
        install(*EXTRAS)
        hand_over("pytest", f"--numprocesses={TEST_PROCESSES}", *arguments[1:])
    elif first.startswith("-") and first not in ("-h", "--help"):
        install()
        lesson = "--LabApp.default_url=/lab/tree/notebooks/00_the_whole_system.ipynb"
        # Left to choose, JupyterLab may start a login shell, which would reset PATH.
        shell = f"--ServerApp.terminado_settings=shell_command={os.environ.get('SHELL', 'sh')}"
        hand_over("jupyterlab", lesson, *([] if os.name == "nt" else [shell]), *arguments)
    else:
        print(__doc__)
        sys.exit(0 if first.startswith("-") else 2)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted. Start again to finish the install.")
    except OSError as error:
        sys.exit(f"{error}. Close whatever uses .venv, and check that you may write here.")
