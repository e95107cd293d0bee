"""The loop that the lessons build, with a hook wherever a task changes its rules."""

from collections.abc import Callable, Sequence

from ordersupport.loop import ABNORMAL_REASONS, NORMAL_STOPS
from ordersupport.messages import Message, Reply, StopReason, ToolCall, ToolResult
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, completed, unfinished
from ordersupport.tools import Toolbox

ANSWER, RUN_TOOLS, ASK_AGAIN = "answer", "run_tools", "ask_again"


def branch_for(reply: Reply, is_last_turn: bool = False) -> str:
    """The rules of lessons 05 and 06. A branch other than the three above is a reason to stop."""
    if reply.stop not in NORMAL_STOPS:
        return ABNORMAL_REASONS.get(reply.stop, "unknown_stop")
    if reply.is_empty:
        return "empty_reply"
    if not reply.calls:
        return ANSWER if reply.stop == StopReason.END_TURN else "missing_call"
    return "turn_cap" if is_last_turn else RUN_TOOLS


def standard_loop(
    model: Model,
    toolbox: Toolbox,
    messages: list[Message],
    limits: Limits,
    *,
    branch: Callable[[Reply, bool], str] = branch_for,
    run: Callable[[Sequence[ToolCall]], list[ToolResult]] | None = None,
    tools_on_last_turn: bool = True,
    in_time: Callable[[], bool] = lambda: True,
) -> Ending:
    failed, turn = False, 0
    while in_time():
        turn += 1
        is_last = turn >= limits.max_turns
        reply = model.reply(messages, toolbox.specs if tools_on_last_turn or not is_last else [])
        if not reply.is_empty:
            messages.append(reply.message)
        taken = branch(reply, is_last)
        if taken == ANSWER:
            return completed(reply.text, with_errors=failed)
        if taken == RUN_TOOLS:
            results = run(reply.calls) if run else [toolbox.run(call) for call in reply.calls]
            failed = failed or any(result.is_error for result in results)
            messages.extend(result.message for result in results)
        elif taken != ASK_AGAIN:
            messages.extend(toolbox.skip(call, taken).message for call in reply.calls)
            return unfinished(taken, reply.text)
    return unfinished("deadline")
