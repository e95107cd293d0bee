"""The transport to the built-in model."""

import time

import httpx

from ordersupport.model import ModelError
from ordersupport.providers.builtin.files import ModelName, choose_model
from ordersupport.providers.transfer import POLL_SECONDS, TransferTimeout
from ordersupport.storage.redaction import remember_key

CONNECTION_ATTEMPTS = 3
CONTEXT_TOKENS = 8192


class BuiltInTransport(httpx.BaseTransport):
    """Sends each request to the shared server, whatever host it names, and adds the key.

    The first request starts the server. A `context_tokens` above the usual 8192 gets a server of
    its own. If the server cannot start, a `ModelError` says why.
    """

    if_unreachable = "The built-in model's server keeps stopping. Close other programs."

    def __init__(self, model: ModelName = None, context_tokens: int = 0) -> None:
        self.model, self.context_tokens = choose_model(model), max(CONTEXT_TOKENS, context_tokens)
        self._network: httpx.BaseTransport | None = None

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        for _ in range(CONNECTION_ATTEMPTS - 1):
            try:
                return self._send(request)
            except httpx.ConnectError:  # the server ended just after we found it
                time.sleep(POLL_SECONDS)
        return self._send(request)

    def close(self) -> None:
        """Close our connections. The server stays for other kernels, until it is idle."""
        if self._network:
            self._network.close()

    def _send(self, request: httpx.Request) -> httpx.Response:
        if not self.model.is_ready():
            raise ModelError("model_not_found", self.model.how_to_get())
        # Imported late, because a browser has no processes or sockets.
        from ordersupport.providers.builtin.server import server_for
        from ordersupport.providers.network import NetworkTransport

        def check_limits() -> None:
            timeout = request.extensions.get("timeout", {}).get("connect")
            if isinstance(timeout, TransferTimeout):
                timeout.transfer.seconds_left()  # raises after Stop, or when time is up

        try:
            server = server_for(self.model, self.context_tokens, check_limits)
        except OSError as error:
            raise ModelError("unreachable", str(error)) from None
        remember_key(server.key)
        address = f"127.0.0.1:{server.port}"
        self._network = self._network or NetworkTransport(f"http://{address}")
        # A copy, so that the caller's request, which a lesson may print, never holds the key.
        headers = request.headers.copy()
        headers.update({"host": address, "authorization": f"Bearer {server.key}"})
        url = httpx.URL(f"http://{address}", raw_path=request.url.raw_path)
        copy = httpx.Request(
            request.method,
            url,
            headers=headers,
            stream=httpx.ByteStream(request.read()),
            extensions=request.extensions,
        )
        return self._network.handle_request(copy)
