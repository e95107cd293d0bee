"""Taking secrets out of data as it leaves for a file, a span, a log or an error's message.

What goes to a model, a tool or the user is never redacted. Redacting twice changes nothing.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse
from typing import Any
from urllib.parse import quote

from ordersupport.storage.jsonfile import parse_json
from ordersupport.storage.reasoning_fields import REDACTED, hide_reasoning
from ordersupport.storage.token_fields import without_tokens

# Local servers take any word as a key. Redacting "none" or "anything" would only garble text.
SHORTEST_KEY = 8
_PLACEHOLDER = re.compile(r"anything|whatever|placeholder|lm.studio|not.(needed|required|used)")
_KEY_VARIABLES = ("OLLAMA_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY")

_KEY_SHAPE = re.compile(
    r"(?:(?<![\w-])|(?<=\\n))(?:"
    r"sk-(?![a-z]{1,15}(?:-[a-z]{1,15}){2,}(?:-\d{1,4}[a-z]{0,2})?(?![\w-]))[\w-]{16,}"  # no slug
    r"|(?:gsk_|hf_|ghp_|gho_|ghs_|sk_live_|sk_test_|xai-)[A-Za-z0-9]{20,}"
    r"|(?:AIza|github_pat_|xoxb-|xoxp-)[\w-]{30,}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+"  # a JSON Web Token
    r"|(?<=Bearer )[\w.~+/-]{16,}=*"
    r")|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
    re.ASCII,
)

# How the name of a secret ends. Alone, "key" and "token" are also words for ordinary data.
_NAME = (
    r"(?:password|passwd|passphrase|pwd|secret"
    r"|(?:api|access|secret|private|account|subscription)[ _-]?key"
    r"|(?:api|access|refresh|auth|session|security|bearer)[ _-]?token)"
)
_SECRET_NAME = re.compile(rf"{_NAME}s?\Z")
# Under these names, the value decides: an "authorization" may be the number of a return.
_SECRET_VALUES = {
    "authorization": re.compile(r"(bearer|basic|token) \S", re.IGNORECASE),
    "cookie": re.compile(r"[\w.-]+="),
    "token": re.compile(r"[\w.~+/=-]{16,}\Z|(?=.*\d)[\w.~+/=-]{8,}\Z"),
}
# Each of those names ends in one of these. Most do not, and this is much faster than the pattern.
_STEMS = ("password", "passwd", "passphrase", "pwd", "secret", "key", "token", *_SECRET_VALUES)
_NAME_ENDINGS = (*_STEMS, *(f"{each}s" for each in _STEMS))
_NEXT_PAGE = re.compile("page|next|continuation")  # such a token is only a place in a list
# After a label, a plain word with more behind it starts a sentence: "Your password: open Settings".
_LABELLED = re.compile(
    rf"({_NAME}[*_]{{0,2}}"
    r"(?::[*_]{0,2} ?[*`]{0,2}(?![a-z]+[,.]? \w)| is [*`]{0,2}(?=\S{0,99}\d)))"
    r"""[^\s"'`*{\[<][^\s"'`]{3,}""",
    re.IGNORECASE,
)
# In each pattern, the first group comes before the secret, and the rest is the secret.
_SECRETS_IN_TEXT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"""(://[^\s/:@\[]*:)(?!\d+[/?#,])[^\s"'@]{1,256}(?:@[^\s"'@/,]{1,256}){0,8}(?=@)""",
        r"(://)[\w.~-]{20,}(?=@)",  # a token in place of a user's name
        r"""([?&](?:key|token|sig|(?:x-amz-|x-goog-)?signature)=)[^\s&#"'<>]+""",
        rf"""({_NAME}["']?\s?[:=]\s?")(?:[^"\\]|\\.)+""",
        rf"""({_NAME}["']?\s?[:=]\s?')(?:[^'\\]|\\.)+""",
        rf"""({_NAME}\\+": ?\\+")[^"]*[^"\\]""",  # in JSON that is quoted inside other JSON
        rf"""({_NAME}=)[^\s&;"'<>]+""",
        _LABELLED.pattern,
        r"""(authorization["']?: ?["']?(?:bearer|basic|token) |api-key: ?)[^\s"',]+""",
        r"""(cookie["']?: ?["']?)[\w.-]+=[^\n"']+""",
    )
]
# Each pattern above needs one of these, and so does a key with an escape in it. Most texts have
# none, and looking for them is much faster than the patterns.
_SIGNS = (
    *("sk-", "sk_", "hf_", "ghp_", "gho_", "ghs_", "xai-", "aiza", "github_pat_", "xox", "eyj"),
    *("://", "key", "token", "sig", "pass", "pwd", "secret", "bearer", "basic", "cookie", "\\"),
)

# A password that is named in one place may be repeated in these, where nothing shows what it is.
# Other fields, such as a role or an id, must stay readable even if the password is "user".
_FREE_TEXT = {"question", "answer", "partial_text", "message", "error", "effect"}
_FREE_TEXT |= {"text", "content", "output"}
_FREE_DATA = {"arguments", "input", "attributes"}  # at any depth
SHORTEST_PASSWORD = 4

_keys_in_use: set[str] = set()


def remember_key(key: str) -> None:
    """Redact this key from now on, wherever it stands."""
    if _is_a_key(key):
        _keys_in_use.update((key, quote(key, safe="")))


def redact(value: Any) -> Any:
    """A copy of a run's or a server's data, with no secret, hidden reasoning or tokens."""
    return without_keys(hide_reasoning(without_tokens(value)))


