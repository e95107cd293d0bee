"""Where each API keeps a model's hidden reasoning, so that a file can leave it out."""

from typing import Any

from ordersupport.storage.reasoning import without_reasoning

REDACTED = "[redacted]"

_FIELDS = {"thinking", "reasoning", "reasoning_content", "reasoning_details"}
_FIELDS |= {"signature", "thought_signature", "encrypted_content"}
# Where else a block keeps reasoning, by how its `type` starts.
_FIELDS_BY_TYPE = {
    "redacted_thinking": {"data"},
    "reasoning_text": {"text"},
    "summary_text": {"text"},
    "response.reasoning": {"delta", "text"},
}
_TEXT_FIELDS = {"content", "text", "answer", "partial_text"}  # reasoning may start a model's text

# What the application and the user wrote. A field called `signature` in there is their own.
_APPLICATION_FIELDS = {"arguments", "tools", "question", "results", "settings", "attributes"}
_APPLICATION_ROLES = ("system", "user", "tool")

# The blocks and fields that a server checks when they come back.
_SIGNED_TYPES = ("thinking", "redacted_thinking", "reasoning")
_SIGNED_FIELDS = ("reasoning_details", "extra_content")


def hide_reasoning(value: Any) -> Any:
    """JSON-like data with the same structure, and REDACTED in place of each piece of reasoning."""
    if isinstance(value, list | tuple):
        return [hide_reasoning(item) for item in value]
    if not isinstance(value, dict):
        return value
    kind = str(value.get("type"))
    by_type = (fields for start, fields in _FIELDS_BY_TYPE.items() if kind.startswith(start))
    hidden, safe = _FIELDS.union(*by_type), dict(value)
    for name, item in fields_from_the_model(value):
        if name in hidden:
            safe[name] = hide_all(item)
        elif name in _TEXT_FIELDS and isinstance(item, str):
            safe[name] = hide_inline_reasoning(item)
        else:
            safe[name] = hide_reasoning(item)
    return safe


def fields_from_the_model(part: dict[str, Any]) -> list[tuple[str, Any]]:
    """A message's or block's fields, without those that hold the application's or user's data."""
    kind = part.get("type")
    if part.get("role") in _APPLICATION_ROLES or kind == "function_call_output":
        return []
    skipped = {*_APPLICATION_FIELDS, "input"} if kind == "tool_use" else _APPLICATION_FIELDS
    return [(name, item) for name, item in part.items() if name not in skipped]


def hide_inline_reasoning(text: str) -> str:
    answer = without_reasoning(text)
    return text if answer == text else f"<think>{REDACTED}</think>{answer}"


def hide_all(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [hide_all(item) for item in value]
    if isinstance(value, dict):
        return {name: hide_all(item) for name, item in value.items()}
    return value and REDACTED if isinstance(value, str) else value


def without_redacted_reasoning(history: list[Any]) -> list[Any]:
    """A request's history without the signed reasoning that a file has lost.

    A server refuses reasoning that was changed, but accepts a turn that has none.
    """
    kept = [_without_lost_fields(part) for part in history if not _is_lost(part)]
    if len(kept) < len(history):  # in the Responses API, an id ties an item to its reasoning
        kept = [_without_id(part) for part in kept]
    return kept


def _is_lost(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _SIGNED_TYPES and REDACTED in str(part)


def _without_lost_fields(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    kept = {k: v for k, v in part.items() if k not in _SIGNED_FIELDS or REDACTED not in str(v)}
    for name in ("content", "tool_calls"):
        if isinstance(kept.get(name), list):
            kept[name] = [_without_lost_fields(each) for each in kept[name] if not _is_lost(each)]
    return kept


def _without_id(part: Any) -> Any:
    if isinstance(part, dict) and part.get("type") in ("message", "function_call"):
        return {name: value for name, value in part.items() if name != "id"}
    return part
