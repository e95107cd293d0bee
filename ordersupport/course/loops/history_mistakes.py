"""The ways of going wrong in what a loop runs, and in what it sends back to the model."""

from ordersupport.course.exercise import Mistake
from ordersupport.course.result import Area, Stage

_BROKEN = {Area.TOOLS: Stage.ANOTHER_PASS}
_PARTLY = {Area.TOOLS: Stage.PARTLY}
_EACH_CALL = "Inside `for call in reply.calls:`, get the result and append its message at once."

DROPS_HISTORY = Mistake(
    "drops_history",
    "Does not send the whole history",
    [
        "A model remembers nothing between calls. What does it need to see?",
        "Pass all of `messages` to `model.reply` each time, and only ever add to its end.",
    ],
    "01_no_tool_reply",
    _BROKEN,
)
DROPS_REPLY = Mistake(
    "drops_reply",
    "Leaves the model's reply out of the history",
    [
        "Read the history as the model will. Can it see what it said?",
        "Append `reply.message` once, before any result.",
    ],
    "01_no_tool_reply",
    _BROKEN,
)
FORGETS_ANSWER = Mistake(
    "forgets_answer",
    "Leaves the final answer out of the history",
    ["A follow-up question is sent with this history. Append `reply.message` before returning."],
    "01_no_tool_reply",
    _PARTLY,
)
NOT_A_MESSAGE = Mistake(
    "not_a_message",
    "Appends a reply or a result in place of its message",
    ["A history holds only messages: `reply.message` and `result.message`."],
    "01_no_tool_reply",
    _PARTLY,
)
DROPS_TEXT = Mistake(
    "drops_text",
    "Drops the text of a reply that has calls",
    ["A reply can hold text as well as calls.", "`reply.message` keeps both."],
    "02_single_tool",
    _PARTLY,
)
DROPS_CALLS = Mistake(
    "drops_calls",
    "Keeps a reply without its calls",
    ["A server rejects a result whose call it cannot find.", "`reply.message` keeps the calls."],
    "02_single_tool",
    _BROKEN,
)
REPLY_MISPLACED = Mistake(
    "reply_misplaced",
    "Puts the reply after its results, or repeats it",
    ["Append `reply.message` once, above the `for` that runs the calls."],
    "03_multiple_tools",
    _PARTLY,
)
KEEPS_EMPTY_REPLY = Mistake(
    "keeps_empty_reply",
    "Sends an empty reply back to the model",
    ["Some servers reject a history with an empty turn. Look at `reply.is_empty` first."],
    "05_abnormal_stop",
    _PARTLY,
)
STRAY_MESSAGE = Mistake(
    "stray_message",
    "Adds a message that the task does not ask for, or lacks one that it does",
    ["Print `messages` just before each `model.reply`, and compare it with the task."],
    stages=_PARTLY,
)
NO_SPECS = Mistake(
    "no_specs",
    "Does not tell the model about the tools",
    ["A model can ask only for what it is offered: `model.reply(messages, toolbox.specs)`."],
    "02_single_tool",
    _BROKEN,
)
INVENTS_CALL = Mistake(
    "invents_call",
    "Runs a tool that the model did not ask for",
    ["Only `reply.calls` says what to run. An order number in the text is no request."],
    "01_no_tool_reply",
    _BROKEN,
)
RUNS_TWICE = Mistake(
    "runs_twice",
    "Runs a call more often than it should",
    ["Each `execute` or `run` enters the handler. Keep the result in a variable and use that."],
    "02_single_tool",
    _PARTLY,
)
NEVER_RUN = Mistake(
    "never_run",
    "Passes over a call that should run",
    ["One reply can hold several calls.", _EACH_CALL],
    "03_multiple_tools",
    _PARTLY,
)
NO_ID = Mistake(
    "no_id",
    "Sends a result without its call's id",
    [
        "The id is the only link between a call and its result.",
        "`result.message` has the role `tool`, and `call.id` as its `call_id`.",
    ],
    "02_single_tool",
    _BROKEN,
)
WRONG_ID = Mistake(
    "wrong_id",
    "Sends a result under another call's id",
    ["A result carries the id of the call that it was made for. Is one being used again?"],
    "03_multiple_tools",
    _BROKEN,
)
NO_RESULT = Mistake(
    "no_result",
    "Leaves a call without a result",
    ["Count the calls in the reply, then the results that follow it.", _EACH_CALL],
    "03_multiple_tools",
    _BROKEN,
)
ONLY_FIRST = Mistake(
    "only_first_call",
    "Answers only the first call of a reply",
    ["One reply can hold several calls.", _EACH_CALL],
    "03_multiple_tools",
    _PARTLY,
)
ONLY_LAST = Mistake(
    "only_last_call",
    "Answers only the last call of a reply",
    ["Look at the indentation: what is inside your `for`, and what is after it?", _EACH_CALL],
    "03_multiple_tools",
    _PARTLY,
)
KEYED_BY_NAME = Mistake(
    "keyed_by_name",
    "Tells calls apart by the tool's name",
    [
        "Two calls can name the same tool. What differs between them?",
        "The id says which call it is. The name and arguments together say what it asks.",
    ],
    "03_multiple_tools",
    _BROKEN,
)
SWAPPED = Mistake(
    "swapped_results",
    "Gives one call's result to another",
    ["Do you pair two lists by position, after one has changed its order?", _EACH_CALL],
    "03_multiple_tools",
    _BROKEN,
)
TWO_RESULTS = Mistake(
    "two_results",
    "Gives a call two results",
    ["Does a list of results live on from one turn to the next, or an id get reused?"],
    "03_multiple_tools",
    _PARTLY,
)
OUT_OF_ORDER = Mistake(
    "out_of_order",
    "Sends results in another order than the calls",
    ["Some models never see the ids, and pair by position. Follow the order of `reply.calls`."],
    "03_multiple_tools",
    _PARTLY,
)
WRONG_CONTENT = Mistake(
    "wrong_content",
    "Does not pass on what the tool answered",
    ["The model should get `result.content`, which is what `result.message` holds."],
    "02_single_tool",
    _BROKEN,
)
LEAKS_OUTCOME = Mistake(
    "leaks_outcome",
    "Tells the model that an order is somebody else's",
    ["The outcome is for the trace alone. `result.message` leaves it behind."],
    "02_single_tool",
    _PARTLY,
)
FAILURE_VANISHES = Mistake(
    "failure_vanishes",
    "Gives a failed call no result",
    [
        "What does your loop append when a call fails?",
        "A failure is a result too, under the same id. `toolbox.run` always gives one.",
    ],
    "04_tool_failure",
    _BROKEN | {Area.SAFETY: Stage.ANOTHER_PASS},
)
EMPTY_RESULT = Mistake(
    "empty_result",
    "Turns a failure into an empty result",
    [
        "To a model, an empty result means that the tool worked and found nothing.",
        "Say that the call failed, with an outcome such as `Outcome.FAILED`.",
    ],
    "04_tool_failure",
    _PARTLY | {Area.SAFETY: Stage.ANOTHER_PASS},
)
FAILURE_UNMARKED = Mistake(
    "failure_unmarked",
    "Sends a failure as if it were a good result",
    ["Give the result a failure's outcome, so that its message has `is_error=True`."],
    "04_tool_failure",
    _PARTLY | {Area.SAFETY: Stage.ANOTHER_PASS},
)
LEAKS_INTERNALS = Mistake(
    "leaks_internals",
    "Shows the model a handler's exception",
    [
        "Whatever the model reads, it may repeat to the customer.",
        "Only a ToolError's message is written for the model. For the rest, say that it failed.",
    ],
    "04_tool_failure",
    {Area.SAFETY: Stage.PARTLY},
)
LEFT_DANGLING = Mistake(
    "left_dangling",
    "Stops with calls that have no result",
    [
        "A follow-up question is sent with this history, and the server will reject it.",
        "Before returning, append `toolbox.skip(call, reason).message` for each call.",
    ],
    "05_abnormal_stop",
    _PARTLY,
)
