"""An agent as another agent's tool, without losing a failure, a limit or the user."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from ordersupport._runtime.budget import Budget
from ordersupport._runtime.context import current_context
from ordersupport._runtime.resuming import Restartable, once
from ordersupport.messages import Outcome
from ordersupport.run import Limits, Run, Status
from ordersupport.tools import Tool, ToolAnswer, ToolError

Question = Annotated[str, Field(description="The whole question, with every detail that it needs")]

# Asks the child: the question, the user, and the limits that it may use.
Ask = Callable[[str, str | None, Limits], Run]


class _AgentTool(Tool, Restartable):
    """Its agent may wait for approval."""


def agent_tool(ask: Ask, limits: Limits, name: str, description: str) -> Tool:
    def delegate(question: Question) -> str | ToolAnswer:
        context = current_context()._replace(shares_budget=True)
        if not context.is_in_run:
            raise RuntimeError(f"{name} has no user or limits here. Give this tool to an Agent.")
        allowed = once("limits", _limits_within, context.budget, limits)
        return _result_of(context.run(ask, question, context.user or None, allowed), name)

    # On the caller's thread, a child is never abandoned while it still spends the budget.
    seconds = limits.max_seconds
    return _AgentTool(
        delegate, name=name, description=description, timeout_seconds=seconds, same_thread=True
    )


def _limits_within(budget: Budget, own: Limits) -> Limits:
    turns = min(own.max_turns, budget.turns_left - 1)  # the parent needs one to read the result
    if turns < 1:
        raise ToolError(Outcome.FAILED, "Too few model calls are left to ask another agent.")
    tool_calls = min(own.max_tool_calls, max(budget.tool_calls_left, 0))
    return replace(own, max_turns=turns, max_tool_calls=tool_calls)


def _result_of(run: Run, name: str) -> str | ToolAnswer:
    # With no answer, nothing tells the parent what the child's tools have already done.
    has_acted = any(result.ran for each in run.family for result in each.results)
    is_unknown = has_acted if run.answer is None else bool(run.unknown_effects)
    warning = " Its calls may have taken effect." if is_unknown else ""
    if run.answer is None:  # its partial text stays behind: the parent would repeat it as a fact
        message = f"{name} stopped without an answer ({run.reason}).{warning}"
        raise ToolError(Outcome.FAILED, message)
    if run.status == Status.COMPLETED_WITH_ERRORS:
        message = f"A tool of {name} failed.{warning} It then said: {run.answer}"
        return ToolAnswer(message, Outcome.FAILED)
    return run.answer
