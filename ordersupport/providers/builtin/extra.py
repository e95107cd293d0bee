"""The extra `model`: llama.cpp's server, and the client that downloads from Hugging Face."""

import subprocess
import sys
import sysconfig
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from ordersupport.providers.builtin.errors import SetupError
from ordersupport.storage.folders import PACKAGES_FOLDER

REQUIREMENTS = ("huggingface-hub>=2.8,<3", "xllamacpp>=2026.10.11549")  # as in pyproject.toml
PLATFORMS = ("win-amd64", "macosx", "linux-x86_64")
NO_WHEEL = (
    "The built-in model's server is not available for this kind of computer, "
    "so use Ollama for a live model, as docs/models.md explains."
)


def is_present() -> bool:
    return all(find_spec(name) for name in ("xllamacpp", "huggingface_hub"))


def has_wheel() -> bool:
    return sysconfig.get_platform().startswith(PLATFORMS)


def command() -> str:
    """The command that sets up the model for this installation. A workspace has no start.py."""
    has_start = _was_installed_by_start() and Path.cwd().is_relative_to(PACKAGES_FOLDER)
    return "python start.py model" if has_start else "ordersupport model"


def _was_installed_by_start() -> bool:
    stamp = Path(sys.prefix, "installed-by-start")
    return stamp.exists() and (PACKAGES_FOLDER / "start.py").exists()


def add() -> None:
    """Install the extra into the Python that is running."""
    if not has_wheel():
        raise SetupError(NO_WHEEL)
    if _was_installed_by_start():  # start.py has the pins, and keeps the extra in later installs
        arguments = ["-c", "import start; start.add_extra('model')"]
    else:
        options = ["--disable-pip-version-check", "--only-binary", ":all:"]
        arguments = ["-m", "pip", "install", *options, *REQUIREMENTS]
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=PACKAGES_FOLDER,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    invalidate_caches()
    if result.returncode:
        raise SetupError(f"The model's server could not be installed. {_advice(result.stderr)}")
    if not is_present():  # pip made a folder that this process did not know at its start
        raise SetupError("The model's server is installed. Restart Python, and then try again.")


def _advice(pip_errors: str) -> str:
    by_hand = " ".join(f'"{each}"' for each in REQUIREMENTS)
    if "No space left" in pip_errors or "not enough space" in pip_errors:
        return "The disk is full. Free some space, and try again."
    if "Retrying" in pip_errors:
        return "pip cannot reach its index. Check your network connection, and try again."
    if "No matching distribution" in pip_errors:
        return f"pip found no build that it can use. {NO_WHEEL}"
    lines = pip_errors.strip().splitlines() or ["pip gave no reason"]
    cause = next((line for line in lines if line.lower().startswith("error")), lines[-1])
    return f"{cause.rstrip('.')}. Ask whoever manages this Python to install {by_hand}."
