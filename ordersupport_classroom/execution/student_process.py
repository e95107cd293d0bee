"""The one place where a student's code runs: a cell or a check at a time, as the lane asks."""

import asyncio
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from json import dumps, loads
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakSet

from IPython.core.error import StdinNotImplementedError, UsageError

from ordersupport import course
from ordersupport._runtime.threads import idle
from ordersupport.course import checking
from ordersupport.course.exercise import Exercise, is_blank
from ordersupport.course.handin import read_side_files
from ordersupport.course.runner import run_check
from ordersupport_classroom.execution.shell import MarkingShell

MAX_WRITTEN_CHARACTERS = 50_000
MAX_PAUSES = 200  # a cell may call `check` in a loop
# A cell that raises one of these may well run on the student's own machine.
LACKS = (ImportError, OSError, EOFError, MemoryError, StdinNotImplementedError, UsageError)
LOOPBACK = ("127.0.0.1", "::1", "localhost", None)

# The lane's own limits are lower. These hold between its looks.
BACKSTOPS = {"RLIMIT_DATA": 3 * 10**9, "RLIMIT_FSIZE": 50 * 10**6, "RLIMIT_CORE": 0}

Reply = dict[str, Any]


class Channel:
    """The way back to the lane, which ignores every line that lacks the token."""

    def __init__(self, token: str) -> None:
        self._token, self._pipe = token, os.fdopen(os.dup(1), "wb")

    def say(self, message: Reply) -> None:
        self._pipe.write(f"\n{self._token}{dumps(message)}\n".encode())
        self._pipe.flush()


class LazyReport:
    """What `check` returns here. It does the work only for a notebook that reads the report."""

    def __init__(self, make: Callable[[], checking.Report]) -> None:
        self._make = make

    @cached_property
    def _report(self) -> checking.Report:
        return self._make()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._report, name)

    def __repr__(self) -> str:
        return repr(self._report)


class Student:
    def __init__(self, exercise: Exercise, shell: MarkingShell, channel: Channel) -> None:
        self._exercise, self._shell, self._channel = exercise, shell, channel
        self._requests = os.fdopen(os.dup(0), "rb")
        self._folder = Path("work").resolve()
        self._given: dict[str, Any] = {}  # to the `check` call in which the cell is paused
        self._pauses, self._is_in_cell = 0, False
        _confine(self._folder, exercise)
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        signal.signal(signal.SIGINT, self._interrupt)
        self._real_check = checking.check
        course.check = checking.check = self._pause_for_check  # type: ignore[assignment]

    def serve(self) -> NoReturn:
        self._answer_requests({})
        self.end()

    def run(self, source: str, is_forgiving: bool) -> Reply:
        """Run one cell. The reply says what it raised, and what it did to the notebook's names."""
        names = self._shell.user_ns
        before = {name: value for name, value in names.items() if not name.startswith("_")}
        self._shell.is_forgiving, self._is_in_cell = is_forgiving, True
        try:
            error = self._loop.run_until_complete(self._shell.run_as_kernel(source))
        except BaseException as escaped:  # such as an interrupt during an `await`
            error = escaped
        self._is_in_cell = False
        changed = {name for name in before if names.get(name, self) is not before[name]}
        return {
            "error": _in_words(error)[:300] if error else "",
            "is_lack": isinstance(error, LACKS),
            "defines": [
                name
                for name in self._exercise.answer_names
                if name in changed or (name in names and name not in before)
            ],
            "changes": bool(changed),
            "texts": self._texts(),
        }

    def check(
        self, index: int, seed: int, share: float, files: dict[str, str] | None, explain: bool
    ) -> Reply:
        """Run one check on the answers as they stand. Without `files`, on those in the folder."""
        check = self._exercise.checks[index]
        check = replace(check, cpu_seconds=check.cpu_seconds * share)
        if files is None:
            files = read_side_files(self._exercise, self._folder / self._exercise.name)
        names = self._shell.user_ns | self._given
        answers = {name: names[name] for name in check.needs if name in names}
        threads = threading.active_count() - len(idle)
        result = run_check(self._exercise, check, answers, seed, files, explain)
        left_running = threading.active_count() - len(idle) > threads
        return {"result": result.as_json(), "left_running": left_running}

    def end(self) -> NoReturn:
        os._exit(0)  # without waiting for the student's threads

    def _answer_requests(self, first_reply: Reply) -> None:
        self._channel.say({"reply": first_reply})
        for line in self._requests:
            action, *arguments = loads(line)
            if action == "resume":
                return
            self._channel.say({"reply": getattr(self, action)(*arguments)})
        self.end()

    def _pause_for_check(self, *which: Any, seed: int = 0, **answers: Any) -> LazyReport:
        """Stands in for `check`. The lane may run checks at this point, and then lets us go on."""
        is_main = threading.current_thread() is threading.main_thread()
        if self._is_in_cell and is_main and self._pauses < MAX_PAUSES:
            self._pauses += 1
            self._is_in_cell, self._given = False, answers
            self._answer_requests({"given": list(answers), "seed": seed, "texts": self._texts()})
            self._is_in_cell, self._given = True, {}
        return LazyReport(lambda: self._real_check(*which, seed=seed, **answers))

    def _texts(self) -> dict[str, str]:
        names = self._shell.user_ns | self._given
        found = {each.name: names.get(each.name) for each in self._exercise.written}
        return {
            name: text[:MAX_WRITTEN_CHARACTERS].encode(errors="replace").decode()
            for name, text in found.items()
            if isinstance(text, str) and not is_blank(text)
        }

    def _interrupt(self, *_: object) -> None:
        if self._is_in_cell:  # else it has just ended by itself
            raise KeyboardInterrupt


def _in_words(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        line = (error.text or "").strip()
        return f"a syntax error in line {error.lineno} ({error.msg}: {line[:200]})"
    return f"{type(error).__name__}: {error}"


def _confine(folder: Path, exercise: Exercise) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):  # printing reaches nobody, and input() fails at once
        os.dup2(nowhere, standard)
    os.chdir(folder)
    side_folders = {(folder / exercise.name / name).parent for name in exercise.side_files}
    libraries = next((at for at, path in enumerate(sys.path) if path.endswith("-packages")), 0)
    sys.path.insert(libraries, "")  # where a kernel has the notebook's folder
    sys.path += map(str, sorted(side_folders))
    sys.dont_write_bytecode = True
    sys.addaudithook(_network_guard())
    if sys.platform != "win32":
        import resource

        for name, value in BACKSTOPS.items():
            with suppress(ValueError, OSError):  # it is already lower, or macOS lacks it
                resource.setrlimit(getattr(resource, name), (value, value))


def _network_guard() -> Callable[[str, tuple[Any, ...]], None]:
    """Keeps a forgotten `connect("ollama")` from a live model, even where there is no sandbox.

    The process may connect to itself, as every asyncio event loop does on Windows.
    """
    own: WeakSet[socket.socket] = WeakSet()

    def is_own(address: Any) -> bool:
        bound = [each.getsockname() for each in own if each.fileno() >= 0]
        if isinstance(address, tuple):
            return address[0] in LOOPBACK and address[1] in (each[1] for each in bound if each)
        return address in bound

    def guard(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.bind" and isinstance(arguments[0], socket.socket):
            own.add(arguments[0])
        elif (event == "socket.connect" and not is_own(arguments[1])) or (
            event == "socket.getaddrinfo" and arguments[0] not in LOOPBACK
        ):
            raise ConnectionRefusedError("There is no network while work is marked.")

    return guard
