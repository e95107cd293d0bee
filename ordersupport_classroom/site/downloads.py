"""Gets the pinned files through the user's own pip and npm, once, and keeps them in a cache."""

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.utils import canonicalize_name

from ordersupport.storage.redaction import without_credentials

PINS: dict[str, dict[str, str]] = tomllib.loads(
    Path(__file__).with_name("pins.toml").read_text(encoding="utf-8")
)
PIP = "-m pip download --disable-pip-version-check --no-deps --only-binary :all:"
PYTHON, PLATFORM = "3.14", "pyemscripten_2026_0_wasm32"  # those of the pinned Pyodide
# MarkupSafe has no pure wheel. It runs as pure Python where its C module does not load.
OTHER_PLATFORM = {"markupsafe": "win_amd64"}
QUOTED_LINES = 6


def fetch(cache: Path, report: Callable[[str], object]) -> dict[str, Path]:
    """The archive of each pin, by its name. With a full cache, neither pip nor npm is run."""
    versions = {name: version for group in PINS.values() for name, version in group.items()}
    folders = {name: cache / f"{name}-{version}" for name, version in versions.items()}
    missing = [name for name, folder in folders.items() if not any(folder.glob("*"))]
    if missing:
        report(f"Downloading {len(missing)} packages into {cache}. Later builds reuse them.")
        cache.mkdir(parents=True, exist_ok=True)
    for name in (name for name in missing if name in PINS["npm"]):
        spec = f"{name}@{versions[name]}"
        command = [program("npm"), "pack", "--loglevel=error", spec, "--pack-destination"]
        _download(command, f"npm could not download {spec}", cache, {name: folders[name]})
    by_platform: dict[str, list[str]] = {}
    for name in (name for name in missing if name not in PINS["npm"]):
        by_platform.setdefault(OTHER_PLATFORM.get(name, PLATFORM), []).append(name)
    for platform, names in by_platform.items():
        target = [f"--python-version={PYTHON}", f"--platform={platform}"]
        specs = [f"{name}=={versions[name]}" for name in names]
        command = [sys.executable, *PIP.split(), *target, *specs, "--dest"]
        _download(command, "pip could not download a wheel", cache, {n: folders[n] for n in names})
    return {name: next(folder.glob("*")) for name, folder in folders.items()}


def program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise FileNotFoundError(f"The build needs {name}, which is not on PATH. Install Node.js.")


def run(command: list[str], failure: str, advice: str, cwd: Path | None = None) -> None:
    """Run a program quietly. If it fails, the error quotes the end of what it said."""
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        lines = (done.stderr.strip() or done.stdout).splitlines()[-QUOTED_LINES:]
        quote = "".join(f"\n  {without_credentials(line)[:300]}" for line in lines)
        raise OSError(f"{failure}:{quote}\n{advice}")


def _download(command: list[str], failure: str, cache: Path, folders: dict[str, Path]) -> None:
    """A file enters the cache only when it is whole."""
    with TemporaryDirectory(dir=cache, prefix=".download-") as draft:
        advice = "Check your network connection and that tool's settings, and run this again."
        run([*command, draft], failure, advice)
        for path in list(Path(draft).iterdir()):
            folder = folders[canonicalize_name(path.name.partition("-")[0])]
            folder.mkdir(exist_ok=True)
            path.replace(folder / path.name)
