"""A lane gives one notebook at a time a new process, and watches it from outside."""

import errno
import json
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

import psutil

from ordersupport_classroom.execution.sandbox import Sandbox, environment
from ordersupport_classroom.execution.usage import POLL_SECONDS, TimeLimit, Usage

START_SECONDS = 300
TO_END = TimeLimit(0.5, 1)  # for a process that was asked to end, or interrupted
MAX_REPLY_BYTES = 2_000_000
JANITOR = Path(__file__).with_name("janitor.py")
IMPOSSIBLE_NAME = {errno.EINVAL, errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR}
KILLED = {-9, -15, -1}  # the exit statuses of SIGKILL, SIGTERM and SIGHUP

# Ctrl-C is for the command alone. In a worker it would look like a student's failure.
APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class Stopped(Exception):
    """We killed the student's process for passing a limit. The message completes "It ..."."""


class Died(Exception):
    """The student's process ended unasked. Only a second try shows whose doing that was."""


class OurFailure(Exception):
    """Something went wrong that is not the student's doing, so there must be no mark."""


class CannotStart(OSError):
    """No submission could be marked, so this ends the batch."""


class Lane:
    """Forking is for Linux. Elsewhere each notebook waits for a new interpreter."""

    def __init__(
        self, sandbox: Sandbox, private: Sequence[Path], fork: bool = sys.platform == "linux"
    ):
        self.sandbox, self.private, self.fork = sandbox, private, fork
        self.is_busy = False  # a student's process is alive
        self.is_cancelled = False
        self._janitor: subprocess.Popen[bytes] | None = None
        self._worker: subprocess.Popen[bytes] | None = None

    def begin(self, exercise: str, files: Mapping[str, bytes]) -> None:
        """Start a student's process, in a scratch folder that holds only these files."""
        self.end()
        if not (self._worker and self._wipe()):
            self._start()
        (self._scratch / "work").mkdir()
        for name, content in files.items():
            self._put(name, content)
        self.is_busy = True
        self.ask(TimeLimit(START_SECONDS, START_SECONDS), "begin", exercise)

    def ask(self, limit: TimeLimit, *request: object, interrupt: bool = False) -> Any:
        """Call a method of `Student` in the student's process.

        Past the limit, the process is killed. With `interrupt` it first gets a KeyboardInterrupt,
        as from Jupyter's stop button, and the reply says under "stopped" which limit it passed.
        """
        self._send(request)
        message, excess = self._listen(limit)
        if excess and interrupt and sys.platform != "win32":
            self._signal(self._student_processes()[:1], signal.SIGINT)
            message, _ = self._listen(TO_END)
        if message is None:
            self._kill()
            raise Stopped(excess)
        if "reply" in message:
            return message["reply"] | {"stopped": excess}
        self._note_end(message)
        if message["status"] in KILLED or (self.fork and not self._worker):
            raise OurFailure("its process was killed from outside")
        raise Died

    def end(self) -> None:
        if self.is_busy:
            with suppress(Stopped, Died, OurFailure):
                self.ask(TO_END, "end")

    def confirm_room(self) -> None:
        """Raises OSError if the disk is full, which could be why a check failed."""
        with tempfile.TemporaryFile(dir=self._scratch.parent, buffering=0) as probe:
            probe.write(bytes(4096))

    def close(self) -> None:
        """Have the janitor end the worker and remove its folder. `begin` starts another."""
        janitor, worker = self._janitor, self._worker
        self._janitor, self._worker, self.is_busy = None, None, False
        if janitor:
            janitor.communicate()
        if worker and worker.stdin:
            worker.kill()  # in case the janitor was killed too
            worker.wait()
            with suppress(OSError):
                worker.stdin.close()
        if janitor:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _start(self) -> None:
        self.close()
        self._scratch = Path(tempfile.mkdtemp(prefix="ordersupport-")).resolve()
        self._janitor = subprocess.Popen(
            [sys.executable, "-P", JANITOR, self._scratch],
            stdin=subprocess.PIPE,
            bufsize=0,
            **APART,
        )
        # Private checks are loaded from copies, which are gone before a student's code runs.
        copies = [
            str(shutil.copyfile(path, self._scratch / f"checks_{number}.py"))
            for number, path in enumerate(self.private)
        ]
        token, mode = secrets.token_hex(), "fork" if self.fork else "once"
        code = "from ordersupport_classroom.execution.worker import main; main()"
        self._worker = subprocess.Popen(
            self.sandbox.command(code, self._scratch, token, mode, *copies),
            cwd=self._scratch,
            env=environment(self._scratch),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **APART,
        )
        assert self._janitor.stdin
        self._janitor.stdin.write(b"%d\n" % self._worker.pid)
        self._heard: SimpleQueue[dict[str, Any]] = SimpleQueue()
        arguments = self._worker.stdout, token.encode(), self._heard
        Thread(target=_read_messages, args=arguments, daemon=True).start()
        message, excess = self._listen(TimeLimit(START_SECONDS, START_SECONDS))
        if message and "ready" in message and self._wipe():
            return
        self.close()
        if not (cause := message.get("last_words") if message else f"it {excess}"):
            raise OurFailure("its process was killed while it started")
        raise CannotStart(
            f"The process that runs checks did not start ({cause}). A file of your own checks "
            "must stand alone. If the sandbox is the cause, use --no-sandbox."
        )

    def _listen(self, limit: TimeLimit) -> tuple[dict[str, Any] | None, str]:
        """The next message, or else the limit that was passed while we waited for it."""
        usage = Usage(limit)
        while not self.is_cancelled:
            with suppress(Empty):
                return self._heard.get(timeout=POLL_SECONDS), ""
            if excess := usage.excess(self._student_processes()):
                return None, excess
        raise InterruptedError

    def _send(self, request: object) -> None:
        assert self._worker and self._worker.stdin
        with suppress(OSError):  # the end of the process is heard as a message
            self._worker.stdin.write(f"{json.dumps(request)}\n".encode())
            self._worker.stdin.flush()

    def _kill(self) -> None:
        """Spare the worker if we can, because another takes a second to start."""
        if self.fork:
            self._signal(self._student_processes(), signal.SIGKILL)
            while message := self._listen(TO_END)[0]:
                if "reply" not in message:
                    return self._note_end(message)
        return self.close()

    def _note_end(self, message: dict[str, Any]) -> None:
        self.is_busy = False
        if (worker := self._worker) and "last_words" in message:
            self.close()
            message["status"] = worker.returncode

    def _student_processes(self) -> list[psutil.Process]:
        assert self._worker
        with suppress(psutil.Error):
            top = psutil.Process(self._worker.pid)
            ours = bool(self.sandbox.program) + self.fork  # bubblewrap, and the process that forks
            return [top, *top.children(recursive=True)][ours:]
        return []

    @staticmethod
    def _signal(processes: Sequence[psutil.Process], number: int) -> None:
        for process in processes:
            with suppress(psutil.Error):
                process.send_signal(number)

    def _put(self, name: str, content: bytes) -> None:
        """A notebook that misses a file whose name this system forbids raises an OSError."""
        path = self._scratch / name
        try:
            if path.resolve().is_relative_to(self._scratch):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", errno.EINVAL) not in IMPOSSIBLE_NAME:
                raise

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


def _read_messages(pipe: IO[bytes], token: bytes, heard: SimpleQueue[dict[str, Any]]) -> None:
    """A message is a line that starts with the token. The last one is the worker's own end."""
    last_words = b""
    with pipe:
        while line := pipe.readline(MAX_REPLY_BYTES):
            if line.startswith(token):
                with suppress(ValueError):  # cut short by a kill
                    heard.put(json.loads(line.removeprefix(token)))
            elif line.strip():
                last_words = line.strip()
    heard.put({"last_words": last_words.decode(errors="replace")})
