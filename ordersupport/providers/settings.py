"""Which server and model to use, from arguments first and the environment second."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveFloat, TypeAdapter, ValidationError

from ordersupport.providers.services import OPENAI, Service, service_for
from ordersupport.storage.redaction import (
    named_secrets,
    remember_key,
    without_credentials,
    without_keys,
)

DEFAULT_URLS = {
    "ollama": "http://127.0.0.1:11434",
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
}
OLLAMA_CLOUD_URL = "https://ollama.com"
DEFAULT_OLLAMA_MODEL = "gemma4:e2b"

# The loop and `on_text` decide these, so `extra_body` may not.
RESERVED_FIELDS = ("messages", "input", "stream")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_NAME = re.compile("auth|key|token|secret|cookie|password|sig", re.IGNORECASE)

# The values that each number may have, and how a message describes them.
_POSITIVE = (TypeAdapter(PositiveFloat), "a number above 0")
_RANGES: dict[str, tuple[TypeAdapter[Any], str]] = {
    "max_output_tokens": _POSITIVE,
    "context_tokens": _POSITIVE,
    "timeout_seconds": _POSITIVE,
    "max_retries": (TypeAdapter(NonNegativeInt), "a whole number from 0"),
    "temperature": (
        TypeAdapter(Annotated[FiniteFloat, Field(ge=0)] | Literal["auto"] | None),
        "a number from 0, or None",
    ),
}


class BadSetting(ValueError):
    """A setting that cannot work. The message names it, and the fix."""


@dataclass(frozen=True)
class Settings:
    model: str
    base_url: str = field(repr=False)  # it may hold a password
    api_key: str = field(default="", repr=False)
    max_output_tokens: int = 1024
    context_tokens: int = 8192  # for Ollama's own API, and for the built-in model
    timeout_seconds: float = 120  # long, because a first call also loads the model
    max_retries: int = 2
    temperature: float | Literal["auto"] | None = "auto"  # None leaves it to the server
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    extra_body: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name in ("headers", "extra_body"):  # None is the manual's default for both
            object.__setattr__(self, name, getattr(self, name) or {})
        self._check_numbers()
        self._check_headers()
        self._check_extra_body()
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise BadSetting("The API key contains a character that no key has. Copy it again.")
        try:
            parts = urlsplit(self.base_url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not self.base_url.isprintable():
            raise BadSetting(
                f"{self.shown_url!r} is not a server address. Write it like http://localhost:11434."
            )
        for key in self.keys:
            remember_key(key)

    def _check_numbers(self) -> None:
        for name, (allowed, wanted) in _RANGES.items():
            try:
                allowed.validate_python(value := getattr(self, name), strict=True)
            except ValidationError:
                raise BadSetting(f"{name} is {value!r}. Give {wanted}.") from None

    def _check_headers(self) -> None:
        if not isinstance(self.headers, Mapping):
            raise BadSetting('headers must be a dict, such as {"X-Title": "My assistant"}.')
        for name, value in self.headers.items():
            if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
                raise BadSetting("A header's name must be one word, with no colon or space.")
            if name.lower() in ("content-length", "transfer-encoding"):
                raise BadSetting(f"The header {name} is set for each request. Leave it out.")
            is_text = isinstance(value, str) and value.isascii() and value.isprintable()
            if not is_text or value != value.strip():
                raise BadSetting(
                    f"The header {name} must be one line of ASCII text, with no space at its ends."
                )

    def _check_extra_body(self) -> None:
        try:
            json.dumps({**self.extra_body}, allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise BadSetting(f"extra_body must be a dict of JSON values: {error}.") from None
        for name in RESERVED_FIELDS:
            if name in self.extra_body:
                raise BadSetting(
                    f"extra_body cannot set {name!r}. "
                    "The history comes from the loop, and `on_text=` asks for a stream."
                )

    @property
    def keys(self) -> list[str]:
        """The secrets that requests carry. In a header, one may follow a word such as Bearer."""
        url = urlsplit(self.base_url)
        named = [*self.headers.items(), *parse_qsl(url.query)]
        secret = [value.rpartition(" ")[2] for name, value in named if _SECRET_NAME.search(name)]
        in_body = named_secrets(self.extra_body, also=("key", "token", "connection_string"))
        return [self.api_key, unquote(url.password or ""), *secret, *in_body]

    @property
    def service(self) -> Service:
        if self.extra_body.get(OPENAI.limit_field):  # an Azure deployment has any name
            return OPENAI
        return service_for(urlsplit(self.base_url).hostname or "", self.model)

    def temperature_field(self, refused: bool = False) -> dict[str, float]:
        """What to send. By default that is 0, except to a model that would refuse the field."""
        if self.temperature == "auto":
            return {} if refused else {"temperature": 0}
        return {} if self.temperature is None else {"temperature": self.temperature}

    def shown(self) -> dict[str, Any]:
        """The settings that a run records: no key, no headers, and no option that is unused."""
        shown = vars(self) | {"base_url": self.shown_url}
        del shown["api_key"], shown["headers"]
        if self.temperature == "auto":
            del shown["temperature"]
        if shown.pop("extra_body"):
            shown["extra_body"] = without_keys(self.extra_body)
        return shown

    @property
    def shown_url(self) -> str:
        return without_credentials(self.base_url)


def settings_for(
    provider: str,
    model: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    **options: Any,
) -> Settings:
    """The settings for one provider. What is left out comes from the environment."""
    prefix = family(provider).upper()
    model = model or setting(provider, "MODEL")
    base_url = (base_url or default_url(provider)).strip().rstrip("/")
    if api_key is None:
        api_key = setting(provider, "API_KEY") if _gets_the_key(provider, base_url) else ""
    api_key = api_key.strip()
    if provider == "ollama":
        model = model or DEFAULT_OLLAMA_MODEL
    elif not model:
        raise BadSetting(f"No model is named for {provider}. Give one, or set {prefix}_MODEL.")
    elif not (api_key or options.get("headers")) and base_url == DEFAULT_URLS[family(provider)]:
        advice = key_advice(provider, base_url)
        raise BadSetting(f"{base_url} needs a key. {advice} Or give your own base URL.")
    return Settings(model, base_url, api_key, **options)


def key_advice(provider: str, base_url: str) -> str:
    """How to give this server a key."""
    prefix = family(provider).upper()
    advice = f"Set {prefix}_API_KEY to a key that this server accepts"
    if _gets_the_key(provider, base_url):
        return f"{advice}."
    return f"{advice}, and {prefix}_BASE_URL to its address. The key goes only to that server."


def _gets_the_key(provider: str, base_url: str) -> bool:
    """A key in the environment is for the server that the environment names, or the usual one."""
    servers = [default_url(provider)]
    if provider == "ollama" and servers == [DEFAULT_URLS["ollama"]]:
        servers.append(OLLAMA_CLOUD_URL)
    return _origin(base_url) in map(_origin, servers)


def _origin(url: str) -> object:
    try:
        parts = urlsplit(url)
        host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
        return parts.scheme, host, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:  # Settings will refuse it
        return url


def family(provider: str) -> str:
    """OpenAI's two APIs share one set of settings."""
    return provider.partition("-")[0]


