"""The one place that decides what carries a request. A page in a browser has no sockets."""

from collections.abc import Callable

import httpx

MakeTransport = Callable[[str], httpx.BaseTransport]  # it is given the server's base URL

_make: MakeTransport | None = None


def use_transport(make: MakeTransport | None) -> None:
    """Send through `make(base_url)` in each model that is connected from now on. None undoes it."""
    global _make
    _make = make


def transport_to(base_url: str) -> httpx.BaseTransport:
    if _make:
        return _make(base_url)
    # Imported late, because a replay must not need sockets or TLS.
    from ordersupport.providers.network import NetworkTransport

    return NetworkTransport(base_url)
