"""Code as action: the model writes a program, which runs in a sandbox and calls the run's tools."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from keyword import iskeyword
from typing import Any
from uuid import uuid4

from ordersupport._runtime.context import current_context
from ordersupport._runtime.resuming import Restartable
from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message, Outcome, ToolCall, ToolResult
from ordersupport.model import Model, ToolSpec
from ordersupport.run import Ending, Limits, unfinished
from ordersupport.tools import Tool, ToolAnswer, Toolbox
from ordersupport.tracing import span

try:
    import pydantic_monty as monty
except ImportError as error:
    raise ImportError(
        "Running programs needs the extra `sandbox`. Run `python start.py install sandbox`, or "
        '`pip install "ordersupport[sandbox]"`, and then restart Python.'
    ) from error

TOOL_NAME = "run_python"
DESCRIPTION = "Run a short Python program, and get what it prints. It can call these functions:"
MAX_ARGUMENT_CHARACTERS = 100_000


@dataclass(frozen=True)
class ProgramLimits:
    """What one program may use. The time that it waits for tools does not count."""

    max_seconds: float = 5
    max_memory_bytes: int = 50_000_000
    max_output_bytes: int = 10_000

    def __post_init__(self) -> None:
        if not all(0 < limit < math.inf for limit in vars(self).values()):
            raise ValueError(f"{self} allows no program, or any. Use finite numbers above 0.")


def with_programs(loop: Loop = tool_loop, program_limits: ProgramLimits = ProgramLimits()) -> Loop:
    """The same loop, in which the model's only tool runs a program that can call the real ones."""

    def program_loop(
        model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits
    ) -> Ending:
        _check_tools(toolbox)
        with monty.Monty() as pool:
            sandbox = _Sandbox(pool, toolbox, limits.max_tool_calls, program_limits)
            ending = loop(model, _ProgramToolbox([sandbox.as_tool()]), messages, limits)
        if sandbox.calls_left < 0 and ending.answer is not None:
            return unfinished("tool_cap", ending.answer)
        return ending

    return program_loop


class _ProgramTool(Tool, Restartable):
    """A call in its program may wait for approval."""


class _ProgramToolbox(Toolbox):
    """A program has a span, but is not a call of the run: only the calls inside it have effects.

    So a run that resumes after a pause runs the program again, with its stored results.
    """

    def execute(self, call: ToolCall) -> ToolResult:
        with span("program.run", {"program.code": str(call.arguments.get("code", ""))}) as opened:
            result = super().execute(call)
            opened.attributes["program.outcome"] = str(result.outcome)
            if result.is_error:
                opened.fail(result.outcome, result.content.splitlines()[-1])
            return result


@dataclass
class _Sandbox:
    """Runs the programs of one run. The calls of all of them count against its tool cap."""

    pool: monty.Monty
    toolbox: Toolbox
    calls_left: int
    limits: ProgramLimits
    results: list[ToolResult] = field(default_factory=list)  # of the latest program's calls

    def as_tool(self) -> Tool:
        description = "\n".join([DESCRIPTION, *map(_signature, self.toolbox.specs)])
        # On the caller's thread, a program is never abandoned while it can still call tools.
        options: dict[str, Any] = {"timeout_seconds": math.inf, "same_thread": True}
        return _ProgramTool(self.run, name=TOOL_NAME, description=description, **options)

    def run(self, code: str) -> ToolAnswer:
        self.results, printed = [], monty.CollectString(int(self.limits.max_output_bytes))
        try:
            error = self._execute(code, printed)
        except (monty.MontySyntaxError, monty.MontyRuntimeError) as raised:
            error = raised.display("type-msg")[: int(self.limits.max_output_bytes)]
        except monty.MontyError:
            error = "The sandbox stopped before the program had finished."
        return _report(printed.output, error, self.results)

    def _execute(self, code: str, printed: monty.CollectString) -> str | None:
        """Answer the program's calls one by one. Returns why it was stopped, if it was.

        Monty could call our functions itself, but a program can catch whatever those raise.
        """
        seconds = max(min(self.limits.max_seconds, current_context().seconds_left()), 0.001)
        limits = monty.ResourceLimits(
            max_feed_duration_secs=seconds,
            max_memory=int(self.limits.max_memory_bytes),
            max_suspensions=max(self.calls_left, 0) + 1000,
        )
        functions = {name: _placeholder(name) for name in self.toolbox.tools}
        with self.pool.checkout(limits=limits, os_policy={"sleep": "zero"}) as session:
            step = session.feed_start(code, inputs=functions, print_callback=printed)
            while not isinstance(step, monty.MontyComplete):
                if (
                    isinstance(step, monty.FunctionSnapshot)
                    and not step.is_os_function
                    and step.function_name in functions
                ):
                    answer = self._answer(step)
                    if self.results and self.results[-1].outcome == Outcome.NOT_RUN:
                        return self.results[-1].content
                    step = step.resume(answer)
                else:
                    step = step.resume_auto()  # with no files or modules given, this refuses
        return None

    def _answer(self, step: monty.FunctionSnapshot) -> monty.ExternalResult:
        spec = self.toolbox.tools[step.function_name].spec
        try:
            arguments = _as_json(_by_name(spec, step.args, step.kwargs))
        except (TypeError, ValueError, RecursionError) as error:
            return {"exception": TypeError(f"{spec.name}: {error}")}
        call = ToolCall(f"program_call_{uuid4().hex[:12]}", spec.name, arguments)
        self.calls_left -= 1
        is_allowed = self.calls_left >= 0
        result = self.toolbox.run(call) if is_allowed else self.toolbox.skip(call, "tool_cap")
        self.results.append(result)
        if result.outcome != Outcome.OK:  # as a value, a "no" would be taken for data
            return {"exception": RuntimeError(result.content)}
        return {"return_value": _as_value(result.content)}


