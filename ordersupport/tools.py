"""A tool is a typed function. A toolbox gives exactly one result for each call."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from ordersupport._runtime import handlers, schemas
from ordersupport._runtime.context import STOP_MESSAGES, RunContext, current_context
from ordersupport._runtime.threads import GaveUp
from ordersupport.messages import MAY_HAVE_ACTED, Outcome, ToolCall, ToolResult
from ordersupport.model import ToolSpec


@dataclass(frozen=True)
class ToolAnswer:
    """What a handler returns when its answer is a "no". Any other value counts as ok."""

    content: Any
    outcome: Outcome = Outcome.OK


class ToolError(Exception):
    """A call that was refused or given up on. Its message is safe to show to the model."""

    def __init__(self, outcome: Outcome, message: str, *, ran: bool = False) -> None:
        super().__init__(message)
        self.outcome = self.reason = outcome  # `reason` names the error in a span
        self.ran = ran  # whether the handler was entered


# Sees each valid call before the handler does, and stops it by returning an answer.
Gate = Callable[[ToolCall], ToolAnswer | None]


class Tool:
    """A function that a model may ask for: named by its name, described by its docstring.

    The handler is any callable, plain or async. What a `functools.partial` binds stays hidden
    from the model. It runs on another thread, so that the run can go on when it hangs, unless
    `same_thread` is set.
    """

    def __init__(
        self,
        handler: Callable[..., Any],
        *,
        timeout_seconds: float = 10,
        gate: Gate | None = None,
        same_thread: bool = False,
        name: str | None = None,
        description: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> None:
        own_name, docstring = schemas.name_and_description(handler)
        self.name = own_name if name is None else name
        self.handler, self.gate = handler, gate
        self.timeout_seconds, self.same_thread = timeout_seconds, same_thread
        schema, self.check_arguments = schemas.for_handler(self.name, handler, parameters)
        self.spec = ToolSpec(self.name, docstring if description is None else description, schema)

    @classmethod
    def from_schema(
        cls,
        name: str,
        description: str,
        parameters: dict[str, Any],
        handler: Callable[..., Any],
        **options: Any,
    ) -> Self:
        """A tool with no typed function. Arguments that fit the JSON Schema go in as keywords."""
        return cls(handler, name=name, description=description, parameters=parameters, **options)

    def validate(self, call: ToolCall) -> dict[str, Any]:
        """The arguments as the handler wants them, or a ToolError that says what is wrong."""
        if call.unreadable_arguments is not None:
            raise ToolError(Outcome.INVALID_ARGUMENTS, "The arguments were not a JSON object.")
        try:
            return self.check_arguments(call.arguments)
        except schemas.BadArguments as error:
            raise ToolError(Outcome.INVALID_ARGUMENTS, f"Invalid arguments. {error}.") from None
        except Exception as error:  # from a validator of the application's own
            raise ToolError(Outcome.FAILED, "The call could not be checked.") from error


def as_tools(tools: Iterable[Tool | Callable[..., Any]]) -> list[Tool]:
    return [each if isinstance(each, Tool) else Tool(each) for each in tools]


class Toolbox:
    """The tools on offer in one run. Outside an Agent, `deadline` is a `time.monotonic` time."""

    def __init__(
        self, tools: Iterable[Tool | Callable[..., Any]] = (), deadline: float = math.inf
    ) -> None:
        self.tools: dict[str, Tool] = {}
        for tool in as_tools(tools):
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise ValueError(f"Two tools are called {tool.name}. Rename one of the functions.")
        self.specs = [tool.spec for tool in self.tools.values()]
        self.deadline = deadline

    def run(self, call: ToolCall) -> ToolResult:
        """One result, whatever goes wrong."""
        try:
            return self.execute(call)
        except Exception as error:
            return error_result(call, error)

    def execute(self, call: ToolCall) -> ToolResult:
        """Run a call. Raises ToolError, or whatever the handler raises."""
        tool = self.tools.get(call.name)
        if tool is None:
            offered = ", ".join(self.tools) or "none"
            raise ToolError(Outcome.UNKNOWN_TOOL, f"There is no such tool. Tools: {offered}.")
        arguments = tool.validate(call)
        context = current_context().limited(self.deadline)
        if tool.gate:
            _refuse_if_stopped(context)  # nobody is asked to approve a call that cannot run
            try:
                refusal = handlers.call_gate(tool.gate, replace(call, arguments=arguments))
                if not isinstance(refusal, ToolAnswer | None):  # False could mean either
                    raise TypeError("A gate returns None to allow a call, or else a ToolAnswer.")
                if refusal:
                    return replace(_result(call, refusal), ran=False)
            except Exception as error:
                raise ToolError(Outcome.FAILED, "The call could not be checked.") from error
        _refuse_if_stopped(context)
        try:
            return handlers.call_handler(tool, arguments, partial(_result, call), context)
        except GaveUp:
            when = "before the run was cancelled" if context.is_cancelled() else "in time"
            message = f"The tool did not answer {when}. {MAY_HAVE_ACTED}"
            raise ToolError(Outcome.TIMEOUT, message, ran=True) from None
        except handlers.UnusableResult as error:
            message = "The tool ran, but gave no usable result. Do not repeat this call."
            raise ToolError(Outcome.FAILED, message, ran=True) from error
        except ToolError as error:
            error.ran = True
            raise

    def skip(self, call: ToolCall, reason: str) -> ToolResult:
        """The result of a call that must not run. Servers reject a call that has none."""
        return ToolResult(call.id, call.name, Outcome.NOT_RUN, f"Not run: {reason}.")


def error_result(call: ToolCall, error: Exception) -> ToolResult:
    """The result of a failed call. It leaves out a handler's exception, which may hold secrets."""
    if not isinstance(error, ToolError):
        text = f"Error: {call.name} failed. {MAY_HAVE_ACTED}"
        return ToolResult(call.id, call.name, Outcome.FAILED, text, ran=True, effect_unknown=True)
    is_late = error.outcome == Outcome.TIMEOUT
    return ToolResult(call.id, call.name, error.outcome, f"Error: {error}", error.ran, is_late)


def _refuse_if_stopped(context: RunContext) -> None:
    if reason := handlers.reason_not_to_start(context):
        raise ToolError(Outcome.NOT_RUN, STOP_MESSAGES[reason])


def _result(call: ToolCall, value: Any) -> ToolResult:
    answer = value if isinstance(value, ToolAnswer) else ToolAnswer(value)
    return ToolResult(call.id, call.name, answer.outcome, handlers.as_text(answer.content), True)
