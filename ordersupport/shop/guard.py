"""The status guard: an answer may state an order's status only if a tool result says the same.

It misses what its patterns miss: other wordings ("it is with the courier"), other languages,
and every fact that is not a status, such as a date or a carrier. It trusts an earlier lookup
in the conversation, however old that is.
"""

import json
from collections.abc import Sequence

from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message
from ordersupport.model import Model
from ordersupport.run import Ending, Limits, Status
from ordersupport.shop.claims import Claim, order_numbers, status_claims
from ordersupport.tools import Toolbox
from ordersupport.tracing import span

BLOCKED = "The answer was withheld: it stated a status that no lookup supports."


def guarded(loop: Loop = tool_loop) -> Loop:
    """The same loop, ending `unfinished`, `blocked` when its answer invents a status."""

    def guarded_loop(
        model: Model, toolbox: Toolbox, messages: list[Message], limits: Limits
    ) -> Ending:
        ending = loop(model, toolbox, messages, limits)
        if ending.answer is None:
            return ending
        with span("guard.check", {"guard.name": "order_status"}) as check:
            claim = unsupported_claim(ending.answer, messages)
            check.attributes |= {
                "guard.outcome": "blocked" if claim else "passed",
                "guard.claim": claim.sentence if claim else None,
                "guard.looked_up": json.dumps(statuses_looked_up(messages)),
            }
        if claim is None:
            return ending
        # The words stay in the trace alone. In the history a follow-up would build on them,
        # and in `partial_text` an application might show them.
        if messages[-1].role == "assistant" and not messages[-1].calls:
            messages.pop()
        return Ending(Status.UNFINISHED, "blocked", message=BLOCKED)

    return guarded_loop


def unsupported_claim(answer: str, messages: Sequence[Message]) -> Claim | None:
    """The first status in the answer that the conversation's tool results do not bear out."""
    known = statuses_looked_up(messages)
    asked_about = (order_numbers(each.text) for each in reversed(messages) if each.role == "user")
    candidates = next(filter(None, asked_about), list(known))
    for claim in status_claims(answer):
        if claim.order_ids:
            supported = all(known.get(order) in claim.true_of for order in claim.order_ids)
        else:  # "It has shipped" is about an order that the customer named
            supported = any(known.get(order) in claim.true_of for order in candidates)
        if not supported:
            return claim
    return None


def statuses_looked_up(messages: Sequence[Message]) -> dict[str, str]:
    """Each order's latest status, by the tool results. A failed lookup gives none."""
    statuses = {}
    for message in messages:
        if message.role == "tool" and not message.is_error:
            try:
                order = json.loads(message.text)
                statuses[str(order["orderId"])] = order["status"].upper()
            except (ValueError, KeyError, TypeError, AttributeError):
                continue  # a policy or a "not found"
    return statuses
