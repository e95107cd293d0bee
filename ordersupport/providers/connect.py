"""`connect`: from a provider's name to a model."""

from dataclasses import replace
from typing import Any

import httpx

from ordersupport.model import Model
from ordersupport.providers import builtin
from ordersupport.providers.anthropic import AnthropicModel
from ordersupport.providers.http import HttpModel
from ordersupport.providers.ollama import OllamaModel
from ordersupport.providers.openai import OpenAIModel
from ordersupport.providers.practice import PracticeModel
from ordersupport.providers.responses import ResponsesModel
from ordersupport.providers.settings import BadSetting, settings_for

ADAPTERS: dict[str, type[HttpModel]] = {
    "ollama": OllamaModel,
    "openai": OpenAIModel,
    "openai-responses": ResponsesModel,
    "anthropic": AnthropicModel,
}


def connect(
    provider: str = "practice",
    model: str | None = None,
    base_url: str | None = None,
    *,
    api_key: str | None = None,
    transport: httpx.BaseTransport | None = None,
    **options: Any,
) -> Model:
    """A model to give to an agent. Nothing is sent until it is asked something.

    "local" is the built-in model, and its `model` is a GGUF file or owner/repo/file.gguf.
    What is left out comes from the environment. `options` are the other fields of `Settings`:
    max_output_tokens, context_tokens, timeout_seconds, max_retries, temperature, headers (added
    to each request) and extra_body (merged into each request, where None removes a field).
    """
    provider = provider.strip().lower()
    if provider in ADAPTERS:
        settings = settings_for(provider, model, base_url, api_key, **options)
        return ADAPTERS[provider](settings, transport)
    if provider == "local":
        if base_url or api_key:
            raise BadSetting(
                "The built-in model takes no base URL or key. For a server of your own, "
                "the provider is openai or ollama."
            )
        return _built_in(model, transport, options)
    choices = ", ".join(["local", *ADAPTERS])
    if provider != "practice":
        raise BadSetting(f"Unknown provider {provider!r}. Choose one of: practice, {choices}.")
    if model or base_url:  # ignoring them would pass off the practice model as the one asked for
        raise BadSetting(
            f"The practice model takes no model name or base URL. Name the provider too: {choices}."
        )
    return PracticeModel()


def _built_in(
    model: str | None, transport: httpx.BaseTransport | None, options: dict[str, Any]
) -> HttpModel:
    if transport is None and not builtin.is_installed(model):
        raise BadSetting(f"The model is not installed. {builtin.how_to_get(model)}")
    name = builtin.model_name(model)
    options = {"timeout_seconds": builtin.TIMEOUT_SECONDS} | options
    settings = settings_for("openai", name, builtin.BASE_URL, api_key="", **options)
    transport = transport or builtin.BuiltInTransport(model, int(settings.context_tokens))
    adapter = OpenAIModel(settings, transport)
    adapter.info = replace(adapter.info, provider="local", note=f"{name} on this computer")
    return adapter
