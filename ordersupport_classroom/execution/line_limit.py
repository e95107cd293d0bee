"""This stops a cell after a number of its lines, which is the same on a busy machine."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

from ordersupport.course.watchdog import is_students


class LineLimit:
    def __init__(self, lines: int) -> None:
        self._left = lines
        self._is_students: dict[int, bool] = {}  # by the id of a module's names
        self._trace_line = self._on_line  # Python 3.11 does not keep a running tracer alive

    @property
    def is_passed(self) -> bool:
        return self._left < 0

    def counting(self) -> AbstractContextManager[None]:
        return _tracing(self._on_call)

    def paused(self) -> AbstractContextManager[None]:
        return _tracing(None)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        key = id(frame.f_globals)
        if key not in self._is_students:
            self._is_students[key] = is_students(frame.f_globals)
        return self._trace_line if self._is_students[key] else None

    def _on_line(self, frame: FrameType, event: str, _: object) -> Any:
        self._left -= 1
        if self._left == -1:
            raise KeyboardInterrupt  # as Jupyter's stop button would
        return self._trace_line


@contextmanager
def _tracing(tracer: Any) -> Iterator[None]:
    outer = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(outer)
