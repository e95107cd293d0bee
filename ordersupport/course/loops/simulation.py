"""The model and tools that a loop is given. They note all that the loop does with them."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NoReturn

from ordersupport.course.clock import pass_time
from ordersupport.course.exercise import Failed
from ordersupport.course.loops.scenario import INTERNALS, Planned, Scenario, Turn
from ordersupport.course.mistakes import fault
from ordersupport.course.trial import Observation
from ordersupport.course.watchdog import Stop, stop_answer
from ordersupport.loop import Loop
from ordersupport.messages import ERRORS, Message, Outcome, Reply, ToolCall, ToolResult
from ordersupport.model import ModelError, ScriptedModel, ToolSpec
from ordersupport.run import Ending, Status
from ordersupport.tools import Tool, ToolAnswer, ToolError
from ordersupport.tools import Toolbox as RealToolbox

SPARE_TURNS = 10  # past the end of the script, to tell a late stop from none
MAX_TRIES = 100  # in one turn

_MESSAGE = {Message}
REFUSALS = {
    Outcome.UNKNOWN_TOOL: "There is no such tool.",
    Outcome.INVALID_ARGUMENTS: "Invalid arguments.",
    Outcome.TIMEOUT: "The tool did not answer in time.",
}
LATER_TRY = " This was try {}."


class OutOfReplies(Stop):
    """The model has no more replies for this loop."""


class HandlerBroke(ConnectionError):
    """What a failing handler raises."""


@dataclass(slots=True)
class SimulatedExchange:
    """One model call, and the calls that were run before the next."""

    sent: list[Message]
    offered: list[ToolSpec]
    turn: Turn
    tries: list[tuple[Planned, Outcome]]

    def runs_of(self, planned: Planned) -> int:
        return sum(each.request == planned.request for each, _ in self.tries)

    def last_try(self, planned: Planned) -> object:
        """The latest run of this request, as an event. None if there was none."""
        return next((e for e in self.tries[::-1] if e[0].request == planned.request), None)

    def outcome_of(self, planned: Planned) -> Outcome | None:
        """The outcome of this call's last try, or None if it was not run."""
        return next((outcome for each, outcome in self.tries[::-1] if each is planned), None)


