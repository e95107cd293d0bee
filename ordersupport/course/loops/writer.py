"""Writes scenarios from a seed, so that no two share their ids, numbers or wording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from random import Random
from typing import cast

from ordersupport.course.loops.scenario import Planned, Rule, Scenario, Turn
from ordersupport.messages import Message, Outcome, StopReason, ToolCall
from ordersupport.model import ModelError, asks, says
from ordersupport.run import Ending, Limits, Status, completed
from ordersupport.tools import Tool


class _NextYear(StrEnum):
    PAUSED = "paused"


# A stop reason that is not in StopReason yet. Only an allow-list is ready for it.
UNHEARD_OF = cast(StopReason, _NextYear.PAUSED)


def get_order_status(orderId: str) -> None:
    """Look up the status of one order."""


def refund_policy(topic: str) -> None:
    """Look up the shop's policy on a topic."""


def track_parcel(orderId: str) -> None:
    """Ask the carrier where one order is."""


def read_note(title: str) -> None:
    """Read one study note."""


def search_notes(word: str) -> None:
    """Find the notes that hold a word."""


@dataclass(frozen=True)
class Setting:
    """An assistant's two tools, and its wording. `{key}` is an argument, `{code}` a number."""

    functions: tuple[Callable[[str], None], Callable[[str], None]]  # a stage supplies the handlers
    keys: tuple[Sequence[str], Sequence[str]]
    contents: tuple[str, str]
    question: str
    fact: str


SHOP = Setting(
    (get_order_status, refund_policy),
    ([str(number) for number in range(4000, 9000, 7)], ("refund", "return", "exchange", "repair")),
    ("Order {key} is SHIPPED in parcel P{code}.", "The {key} policy is in section {code}."),
    question="Where is my order {key}?",
    fact="Your parcel is P{code}",
)
# Two tools that take the same argument, so that only its name tells one call from another.
TRACKING = replace(
    SHOP,
    functions=(get_order_status, track_parcel),
    keys=(SHOP.keys[0], SHOP.keys[0]),
    contents=(SHOP.contents[0], "It was last seen at depot {code}."),
)
STUDY = Setting(
    (read_note, search_notes),
    (
        [f"{each} {week}" for each in ("Tides", "Cells", "Verbs", "Maps") for week in range(1, 13)],
        ("moon", "membrane", "tense", "contour"),
    ),
    ("The note {key} is on page {code}.", "The word {key} is on page {code}."),
    question="What do my notes say in {key}?",
    fact="It is on page {code}",
)


@cache
def tools_of(functions: tuple[Callable[[str], None], ...]) -> list[Tool]:
    return [Tool(function) for function in functions]  # once: deriving a schema is slow


class Writer:
    def __init__(self, random: Random, setting: Setting = SHOP) -> None:
        self.random, self.setting = random, setting
        self._used: set[str] = set()

    def call(self, outcome: Outcome = Outcome.OK, second_tool: bool = False) -> Planned:
        """A call that nothing else in the scenario resembles."""
        spec = tools_of(self.setting.functions)[second_tool].spec
        key = self._fresh(self.setting.keys[second_tool])
        call = ToolCall(self._call_id(), spec.name, {spec.parameters["required"][0]: key})
        content = self.setting.contents[second_tool].format(key=key, code=self._code())
        if outcome in (Outcome.NOT_FOUND, Outcome.NOT_AUTHORIZED):
            content = f"Nothing was found for {key}."
        if outcome == Outcome.UNKNOWN_TOOL:
            return Planned(replace(call, name="delete_everything"), content, outcome, runs=0)
        if outcome == Outcome.INVALID_ARGUMENTS:
            return Planned(replace(call, arguments={"which": key}), content, outcome, runs=0)
        return Planned(call, content, outcome)

    def again(self, planned: Planned) -> Planned:
        """The same request under a new id."""
        call = replace(planned.call, id=self._call_id(), arguments=dict(planned.call.arguments))
        return replace(planned, call=call)

    def asks(self, *calls: Planned, stop: StopReason = StopReason.TOOL_USE) -> Turn:
        text = self.random.choice(("Let me look.", "One moment.", "I will check that."))
        reply = asks(*(planned.call for planned in calls), text=text)
        return Turn(replace(reply, stop=stop), calls)

    def says(self, wording: str = "{fact}.", stop: StopReason = StopReason.END_TURN) -> Turn:
        text = wording.format(fact=self.setting.fact.format(code=self._code()))
        return Turn(replace(says(text), stop=stop))

    def answered(self, *turns: Turn, wording: str = "{fact}.", **limits: int) -> Scenario:
        """These turns, and then an answer."""
        answer = self.says(wording)
        with_errors = any(planned.fails for turn in turns for planned in turn.calls)
        ending = completed(answer.reply.text, with_errors)
        return self.scenario([*turns, answer], ending, Limits(**limits))

    def stopped(self, reason: str, *turns: Turn, **limits: int) -> Scenario:
        """These turns, on the last of which the run must stop with none of its calls run."""
        last = replace(turns[-1], calls=[planned.skipped() for planned in turns[-1].calls])
        fragment = last.reply.text if reason == "output_limit" else ""
        ending = Ending(Status.UNFINISHED, reason, partial_text=fragment)
        return self.scenario([*turns[:-1], last], ending, Limits(**limits))

    def unreachable(self, *turns: Turn) -> Scenario:
        """These turns, and then a model that cannot be reached."""
        error = ModelError("unreachable", "Nothing answered at the model's address.")
        return self.scenario([*turns, Turn(says(""), error=error)], Ending(Status.ERROR))

    def scenario(
        self,
        turns: Sequence[Turn],
        ending: Ending,
        limits: Limits = Limits(),
        rule: Rule | None = None,
    ) -> Scenario:
        first = next((each.key[1] for turn in turns for each in turn.calls), None)
        question = self.setting.question.format(key=first or self._fresh(self.setting.keys[0]))
        opening = [Message("system", "Answer briefly."), Message("user", question)]
        self._used.clear()
        return Scenario(opening, tools_of(self.setting.functions), turns, ending, limits, rule)

    def _fresh(self, options: Sequence[str]) -> str:
        while (choice := self.random.choice(options)) in self._used:
            pass
        self._used.add(choice)
        return choice

    def _call_id(self) -> str:
        return self._fresh(_CALL_IDS)  # in no order, so that sorting by id shows

    def _code(self) -> int:
        return self.random.randrange(10_000, 100_000)


_CALL_IDS = [f"call_{number}" for number in range(10, 100)]
