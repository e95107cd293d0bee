"""The grader's side of a worker: it starts the worker, sends it requests and enforces limits."""

import errno
import json
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any, get_args

import psutil
from pydantic import TypeAdapter

from ordersupport_classroom.execution.limits import (
    OUT_OF_MEMORY,
    ResourceMonitor,
    StopCause,
    TimeLimit,
)
from ordersupport_classroom.execution.protocol import Ready, StudentProcessEnded, WorkerMessage
from ordersupport_classroom.execution.sandbox import Sandbox, environment
from ordersupport_classroom.intake.work import Work

WORKER_CODE = """
import gc; gc.disable()
from ordersupport_classroom.execution.worker_main import main; main()
"""
NOTEBOOK_SEED = 0
TIME_TO_START = TimeLimit(300, 300, poll_seconds=0.5)
TIME_TO_END = TimeLimit(0.5, 1)  # for a process that was asked to end, or interrupted
MAX_MESSAGE_BYTES = 2_000_000
MESSAGE_READERS = {each.__name__: TypeAdapter(each) for each in get_args(WorkerMessage)}
BAD_FILE_NAME = {errno.EINVAL, errno.ENAMETOOLONG, errno.EEXIST, errno.ENOTDIR, errno.EISDIR}
KILLED = {-9, -15, -1}  # the exit statuses of SIGKILL, SIGTERM and SIGHUP

# Ctrl-C is for the grader alone. In a worker it would look like a student's failure.
OWN_PROCESS_GROUP: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    OWN_PROCESS_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


@dataclass
class ProcessLost(Exception):
    """The student's process ended by itself, or we killed it for passing a limit."""

    cause: StopCause


class OurFailure(Exception):
    """Something went wrong that is not the student's doing, so there must be no mark."""


class CannotStart(OSError):
    """No worker can start, so no submission can be marked."""


@dataclass(frozen=True)
class WorkerEnded:
    last_output: str  # its last line that was no message, such as the end of a traceback