def setting(provider: str, name: str) -> str:
    """`setting("openai", "API_KEY")` is OPENAI_API_KEY, or "" if it is not set."""
    return os.environ.get(f"{family(provider).upper()}_{name}", "").strip()


def default_url(provider: str) -> str:
    if url := setting(provider, "BASE_URL"):
        return url
    if provider == "ollama":
        return ollama_url(setting("ollama", "HOST"))
    return DEFAULT_URLS[family(provider)]


def ollama_url(ollama_host: str) -> str:
    """Read OLLAMA_HOST as Ollama does. It is often a bare host, or an address to listen on."""
    scheme, has_scheme, rest = ollama_host.strip("\"' ").rpartition("://")
    if rest == "ollama.com" and not has_scheme:
        scheme = "https"
    default_port = {"http": 80, "https": 443}.get(scheme, 11434)
    address, slash, path = rest.partition("/")
    if address.count(":") > 1 and not address.startswith("["):
        address = f"[{address}]"
    host, colon, port = address.rpartition(":")
    if not colon or address.endswith("]"):
        host, port = address, ""
    # "Listen on everything" is not an address that one can connect to on Windows.
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    number = int(port) if port.isdecimal() and int(port) < 65536 else default_port
    return f"{scheme or 'http'}://{host}:{number}{slash}{path}".rstrip("/")
