"""A tool is a typed function. A toolbox gives exactly one result for each call."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from threading import TIMEOUT_MAX
from time import monotonic
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model
from pydantic_core import to_json

from ordersupport._threads import in_background
from ordersupport.messages import Outcome, ToolCall, ToolResult
from ordersupport.model import ToolSpec

MAX_RESULT_CHARACTERS = 100_000


@dataclass(frozen=True)
class ToolAnswer:
    """What a handler returns when its answer is a "no". Any other value counts as ok."""

    content: Any
    outcome: Outcome = Outcome.OK


class ToolError(Exception):
    """A call that was refused or given up on. Its message is safe to show to the model."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = self.reason = outcome  # `reason` names the error in a span
        self.ran = False  # whether the handler was entered


class Tool:
    """A function that a model may ask for: named by its name, described by its docstring.

    `gate` sees each valid call before the handler does, and stops it by returning an answer.
    """

    def __init__(
        self,
        handler: Callable[..., Any],
        *,
        timeout_seconds: float = 10,
        gate: Callable[[ToolCall], ToolAnswer | None] | None = None,
    ) -> None:
        self.name = handler.__name__
        self.handler, self.timeout_seconds, self.gate = handler, timeout_seconds, gate
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(handler, eval_str=True).parameters.items():
            if parameter.annotation is parameter.empty:
                raise TypeError(f"{self.name}: give `{name}` a type, such as `{name}: str`.")
            required = parameter.default is parameter.empty
            fields[name] = (parameter.annotation, ... if required else parameter.default)
        self._arguments = create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = _flat(self._arguments.model_json_schema())
        self.spec = ToolSpec(self.name, inspect.getdoc(handler) or "", schema)

    def validate(self, call: ToolCall) -> dict[str, Any]:
        """The arguments as the handler wants them, or a ToolError that says what is wrong."""
        if call.unreadable_arguments is not None:
            raise ToolError(Outcome.INVALID_ARGUMENTS, "The arguments were not a JSON object.")
        schemas = self.spec.parameters["properties"]
        given = {key: _fit(value, schemas.get(key, {})) for key, value in call.arguments.items()}
        try:
            return dict(self._arguments.model_validate(given))
        except ValidationError as error:
            problems = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise ToolError(Outcome.INVALID_ARGUMENTS, f"Invalid arguments. {problems}.") from None


class Toolbox:
    """The tools on offer in one run."""

    def __init__(self, tools: Iterable[Tool] = (), deadline: float = math.inf) -> None:
        self.tools: dict[str, Tool] = {}
        for tool in tools:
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
        try:
            refusal = tool.gate and tool.gate(replace(call, arguments=arguments))
        except Exception as error:
            raise ToolError(Outcome.FAILED, "The call could not be checked.") from error
        if refusal:
            return _result(call, refusal, ran=False)
        seconds = min(tool.timeout_seconds, self.deadline - monotonic(), TIMEOUT_MAX)
        if seconds <= 0:
            raise ToolError(Outcome.NOT_RUN, "The run was out of time.")
        try:
            value = _within(seconds, lambda: tool.handler(**arguments))
        except ToolError as error:
            error.ran = True
            raise
        return _result(call, value if isinstance(value, ToolAnswer) else ToolAnswer(value), True)

    def skip(self, call: ToolCall, reason: str) -> ToolResult:
        """The result of a call that must not run. Servers reject a call that has none."""
        return ToolResult(call.id, call.name, Outcome.NOT_RUN, f"Not run: {reason}.")


def error_result(call: ToolCall, error: Exception) -> ToolResult:
    """Tell the model that a call failed. A handler's own exception may hold secrets: not that."""
    if isinstance(error, ToolError):
        return ToolResult(call.id, call.name, error.outcome, f"Error: {error}", error.ran)
    return ToolResult(call.id, call.name, Outcome.FAILED, f"Error: {call.name} failed.", ran=True)


def _result(call: ToolCall, answer: ToolAnswer, ran: bool) -> ToolResult:
    text = answer.content if isinstance(answer.content, str) else to_json(answer.content).decode()
    if answer.content is None or not text.strip():
        raise ValueError(f"{call.name} returned nothing, which a model would take for success.")
    if len(text) > MAX_RESULT_CHARACTERS:
        raise ValueError(f"{call.name} returned over {MAX_RESULT_CHARACTERS:,} characters.")
    return ToolResult(call.id, call.name, answer.outcome, text, ran)


def _within(seconds: float, work: Callable[[], Any]) -> Any:
    """Wait this long for `work`. Python cannot kill a thread, so late work is only abandoned."""
    future = in_background(work)
    try:
        error = future.exception(timeout=seconds)
    except TimeoutError:
        raise ToolError(Outcome.TIMEOUT, "The tool did not answer in time.") from None
    if error is not None:  # even sys.exit() in a handler is only a failed call
        raise error if isinstance(error, Exception) else RuntimeError(repr(error))
    return future.result()


def _flat(schema: dict[str, Any]) -> dict[str, Any]:
    """Reword pydantic's schema without `$ref` and `const`, which Ollama silently drops."""
    for name, field in schema["properties"].items():
        field |= schema.get("$defs", {}).get(field.pop("$ref", "").rpartition("/")[2], {})
        if "const" in field:
            field["enum"] = [field.pop("const")]
        schema["properties"][name] = {key: field[key] for key in field if key != "title"}
    unused = {"title"} if b'"$ref"' in to_json(schema) else {"title", "$defs"}
    return {key: schema[key] for key in schema if key not in unused}


def _fit(value: Any, schema: dict[str, Any]) -> Any:
    """Models often write 1042 for "1042". Convert whole numbers, and nothing else."""
    if not (type(value) is int or (type(value) is float and value.is_integer())):
        return value
    types = {option.get("type") for option in schema.get("anyOf", [schema])}
    return str(int(value)) if types - {"null"} == {"string"} else value
