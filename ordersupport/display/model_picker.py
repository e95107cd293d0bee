"""The part of a form that chooses a model and, for a live one, its name, server and timeout."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import ipywidgets as widgets

from ordersupport.display.controls import choice, number_box, row, show_if, text_box
from ordersupport.model import Model
from ordersupport.providers.connect import ADAPTERS, connect
from ordersupport.providers.settings import DEFAULT_OLLAMA_MODEL, Settings, default_url, setting
from ordersupport.storage.redaction import without_credentials

LIVE = {f"live: {provider}": provider for provider in ADAPTERS}
MAX_TIMEOUT = 3600  # seconds


class ModelPicker(widgets.VBox):  # type: ignore[misc]
    """A choice of `models`, and then of each provider. It takes no key: a notebook gets shared."""

    def __init__(self, models: Mapping[str, Callable[[], Model]]) -> None:
        self.models = models
        self.choice = choice(list({**models, **LIVE}), "Model")
        self.name = text_box("Name", width=190)
        self.address = text_box("Server", width=270)
        seconds = int(Settings.timeout_seconds)
        self.timeout = number_box("Timeout (s)", seconds, MAX_TIMEOUT, width=150, label_width=76)
        self.server = row(self.name, self.address, self.timeout)
        self.choice.observe(self._offer_settings, "value")
        self._offer_settings()
        super().__init__([row(self.choice), self.server])

    @property
    def provider(self) -> str | None:
        return None if self.choice.value in self.models else LIVE[self.choice.value]

    @contextmanager
    def connected(self) -> Iterator[Model]:
        """The chosen model, for one question."""
        if self.provider is None:
            yield self.models[self.choice.value]()
            return
        name, address = self.name.value.strip(), self.address.value.strip()
        model = connect(self.provider, name, address, timeout_seconds=self.timeout.value)
        try:
            yield model
        finally:
            model.close()  # type: ignore[attr-defined]

    def _offer_settings(self, _: object = None) -> None:
        if provider := self.provider:
            usual = DEFAULT_OLLAMA_MODEL if provider == "ollama" else ""
            self.name.value = setting(provider, "MODEL") or usual
            self.address.value = ""  # or one provider's key would go to another's server
            self.address.placeholder = without_credentials(default_url(provider))
        # Shown last, because an update to a box erases what has been typed and not yet sent.
        show_if(self.provider, self.server)
