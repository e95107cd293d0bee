"""Finding, starting and stopping this user's servers. There is one for each model in use.

A server describes itself in a state file, which only this user can read, because it has the key.
"""

import hashlib
import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

import psutil

from ordersupport.providers.builtin import extra
from ordersupport.providers.builtin.errors import SetupError
from ordersupport.providers.builtin.files import FOLDER_VARIABLE, ModelFile, model_folder
from ordersupport.providers.builtin.resources import check_memory_to_start

IDLE_VARIABLE = "ORDERSUPPORT_LOCAL_IDLE_SECONDS"
IDLE_SECONDS = 600
START_SECONDS = 600  # a whole class may be reading one file from a network drive
POLL_SECONDS = 0.05
WINDOWS_ILLEGAL_INSTRUCTION = 0xC000001D

SCRIPT = Path(__file__).with_name("server_main.py")
_SERVER_CODE = SCRIPT.read_bytes() + SCRIPT.with_name("granite.jinja").read_bytes()


@dataclass(frozen=True)
class Server:
    pid: int
    model: str
    port: int  # 0 while the model loads
    key: str = field(repr=False)


def server_for(model: ModelFile, context_tokens: int, check: Callable[[], object]) -> Server:
    """The server of an installed model, started if need be. `check` may raise to end the wait."""
    state, gives_up_at = _state_file(model.path, context_tokens), time.monotonic() + START_SECONDS
    process = None
    while not ((server := _running(state)) and server.port):
        if process and process.returncode:
            raise SetupError(_why_it_failed(process.returncode, model, state.with_suffix(".log")))
        # Our process ends with 0 if another kernel's came first. That one may have died since.
        if server is None and (process is None or process.returncode == 0):
            process = _start(model, context_tokens, state)
        if time.monotonic() > gives_up_at:
            advice = f"Run `{extra.command()} --stop`, and try again."
            raise SetupError(f"The model did not load in {START_SECONDS} s. {advice}")
        check()
        time.sleep(POLL_SECONDS)
    with suppress(FileNotFoundError):
        os.utime(state)  # tells the server that it is in use
    return server


def running_servers() -> list[Server]:
    return [server for state in state_folder().glob("*.json") if (server := _running(state))]


def stop_servers(model: Path | None = None) -> int:
    """End this user's servers, or only those of one model, and say how many there were."""
    servers = [each for each in running_servers() if model in (None, Path(each.model))]
    for server in servers:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(server.pid)
            process.kill()  # it has nothing to save
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(POLL_SECONDS)
    return len(servers)


def state_folder() -> Path:
    # The computers of a lab may share one home folder.
    return model_folder() / "servers" / socket.gethostname().partition(".")[0]


def _state_file(model: Path, context_tokens: int) -> Path:
    """A replaced model, or an upgrade of this package, gets a new server."""
    status = model.stat()
    identity = (str(model.resolve()), status.st_size, status.st_mtime_ns, context_tokens)
    digest = hashlib.sha256(ascii(identity).encode() + _SERVER_CODE).hexdigest()
    return state_folder() / f"{digest[:16]}.json"


def _running(state: Path) -> Server | None:
    """A dead server's process id may be reused, so the process must also name the state file."""
    try:
        server = Server(**json.loads(state.read_bytes()))
        arguments = psutil.Process(server.pid).cmdline()
    except (OSError, ValueError, TypeError, psutil.Error):
        return None
    return server if any(each.endswith(state.name) for each in arguments) else None


def _start(model: ModelFile, context_tokens: int, state: Path) -> "subprocess.Popen[bytes]":
    _check_format(model)
    check_memory_to_start(model.path.stat().st_size)
    arguments = (SCRIPT, state, model.path, context_tokens, _idle_seconds())
    # Apart from this kernel's terminal, so that interrupting one notebook does not end it for all.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        _make_private(state.parent)
        with state.with_suffix(".log").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=state.anchor,  # Windows cannot delete or rename a program's working folder
                start_new_session=True,
                creationflags=flags,
            )
    except OSError as error:
        advice = f"Set {FOLDER_VARIABLE} to a folder of your own, on a disk with free space."
        raise SetupError(f"The model's server cannot start ({error}). {advice}") from None
    Thread(target=process.wait, daemon=True).start()  # sets `returncode` when the process ends
    return process


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":  # there, a user's own folders are private already
        folder.chmod(0o700)
        if folder.stat().st_uid != os.getuid() or folder.stat().st_mode & 0o077:
            raise PermissionError(f"other users could read its key in {folder}")


def _idle_seconds() -> float:
    text = os.environ.get(IDLE_VARIABLE, "").strip()
    with suppress(ValueError):
        if 1 <= (seconds := float(text or IDLE_SECONDS)) < math.inf:
            return seconds
    raise SetupError(f"{IDLE_VARIABLE} is {text!r}. Give a number from 1, or unset it.")


def _check_format(model: ModelFile) -> None:
    try:
        with model.path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
    except OSError as error:
        advice = "Ask its owner to let you read it."
        raise SetupError(f"Cannot read {model.path} ({error.strerror}). {advice}") from None
    if not is_gguf:
        raise SetupError(f"{model.path} is damaged, or is not a GGUF file. {_repair(model)}")


def _repair(model: ModelFile) -> str:
    if model.source is None:
        return "Copy it again, or name another file."
    return f"To check it and download it again, run `{extra.command()} {model.location}`."


def _why_it_failed(status: int, model: ModelFile, log: Path) -> str:
    written = log.read_text(encoding="utf-8", errors="replace")
    if status in (-signal.SIGILL, WINDOWS_ILLEGAL_INSTRUCTION):
        return f"This processor lacks instructions that llama.cpp uses. {extra.NO_WHEEL}"
    if status == -9 or "failed to allocate" in written or "bad_alloc" in written:
        cause = "It was stopped, or ran out of memory. Close other programs, and try again."
    elif "libgomp" in written and "ImportError" in written:
        cause = "It needs the system's OpenMP library. On Debian or Ubuntu, install libgomp1."
    elif "DLL load failed" in written:
        cause = "It needs Microsoft's Visual C++ Redistributable (x64). Install that."
    elif "ImportError" in written or "ModuleNotFoundError" in written:
        cause = "The package xllamacpp does not load on this computer. Install it again."
    else:
        cause = f"The file is damaged, or llama.cpp does not know its kind. {_repair(model)}"
    return f"{model.name} did not load. {cause} The server's log is {log}"
