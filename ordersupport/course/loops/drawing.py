"""A run as rows. What a task leaves free, such as an error's wording, is drawn the same way."""

from collections.abc import Sequence

from ordersupport.course.loops.scenario import INTERNALS, Planned, Scenario, Turn
from ordersupport.course.loops.stage import Exchange, Stage
from ordersupport.course.result import Step
from ordersupport.messages import Message, Outcome, ToolCall
from ordersupport.model import ModelError
from ordersupport.run import Ending, Status

PASSES_UP = "ModelError passes up to the caller"


def expected_steps(scenario: Scenario) -> list[Step]:
    steps, shown = [Step("user", scenario.opening[-1].text)], len(scenario.opening)
    for number, turn in enumerate(scenario.turns, 1):
        offered = not turn.without_tools
        steps.append(_model_step(scenario, number, shown, offered, turn, turn.reply.message))
        steps += [_tool_step(each.call.id, _fate(each), _runs(turn, each)) for each in turn.calls]
        steps += [Step("user", turn.then.text)] if turn.then else []
        shown += (not turn.reply.is_empty) + len(turn.calls) + bool(turn.then)
    ending = PASSES_UP if scenario.ending.status == Status.ERROR else scenario.ending
    return [*steps, Step("ending", ending if isinstance(ending, str) else describe_ending(ending))]


def observed_steps(stage: Stage, finished: bool = True) -> list[Step]:
    scenario = stage.scenario
    steps = [Step("user", scenario.opening[-1].text)]
    steps += [Step("tool", f"{name}({key}), unasked") for name, key in stage.uninvited]
    for index, exchange in enumerate(stage.exchanges):
        added, is_last = stage.history_after(index), exchange is stage.exchanges[-1]
        kept = next((each for each in added or () if each.role == "assistant"), None)
        if added is None or exchange.turn.reply.is_empty or (is_last and not kept):
            kept = exchange.turn.reply.message
        shown, offered = len(exchange.sent), bool(exchange.offered)
        steps.append(_model_step(scenario, index + 1, shown, offered, exchange.turn, kept))
        if added is not None and (not is_last or any(each.calls for each in added)):
            steps += _added_steps(exchange, added)
        elif finished or not is_last:
            steps += _entered_steps(exchange)
    return [*steps, Step("ending", _how_it_ended(stage))] if finished else steps


def describe_ending(ending: object, text: bool = True) -> str:
    if not isinstance(ending, Ending):
        return f"with {ending!r:.80}"
    words = f"{ending.status} ({ending.reason})" if ending.reason else str(ending.status)
    if text and ending.answer is not None:
        return f"{words}: “{ending.answer}”"
    return f"{words}, keeping “{ending.partial_text}”" if text and ending.partial_text else words


def _how_it_ended(stage: Stage) -> str:
    if stage.refused:
        return "stopped by the check"
    if isinstance(stage.raised, ModelError):
        return PASSES_UP
    if stage.raised:
        return f"raised {type(stage.raised).__name__}"
    if not isinstance(stage.returned, Ending):
        return f"returned {stage.returned!r:.80}"
    fragment_is_free = stage.returned.answer is None and not stage.scenario.ending.partial_text
    return describe_ending(stage.returned, text=not fragment_is_free)


def _model_step(
    scenario: Scenario, number: int, shown: int, offered: bool, turn: Turn, kept: Message | None
) -> Step:
    tools = "" if not scenario.needs_specs else " and the tools" if offered else " and no tools"
    if turn.error:
        reply = "raises ModelError"
    elif kept is None:
        reply = f"{turn.reply.stop}, left out of the history"
    else:
        calls = ", ".join(map(_describe_call, kept.calls))
        reply = f"{turn.reply.stop} “{kept.text}” {calls}".strip()
    return Step(
        "model", f"turn {number}, shown {shown} message{'s' * (shown != 1)}{tools}:\n{reply}"
    )


def _describe_call(call: ToolCall) -> str:
    if not isinstance(call, ToolCall):
        return repr(call)
    return f"{call.id} {call.name}({', '.join(map(str, call.arguments.values()))})"


def _added_steps(exchange: Exchange, added: Sequence[Message]) -> list[Step]:
    """Everything in the history but the reply itself, when that is in its place."""
    steps, planned = [], {each.call.id: each for each in exchange.turn.calls}
    for position, message in enumerate(added):
        if message.role == "tool" and (plan := planned.get(message.call_id)):
            ran = exchange.entered.count(plan.key)
            steps.append(_tool_step(message.call_id, _content(plan, message, ran), ran))
        elif message.role == "tool":
            steps.append(Step("tool", f"{message.call_id or 'no id'}: “{message.text}”"))
        elif message.role != "assistant":
            steps.append(Step("user", str(message.text)))
        elif position or exchange.turn.reply.is_empty:
            steps.append(Step("model", f"added to the history here: “{message.text}”"))
    return steps


def _entered_steps(exchange: Exchange) -> list[Step]:
    """With no history to read, the handlers still tell what ran."""
    steps = []
    for planned in exchange.turn.calls:
        ran = exchange.entered.count(planned.key)
        fate = _fate(planned) if bool(ran) == bool(planned.runs) else "ran" if ran else "not run"
        steps.append(_tool_step(planned.call.id, fate, ran))
    return steps


def _content(planned: Planned, message: Message, ran: int) -> str:
    text = str(message.text)
    if planned.outcome == Outcome.NOT_RUN:
        as_planned = bool(text.strip()) and not ran
    elif planned.fails:
        as_planned = bool(text.strip()) and message.is_error and INTERNALS not in text
    else:
        as_planned = text == planned.content and not message.is_error
    return _fate(planned) if as_planned else f"“{text}”{', marked as an error' * message.is_error}"


def _fate(planned: Planned) -> str:
    if planned.outcome == Outcome.NOT_RUN:
        return "not run"
    return f"a short error ({planned.outcome})" if planned.fails else f"“{planned.content}”"


def _runs(turn: Turn, planned: Planned) -> int:
    return sum(each.runs for each in turn.calls if each.key == planned.key)


def _tool_step(call_id: str, fate: str, ran: int) -> Step:
    times = "" if ran == 1 or fate == "not run" else f" [handler entered {ran} times]"
    return Step("tool", f"{call_id}: {fate}{times}")
