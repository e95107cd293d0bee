"""The model and tools that a loop is handed. They note all that the loop does with them."""

import sys
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from traceback import walk_stack
from typing import Any

from ordersupport.course.loops.scenario import INTERNALS, Scenario, Turn
from ordersupport.course.watchdog import Stop
from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message, Outcome, Reply
from ordersupport.model import ScriptedModel, ToolSpec
from ordersupport.tools import Tool, ToolAnswer, Toolbox, ToolError

SPARE_TURNS = 3  # enough to tell a cap that is off by one from no cap
SWALLOWED_STOPS = 20  # a loop that has caught this many is not going to stop by itself


class BudgetSpent(Stop):
    """The model has no more replies for this loop."""


class HandlerBroke(ConnectionError):
    """What a failing handler raises."""


@dataclass
class Exchange:
    """One model call, and the handlers that were entered before the next."""

    sent: list[Message]
    offered: int
    turn: Turn
    entered: list[tuple[str, str]]


class Stage:
    """One performance of a scenario. It is also the model."""

    info = ScriptedModel.info

    def __init__(self, scenario: Scenario, notify: Callable[["Stage"], None] = lambda _: None):
        self.scenario, self.notify = scenario, notify
        self.messages = list(scenario.opening)
        self.exchanges: list[Exchange] = []
        self.uninvited: list[tuple[str, str]] = []  # handlers entered before any reply
        self.refused = 0  # model calls past the budget
        self.borrowed = False  # whether the package's loop did the work
        self.misuse = ""  # what was wrong with the arguments of `model.reply`
        self.returned: object = None
        self.raised: Exception | None = None

    def perform(self, loop: Loop) -> "Stage":
        toolbox = Toolbox(map(self._with_handler, self.scenario.tools))
        try:
            self.returned = loop(self, toolbox, self.messages, self.scenario.limits)
        except BudgetSpent:
            pass
        except NotImplementedError:
            raise
        except Exception as error:
            self.raised = error
        return self

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        callers = (frame.f_code for frame, _ in walk_stack(sys._getframe()))
        self.borrowed |= tool_loop.__code__ in callers
        self.misuse = self.misuse or _misuse(messages, tools)
        if self.misuse or len(self.exchanges) == len(self.scenario.turns) + SPARE_TURNS:
            self.refused += 1
            self.notify(self)
            raise BudgetSpent
        turn = self._turn(len(self.exchanges))
        self.exchanges.append(Exchange(list(messages), len(tools), turn, []))
        self.notify(self)
        if turn.error:
            raise turn.error
        return replace(turn.reply, calls=deepcopy(turn.reply.calls))

    def history_after(self, index: int) -> list[Message] | None:
        """What the loop added after this model call. None if it kept that to itself."""
        before = self.exchanges[index].sent
        if index + 1 < len(self.exchanges):
            after = self.exchanges[index + 1].sent
        elif self.messages == list(self.scenario.opening) or self.refused:
            return None  # it works on a copy, which is allowed
        else:
            after = [each for each in self.messages if isinstance(each, Message)]
        return after[len(before) :] if after[: len(before)] == before else None

    def _turn(self, index: int) -> Turn:
        """Past the end of its script, the model repeats itself under new ids."""
        turns = self.scenario.turns
        if index < len(turns):
            return turns[index]
        calls = [each.with_id(f"{each.call.id}_{index + 1}") for each in turns[-1].calls]
        reply = replace(turns[-1].reply, calls=tuple(each.call for each in calls))
        return replace(turns[-1], reply=reply, calls=calls)

    def _with_handler(self, tool: Tool) -> Tool:
        def handler(**arguments: Any) -> ToolAnswer:
            return self._handle((tool.name, str(*arguments.values())))

        tool = copy(tool)
        tool.handler = handler
        return tool

    def _handle(self, key: tuple[str, str]) -> ToolAnswer:
        entered = self.exchanges[-1].entered if self.exchanges else self.uninvited
        entered.append(key)
        calls = self.exchanges[-1].turn.calls if self.exchanges else ()
        planned = next((each for each in calls if each.key == key), None)
        if planned is None:
            return ToolAnswer(f"Nothing was found for {key[1]}.", Outcome.NOT_FOUND)
        planned.meanwhile()
        outcome = (entered.count(key) == 1 and planned.first_try) or planned.outcome
        if outcome == Outcome.TIMEOUT:  # what `execute` raises for a hang, without the wait
            raise ToolError(outcome, "The tool did not answer in time.")
        if outcome == Outcome.FAILED:
            raise HandlerBroke(INTERNALS)
        return ToolAnswer(planned.content, Outcome.OK if outcome == Outcome.NOT_RUN else outcome)


def _misuse(messages: object, tools: object) -> str:
    for what, given, kind in (("history", messages, Message), ("tools", tools, ToolSpec)):
        if not isinstance(given, list | tuple):
            return f"For its {what}, `model.reply` got a {type(given).__name__}, not a list."
        for each in given:
            if not isinstance(each, kind):
                found = type(each).__name__
                return f"In its {what}, `model.reply` got a {found} in place of a {kind.__name__}."
    return ""
