"""Tasks whose answer is a loop, or a part of one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ordersupport.course.clock import simulating_datetime
from ordersupport.course.comparison import ReferenceTask
from ordersupport.course.exercise import Check, Failed
from ordersupport.course.loops.cases import everything
from ordersupport.course.loops.differences import SUCCESS, differences, is_identical
from ordersupport.course.loops.drawing import draw, quoted
from ordersupport.course.loops.reference import standard_loop
from ordersupport.course.loops.scenario import Scenario, Turn
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.loops.writer import SHOP, Setting, Writer
from ordersupport.course.mistakes import fault
from ordersupport.course.result import Step
from ordersupport.loop import Loop
from ordersupport.messages import Reply, StopReason

Scenarios = Callable[[Writer], Iterable[Scenario]]

# A loop that decides by a reply's words ends differently on one of these.
OTHER_WORDS = ("FINAL ANSWER: All done, finished and complete. Done. DONE.", "It")


@dataclass(eq=False)
class LoopTask(ReferenceTask[Simulation]):
    cases: Scenarios = everything
    # Builds a loop around an answer that is only part of one, and around its reference.
    as_loop: Callable[[Any], Loop] = field(default=lambda loop: loop, kw_only=True)
    # Whether the task gives the answer's text exactly. If not, space around it is free.
    exact_answer: bool = field(default=False, kw_only=True)
    setting: Setting = field(default=SHOP, kw_only=True)
    simulation: type[Simulation] = field(default=Simulation, kw_only=True)  # for the answer alone

    def write_cases(self, seed: int) -> Iterable[Scenario]:
        return self.cases(Writer(f"{self.answer} {seed}", self.setting))

    def new_observation(self, case: Scenario, is_reference: bool) -> Simulation:
        return Simulation(case, is_reference) if is_reference else self.simulation(case)

    def run_case(self, function: Any, seen: Simulation) -> None:
        if seen.case.takes_time:
            with simulating_datetime(getattr(function, "__globals__", {})):
                seen.run_loop(self.as_loop(function))
        else:
            seen.run_loop(self.as_loop(function))

    def differences(self, expected: Simulation, seen: Simulation) -> Iterator[Failed]:
        if not is_identical(expected, seen):
            yield from differences(expected, seen, self.exact_answer)

    def draw(self, expected: Simulation, seen: Simulation) -> tuple[list[Step], list[Step]]:
        turns = len(expected.exchanges) + 1
        return draw(expected, turns), draw(seen, turns)

    def explain(
        self, found: Failed, expected: Simulation, again: Callable[[Any], Simulation]
    ) -> Failed:
        """Some causes show only when the limits or the reply are changed."""
        if found.mistake.id == "never_asks":
            cap = expected.case.limits.max_turns
            higher = replace(expected.case.limits, max_turns=cap + 1)
            if again(replace(expected.case, limits=higher)).exchanges:
                sentence = (
                    f"With max_turns={cap}, it returned without calling `model.reply`. "
                    f"With max_turns={cap + 1}, it did call it."
                )
                return fault("stops_early", sentence)
        reply = expected.exchanges[0].turn.reply if len(expected.exchanges) == 1 else None
        if not reply or reply.calls or reply.is_empty:
            return found

        def succeeds(other: Reply) -> bool:
            run = again(replace(expected.case, turns=[Turn(other)]))
            return len(run.exchanges) == 1 and getattr(run.returned, "status", None) in SUCCESS

        succeeded = succeeds(reply)
        if succeeded == (expected.ending.status in SUCCESS):
            return found
        for words in OTHER_WORDS:
            if succeeds(replace(reply, text=words)) != succeeded:
                sentence = (
                    f"{found} With the text {quoted(words)}, the same reply ends differently."
                )
                return fault("reads_words", sentence)
        if succeeded and all(succeeds(replace(reply, stop=stop)) for stop in StopReason):
            return fault("any_reply_succeeds", f"{found} It completes for every stop reason.")
        return found


def loop_check(
    check_id: str,
    title: str,
    answer: str,
    scenarios: Scenarios = everything,
    as_loop: Callable[[Any], Loop] = lambda loop: loop,
    *,
    reference: Loop = standard_loop,
    points: float = 1,
) -> Check:
    """A check that the loop called `answer` does what `reference` does on these scenarios."""
    task = LoopTask(answer, reference, scenarios)
    task.as_loop = lambda function: function if function is reference else as_loop(function)
    return task.check(check_id, title, points)
