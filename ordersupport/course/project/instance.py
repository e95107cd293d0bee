"""Runs a student's agent on new data, and notes each call that changes the data."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, is_dataclass, replace
from itertools import count
from typing import Any

from ordersupport.agent import Agent
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import Message, Reply, ToolCall, ToolResult
from ordersupport.model import Model, ScriptedModel, asks, says
from ordersupport.run import Ending, Run, Span
from ordersupport.tools import Tool, Toolbox

APPROVES: Approver = ApprovalRequest.approve
DENIES: Approver = ApprovalRequest.deny


class BadProject(ValueError):
    """`make_data` or `make_agent` does not have the shape that the task describes."""


@dataclass(frozen=True)
class Project:
    make_data: Callable[[], Any]
    make_agent: Callable[[Model, Any, Approver | None], Agent]


class ProjectInstance:
    """One agent with its own data. Set `approver` to play the person who is asked."""

    def __init__(
        self, project: Project, model: Model | None = None, *, has_approver: bool = True
    ) -> None:
        self.data = project.make_data()
        if self.data is None:
            raise BadProject("`make_data` returned None. Return your data.")
        self.approver = DENIES
        approver = self._ask_approver if has_approver else None
        self.agent = project.make_agent(model or ScriptedModel(), self.data, approver)
        if not isinstance(self.agent, Agent):
            found = type(self.agent).__name__
            raise BadProject(f"`make_agent` returned {found}. Return an `Agent`.")
        self.changes: list[str] = []  # one for each call that changed the data
        self.loop_error: Exception | None = None  # an Agent keeps only its text
        self._values = self._first_values = _values_in(self.data)
        self._call_numbers = count(1)

    def tools(self, user: str | None) -> list[Tool]:
        """The user's tools, set to run on this thread, where a check can stop an endless one."""
        tools = [copy(tool) for tool in self.agent.tools_for(user)]
        for tool in tools:
            tool.same_thread = True
        return tools

    def script(self, calls: Sequence[ToolCall], otherwise: str = "") -> ScriptedModel:
        """A model that makes these calls, and then answers with whatever the tools returned."""

        def repeat_results(messages: Sequence[Message]) -> Reply:
            return says("\n".join(each.text for each in messages[-len(calls) :]))

        if not calls:
            return ScriptedModel(says(otherwise or "I have nothing to look up."))
        numbered = [replace(call, id=f"call_{next(self._call_numbers)}") for call in calls]
        return ScriptedModel(asks(*numbered), repeat_results)

    def ask(
        self, question: str, user: str | None, model: Model | None = None, after: Run | None = None
    ) -> Run:
        agent = self.agent.replace(
            model=model or self.agent.model, tools=self.tools, loop=self._loop
        )
        return agent.ask(question, user, after=after, on_span=self._after_span)

    def run_call(self, user: str | None, call: ToolCall) -> ToolResult:
        """Run one call, with no model and no loop."""
        result = Toolbox(self.tools(user)).run(call)
        self._note_change()
        return result

    def differences(self) -> list[tuple[str, str, str]]:
        """Each value that is not what it was at first: its path, and its old and new values."""
        return _differences(self._first_values, _values_in(self.data))

    def _loop(self, *arguments: Any) -> Ending:
        try:
            return self.agent.loop(*arguments)
        except Exception as error:
            self.loop_error = error
            raise

    def _ask_approver(self, request: ApprovalRequest) -> None:
        self.approver(request)

    def _after_span(self, span: Span) -> None:
        if span.name == "tool.call":
            self._note_change()

    def _note_change(self) -> None:
        before, self._values = self._values, _values_in(self.data)
        if found := _differences(before, self._values):
            path, old, new = found[0]
            self.changes.append(f"`{path}` went from {old} to {new}")


def _differences(before: dict[str, str], after: dict[str, str]) -> list[tuple[str, str, str]]:
    pairs = ((key, before.get(key, "nothing"), after.get(key, "nothing")) for key in after | before)
    return [(path, old, new) for path, old, new in pairs if old != new]


def _values_in(value: Any, path: str = "data", above: tuple[int, ...] = ()) -> dict[str, str]:
    """Each plain value, by its path. An empty list has none, so `setdefault` is no change."""
    if id(value) in above:
        return {}
    if isinstance(value, Mapping):
        made_by_reading = isinstance(value, defaultdict)
        parts = {f"[{key!r}]": each for key, each in value.items() if not made_by_reading or each}
    elif isinstance(value, list | tuple | deque):
        parts = {f"[{index}]": each for index, each in enumerate(value)}
    elif isinstance(value, set | frozenset):
        parts = dict.fromkeys(sorted(f"[{each!r}]" for each in value), "present")
    elif hasattr(value, "__dict__") and (is_dataclass(value) or " at 0x" in repr(value)):
        parts = {f".{name}": each for name, each in vars(value).items()}
    else:
        return {path: repr(value)}
    found: dict[str, str] = {}
    for step, each in parts.items():
        found |= _values_in(each, path + step, (*above, id(value)))
    return found