class Simulation(Observation):
    """One run of a scenario. It is also the model."""

    info = ScriptedModel.info

    def __init__(self, scenario: Scenario, is_reference: bool = False) -> None:
        self.case: Scenario = scenario
        self.is_mixture = scenario.is_mixture
        self.is_reference, self.seconds_spent = is_reference, 0.0
        self.messages = list(scenario.opening)
        self.exchanges: list[SimulatedExchange] = []
        self.misuse: Failed | None = None
        self.returned: object = None

    def run_loop(self, loop: Loop) -> None:
        try:
            self.returned = loop(self, Toolbox(self), self.messages, self.case.limits)
        except ModelError as error:
            if not self.exchanges or self.exchanges[-1].turn.reply:
                raise
            self.returned = Ending(Status.ERROR, error.reason)  # what its caller makes of it
        finally:
            if self.case.undo_changes():
                sentence = "The loop changed a call's arguments, or a reply's `native` data."
                self.misuse = self.misuse or fault("changes_reply", sentence, about=self.case)

    def reply(self, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()) -> Reply:
        if not (type(messages) is list and _MESSAGE.issuperset(map(type, messages))):
            self._require_list_of(Message, "history", messages)
        if tools != self.case.specs:
            self._require_list_of(ToolSpec, "tools", tools or ())
        turns, index = self.case.turns, len(self.exchanges)
        if index == len(turns) + SPARE_TURNS:
            stop_answer(OutOfReplies())
        turn = turns[index] if index < len(turns) else turns[-1]
        self.exchanges.append(SimulatedExchange(list(messages), list(tools or ()), turn, []))
        if turn.seconds:
            self._spend(turn.seconds)
        if turn.reply is None:
            raise ModelError("unreachable", "Nothing answered at the model's address.")
        return turn.reply

    def execute(self, call: ToolCall) -> ToolResult:
        if not isinstance(call, ToolCall):
            self._reject("invents_call", f"The toolbox was given {_a(call)}, not a ToolCall.")
        planned = self._planned(call)
        tries = self.exchanges[-1].tries
        if len(tries) == MAX_TRIES:
            stop_answer()
        earlier = [each for each, _ in tries if each is planned] if tries else ()
        outcome = planned.outcomes[min(len(earlier), len(planned.outcomes) - 1) if earlier else 0]
        tries.append((planned, outcome))
        if planned.seconds:
            self._spend(planned.seconds)
        if outcome == Outcome.FAILED:
            raise HandlerBroke(INTERNALS)
        if outcome in REFUSALS:
            again = LATER_TRY.format(len(earlier) + 1) if earlier else ""
            raise ToolError(outcome, REFUSALS[outcome] + again)
        return ToolResult(call.id, call.name, outcome, planned.content, True)

    def events(self) -> Iterable[object]:
        tries = (each for exchange in self.exchanges for each in exchange.tries)
        changes = [self.case] if self.case.is_changed() else []
        return [*self.exchanges, *tries, *self.messages, *changes]

    @cached_property
    def outline(self) -> list[object] | None:
        """What a finished run did beside its messages. None if it sent other than their start."""
        outline: list[object] = []
        for each in self.exchanges:
            if each.sent != self.messages[: len(each.sent)]:
                return None
            outline += len(each.sent), each.offered, each.tries
        return outline

    def _spend(self, seconds: float) -> None:
        self.seconds_spent += seconds
        if not self.is_reference:
            pass_time(seconds)

    def _require_list_of(self, kind: type, what: str, given: object) -> None:
        if not isinstance(given, list | tuple):
            self._reject("misuses_model", f"For its {what}, `model.reply` got {_a(given)}.")
        for each in given:
            if type(each) is not kind:
                sentence = f"In its {what}, `model.reply` got {_a(each)}, not a {kind.__name__}."
                self._reject("misuses_model", sentence, each)

    def _reject(self, mistake: str, sentence: str, about: object = None) -> NoReturn:
        stop = Stop()
        self.misuse = fault(mistake, sentence, stop, about=about)
        stop_answer(stop)

    def _planned(self, call: ToolCall) -> Planned:
        calls = self.exchanges[-1].turn.calls if self.exchanges else ()
        for each in calls:
            if each.call is call:
                return each
        alike = [each for each in calls if replace(call, id=each.call.id) == each.call]
        if not alike:
            sentence = f"{call.name}({call.arguments}) ran, but the last reply did not ask for it."
            self._reject("invents_call", sentence)
        waiting = (each for each in alike if not self.exchanges[-1].outcome_of(each))
        return next((each for each in alike if each.call.id == call.id), next(waiting, alike[0]))

    def size(self) -> tuple[int, ...]:
        calls = sum(len(each.turn.calls) for each in self.exchanges)
        is_long = any(len(message.text) > 200 for message in self.messages)
        return is_long, len(self.exchanges) + calls + len(self.case.opening), self.has_failure

    # What a check asks of the reference's run, to choose its scenarios.

    @property
    def ending(self) -> Ending:
        assert isinstance(self.returned, Ending)
        return self.returned

    @property
    def replies(self) -> list[Reply]:
        return [each.turn.reply for each in self.exchanges if each.turn.reply]

    @property
    def outcomes(self) -> list[Outcome]:
        """The outcome of each try, in order."""
        return [outcome for each in self.exchanges for _, outcome in each.tries]

    @property
    def has_failure(self) -> bool:
        return not ERRORS.isdisjoint(self.outcomes)

    @property
    def has_unrun_call(self) -> bool:
        return any(not e.outcome_of(call) for e in self.exchanges for call in e.turn.calls)

    @property
    def reaches_cap(self) -> bool:
        return len(self.exchanges) >= self.case.limits.max_turns


class Toolbox(RealToolbox):
    """This gives each planned outcome at once. It keeps the name that students see in errors."""

    def __init__(self, simulation: Simulation) -> None:
        self.specs, self.simulation = list(simulation.case.specs), simulation

    def execute(self, call: ToolCall) -> ToolResult:
        return self.simulation.execute(call)

    @cached_property
    def tools(self) -> dict[str, Tool]:  # type: ignore[override]
        """Tools with the planned outcomes, for a loop that makes a toolbox of its own."""
        copies = {tool.name: copy(tool) for tool in self.simulation.case.tools}
        for name, tool in copies.items():
            tool.handler = partial(self._handle, name)
        return copies

    def _handle(self, name: str, /, **arguments: Any) -> ToolAnswer:
        exchanges = self.simulation.exchanges
        asked = (each.call for each in exchanges[-1].turn.calls) if exchanges else ()
        # Validation adds each optional argument, as None.
        same = (c for c in asked if dict.fromkeys(arguments) | c.arguments == arguments)
        result = self.execute(ToolCall("", name, getattr(next(same, None), "arguments", arguments)))
        return ToolAnswer(result.content, result.outcome)


def _a(value: object) -> str:
    return f"a {type(value).__name__}"
