"""Lets a run wait for a click where there are no threads, as in a browser.

An exception leaves the run, and the click starts it again in the same process. Each step that had
finished then gives its outcome at once. The run keeps its trace, its budget and its deadline.
For a pause that must outlive the process, see pausing.py.
"""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from ordersupport._runtime.threads import Interruption

T = TypeVar("T")

DIVERGED = (
    "After your decision, the loop or a gate did not repeat its earlier steps, so the run was "
    "stopped. In a browser, they start again after each decision, and must take the same steps."
)


class Paused(BaseException):
    """The work needs a click, and none can arrive while the work is running."""

    on_resume: Callable[[], object] | None = None


class Restartable:
    """Marks a tool whose handler acts only through other steps, so it is safe to start again."""


@dataclass
class _Step:
    name: str
    is_finished: bool = False
    value: Any = None
    error: BaseException | None = None


class Steps:
    """The steps of one piece of work, in order. A finished step replaces those inside it."""

    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self._position = 0
        self._stop: BaseException | None = None  # each step raises it, in case a loop catches it

    def run(self, work: Callable[[], T]) -> T:
        """Start the work, or resume it after Paused."""
        if isinstance(self._stop, Paused) and self._stop.on_resume:
            self._stop.on_resume()
        self._position, self._stop = 0, None
        return _with_steps(self, work)

    def take(self, name: str, work: Callable[[], T]) -> T:
        if self._stop:
            raise self._stop
        if self._position == len(self._steps):
            self._steps.append(_Step(name))
        step, self._position = self._steps[self._position], self._position + 1
        if step.name != name:
            self.stop(Interruption(DIVERGED))
        if not step.is_finished:
            self._finish(step, work)
        if step.error is not None:
            raise step.error
        value: T = step.value
        return value

    def stop(self, reason: BaseException) -> NoReturn:
        self._stop = reason
        raise reason

    def drop_the_rest(self) -> None:
        del self._steps[self._position :]

    def _finish(self, step: _Step, work: Callable[[], Any]) -> None:
        first_inside, error = self._position, None
        try:
            step.value = work()
        except BaseException as raised:
            error = raised
        if self._stop or self._position < len(self._steps):  # or it did not get back to the pause
            self.stop(self._stop or Interruption(DIVERGED))
        step.is_finished, step.error, self._position = True, error, first_inside
        self.drop_the_rest()


_current: ContextVar[Steps | None] = ContextVar("steps", default=None)
current_steps = _current.get  # None where the work cannot pause


def once(name: object, work: Callable[..., T], *arguments: Any) -> T:
    """Call `work`, but never for a second time. So nothing inside it can pause."""
    if (steps := current_steps()) is None:
        return work(*arguments)
    return steps.take(repr(name), lambda: _with_steps(None, work, *arguments))


def until_finished(name: object, work: Callable[..., T], *arguments: Any) -> T:
    """Call `work`, and call it again after each pause inside it."""
    if (steps := current_steps()) is None:
        return work(*arguments)
    return steps.take(repr(name), lambda: work(*arguments))


def _with_steps(steps: Steps | None, work: Callable[..., T], *arguments: Any) -> T:
    variables = copy_context()
    variables.run(_current.set, steps)
    return variables.run(work, *arguments)
