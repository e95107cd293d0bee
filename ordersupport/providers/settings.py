"""Which server and model to use, from arguments first and the environment second."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ordersupport.storage.redaction import remember_key, without_credentials

DEFAULT_URLS = {
    "ollama": "http://127.0.0.1:11434",
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
}
DEFAULT_OLLAMA_MODEL = "gemma4:e2b"


class BadSetting(ValueError):
    """A setting that cannot work. The message names it, and the fix."""


@dataclass(frozen=True)
class Settings:
    model: str
    base_url: str
    api_key: str = field(default="", repr=False)
    max_output_tokens: int = 1024
    context_tokens: int = 8192  # only Ollama's own API takes it
    timeout_seconds: float = 120  # long, because a first call also loads the model
    max_retries: int = 2

    def __post_init__(self) -> None:
        for name in ("max_output_tokens", "context_tokens", "timeout_seconds"):
            if not getattr(self, name) > 0:
                raise BadSetting(f"{name} is {getattr(self, name)}. Give a number above 0.")
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise BadSetting("The API key holds a character that no key has. Copy it again.")
        try:
            parts = urlsplit(self.base_url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not self.base_url.isprintable():
            raise BadSetting(
                f"{self.shown_url!r} is no server address. Write it like http://localhost:11434."
            )
        remember_key(self.api_key)

    @property
    def shown_url(self) -> str:
        return without_credentials(self.base_url)

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""


def setting(provider: str, name: str) -> str:
    """`setting("openai", "API_KEY")` is OPENAI_API_KEY, or "" if it is not set."""
    return os.environ.get(f"{provider.upper()}_{name}", "").strip()


def default_url(provider: str) -> str:
    if url := setting(provider, "BASE_URL"):
        return url
    return ollama_url(setting("ollama", "HOST")) if provider == "ollama" else DEFAULT_URLS[provider]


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


def is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
