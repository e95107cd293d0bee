"""The loop. The model proposes; the application decides."""

from collections.abc import Callable
from time import monotonic

from ordersupport.messages import Message, StopReason, ToolResult
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, completed, unfinished
from ordersupport.tools import Toolbox

# The shape of every loop, the ones that you write included.
Loop = Callable[[Model, Toolbox, list[Message], Limits], Ending]

# An allow-list: a stop reason that is invented next year is abnormal until we say otherwise.
NORMAL_STOPS = {StopReason.END_TURN, StopReason.TOOL_USE}

ABNORMAL_REASONS = {
    StopReason.OUTPUT_LIMIT: "output_limit",
    StopReason.REFUSAL: "refusal",
    StopReason.LEAKED_CALL: "leaked_call",
}


def tool_loop(model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits) -> Ending:
    """Ask the model and run its tools until it answers or must stop. Appends to `messages`."""
    deadline = monotonic() + limits.max_seconds
    results: list[ToolResult] = []
    turn = 0

    while monotonic() < deadline:
        turn += 1
        reply = model.reply(messages, toolbox.specs)
        if not reply.is_empty:  # some servers reject a history with an empty turn in it
            messages.append(reply.message)

        if reply.stop not in NORMAL_STOPS:
            reason = ABNORMAL_REASONS.get(reply.stop, "unknown_stop")
        elif reply.is_empty:
            reason = "empty_reply"
        elif not reply.calls and reply.stop == StopReason.END_TURN:
            return completed(reply.text, with_errors=any(each.is_error for each in results))
        elif not reply.calls:  # "Let me check", with no call after it, is no answer
            reason = "missing_call"
        elif turn >= limits.max_turns:  # no turn is left in which to read the results
            reason = "turn_cap"
        elif len(results) + len(reply.calls) > limits.max_tool_calls:
            reason = "tool_cap"
        else:
            for call in reply.calls:
                result = toolbox.run(call)
                results.append(result)
                messages.append(result.message)
            continue

        # The run stops here. Its last calls do not run, but each still gets its one result.
        for call in reply.calls:
            messages.append(toolbox.skip(call, reason).message)
        return unfinished(reason, reply.text)

    return unfinished("deadline")
