"""The status guard: an answer may state an order's status only if a tool result says the same.

It misses what its patterns miss: other wordings ("it is with the courier"), other languages,
and every fact that is not a status, such as a date or a carrier. It trusts an earlier lookup
in the conversation, however old that is.
"""

import json
from collections.abc import Sequence

from ordersupport.guardrails.answers import with_guard
from ordersupport.loop import Loop, tool_loop
from ordersupport.messages import Message
from ordersupport.shop.claims import Claim, order_numbers, status_claims
from ordersupport.storage.jsonfile import parse_json
from ordersupport.tracing import current_span

BLOCKED = "The answer was withheld: it stated a status that no lookup supports."


def guarded(loop: Loop = tool_loop) -> Loop:
    """The same loop, ending `unfinished`, `blocked` when its answer invents a status."""
    return with_guard(_invented_status, loop, name="order_status", message=BLOCKED)


def _invented_status(answer: str, messages: Sequence[Message]) -> str | None:
    if check := current_span():
        check.attributes["guard.looked_up"] = json.dumps(statuses_looked_up(messages))
    claim = unsupported_claim(answer, messages)
    return claim.sentence if claim else None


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
                order = parse_json(message.text)
                statuses[str(order["orderId"])] = order["status"].upper()
            except (ValueError, KeyError, TypeError, AttributeError):
                continue  # a policy or a "not found"
    return statuses
