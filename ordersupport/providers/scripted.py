"""A scripted server: HTTP responses written in advance, read by a real adapter."""

from dataclasses import replace
from typing import Any

import httpx

from ordersupport.model import ScriptedModel, ScriptExhausted
from ordersupport.providers.connect import ADAPTERS
from ordersupport.providers.http import HttpModel
from ordersupport.providers.settings import Settings


def scripted_server(provider: str, *responses: httpx.Response | dict[str, Any]) -> HttpModel:
    """A model whose server gives these responses in order. A dict is a body under status 200."""
    waiting = list(responses)

    def respond(request: httpx.Request) -> httpx.Response:
        if not waiting:
            raise ScriptExhausted(f"The script holds {len(responses)} responses. Add another.")
        response = waiting.pop(0)
        return httpx.Response(200, json=response) if isinstance(response, dict) else response

    model = ADAPTERS[provider](Settings("script", "http://localhost"), httpx.MockTransport(respond))
    model.info = replace(ScriptedModel.info, provider=provider)
    return model
