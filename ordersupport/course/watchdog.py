"""The watchdog stops an endless answer at its own line, and leaves the kernel usable.

It counts the lines that the student's code runs. That needs no thread, so it works in a browser,
and the count is the same on every machine. Clocks are only for what runs few lines: long calls
into C, and waiting.
"""

import dis
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import Context
from pathlib import Path
from time import process_time
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any, NoReturn, TypeVar

from ordersupport._runtime import threads
from ordersupport.course.clock import Clock
from ordersupport.storage.folders import PACKAGES

LAST_STEPS = 300  # watched before stopping, to find the loop that does not end
WALL_SECONDS = 10  # for code that waits
TICKS = 40  # in that time

# All that is left of `while True: pass` on one line. Python 3.11 reports no line for it.
_JUMP_TO_ITSELF = bytes([dis.opmap["JUMP_BACKWARD"], 1])
_LIBRARIES = tuple(f"{folder}{os.sep}" for folder in (*PACKAGES, Path(os.__file__).parent))

T = TypeVar("T")
Position = tuple[FrameType, int]  # with a line's number
Observer = Callable[[FrameType, str, Any], object]


class Stop(BaseException):
    """This ends an answer. It is no Exception, so the answer's `except Exception` lets it pass."""

    position: Position | None = None


class TimedOut(Stop):
    """A clock ended the answer, so another run might not."""


def is_students(names: Mapping[str, Any]) -> bool:
    """Whether these globals are a notebook's or a script's, and not a library's."""
    file = str(names.get("__file__") or "")
    return not (file.startswith(_LIBRARIES) or f"-packages{os.sep}" in file)


def own_positions(positions: Iterable[Position]) -> Iterator[Position]:
    """Those that are in the student's code. The innermost comes first."""
    for frame, number in positions:
        if frame.f_code is Watchdog.run.__code__:  # whatever lies beyond it is the check's caller
            break
        if is_students(frame.f_globals):
            yield frame, number


def stop_answer(stop: Stop | None = None) -> NoReturn:
    """End the answer from inside a model or a tool, even if it catches every exception."""
    stop = stop or Stop()
    stop.position = stop.position or next(own_positions(walk_stack(sys._getframe())), None)
    if Watchdog.active:
        Watchdog.active.stop = stop
        Watchdog.active.resume_tracing()
    raise stop


