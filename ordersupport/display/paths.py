"""The path that a run took through the loop's states, read from its spans."""

from ordersupport.messages import ERRORS
from ordersupport.run import Run, Status

ABNORMAL = {"output_limit", "refusal", "leaked_call", "unknown_stop", "empty_reply", "missing_call"}
LIMITS = {"turn_cap", "tool_cap", "deadline"}


def path_of(run: Run) -> list[str]:
    """The states that a run passed through, in order. The last is its ending.

    "failed_tools" is the state "tools", when the run left it with a failed result.
    """
    path = ["question"]
    for span in run.spans:
        if span.name == "model.call":
            path += ["model"] if span.error else ["model", "reply"]
            if not span.error and span.attributes.get("model.branch") == "run_tools":
                path.append("tools")
        elif path[-1] == "tools" and span.attributes.get("tool.outcome") in ERRORS:
            path[-1] = "failed_tools"
    return [*path, ending_state(run)]


def ending_state(run: Run) -> str:
    if run.status != Status.UNFINISHED:
        return str(run.status)
    if run.reason in ABNORMAL:
        return "abnormal"
    return "limit" if run.reason in LIMITS else "other"
