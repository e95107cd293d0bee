"""Where an API lists a text again token by token, as logprobs do.

Tokens spell a secret or hidden reasoning in pieces, bytes and ids, which no pattern can find. So a
file gets all of a reply's tokens, or none.
"""

from collections.abc import Iterator
from typing import Any

from ordersupport.storage.reasoning_fields import fields_from_the_model

_FIELDS = {"logprobs", "prompt_logprobs", "completion_probabilities"}
_FIELDS |= {"tokens", "token_ids", "prompt_token_ids"}


def without_tokens(value: Any) -> Any:
    """JSON-like data in which each list of tokens is empty."""
    if isinstance(value, list | tuple):
        return [without_tokens(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = dict(value)
    for name, item in fields_from_the_model(value):
        if isinstance(item, dict | list | tuple):
            kept[name] = type(item)() if name in _FIELDS else without_tokens(item)
    return kept


def spelt_by_tokens(value: Any) -> str:
    """The text that the model wrote, including any part that the server left out of its reply."""
    return "".join(_chosen_tokens(value, ""))


def _chosen_tokens(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, str) and name in ("token", "tokens"):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _chosen_tokens(item, name)
    elif isinstance(value, dict):
        for key, item in fields_from_the_model(value):
            if key != "top_logprobs":
                yield from _chosen_tokens(item, key)
