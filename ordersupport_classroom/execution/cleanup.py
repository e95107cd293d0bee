"""This program ends one worker with all that it started, and removes its scratch folder.

It reads the worker's process id from its input, and acts when that input closes. The system closes
the pipe however the grader ends, so even a grader that is killed leaves nothing behind.
"""

import os
import shutil
import signal
import stat
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def main(scratch: Path) -> None:
    with suppress(ValueError, psutil.Error):  # no worker was started, or it has already ended
        worker = psutil.Process(int(sys.stdin.readline()))
        sys.stdin.read()
        _kill_with_descendants(worker)
    for parent, folders, _ in os.walk(scratch):  # a notebook may have made a folder read-only
        for path in (Path(parent, name) for name in folders):
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(scratch, ignore_errors=True)


def _kill_with_descendants(worker: psutil.Process) -> None:
    processes = []
    with suppress(psutil.Error):
        processes = [worker, *worker.children(recursive=True)]
    if sys.platform != "win32":  # the group also holds those whose parent has ended
        with suppress(OSError):
            os.killpg(worker.pid, signal.SIGKILL)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    if sys.platform == "win32":  # Windows cannot remove a folder while a process is in it
        psutil.wait_procs(processes, timeout=5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
