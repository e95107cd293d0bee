"""For answers that are plain functions: call one, and draw what it gave beside what it should."""

from collections.abc import Callable
from typing import Any

from ordersupport.course.exercise import Attempt
from ordersupport.course.result import Step


def try_out(
    attempt: Attempt,
    given: str,
    expected: object,
    function: Callable[..., Any],
    *arguments: object,
    describe: Callable[[Any], str] = repr,
) -> Any:
    """What `function` returns. If it raises, the feedback still shows what it was given."""
    attempt.expected = [Step("given", given), Step("value", describe(expected))]
    attempt.observed = [Step("given", given)]
    value = function(*arguments)
    attempt.observed.append(Step("value", describe(value)))
    return value
