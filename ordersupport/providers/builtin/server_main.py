"""The server's process. server.py runs this file as a script, so it imports nothing of ours.

It holds a lock for as long as it lives, so a second process for the same model ends at once.
"""

import json
import os
import secrets
import signal
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

GRANITE_TEMPLATE = Path(__file__).with_name("granite.jinja")
# Only Granite 3.3's own chat template has these words, so a renamed file is recognised too.
GRANITE_MARK = b"<|start_of_role|>available_tools<|end_of_role|>"
# llama.cpp notices Stop only after a second with no other request, so ours must be rarer.
POLL_SECONDS = 2
METADATA_BYTES = 8_000_000  # Granite's template is within this much of the start of its file


def main(state: Path, model: Path, context_tokens: int, idle_seconds: float) -> None:
    lock = FileLock(state.with_suffix(".lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        return
    details = {"pid": os.getpid(), "model": str(model), "key": secrets.token_urlsafe(32), "port": 0}
    publish(state, details)  # port 0 tells other kernels that the model is loading
    server = load(model, context_tokens, str(details["key"]))
    # llama.cpp's own handlers would stop the server, and leave this process holding the lock.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_DFL)
    port = int(server.listening_address.rpartition(":")[2])
    publish(state, details | {"port": port})
    try:
        wait_until_idle(state, port, str(details["key"]), idle_seconds)
    finally:
        os._exit(0)  # nothing needs saving, and llama.cpp's clean-up waits for open connections


def load(model: Path, context_tokens: int, key: str) -> Any:
    # By default an OpenMP thread spins while it waits for another, which makes the model several
    # times slower whenever another program uses a core.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    import xllamacpp  # only the process that holds the lock pays for this

    settings = xllamacpp.CommonParams()
    settings.model.path = str(model)
    settings.model_alias = {model.stem}  # or each reply would contain the file's whole path
    settings.hostnames, settings.port = ["127.0.0.1"], 0  # the system chooses a free port
    settings.api_keys, settings.ui = [key], False
    # llama.cpp rearranges the weights in memory, so mapping the file would hold them twice.
    settings.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    settings.n_ctx = context_tokens
    settings.n_batch = settings.n_ubatch = 64  # Stop is noticed only between batches of a prompt
    settings.cache_ram_mib = 512  # recent prompts. The default lets them take 8 GB
    settings.verbosity = 2  # warnings and errors
    if is_granite(model):
        settings.chat_template = GRANITE_TEMPLATE.read_text(encoding="utf-8")
    return xllamacpp.Server(settings)


def is_granite(model: Path) -> bool:
    with model.open("rb") as file:
        return model.name.startswith("granite-3.3-") or GRANITE_MARK in file.read(METADATA_BYTES)


def publish(state: Path, details: dict[str, Any]) -> None:
    """Only this user can open the folder. A reader takes half a file to mean "not ready"."""
    state.touch(mode=0o600)
    state.write_text(json.dumps(details), encoding="utf-8")


def wait_until_idle(state: Path, port: int, key: str, idle_seconds: float) -> None:
    """A kernel touches `state` for each request. If the file is deleted, this raises."""
    touched, last_used = state.stat().st_mtime_ns, time.monotonic()
    while time.monotonic() - last_used < idle_seconds:
        time.sleep(POLL_SECONDS)
        previous, touched = touched, state.stat().st_mtime_ns
        if touched != previous or is_working(port, key):
            last_used = time.monotonic()


def is_working(port: int, key: str) -> bool:
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request("GET", "/slots", headers={"authorization": f"Bearer {key}"})
        return any(slot["is_processing"] for slot in json.load(connection.getresponse()))
    finally:
        connection.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
