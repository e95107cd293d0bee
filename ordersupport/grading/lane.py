"""A lane marks one submission at a time, each in a new process, and kills it from outside."""

import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

import psutil

from ordersupport.grading.sandbox import Sandbox, environment
from ordersupport.grading.student_process import JOB_FILE, Job
from ordersupport.grading.usage import POLL_SECONDS, Usage
from ordersupport.grading.worker import READY

START_SECONDS, END_SECONDS = 300, 2
MAX_REPLY_BYTES = 2_000_000
GONE = b""  # the worker itself has ended


class Stopped(Exception):
    """The student's process ended or was killed. The message completes "It ..."."""


class CannotStart(OSError):
    """No submission could be marked, so this ends the batch."""


class Lane:
    """Forking is for Linux. Elsewhere each submission waits for a new interpreter."""

    def __init__(
        self, sandbox: Sandbox, private: Sequence[Path], fork: bool = sys.platform == "linux"
    ):
        self.sandbox, self.private, self.fork = sandbox, private, fork
        self.is_busy = False  # a student's process is alive
        self.is_cancelled = False
        self._worker: subprocess.Popen[bytes] | None = None
        self._token = b""

    def begin(self, job: Job, files: Mapping[str, bytes]) -> None:
        """Give a new process an empty scratch folder with these files in it."""
        self.end()
        if not (self._worker and self._worker.poll() is None and self._wipe()):
            self._start()
        work = self._scratch / "work"
        work.mkdir()
        for name, content in files.items():
            with suppress(OSError, ValueError):  # a name that this system does not allow
                if (path := (work / name).resolve()).is_relative_to(work):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
        (self._scratch / JOB_FILE).write_bytes(pickle.dumps(job))
        self._token, self.is_busy = job.token.encode(), True
        self._send("\nstart")

    def ask(self, usage: Usage, *request: object) -> Any:
        """Call a method of `Student` in the student's process, within the limits of `usage`."""
        self._send(json.dumps(request))
        while not self.is_cancelled:
            try:
                line = self._heard.get(timeout=POLL_SECONDS)
            except Empty:
                if excess := usage.excess(self._student_processes()):
                    self.close()
                    raise Stopped(f"{excess}, so it was stopped") from None
                continue
            if line in (READY, GONE):
                self._note_end(line)
                raise Stopped("ended the whole process")
            return json.loads(line)
        raise InterruptedError

    def end(self) -> None:
        """Ask the student's process to go, which is quicker than starting a new worker."""
        if self.is_busy:
            self._send('["end"]')
            self._token = b""
            try:
                while (line := self._heard.get(timeout=END_SECONDS)) not in (READY, GONE):
                    pass
                self._note_end(line)
            except Empty:
                self.close()

    def close(self) -> None:
        """Kill the worker and all that it started. `begin` makes another."""
        if worker := self._worker:
            self._worker, self.is_busy = None, False
            for process in _family(worker):
                with suppress(psutil.Error):
                    process.kill()
            worker.wait()
            with suppress(OSError):
                worker.stdin.close()  # type: ignore[union-attr]
            self._folder.cleanup()

    def _start(self) -> None:
        self.close()
        self._folder = tempfile.TemporaryDirectory(
            prefix="ordersupport-", ignore_cleanup_errors=True
        )
        self._scratch = Path(self._folder.name).resolve()
        # Private checks are loaded from copies, which are gone before a student's code runs.
        copies = [
            str(shutil.copyfile(path, self._scratch / f"checks_{number}.py"))
            for number, path in enumerate(self.private)
        ]
        code = "from ordersupport.grading.worker import main; main()"
        self._worker = subprocess.Popen(
            self.sandbox.command(code, self._scratch, "fork" if self.fork else "once", *copies),
            cwd=self._scratch,
            env=environment(self._scratch),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for us, or it would be a student's failed check
        )
        self._heard: SimpleQueue[bytes] = SimpleQueue()
        complaints: deque[bytes] = deque([b"it gave no reason"], maxlen=1)
        Thread(
            target=self._read_replies, args=(self._worker.stdout, self._heard), daemon=True
        ).start()
        Thread(
            target=_read_state, args=(self._worker, self._heard, complaints), daemon=True
        ).start()
        with suppress(Empty):
            if self._heard.get(timeout=START_SECONDS) == READY and self._wipe():
                return
        self.close()
        cause = complaints[0].decode(errors="replace").strip()
        raise CannotStart(
            f"The process that runs checks did not start ({cause}). A file of your own checks "
            "must stand alone. If the sandbox is the cause, use --no-sandbox."
        )

    def _read_replies(self, pipe: IO[bytes], heard: SimpleQueue[bytes]) -> None:
        with pipe:
            while line := pipe.readline(MAX_REPLY_BYTES):
                if (token := self._token) and line.startswith(token):
                    heard.put(line.removeprefix(token))

    def _send(self, line: str) -> None:
        assert self._worker and self._worker.stdin
        with suppress(OSError):  # the end of the process is reported by `_read_state`
            self._worker.stdin.write(f"{line}\n".encode())
            self._worker.stdin.flush()

    def _student_processes(self) -> list[psutil.Process]:
        assert self._worker
        ours = bool(self.sandbox.program) + self.fork  # bubblewrap, and the process that forks
        return _family(self._worker)[ours:]

    def _note_end(self, line: bytes) -> None:
        self._token, self.is_busy = b"", False
        if line == GONE:
            self.close()

    def _wipe(self) -> bool:
        """Whether the scratch folder is now empty. If not, the lane moves to a new one."""
        try:
            for path in self._scratch.iterdir():
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink()
            self._scratch.chmod(0o700)
        except (OSError, RecursionError):
            return False
        return True


def _read_state(
    worker: subprocess.Popen[bytes], heard: SimpleQueue[bytes], complaints: deque[bytes]
) -> None:
    assert worker.stderr
    with worker.stderr:
        for line in worker.stderr:
            if line.strip() == READY.strip():
                heard.put(READY)
            else:
                complaints.append(line)
    worker.wait()
    heard.put(GONE)


def _family(worker: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """The worker, then its descendants. Once it has ended, its id may be somebody else's."""
    with suppress(psutil.Error):
        if worker.poll() is None:
            top = psutil.Process(worker.pid)
            return [top, *top.children(recursive=True)]
    return []
