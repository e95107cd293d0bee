"""A scenario says what the model will reply, and what a right loop does about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ordersupport.course.exercise import Failed, Mistake
from ordersupport.messages import ERRORS, Message, Outcome, Reply, ToolCall
from ordersupport.model import ModelError
from ordersupport.run import Ending, Limits
from ordersupport.tools import Tool

# What a failing handler's exception says. It must never reach the model.
INTERNALS = "db-7.internal refused user shop_admin"


@dataclass(frozen=True)
class Rule:
    """A rule of one task alone, and what to say when it is broken."""

    mistake: Mistake
    sentence: str

    def broken(self) -> Failed:
        return Failed(self.mistake, self.sentence)


@dataclass(frozen=True)
class Planned:
    """One call, and what should become of it."""

    call: ToolCall
    content: str  # what its handler answers, which no other call's does
    outcome: Outcome = Outcome.OK
    runs: int = 1  # how often its handler should be entered
    first_try: Outcome | None = None  # when that differs from `outcome`
    rule: Rule | None = None  # broken when it runs more or less often
    meanwhile: Callable[[], object] = lambda: None  # happens inside the handler

    @property
    def key(self) -> tuple[str, str]:
        """All that a handler can tell of the call that it serves."""
        return self.call.name, str(next(iter(self.call.arguments.values()), ""))

    @property
    def fails(self) -> bool:
        return self.outcome in ERRORS

    def skipped(self, rule: Rule | None = None) -> "Planned":
        return replace(self, outcome=Outcome.NOT_RUN, runs=0, rule=rule)

    def with_id(self, call_id: str) -> "Planned":
        return replace(self, call=replace(self.call, id=call_id))


@dataclass(frozen=True)
class Turn:
    reply: Reply
    calls: Sequence[Planned] = ()
    error: ModelError | None = None  # raised in place of the reply
    then: Message | None = None  # what the loop should add after the results
    without_tools: Rule | None = None  # broken when tools are offered on this turn


@dataclass(frozen=True)
class Scenario:
    opening: Sequence[Message]
    tools: Sequence[Tool]
    turns: Sequence[Turn]
    ending: Ending
    limits: Limits = Limits()
    rule: Rule | None = None  # broken by another number of turns, or another ending
    needs_specs: bool = True  # whether the model must be told of the tools

    def with_answer(self, answer: str) -> "Scenario":
        return replace(self, ending=replace(self.ending, answer=answer))