class WorkerProcess:
    """A worker runs one notebook at a time, each in a new process.

    On Linux it forks that process. Elsewhere the worker is that process, so each notebook waits
    for a new interpreter.
    """

    def __init__(
        self, sandbox: Sandbox, private: Sequence[Path], forks: bool = sys.platform == "linux"
    ):
        self.sandbox, self.private, self.forks = sandbox, private, forks
        self.is_busy = False  # a student's process is alive
        self.is_cancelled = False
        self._cleanup: subprocess.Popen[bytes] | None = None
        self._worker: subprocess.Popen[bytes] | None = None

    def begin(self, work: Work, seed: int) -> None:
        """Start a student's process, in a scratch folder that holds only the work's files."""
        self.end()
        if not self._worker or (self._is_ready and not self._empty_scratch()):
            self.launch()
        if not self._is_ready:
            self._wait_until_ready()
        (self._scratch / "work").mkdir()
        for name, content in work.on_disk.items():
            self._write_file(name, content)
        self.is_busy, name = True, work.exercise.name
        # A lost point is tried with the notebook's seed too. Preparing that pays only in a class.
        seeds = {seed, NOTEBOOK_SEED} if self._prepared[name] else {seed}
        new, self._prepared[name] = seeds - self._prepared[name], seeds | self._prepared[name]
        modules = work.starter.modules if new else {}
        self.ask(TIME_TO_START, "begin", name, sorted(new), modules)

    def ask(
        self, limit: TimeLimit, *request: object, interrupt: bool = False
    ) -> tuple[WorkerMessage, StopCause | None]:
        """Call a method of `StudentProcess`. Past the limit, kill it and raise ProcessLost.

        With `interrupt`, the process first gets a KeyboardInterrupt, as from Jupyter's stop
        button. If it then replies, the reply is returned with the limit that was passed.
        """
        self._send(request)
        message = self._receive(limit)
        passed = message if isinstance(message, StopCause) else None
        if passed and interrupt and sys.platform != "win32":
            _send_signal(self._student_processes()[:1], signal.SIGINT)
            message = self._receive(TIME_TO_END)
        if isinstance(message, StopCause):
            self._kill()
            raise ProcessLost(passed or message)
        if not isinstance(message, StudentProcessEnded | WorkerEnded):
            return message, passed
        status = self._record_end(message)
        if status in KILLED or (self.forks and not self._worker):
            raise OurFailure("its process was killed from outside")
        raise ProcessLost(StopCause.MEMORY if status == OUT_OF_MEMORY else StopCause.EXIT)

    def end(self) -> None:
        """End the student's process, if there is one."""
        if self.is_busy:
            with suppress(ProcessLost, OurFailure):
                self.ask(TIME_TO_END, "end")

    def require_disk_space(self) -> None:
        """Raise OSError if the disk is full, which could be why a check failed."""
        with tempfile.TemporaryFile(dir=self._scratch.parent, buffering=0) as probe:
            probe.write(bytes(4096))

    def close(self) -> None:
        """End the worker and remove its folder. `begin` starts another."""
        cleanup, worker = self._cleanup, self._worker
        self._cleanup, self._worker, self.is_busy = None, None, False
        if cleanup:
            cleanup.communicate()
        if worker and worker.stdin:
            worker.kill()  # in case the cleanup process was killed too
            worker.wait()
            with suppress(OSError):
                worker.stdin.close()
        if cleanup:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def launch(self) -> None:
        """Start the worker, without waiting for it. It must not outlive the calling thread."""
        self.close()
        self._is_ready = False
        self._prepared: dict[str, set[int]] = defaultdict(set)  # the seeds, by exercise
        self._scratch = Path(tempfile.mkdtemp(prefix="ordersupport-")).resolve()
        self._cleanup = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("cleanup.py"), self._scratch],
            stdin=subprocess.PIPE,
            bufsize=0,
            **OWN_PROCESS_GROUP,
        )
        # Private checks are loaded from copies, which are gone before a student's code runs.
        copies = [
            str(shutil.copyfile(path, self._scratch / f"checks_{number}.py"))
            for number, path in enumerate(self.private)
        ]
        token, mode = secrets.token_hex(), "fork" if self.forks else "once"
        self._worker = subprocess.Popen(
            self.sandbox.command(WORKER_CODE, self._scratch, token, mode, *copies),
            cwd=self._scratch,
            env=environment(self._scratch),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **OWN_PROCESS_GROUP,
        )
        assert self._cleanup.stdin
        self._cleanup.stdin.write(b"%d\n" % self._worker.pid)
        self._received: SimpleQueue[list[Any] | WorkerEnded] = SimpleQueue()
        arguments = self._worker.stdout, token.encode(), self._received
        Thread(target=_read_messages, args=arguments, daemon=True).start()

    def _wait_until_ready(self) -> None:
        message = self._receive(TIME_TO_START)
        if isinstance(message, Ready) and self._empty_scratch():
            self._is_ready = True
            return
        self.close()
        if isinstance(message, StopCause):
            cause = f"it {message.value}"
        elif isinstance(message, WorkerEnded) and message.last_output:
            cause = message.last_output
        else:
            raise OurFailure("its process was killed while it started")
        raise CannotStart(
            f"The process that runs checks did not start ({cause}). A file of your own checks "
            "must stand alone. If the sandbox is the cause, use --no-sandbox."
        )

    def _receive(self, limit: TimeLimit) -> WorkerMessage | WorkerEnded | StopCause:
        """Wait for the next message. If a limit is passed first, return that limit."""
        monitor = ResourceMonitor(limit)
        while not self.is_cancelled:
            with suppress(Empty):
                received = self._received.get(timeout=limit.poll_seconds)
                return received if isinstance(received, WorkerEnded) else _message_from(*received)
            if passed := monitor.poll(self._student_processes()):
                return passed
        raise InterruptedError

    def _send(self, request: object) -> None:
        assert self._worker and self._worker.stdin
        with suppress(OSError):  # `_receive` reports that the process has ended
            self._worker.stdin.write(f"{json.dumps(request)}\n".encode())
            self._worker.stdin.flush()

    def _kill(self) -> None:
        """Kill the student's process. Keep the worker if we can: another is slow to start."""
        if self.forks:
            _send_signal(self._student_processes(), signal.SIGKILL)
            while not isinstance(message := self._receive(TIME_TO_END), StopCause):
                if isinstance(message, StudentProcessEnded | WorkerEnded):
                    self._record_end(message)
                    return
        self.close()

    def _record_end(self, ended: StudentProcessEnded | WorkerEnded) -> int:
        """Record that a process has ended, and return its exit status."""
        self.is_busy = False
        if isinstance(ended, StudentProcessEnded):
            return ended.status
        worker = self._worker
        assert worker
        self.close()
        return worker.returncode

    def _student_processes(self) -> list[psutil.Process]:
        assert self._worker
        with suppress(psutil.Error):
            top = psutil.Process(self._worker.pid)
            ours = bool(self.sandbox.program) + self.forks  # bubblewrap, and the worker
            return [top, *top.children(recursive=True)][ours:]
        return []

    def _write_file(self, name: str, content: bytes) -> None:
        """A name that this system forbids is skipped. A cell that needs the file then fails."""
        path = self._scratch / name
        try:
            if path.resolve().is_relative_to(self._scratch):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", errno.EINVAL) not in BAD_FILE_NAME:
                raise

    def _empty_scratch(self) -> bool:
        """Delete all that is in the scratch folder. Returns whether that worked."""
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


def _send_signal(processes: Sequence[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _read_messages(
    pipe: IO[bytes], token: bytes, received: SimpleQueue[list[Any] | WorkerEnded]
) -> None:
    last_output = b""
    with pipe:
        while line := pipe.readline(MAX_MESSAGE_BYTES):
            if line.startswith(token):
                with suppress(ValueError):  # the line was cut short by a kill
                    received.put(json.loads(line.removeprefix(token)))
            elif line.strip():
                last_output = line.strip()
    received.put(WorkerEnded(last_output.decode(errors="replace")))


def _message_from(class_name: str, fields: object) -> WorkerMessage:
    message: WorkerMessage = MESSAGE_READERS[class_name].validate_python(fields)
    return message
