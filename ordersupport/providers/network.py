"""The real network: which proxy to use, and sockets that obey the limits of the transfer."""

import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

from ordersupport._runtime.threads import GaveUp, wait_for
from ordersupport.providers.settings import BadSetting, is_this_machine
from ordersupport.providers.transfer import POLL_SECONDS, current_transfer

SEND_BUFFER_BYTES = 16_000  # the system takes this much at once, so writing it cannot block


class Network(httpx.HTTPTransport):
    """The transport to one server. `proxy_setting` names the proxy that it goes through, if any."""

    def __init__(self, base_url: str) -> None:
        url = httpx.URL(base_url)
        self.proxy_setting, proxy = _proxy_for(url)
        self.if_unreachable = proxy and f"Check the proxy in {self.proxy_setting}, and the URL."
        certificates = _chosen_certificates() if url.scheme == "https" else _usual_certificates()
        try:
            if proxy and not httpx.URL(proxy).host:
                raise ValueError("no host")
            super().__init__(certificates, proxy=proxy)
        except ImportError:
            raise BadSetting(
                f"{self.proxy_setting} names a SOCKS proxy. Run `pip install socksio`, or unset it."
            ) from None
        except (ValueError, httpx.InvalidURL):
            raise BadSetting(
                f"{self.proxy_setting} is not a proxy address. "
                "Write it like http://proxy.example:3128, or unset it."
            ) from None
        # httpcore takes a backend as an argument, but httpx has no way to pass one on.
        self._pool._network_backend = _Backend(self._pool._network_backend)


def _proxy_for(url: httpx.URL) -> tuple[str | None, str | None]:
    """The name and the value of the setting that applies to this URL."""
    if is_this_machine(url.host):  # a proxy for the internet cannot reach this machine
        return None, None
    proxies = getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    if scheme not in proxies or proxy_bypass(url.netloc.decode()):
        return None, None
    names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY")
    name = next(filter(os.environ.get, names), "The system's proxy setting")
    proxy = proxies[scheme].strip()
    return name, proxy if "://" in proxy else f"http://{proxy}"


@cache
def _usual_certificates() -> ssl.SSLContext:
    """Plain HTTP uses none, so it neither loads them again nor fails on a bad setting."""
    return httpx.create_ssl_context(trust_env=False)


def _chosen_certificates() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise BadSetting(
            f"Cannot load certificates ({error.strerror}). Correct SSL_CERT_FILE, or unset it."
        ) from None


class _Backend(httpcore.NetworkBackend):
    def __init__(self, backend: httpcore.NetworkBackend) -> None:
        self._backend = backend

    def connect_tcp(self, *arguments: Any, **options: Any) -> httpcore.NetworkStream:
        return _Socket(_in_one_step(lambda: self._backend.connect_tcp(*arguments, **options)))


class _Socket(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        """Waits in short steps, and checks the limits between them."""
        transfer = current_transfer.get()
        if transfer is None:
            return self._stream.read(max_bytes, timeout)
        room = transfer.max_bytes - transfer.socket_bytes
        if room <= 0:
            raise transfer.too_large()
        while True:
            seconds = min(POLL_SECONDS, transfer.seconds_left())
            with suppress(httpcore.ReadTimeout):
                received = self._stream.read(min(max_bytes, room), seconds)
                transfer.socket_bytes += len(received)
                return received

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if len(buffer) <= SEND_BUFFER_BYTES:
            self._stream.write(buffer, timeout)
        else:
            _in_one_step(lambda: self._stream.write(buffer, timeout))

    def start_tls(self, *arguments: Any, **options: Any) -> httpcore.NetworkStream:
        return _Socket(_in_one_step(lambda: self._stream.start_tls(*arguments, **options)))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def _in_one_step(work: Callable[[], Any]) -> Any:
    """For work that cannot be paused and resumed: it gets a thread, where there are threads."""
    transfer = current_transfer.get()
    if transfer is None:
        return work()
    try:
        return wait_for(work, transfer.deadline, transfer.listener.is_cancelled)
    except GaveUp:
        raise httpcore.TimeoutException from None
