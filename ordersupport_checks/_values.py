"""What the exercises on plain functions share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import product
from typing import Any, TypeVar

from ordersupport.course.exercise import Failed
from ordersupport.course.lines import RETURN, place_of
from ordersupport.course.mistakes import fault
from ordersupport.course.values import Transcript
from ordersupport.messages import ToolCall, ToolResult
from ordersupport.tools import Tool, Toolbox

T = TypeVar("T")


def sequences(items: Sequence[T], lengths: Iterable[int]) -> list[tuple[T, ...]]:
    """Every sequence of these items, for each of these lengths in turn."""
    return [each for length in lengths for each in product(items, repeat=length)]


def as_list(value: object) -> object:
    """A tuple is as good as a list."""
    return list(value) if isinstance(value, tuple) else value


def wrong_return(returned: object, wanted: str, mistake: str = "") -> Failed:
    """The failure of an answer that returned the wrong kind of thing."""
    return fault(mistake, f"It returned {returned!r}, which is not {wanted}.", about=RETURN)


def require_type(returned: object, kind: type[T], mistake: str = "") -> T:
    if not isinstance(returned, kind):
        article = "an" if kind.__name__[0] in "AEIOU" else "a"
        raise wrong_return(returned, f"{article} {kind.__name__}", mistake)
    return returned


@contextmanager
def noting_error(kind: type[Exception], notes: Transcript) -> Iterator[None]:
    """Note an exception of this kind as the result, because the task asks for one at times."""
    try:
        yield
    except kind as error:
        # It may come from a slip and not from a `raise`, so show what it says and where.
        place = place_of(error)
        cause = f" ({str(error)[:200]!r}, in {place.line})" if place else ""
        notes.value(f"a raised {kind.__name__}{cause}", key=kind)


def run_tool(tool: Tool, arguments: dict[str, Any]) -> ToolResult:
    """Run a student's tool on this thread, where the watchdog can stop it."""
    tool = copy(tool)
    tool.same_thread = True
    return Toolbox([tool]).execute(ToolCall("call_1", tool.name, arguments))
