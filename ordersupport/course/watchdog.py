"""The watchdog stops an endless answer at its own line, and leaves the kernel usable.

It counts the lines that the student's code runs. That needs no thread, so it works in a browser,
and the count is the same on a busy machine as on an idle one.
"""

import dis
import linecache
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from time import process_time
from traceback import walk_stack, walk_tb
from types import CodeType, FrameType
from typing import Any, NoReturn

from ordersupport.course.clock import Clock
from ordersupport.storage.folders import PACKAGES

STEPS_PER_SECOND = 2_000_000  # of a check's `cpu_seconds`, where nothing sets fewer
LAST_STEPS = 300  # watched before stopping, to find the loop that does not end
UNTRACED_SECONDS = 0.01  # of CPU, after which a quick run is traced like any other
WALL_SECONDS = 10  # for code that waits

# All that is left of `while True: pass` on one line. Python 3.11 reports no line for it.
_JUMP_TO_ITSELF = bytes([dis.opmap["JUMP_BACKWARD"], 1])
_LIBRARIES = tuple(f"{folder}{os.sep}" for folder in (*PACKAGES, Path(os.__file__).parent))


class Stop(BaseException):
    """This ends an answer. It is no Exception, so the answer's `except Exception` lets it pass."""

    line = ""


def is_students(names: Mapping[str, Any]) -> bool:
    """Whether these globals are a notebook's or a script's, and not a library's."""
    file = str(names.get("__file__") or "")
    return not (file.startswith(_LIBRARIES) or f"-packages{os.sep}" in file)


def line_of(error: BaseException) -> str:
    """The student's line at which `error` was raised, or at which the answer was stopped."""
    if isinstance(error, Stop):
        return error.line
    return _first_own_line(reversed(list(walk_tb(error.__traceback__))))


def stop_answer(stop: Stop | None = None) -> NoReturn:
    """End the answer from inside a model or a tool, even if it catches every exception."""
    stop = stop or Stop()
    stop.line = stop.line or _first_own_line(walk_stack(sys._getframe()))
    if Watchdog.active:
        Watchdog.active.stop = stop
        Watchdog.active.begin_tracing()
    raise stop


