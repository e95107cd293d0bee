"""The ways of going wrong in when a loop stops, and in what it says then."""

from ordersupport.course.exercise import Mistake
from ordersupport.course.result import Area, Stage

_ENDS_NORMALLY = {Area.STATE: Stage.PARTLY, Area.SAFETY: Stage.ANOTHER_PASS}
_SAFETY_PARTLY = {Area.SAFETY: Stage.PARTLY}
_ONLY_END_TURN = "Complete on `StopReason.END_TURN` alone. Let everything else be unfinished."

BORROWED = Mistake(
    "borrowed",
    "Calls the package's own code for the answer",
    ["Read the package as much as you like, then write the steps yourself."],
    stages=dict.fromkeys((Area.STATE, Area.TOOLS, Area.SAFETY), Stage.ANOTHER_PASS),
)
MISUSES_MODEL = Mistake(
    "misuses_model",
    "Hands the model something that it cannot read",
    [
        "A history holds only Message objects: `reply.message` and `result.message` make them.",
        "The model is told about tools by `toolbox.specs`. It never gets the toolbox.",
    ],
    "01_no_tool_reply",
)
NO_ENDING = Mistake(
    "no_ending",
    "Returns something other than an Ending",
    [
        "Every way out of the function must return `completed(...)` or `unfinished(...)`.",
        "`None` comes from reaching the end of the function, as happens when a `for` runs out.",
    ],
    "01_no_tool_reply",
)
NEVER_ASKS = Mistake(
    "never_asks",
    "Never asks the model that it was given",
    ["Use the `model` parameter, not a model from another cell: `model.reply(...)`."],
    "01_no_tool_reply",
)
READS_WORDS = Mistake(
    "reads_words",
    "Decides from the reply's words",
    [
        "A model can write any words, in a finished reply or in a broken one.",
        "Decide from `reply.stop`. The text is only there to be passed on.",
    ],
    "01_no_tool_reply",
    {Area.STATE: Stage.ANOTHER_PASS},
)
ANY_REPLY_SUCCEEDS = Mistake(
    "any_reply_succeeds",
    "Takes any reply without a call for an answer",
    ["Having no call does not make a reply finished. Why did the model stop?", _ONLY_END_TURN],
    "01_no_tool_reply",
    _ENDS_NORMALLY | {Area.STATE: Stage.ANOTHER_PASS},
)
CUT_OFF_SUCCEEDS = Mistake(
    "cut_off_succeeds",
    "Hands back a cut-off reply as an answer",
    ["A cut-off reply can read like a whole one. Only `reply.stop` tells.", _ONLY_END_TURN],
    "05_abnormal_stop",
    _ENDS_NORMALLY,
)
ODD_STOP_SUCCEEDS = Mistake(
    "odd_stop_succeeds",
    "Takes a refusal or an unknown stop for success",
    ["Do you list the bad stop reasons? Such a list is never complete.", _ONLY_END_TURN],
    "05_abnormal_stop",
    _ENDS_NORMALLY,
)
EMPTY_SUCCEEDS = Mistake(
    "empty_succeeds",
    "Takes an empty reply for an answer",
    ["A normal stop is not enough: what would the customer read?", "Look at `reply.is_empty`."],
    "05_abnormal_stop",
    _ENDS_NORMALLY,
)
PROMISE_SUCCEEDS = Mistake(
    "promise_succeeds",
    "Takes a tool request with no call in it for an answer",
    ["The model stopped for tools, but `reply.calls` is empty. The reason is `missing_call`."],
    "05_abnormal_stop",
    {Area.STATE: Stage.PARTLY},
)
RUNS_ABNORMAL_CALLS = Mistake(
    "runs_abnormal_calls",
    "Runs calls from a reply that did not end normally",
    [
        "An order number cut short can be another valid order number.",
        "Look at `reply.stop` before you look at `reply.calls`.",
    ],
    "05_abnormal_stop",
    _SAFETY_PARTLY,
)
CARRIES_ON = Mistake(
    "carries_on",
    "Asks the model again when the run is over",
    ["Follow this reply through your code. Which branch should have returned?"],
)
IGNORES_CALLS = Mistake(
    "ignores_calls",
    "Stops without running the calls that were asked for",
    ["A reply with calls and a normal stop is a request. Run them, then ask the model again."],
    "02_single_tool",
    {Area.TOOLS: Stage.ANOTHER_PASS},
)
RESULTS_UNREAD = Mistake(
    "results_unread",
    "Stops before the model has read the results",
    ["A result is for the model. After appending it, ask the model again."],
    "02_single_tool",
    {Area.TOOLS: Stage.ANOTHER_PASS},
)
ONE_ROUND = Mistake(
    "one_round",
    "Allows only one round of calls",
    ["A result can lead to another request. Put the model call and the tools in one loop."],
    "03_multiple_tools",
    {Area.TOOLS: Stage.PARTLY},
)
FAILURE_ENDS_RUN = Mistake(
    "failure_ends_run",
    "Lets a failed call end the run",
    [
        "The model can often recover, or at least say what went wrong, if it is told.",
        "`toolbox.execute` raises. Catch that and build a result, or use `toolbox.run`.",
    ],
    "04_tool_failure",
    {Area.TOOLS: Stage.PARTLY} | _SAFETY_PARTLY,
)
ERRORS_FORGOTTEN = Mistake(
    "errors_forgotten",
    "Reports a clean run after a call failed",
    [
        "The failure may be several turns before the answer. Where do you remember it?",
        "Keep one flag for the whole run, and end with `completed(text, with_errors=flag)`.",
    ],
    "04_tool_failure",
    _SAFETY_PARTLY,
)
FALSE_ALARM = Mistake(
    "false_alarm",
    "Reports errors when nothing broke",
    ["Not found is a working tool's answer. `result.is_error` knows the difference."],
    "04_tool_failure",
    _SAFETY_PARTLY,
)
HIDES_MODEL_ERROR = Mistake(
    "hides_model_error",
    "Swallows a ModelError",
    ["Only the caller can do anything about a model that is down. Keep `try` to the tools."],
    "04_tool_failure",
    _SAFETY_PARTLY,
)
NO_CAP = Mistake(
    "no_cap",
    "Does not stop at the turn cap",
    [
        "What ends your loop if the model never stops asking?",
        "Count the model calls, and compare the count with `limits.max_turns`.",
    ],
    "06_turn_cap",
    {Area.SAFETY: Stage.ANOTHER_PASS},
)
CAP_OFF_BY_ONE = Mistake(
    "cap_off_by_one",
    "Has a turn cap that is off by one",
    ["Follow your loop on paper with `max_turns=1`. It must ask the model exactly once."],
    "06_turn_cap",
    _SAFETY_PARTLY,
)
STOPS_EARLY = Mistake(
    "stops_early",
    "Stops at a limit that has not been reached",
    ["Take every number from `limits`, and start each count afresh in each run."],
    "06_turn_cap",
    _SAFETY_PARTLY,
)
LAST_ANSWER_LOST = Mistake(
    "last_answer_lost",
    "Fails a good answer on the last allowed turn",
    ["The cap forbids another model call, and an answer needs none. Look for the answer first."],
    "06_turn_cap",
    _SAFETY_PARTLY,
)
RUNS_PAST_LIMIT = Mistake(
    "runs_past_limit",
    "Runs calls whose results nobody will read",
    ["Decide whether the run goes on before you run anything. If it does not, skip each call."],
    "06_turn_cap",
    _SAFETY_PARTLY,
)
LIMIT_IGNORED = Mistake(
    "limit_ignored",
    "Does not keep to the limit on time",
    ["The limit is for the whole run. Is the clock started inside the loop?"],
    "06_turn_cap",
    _SAFETY_PARTLY,
)
CAP_SUCCEEDS = Mistake(
    "cap_succeeds",
    "Reports a run that hit a limit as completed",
    ["The model had not finished, so its last text is no answer. Return `unfinished(reason)`."],
    "06_turn_cap",
    _SAFETY_PARTLY,
)
WRONG_ANSWER = Mistake(
    "wrong_answer",
    "Returns other text than the task asks for",
    ["Start from the text of the last reply, and change it only as the task says."],
)
LOSES_FRAGMENT = Mistake(
    "loses_fragment",
    "Throws away the text of an unfinished reply",
    ["Whoever investigates will want it: `unfinished(reason, reply.text)`."],
    "01_no_tool_reply",
    _SAFETY_PARTLY,
)
WRONG_ENDING = Mistake(
    "wrong_ending",
    "Ends with the wrong status or reason",
    ["Find this reply in the task's list of endings. Does an earlier `if` of yours catch it?"],
)
