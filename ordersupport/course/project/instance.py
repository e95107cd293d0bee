"""Runs a student's agent on new data, and notes what each call changed and raised."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ordersupport.agent import Agent
from ordersupport.course.project.data import differences, values_in
from ordersupport.guardrails.approval import ApprovalRequest, Approver
from ordersupport.messages import Message, Reply, ToolCall, ToolResult
from ordersupport.model import Model, ScriptedModel, asks, says
from ordersupport.run import Ending, Limits
from ordersupport.tools import Tool, Toolbox, ToolError

APPROVES: Approver = ApprovalRequest.approve
DENIES: Approver = ApprovalRequest.deny
SECONDS_IN_A_DAY = 86_400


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
            name = getattr(project.make_agent, "__name__", "make_agent")
            found = type(self.agent).__name__
            raise BadProject(f"`{name}` returned {found}. Return an `Agent`.")
        self.changes: list[str] = []  # one for each call that changed the data
        self.errors: list[BaseException] = []  # a run keeps only their text
        self.values = self.first_values = values_in(self.data)

    def tools(self, user: str | None) -> list[Tool]:
        """The user's tools, set to run on this thread, where a check can stop an endless one."""
        tools = [copy(tool) for tool in self.agent.tools_for(user)]
        for tool in tools:
            tool.same_thread = True
        return tools

    def toolbox(self, user: str | None) -> Toolbox:
        """For calls with no model and no loop. Their changes and errors are noted."""
        return self._watch(Toolbox(self.tools(user)))

    def watched_agent(self, model: Model | None = None) -> Agent:
        """The agent, with its changes and errors noted. A slow computer cannot fail it."""
        return self.agent.replace(
            model=model or self.agent.model,
            tools=self.tools,
            loop=self._loop,
            limits=replace(self.agent.limits, max_seconds=SECONDS_IN_A_DAY),
        )

    def _loop(
        self, model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits
    ) -> Ending:
        try:
            return self.agent.loop(model, self._watch(toolbox), messages, limits)
        except Exception as error:
            self.errors.append(error)
            raise

    def _watch(self, toolbox: Toolbox) -> Toolbox:
        toolbox.execute = partial(self._execute, toolbox.execute)  # type: ignore[method-assign]
        return toolbox

    def _execute(self, execute: Callable[[ToolCall], ToolResult], call: ToolCall) -> ToolResult:
        try:
            return execute(call)
        except Exception as error:
            # A ToolError is a refusal, unless it stands for an exception in a gate.
            if cause := (error.__cause__ if isinstance(error, ToolError) else error):
                self.errors.append(cause)
            raise
        finally:
            before, self.values = self.values, values_in(self.data)
            if found := differences(before, self.values):
                path, old, new = found[0]
                self.changes.append(f"`{path}` went from {old} to {new}")

    def _ask_approver(self, request: ApprovalRequest) -> None:
        self.approver(request)


def script(calls: Sequence[ToolCall], otherwise: str = "") -> ScriptedModel:
    """A model that makes these calls, and then answers with whatever the tools returned."""

    def repeat_results(messages: Sequence[Message]) -> Reply:
        return says("\n".join(each.text for each in messages[-len(calls) :]))

    if not calls:
        return ScriptedModel(says(otherwise or "I have nothing to look up."))
    return ScriptedModel(asks(*calls), repeat_results)