class Watchdog:
    active: "Watchdog | None" = None

    def __init__(self, cpu_seconds: float) -> None:
        self.cpu_seconds = cpu_seconds
        self.clock = Clock(is_students, stop_answer)
        self.stop: Stop | None = None
        self.library_calls: dict[int, CodeType] = {}  # the code that has run, by its id
        self._own: dict[int, bool] = {}
        self._steps_left = 0
        self._cpu_limit = 0.0
        self._has_signals = self._is_untraced = False
        self._last_lines: list[tuple[FrameType, int]] = []
        self._trace_line = self._on_line  # Python 3.11 does not keep a running tracer alive

    @contextmanager
    def watching(self) -> Iterator[None]:
        outer, for_threads = Watchdog.active, threading.gettrace()
        Watchdog.active = self
        threading.settrace(_on_call_in_thread)
        self.restart_cpu_limit()
        self._has_signals = sys.platform not in ("win32", "emscripten") and _on_main_thread()
        try:
            with self.clock.installed(), self._timers() if self._has_signals else nullcontext():
                yield
        finally:
            threading.settrace(for_threads)
            Watchdog.active = outer

    def run(self, work: Callable[[], object], steps: int = 0, quick: bool = False) -> None:
        """Run `work` for at most this many lines. Raises Stop if it had to be stopped.

        Tracing doubles the cost, so a `quick` run is traced only once it proves to be long.
        """
        outer_steps = self._steps_left
        self._steps_left = steps or int(self.cpu_seconds * STEPS_PER_SECOND)
        self.clock.reset()
        outer = sys.gettrace()
        self._is_untraced = quick = quick and self._has_signals
        sys.settrace(None if quick else self._on_call)
        try:
            if quick:
                signal.setitimer(signal.ITIMER_VIRTUAL, UNTRACED_SECONDS)
            work()
        finally:
            self._is_untraced = False
            sys.settrace(outer)
            self._steps_left = outer_steps
            stop, self.stop, self._last_lines = self.stop, None, []
        if stop:
            raise stop

    def begin_tracing(self, *_: object) -> None:
        """Start to trace a quick run that is already under way."""
        if self._is_untraced and _on_main_thread():
            self._is_untraced = False
            for frame, _line in walk_stack(sys._getframe()):
                if frame.f_code is Watchdog.run.__code__:
                    break
                frame.f_trace = self._on_call(frame, "call", None)
            sys.settrace(self._on_call)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Turn tracing off, so that a judge's own work is faster. `run` still traces inside it."""
        outer = sys.gettrace()
        sys.settrace(None)
        try:
            yield
        finally:
            sys.settrace(outer)

    def restart_cpu_limit(self) -> None:
        self._cpu_limit = process_time() + self.cpu_seconds

    @contextmanager
    def _timers(self) -> Iterator[None]:
        """Code that waits for a lock or for input runs no lines. Only a signal can interrupt it."""
        tick, waited, cpu = WALL_SECONDS / 10, 0, process_time()

        def on_tick(*_: object) -> None:
            nonlocal waited, cpu
            waited += process_time() - cpu < tick / 50  # slow work on a busy machine is not waiting
            cpu = process_time()
            if waited >= 10 or cpu > self._cpu_limit + 1:
                stop_answer()

        on_alarm = signal.signal(signal.SIGALRM, on_tick)
        on_cpu_alarm = signal.signal(signal.SIGVTALRM, self.begin_tracing)
        outer_timer = signal.setitimer(signal.ITIMER_REAL, tick, tick)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_REAL, *outer_timer)
            signal.signal(signal.SIGVTALRM, on_cpu_alarm)
            signal.signal(signal.SIGALRM, on_alarm)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        names = frame.f_globals
        own = self._own.get(id(names))
        if own is None:
            own = self._own[id(names)] = is_students(names)
            if own:
                self.clock.install_in(names)
        code = frame.f_code
        if own:
            if _JUMP_TO_ITSELF in code.co_code:
                frame.f_trace_opcodes = True
            return self._trace_line
        self.library_calls[id(code)] = code
        return None

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        if event in ("line", "opcode"):
            self._steps_left -= 1
            if self.stop or self._steps_left < 0 or not self._steps_left % 256:
                self._stop_if_due(frame)
        return self._trace_line

    def _stop_if_due(self, frame: FrameType) -> None:
        if not self.stop:
            out_of_time = process_time() > self._cpu_limit
            if self._steps_left < 0 or out_of_time:
                self._last_lines.append((frame, frame.f_lineno))
            if len(self._last_lines) < LAST_STEPS and not out_of_time:
                return
            # The first line of the outermost function that is still running is the loop's own.
            outermost = min(self._last_lines, key=lambda at: (len([*walk_stack(at[0])]), at[1]))
            self.stop = Stop()
            self.stop.line = _first_own_line([outermost])
        if Watchdog.active is self:
            frame.f_trace = _TracingRestorer(self, frame)
            raise self.stop


class _TracingRestorer:
    """Python turns tracing off when a tracer raises, and then drops the frame's tracer: this.

    Tracing is turned on again at that moment, so an `except:` that catches the Stop is itself
    stopped on its first line.
    """

    def __init__(self, watchdog: Watchdog, frame: FrameType) -> None:
        self.watchdog, self.frame = watchdog, frame

    def __call__(self, *_: object) -> None: ...

    def __del__(self) -> None:
        sys.settrace(self.watchdog._on_call)
        self.frame.f_trace = self.watchdog._trace_line


def _on_call_in_thread(frame: FrameType, event: str, argument: object) -> Any:
    """A thread that an answer starts can outlive the check, and must not be stopped after it."""
    return Watchdog.active and Watchdog.active._on_call(frame, event, argument)


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _first_own_line(places: Iterable[tuple[FrameType, int]]) -> str:
    for frame, number in places:
        code = frame.f_code
        if code is Watchdog.run.__code__:  # whatever lies beyond it is the check's caller
            break
        if is_students(frame.f_globals):
            source = linecache.getline(code.co_filename, number).strip()
            return f"{code.co_name}, line {number}: {source}"
    return ""