def _check_tools(toolbox: Toolbox) -> None:
    for name in toolbox.tools:
        if not name.isidentifier() or iskeyword(name):
            raise ValueError(f"A program cannot call {name!r}. Give that tool a Python name.")


def _placeholder(name: str) -> Callable[[], None]:
    """Gives a tool's name a value in the sandbox. It is never called."""

    def function() -> None: ...

    function.__name__ = name
    return function


def _signature(spec: ToolSpec) -> str:
    """A tool as the model reads it, such as `get_order(order_id: string): Get an order.`"""
    parameters = []
    for name, schema in spec.parameters.get("properties", {}).items():
        kind = schema["type"] if isinstance(schema, dict) and set(schema) == {"type"} else schema
        default = "" if name in spec.parameters.get("required", ()) else " = ..."
        parameters.append(f"{name}: {kind}{default}")
    definitions = f" $defs: {spec.parameters['$defs']}" if "$defs" in spec.parameters else ""
    return f"{spec.name}({', '.join(parameters)}): {spec.description}{definitions}"


def _by_name(spec: ToolSpec, values: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    names = list(spec.parameters.get("properties", {}))
    if len(values) > len(names):
        raise TypeError(f"too many arguments. It takes: {', '.join(names) or 'none'}")
    arguments = dict(zip(names, values, strict=False))
    if twice := arguments.keys() & named.keys():
        raise TypeError(f"two values for {min(twice)}")
    return arguments | named


def _as_json(arguments: dict[str, Any]) -> Any:
    """Only what a model could have sent. A small value can have a huge text, so it is counted."""
    text = ""
    for piece in json.JSONEncoder(allow_nan=False).iterencode(arguments):
        text += piece
        if len(text) > MAX_ARGUMENT_CHARACTERS:
            raise ValueError(f"the arguments are over {MAX_ARGUMENT_CHARACTERS:,} characters")
    return json.loads(text)


def _as_value(content: str) -> Any:
    """A JSON list or object is data. Anything else stays text, so "1042" is never a number."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return content
    return value if isinstance(value, list | dict) else content


def _report(output: str, error: str | None, results: list[ToolResult]) -> ToolAnswer:
    """What the model reads. A failed call stays visible, even if the program caught it."""
    lines = [output.rstrip()] if output.strip() else []
    failures = [each for each in results if each.is_error and each.content not in (error or "")]
    lines += [f"{each.name}: {each.content}" for each in failures]
    if error is None:
        outcome = Outcome.FAILED if failures else Outcome.OK
        return ToolAnswer("\n".join(lines) or "The program printed nothing.", outcome)
    if done := dict.fromkeys(each.name for each in results if each.outcome == Outcome.OK):
        lines.append(f"The program stopped after it had called {', '.join(done)}.")
    # A tool's "no" that ended the program is an ordinary answer, as it is outside a program.
    is_from_a_tool = results and results[-1].outcome != Outcome.OK and results[-1].content in error
    outcome = results[-1].outcome if is_from_a_tool and not failures else Outcome.FAILED
    return ToolAnswer("\n".join([*lines, error]), outcome)