class CpuLimit:
    """A limit on CPU time that allows for a slow computer, and for a pause."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.restart()

    def restart(self) -> None:
        self._spent, self._allowed, self._last_reading = 0.0, self.seconds, process_time()

    def is_passed(self) -> bool:
        # A browser's `process_time` goes on while its tab is paused, so no one gap counts in full.
        before, self._last_reading = self._last_reading, process_time()
        self._spent += min(self._last_reading - before, self._allowed / 4)
        if self._spent > self._allowed:
            start = process_time()
            sum(range(1_000_000))  # 15 ms on the computer that the limits were chosen on
            self._allowed = self.seconds * max(1, (process_time() - start) / 0.015)
        return self._spent > self._allowed


class Watchdog:
    active: "Watchdog | None" = None

    def __init__(self, cpu_seconds: float, is_live: bool = False) -> None:
        """A live answer has the real clock, and may wait for a real model."""
        self.cpu_limit, self.is_live = CpuLimit(cpu_seconds), is_live
        self.clock = Clock(lambda names: not is_live and is_students(names), stop_answer)
        self.stop: Stop | None = None
        self.observer: Observer | None = None  # sees each event in the student's code
        self.library_calls: dict[int, CodeType] = {}  # the code that has run, by its id
        self.raised: deque[BaseException] = deque(maxlen=20)  # in the student's code, latest last
        self._own: dict[int, bool] = {}
        self._steps_left = self._steps_run = 0
        self._is_paused = True  # until a run starts
        self._last_lines: list[Position] = []
        self._trace_line = self._on_line  # Python 3.11 does not keep a running tracer alive

    @contextmanager
    def watching(self) -> Iterator[None]:
        _trace_idle_threads()
        outer, for_threads = Watchdog.active, threading.gettrace()
        Watchdog.active = self
        threading.settrace(_on_call_in_thread)
        self.cpu_limit.restart()
        has_signals = sys.platform not in ("win32", "emscripten") and _on_main_thread()
        try:
            with self.clock.installed(), self._timers() if has_signals else nullcontext():
                yield
        finally:
            threading.settrace(for_threads)
            Watchdog.active = outer

    def run(self, work: Callable[[], T], steps: int) -> T:
        """Run `work` for at most this many lines. Raises Stop if it had to be stopped."""
        outer = self.start(steps)
        try:
            return work()
        finally:
            self.finish(*outer)

    def start(self, steps: int) -> tuple[Any, int, bool]:
        """Begin to count lines. Returns the arguments for `finish`."""
        outer = sys.gettrace(), self._steps_left, self._is_paused
        self._steps_left, self._is_paused = steps, False
        self.clock.run_began = self.clock.now
        sys.settrace(self._on_call)
        return outer

    def finish(self, tracer: Any, steps_left: int, is_paused: bool) -> None:
        self._steps_left, self._is_paused = steps_left, is_paused
        sys.settrace(tracer)
        stop, self.stop, self._last_lines = self.stop, None, []
        if stop:
            raise stop

    def resume_tracing(self) -> None:
        """Python turns tracing off when a timer raises inside the tracer."""
        if sys.gettrace() is None and not self._is_paused and _on_main_thread():
            for frame, _line in own_positions(walk_stack(sys._getframe())):
                frame.f_trace = self._on_call(frame, "call", None)
            sys.settrace(self._on_call)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop watching, for a judge's own work. `run` still watches inside it."""
        outer, self._is_paused = (sys.gettrace(), self._is_paused), True
        sys.settrace(None)
        try:
            yield
        finally:
            tracer, self._is_paused = outer
            sys.settrace(tracer)

    @contextmanager
    def _timers(self) -> Iterator[None]:
        """Code that waits for a lock or for input runs no lines. Only a signal can interrupt it."""
        tick, waited, cpu = WALL_SECONDS / TICKS, 0, process_time()

        def on_tick(_: int, frame: FrameType | None) -> None:
            nonlocal waited, cpu
            if not (self._is_paused or (self.is_live and _is_asking_a_model(frame))):
                waited += process_time() - cpu < tick / 50  # slow work is not waiting
                if waited >= TICKS or self.cpu_limit.is_passed():
                    stop_answer(self.stop or TimedOut())
            cpu = process_time()

        on_alarm = signal.signal(signal.SIGALRM, on_tick)
        outer_timer = signal.setitimer(signal.ITIMER_REAL, tick, tick)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, *outer_timer)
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

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event in ("line", "opcode"):
            self._steps_left -= 1
            self._steps_run += 1
            if self.stop or self._steps_left < 0 or not self._steps_run % 32:
                self._stop_if_due(frame)
        elif event == "exception":
            self.raised.append(argument[1])
        if self.observer:
            self.observer(frame, event, argument)
        return self._trace_line

    def _stop_if_due(self, frame: FrameType) -> None:
        if not self.stop:
            is_over = self._steps_left < 0
            out_of_time = self.cpu_limit.is_passed()
            if is_over or out_of_time:
                self._last_lines.append((frame, frame.f_lineno))
            if len(self._last_lines) < LAST_STEPS and not out_of_time:
                return
            # The first line of the outermost function that is still running is the loop's own.
            lines = dict.fromkeys(self._last_lines)
            outermost = min(lines, key=lambda at: (len([*walk_stack(at[0])]), at[1]))
            self.stop = Stop() if is_over else TimedOut()
            self.stop.position = outermost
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
        sys.settrace(self.watchdog._on_call if _on_main_thread() else _on_call_in_thread)
        self.frame.f_trace = self.watchdog._trace_line


def _on_call_in_thread(frame: FrameType, event: str, argument: object) -> Any:
    """A thread that an answer starts can outlive the check, and must not be stopped after it."""
    return Watchdog.active and Watchdog.active._on_call(frame, event, argument)


def _trace_idle_threads() -> None:
    """`threading.settrace` is for new threads, but a handler may get one of an earlier cell."""
    done: threads.Outbox = threads.Outbox()
    for inbox in [threads.idle.pop() for _ in range(len(threads.idle))]:
        inbox.put((Context(), lambda: sys.settrace(_on_call_in_thread), done))
        done.get()


def _is_asking_a_model(frame: FrameType | None) -> bool:
    modules = (str(each.f_globals.get("__name__")) for each, _ in walk_stack(frame))
    return any(name.startswith("ordersupport.providers.") for name in modules)


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
