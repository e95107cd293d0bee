"""The sandbox limits what a student's process can see. It uses bubblewrap where that works."""

import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ordersupport.storage.folders import COURSE_ROOT, PACKAGES, PACKAGES_FOLDER

SYSTEM = ("/usr", "/bin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache", "/nix/store")
PROBE_SECONDS = 120

# This runs inside the sandbox. It must find our libraries, and no file from outside.
PROBE = """
import importlib.util, os, sys
assert importlib.util.find_spec("pydantic"), "the installed libraries are not visible in it"
assert os.getpid() == 1, "it has no processes of its own"
assert not os.path.exists(sys.argv[1]), "it shows files from outside"
assert os.stat(".").st_uid == os.getuid(), "its scratch folder cannot be used"
"""


NO_SANDBOX = """\
No code was run, because there is no sandbox: {why_not}.
Without one, the code in a notebook can read, change and send any file that you can.
To get a sandbox, use Linux with bubblewrap (sudo apt install bubblewrap). On Windows, that can be \
in WSL 2, and on macOS in a virtual machine.
If you trust this code, or this machine has nothing to lose, add --no-sandbox."""


class NoSandbox(OSError):
    """Somebody else's code would have to run with the user's own rights."""


@dataclass(frozen=True)
class Sandbox:
    """`program` is bubblewrap's path. Without it, `why_not` says why there is no sandbox."""

    program: str | None = None
    hidden: Sequence[Path] = ()  # kept out of view even if they lie inside a visible folder
    why_not: str = ""

    def command(self, code: str, scratch: Path, *arguments: str) -> list[str]:
        """The command that runs Python `code` with our import path, and with `scratch` to write."""
        set_path = f"import sys; sys.path[:] = {[*map(str, _import_path())]!r}"
        python = [sys.executable, "-s", "-P", "-c", f"{set_path}\n{code}"]
        if not self.program:
            return [*python, *arguments]
        command = [self.program, "--unshare-all", "--die-with-parent", "--new-session"]
        command += ["--as-pid-1", "--cap-drop", "ALL", "--dev", "/dev"]
        mounts = self._mounts()
        for path, is_shown in mounts:
            if is_shown or not path.is_dir():
                command += ["--ro-bind", str(path) if is_shown else os.devnull, str(path)]
            else:
                command += ["--tmpfs", str(path)]
        command += ["--bind", str(scratch), str(scratch), "--chdir", str(scratch)]
        for path, is_shown in mounts:  # last, because a mount may lie inside a hidden folder
            if not is_shown and path.is_dir():
                command += ["--remount-ro", str(path)]
        return [*command, "--remount-ro", "/dev", "--remount-ro", "/", *python, *arguments]

    @property
    def is_complete(self) -> bool:
        """A path that does not exist yet cannot be hidden. That matters inside a visible folder."""
        shown = {path for path, is_shown in self._mounts() if is_shown}
        return all(
            path.exists() or shown.isdisjoint(path.resolve().parents) for path in self.hidden
        )

    def _mounts(self) -> list[tuple[Path, bool]]:
        """Each path, and whether it is shown. The innermost comes last, so that its rule wins."""
        shown = {*map(Path, SYSTEM), *_python_folders(), *PACKAGES, COURSE_ROOT / "data"}
        shown |= {path.resolve() for path in shown}
        private = (Path.home(), PACKAGES_FOLDER / "solutions", COURSE_ROOT / "solutions")
        hidden = {path.resolve() for path in (*private, *self.hidden) if path.exists()}
        mounts = [(path, True) for path in shown if path.exists()]
        mounts += [(path, False) for path in hidden if shown & set(path.parents)]
        return sorted(mounts, key=lambda mount: (len(mount[0].parts), mount))


def _python_folders() -> set[Path]:
    """The folders of Python and its libraries. A whole prefix could be somebody's home."""
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_exec_prefix)}
    folders = {
        prefix / name for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")
    }
    link = Path(sys.executable)
    while link.is_symlink():  # a virtual environment's python may be a link to a link
        link = Path(os.path.normpath(link.parent / link.readlink()))
        folders |= {link.parent, link.parent.parent / "lib"}
    return folders | {path for path in _import_path() if _holds_libraries(path)}


def _holds_libraries(path: Path) -> bool:
    return path.name in ("site-packages", "dist-packages") or str(path) == site.USER_SITE


def _import_path() -> list[Path]:
    """Python's own folders and installed libraries, but not the folder that we were run from.

    A library may add folders inside site-packages, as pywin32 does.
    """
    prefixes = [Path(each).resolve() for each in (sys.base_prefix, sys.base_exec_prefix)]
    entries = [Path(entry).absolute() for entry in sys.path if entry]
    kept = [
        entry
        for entry in entries
        if any(map(_holds_libraries, (entry, *entry.parents)))
        or any(map(entry.resolve().is_relative_to, prefixes))
    ]
    return kept if PACKAGES_FOLDER in kept else [*kept, PACKAGES_FOLDER]


def environment(scratch: Path) -> dict[str, str]:
    """A worker's environment is an allow-list, so no key gets through, whatever its name."""
    kept = {
        name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ
    }
    homes = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(scratch))
    settings = {
        "PATH": os.defpath,
        "PYTHONHASHSEED": "0",  # an answer that loops over a set gets the same mark each time
        "PYTHONUTF8": "1",
        "MPLBACKEND": "agg",
        "OPENBLAS_NUM_THREADS": "1",
        "PIP_NO_INDEX": "1",  # however a notebook starts pip, it installs nothing
        "PIP_DRY_RUN": "1",
    }
    return kept | homes | settings


def choose_sandbox(hidden: Sequence[Path] = (), wanted: bool = True) -> Sandbox:
    """The sandbox for somebody else's code. Only the user can choose to go without one."""
    if not wanted:
        return Sandbox(why_not="--no-sandbox")
    sandbox = find_sandbox(hidden)
    if not sandbox.program:
        raise NoSandbox(NO_SANDBOX.format(why_not=sandbox.why_not))
    return sandbox


def find_sandbox(hidden: Sequence[Path] = ()) -> Sandbox:
    """Try bubblewrap. It is often installed where the kernel or a container forbids it."""
    if sys.platform != "linux":
        return Sandbox(why_not="bubblewrap runs only on Linux")
    program = shutil.which("bwrap")
    if not program:
        return Sandbox(why_not="bubblewrap is not installed")
    sandbox = Sandbox(program, hidden)
    with tempfile.TemporaryDirectory(prefix="ordersupport-") as name:
        scratch, outside = Path(name).resolve() / "scratch", Path(name).resolve() / "outside"
        scratch.mkdir()
        outside.touch()
        try:
            probe = subprocess.run(
                sandbox.command(PROBE, scratch, str(outside)),
                env=environment(scratch),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PROBE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return Sandbox(why_not=f"bubblewrap did not start: {type(error).__name__}")
    if probe.returncode:
        last_line = probe.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return Sandbox(why_not=f"bubblewrap does not work here: {last_line}")
    return sandbox
