"""Redaction takes keys and hidden reasoning out of data, and leaves its structure as it was."""

import os
import re
from typing import Any

REDACTED = "[redacted]"

# Local servers take any word as a key. Redacting "none" or "ollama" would only garble text.
SHORTEST_KEY = 8

_KEY_VARIABLES = ("OLLAMA_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_KEY_SHAPE = re.compile(r"\bsk-[\w-]{16,}|(?<=Bearer )[\w.~+/-]{16,}=*")
_REASONING_FIELDS = {
    "thinking",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "signature",
    "thought_signature",
    "encrypted_content",
}
# Where else a block keeps reasoning, by how its `type` starts.
_REASONING_BY_TYPE = {
    "redacted_thinking": {"data"},
    "reasoning_text": {"text"},
    "summary_text": {"text"},
    "response.reasoning": {"delta", "text"},
}
# What the application and the user wrote. A field called `signature` in there is their own.
_APPLICATION_FIELDS = {"arguments", "tools", "question", "results"}
_APPLICATION_ROLES = ("system", "user", "tool")
_SECRET_FIELDS = {"api_key", "api-key", "x-api-key", "authorization"}
# Some servers leave reasoning at the start of the text. A cut-off one has no closing tag.
_INLINE_REASONING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)

_keys_in_use: set[str] = set()


def remember_key(key: str) -> None:
    """Redact this key from now on, whatever it looks like."""
    _keys_in_use.add(key)


def without_credentials(url: str) -> str:
    """A URL that is safe to print: no `user:password@`, and no query."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def redact_keys(text: str) -> str:
    return text if len(text) < SHORTEST_KEY else str(without_keys(text))


def without_keys(value: Any) -> Any:
    """A copy of JSON-like data, with the keys taken out of every text in it."""
    known = (*_keys_in_use, *map(os.environ.get, _KEY_VARIABLES))
    return _without(value, [key for key in known if key and len(key) >= SHORTEST_KEY])


def redact(value: Any, hide_all: bool = False) -> Any:
    """A copy of JSON-like data that is safe to store or share. Redacting twice changes nothing."""
    if isinstance(value, str):
        if hide_all:
            return value and REDACTED
        return redact_keys(_INLINE_REASONING.sub(f"<think>{REDACTED}</think>", value))
    if isinstance(value, list | tuple):
        return [redact(item, hide_all) for item in value]
    if not isinstance(value, dict):
        return value
    kind = str(value.get("type"))
    if (value.get("role") in _APPLICATION_ROLES or kind == "function_call_output") and not hide_all:
        return without_keys(value)
    by_type = (fields for start, fields in _REASONING_BY_TYPE.items() if kind.startswith(start))
    hidden = _REASONING_FIELDS.union(_SECRET_FIELDS, *by_type)
    kept = _APPLICATION_FIELDS | ({"input"} if kind == "tool_use" else set())
    return {
        redact_keys(str(name)): without_keys(item)
        if name in kept and not hide_all
        else redact(item, hide_all or str(name).lower() in hidden)
        for name, item in value.items()
    }


def _without(value: Any, keys: list[str]) -> Any:
    if isinstance(value, str):
        if len(value) < SHORTEST_KEY:
            return value
        for key in keys:
            value = value.replace(key, REDACTED)
        may_have_a_key = "sk-" in value or "Bearer " in value  # much faster than the pattern
        return _KEY_SHAPE.sub(REDACTED, value) if may_have_a_key else value
    if isinstance(value, dict):
        return {_without(name, keys): _without(item, keys) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without(item, keys) for item in value]
    return value