def without_keys(value: Any) -> Any:
    """A copy of JSON-like data, with no secret in any of its texts or fields."""
    return _redacted_data(value, _known_keys())


def redact_keys(text: str) -> str:
    """The text without keys, and without what its form shows to be a password or a token."""
    return _redacted_text(text, _known_keys())


def may_have_secret(text: str) -> bool:
    """A quick test. If it says no, redaction would change nothing."""
    return _has_a_sign(text, _known_keys())


def has_key(text: str) -> bool:
    """Whether the text holds an actual key. Code such as `api_key=KEY` does not."""
    return any(key in text for key in _known_keys()) or bool(_KEY_SHAPE.search(text))


def named_secrets(value: Any, also: tuple[str, ...] = ()) -> Iterator[str]:
    """The texts in JSON-like data that stand under a secret's name, or under a name in `also`."""
    if isinstance(value, str) and _has_a_sign(value, []):
        data = _decoded(value)
        labelled = (found[0].removeprefix(found[1]) for found in _LABELLED.finditer(value))
        words = (each.rstrip(".,;!*") for each in labelled)
        # A plain word, as in "password: required", would be taken out of every other sentence.
        yield from named_secrets(data, also) if data else filterfalse(str.isalpha, words)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from named_secrets(item, also)
    elif isinstance(value, dict):
        for name, item in value.items():
            if _is_secret(name, item) or (name in also and isinstance(item, str)):
                yield from _texts_in(item)
            else:
                yield from named_secrets(item, also)


def _texts_in(value: Any) -> list[str]:
    """The text itself, those in a list, or the one in such as {"value": ...}."""
    value = value.get("value") if isinstance(value, dict) else value
    items = value if isinstance(value, list) else [value]
    return [each for each in items if isinstance(each, str) and each]


def passwords_in(value: Any) -> list[str]:
    """The named secrets that are worth looking for in other texts, also as JSON writes them."""
    found = {each for each in named_secrets(value) if len(each) >= SHORTEST_PASSWORD} - {REDACTED}
    found |= {json.dumps(each, ensure_ascii=flag)[1:-1] for each in found for flag in (True, False)}
    return list(found)


def without_passwords(value: Any, passwords: list[str], name: str = "arguments") -> Any:
    """JSON-like data from the field `name`, with these passwords taken out of its free text."""
    if not passwords:
        return value
    if isinstance(value, dict):
        return {
            key: without_passwords(item, passwords, name if name in _FREE_DATA else key)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [without_passwords(item, passwords, name) for item in value]
    if isinstance(value, str) and (name in _FREE_TEXT or name in _FREE_DATA):
        longest_first = sorted([REDACTED, *passwords], key=len, reverse=True)
        return re.sub("|".join(map(re.escape, longest_first)), REDACTED, value)
    return value


def without_credentials(url: str) -> str:
    """A URL that is safe to print, even a mistyped one: no `user:password@`, and no query."""
    login = r"(?<=//)[^/:\[]*:(?!\d*/)\S*@|(?<=//)[^/]*@|\A[^/\s]*@"
    return re.sub(rf"{login}|\?.*", "", url)


def _is_a_key(text: str) -> bool:
    return len(text) >= SHORTEST_KEY and not _PLACEHOLDER.fullmatch(text)


def _known_keys() -> list[str]:
    """The longest come first, because one key may be part of another."""
    in_variables = (os.environ.get(name, "").strip() for name in _KEY_VARIABLES)
    return sorted([*_keys_in_use, *filter(_is_a_key, in_variables)], key=len, reverse=True)


def _has_a_sign(text: str, keys: list[str]) -> bool:
    return any(map(text.lower().__contains__, _SIGNS)) or any(map(text.__contains__, keys))


def _is_secret(name: object, value: object) -> bool:
    name = str(name).lower()
    if not name.endswith(_NAME_ENDINGS):
        return False
    if not (_texts_in(value) or type(value) in (int, float)):
        return False  # such as the schema of an argument that is called `password`
    if name.endswith("tokens") and not _texts_in(value):  # a count
        return False
    if name.endswith("token") and _NEXT_PAGE.search(name) and not _SECRET_NAME.search(name):
        return False
    return bool(_SECRET_NAME.search(name)) or any(
        name.endswith(ending) and form.match(str(value)) for ending, form in _SECRET_VALUES.items()
    )


def _decoded(text: str) -> Any:
    """The object or list that a text spells, as arguments and results do. Otherwise None."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return parse_json(text, strict=True)
    return None


def _redacted_data(value: Any, keys: list[str]) -> Any:
    if isinstance(value, str):
        return _redacted_text(value, keys)
    if isinstance(value, list | tuple):
        return [_redacted_data(item, keys) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        _redacted_data(name, keys) if isinstance(name, str) else name: (
            REDACTED if _is_secret(name, item) else _redacted_data(item, keys)
        )
        for name, item in value.items()
    }


def _redacted_text(text: str, keys: list[str]) -> str:
    if not _has_a_sign(text, keys):
        return text
    if (data := _decoded(text)) is not None:  # it stays JSON
        with suppress(RecursionError):
            safe = _redacted_data(data, keys)
            return text if safe == data else json.dumps(safe, ensure_ascii=False)
    for key in keys:
        text = text.replace(key, REDACTED)
    text = _KEY_SHAPE.sub(REDACTED, text)
    for pattern in _SECRETS_IN_TEXT:
        text = pattern.sub(rf"\1{REDACTED}", text)
    return text
