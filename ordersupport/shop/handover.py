"""Some messages are for a person, whatever a model would say to them."""

import re

from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, Status
from ordersupport.tools import Toolbox
from ordersupport.tracing import span

# A short list of wordings: it misses every other way of saying the same.
RULES = {
    "asks_for_a_person": r"\b(speak|talk)\w* (to|with) (\w+ ){0,2}(human|person|agent|manager)\b",
    "payment_dispute": r"\b(dispute|chargeback|fraud|charged (\w+ ){0,2}twice)",
}


def handing_over(loop: Loop = tool_loop) -> Loop:
    """The same loop, ending `unfinished`, `escalated` before any model call when a rule matches."""

    def handing_over_loop(
        model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits
    ) -> Ending:
        question = messages[-1].text
        with span("handover.check", {}) as check:
            matching = (name for name, words in RULES.items() if re.search(words, question, re.I))
            rule = next(matching, None)
            check.attributes["handover.outcome"] = rule or "passed"
        if rule:
            return Ending(Status.UNFINISHED, "escalated", message="This needs a person.")
        return loop(model, toolbox, messages, limits)

    return handing_over_loop
