"""Loops that do what a part of the paper says, so that the paper is judged as code is.

Each follows the student in one part and the rules in all others, so a difference is that part's.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ordersupport.course.lab.record import Transition
from ordersupport.course.loops.reference import ANSWER, RUN_TOOLS, branch_for, standard_loop
from ordersupport.course.loops.simulation import Simulation
from ordersupport.course.mistakes import fault
from ordersupport.loop import Loop
from ordersupport.messages import ERRORS, Message, Outcome, Reply, StopReason, ToolCall, ToolResult
from ordersupport.model import Model, ModelError
from ordersupport.run import Ending, Limits, Status
from ordersupport.tools import Toolbox
from ordersupport_checks.lab.paper_reader import HistoryLine

ASK_MODEL = "ask_model"
MAX_ARROWS = 50  # in one run, since a diagram can go round without asking the model

# Where the rules lead. Every other event leads to "unfinished".
_NEXT_STATE = {
    RUN_TOOLS: RUN_TOOLS,
    "results_sent": ASK_MODEL,
    ANSWER: Status.COMPLETED,
    "answer_after_error": Status.COMPLETED_WITH_ERRORS,
    "model_error": Status.ERROR,
}


def branches_loop(branches: Sequence[str]) -> Loop:
    def loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
        waiting = list(branches)
        ending = standard_loop(
            model, toolbox, messages, limits, branch=lambda *_: waiting.pop(0) if waiting else ""
        )
        if waiting:
            raise fault("paper_branches", "A branch comes after the end of the run.")
        return ending

    return loop


def ending_loop(status: Status, reason: str) -> Loop:
    def loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
        ending = standard_loop(model, toolbox, messages, limits)
        return replace(ending, status=status, reason=reason or None)

    return loop


class HistoryLoop:
    """A loop that appends what the lines say, over as many turns as the reference's `run` has."""

    def __init__(self, lines: Sequence[HistoryLine], run: Simulation) -> None:
        self.lines, self.run = lines, run
        self.turn_of = {call.id: n for n, reply in enumerate(run.replies) for call in reply.calls}
        self.line_of: dict[int, HistoryLine] = {}  # by the id of the event that it caused

    def __call__(
        self, model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits
    ) -> Ending:
        waiting = list(self.lines)
        for turn, exchange in enumerate(self.run.exchanges):
            reply = model.reply(messages, toolbox.specs)
            lines = self._lines_of_turn(turn, waiting)
            said = {line.ids[0]: line for line in reversed(lines) if line.outcome and line.ids}
            results = {}
            for call in reply.calls:
                line = said.get(call.id)
                runs = line.outcome != Outcome.NOT_RUN if line else bool(exchange.tries)
                results[call.id] = toolbox.run(call) if runs else toolbox.skip(call, "the end")
                if line and runs and isinstance(model, Simulation):
                    self.line_of[id(model.exchanges[-1].tries[-1])] = line
            for line in lines:
                messages.append(_message(line, reply, results, said))
                self.line_of[id(messages[-1])] = line
        return self.run.ending

    def _lines_of_turn(self, turn: int, waiting: list[HistoryLine]) -> list[HistoryLine]:
        """A line with an id is in that call's turn. A reply without one starts a turn."""
        lines: list[HistoryLine] = []
        while waiting:
            line = waiting[0]
            starts_a_turn = bool(lines) and line.role == "assistant"
            its_turn = self.turn_of.get("".join(line.ids[:1]), turn + starts_a_turn)
            if its_turn > turn and turn < len(self.run.exchanges) - 1:
                break
            lines.append(waiting.pop(0))
        return lines


def _message(
    line: HistoryLine, reply: Reply, results: dict[str, ToolResult], said: dict[str, HistoryLine]
) -> Message:
    if not line.outcome:
        calls = {call.id: call for call in reply.calls}
        kept = [calls.get(each, ToolCall(each, "")) for each in line.ids]
        return Message(line.role, reply.text if line.has_text else "", kept)
    call_id = "".join(line.ids)
    result = results.get(call_id) or ToolResult(call_id, "", line.outcome, line.outcome)
    if result.outcome == line.outcome:
        return result.message
    if {result.outcome, line.outcome} <= ERRORS:  # code may word any failure as it likes
        raise fault("paper_outcome", "It is another kind of failure.", about=line)
    written, real = ([each.outcome for each in side.values()] for side in (said, results))
    is_swap = Counter(written) == Counter(real)
    other = next((each for each in results.values() if each.outcome == line.outcome), None)
    content = other.content if other and is_swap else "Something else."
    return replace(result, outcome=line.outcome, content=content).message


def diagram_loop(arrows: Mapping[str, Transition]) -> Loop:
    def follow(event: str, state: str) -> str:
        if not (arrow := arrows.get(event)):
            return _NEXT_STATE.get(event, Status.UNFINISHED)
        if arrow.start != state:
            raise fault("paper_arrow", f"{event} does not happen in {arrow.start}.")
        return arrow.end

    def loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
        state, turn, failed, reply, event = ASK_MODEL, 0, False, Reply(StopReason.UNKNOWN), ""
        for _ in range(MAX_ARROWS):
            if state == ASK_MODEL:
                turn += 1
                try:
                    reply = model.reply(messages, toolbox.specs)
                    messages += [] if reply.is_empty else [reply.message]
                    event = branch_for(reply, turn >= limits.max_turns)
                except ModelError:
                    event = "model_error"
                event = "answer_after_error" if event == ANSWER and failed else event
            elif state == RUN_TOOLS:
                results = [toolbox.run(call) for call in reply.calls]
                failed = failed or any(result.is_error for result in results)
                messages += [result.message for result in results]
                reply, event = replace(reply, calls=()), "results_sent"
            else:
                messages += [toolbox.skip(call, event).message for call in reply.calls]
                if state == Status.UNFINISHED:
                    return Ending(Status.UNFINISHED, event, partial_text=reply.text)
                return Ending(Status(state), answer=reply.text)
            state = follow(event, state)
        raise fault("paper_arrow", "The run never ends.")

    return loop
