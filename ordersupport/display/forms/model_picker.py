"""The part of a form that chooses a model, and says which one will answer."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

import ipywidgets as widgets

from ordersupport.display import background
from ordersupport.display.controls import choice, number_box, row, show_if, text_box
from ordersupport.display.forms.chosen_model import innermost
from ordersupport.display.model_download import download_panel
from ordersupport.display.view import render
from ordersupport.model import Model, info_of
from ordersupport.providers import builtin
from ordersupport.providers.builtin.files import choose_model
from ordersupport.providers.connect import ADAPTERS, connect
from ordersupport.providers.settings import DEFAULT_OLLAMA_MODEL, Settings, default_url, setting
from ordersupport.storage.redaction import without_credentials

BUILT_IN = "live: built-in"
SERVERS = {f"live: {provider}": provider for provider in ADAPTERS}
MAX_TIMEOUT = 3600  # seconds
MAX_OUTPUT_TOKENS = 200_000


class ModelPicker(widgets.VBox):  # type: ignore[misc]
    """A choice of `models`, and then of each provider. It takes no key: a notebook gets shared.

    With `prefers_built_in`, it moves to the built-in model as soon as that is installed, unless
    the student has made a choice by then.
    """

    def __init__(self, models: Mapping[str, Callable[[], Model]], prefers_built_in: bool) -> None:
        self.models, self._prefers_built_in = models, prefers_built_in
        self._providers = ({BUILT_IN: "local"} if background.has_threads() else {}) | SERVERS
        self._next_models: dict[str, Model] = {}  # made early, to read their labels

        self.choice = choice(list({**models, **self._providers}), "Model")
        self.name, self.address = text_box("Name", width=190), text_box("Server", width=270)
        self.timeout = number_box("Timeout (s)", 1, MAX_TIMEOUT, width=160, label_width=76)
        tokens = Settings.max_output_tokens
        self.output_limit = number_box(
            "Output limit", tokens, MAX_OUTPUT_TOKENS, width=170, label_width=80
        )
        self.server = row(self.name, self.address)
        self.limits = row(self.timeout, self.output_limit)
        self.answering, self.offer = widgets.HTML(), widgets.VBox()
        super().__init__([row(self.choice), self.server, self.limits, self.answering, self.offer])

        self.choice.observe(self._chosen, "value")
        self.choice.on_msg(self._keep_choice)  # a click on the selected button changes no value
        self.name.observe(lambda _: self._describe(), "value")
        self._offer_settings()
        self.refresh()
        if not builtin.is_installed():
            background.when(builtin.is_installed, self.refresh)

    @classmethod
    def offering(cls, model: Model) -> Self:
        """A picker for an agent's own model. A live or custom one stays the first choice."""
        own = innermost(model)  # its wrappers go around whichever model is chosen
        info = info_of(own)
        name = info.name if info.kind == "live" else info.kind
        return cls({name: lambda: own}, info.kind in ("practice", "scripted", "recorded"))

    @property
    def provider(self) -> str | None:
        """None for one of `models`, which the form's boxes do not affect."""
        return None if self.choice.value in self.models else self._providers[self.choice.value]

    @property
    def values(self) -> list[object]:
        boxes = self.choice, *self.server.children, *self.limits.children
        return [box.value for box in boxes]

    def refresh(self) -> None:
        """Take account of whether the built-in model is installed now."""
        if self._prefers_built_in and builtin.is_installed():
            self.choice.value = BUILT_IN
        self._describe()

    @contextmanager
    def connected(self) -> Iterator[Model]:
        """The chosen model, for one question."""
        chosen, provider = self.choice.value, self.provider
        if provider is None:
            made_early = chosen in self._next_models
            yield self._next_models.pop(chosen) if made_early else self.models[chosen]()
            return
        model = connect(
            provider,
            self.name.value.strip(),
            self.address.value.strip(),
            timeout_seconds=self.timeout.value,
            max_output_tokens=self.output_limit.value,
        )
        try:
            yield model
        finally:
            model.close()  # type: ignore[attr-defined]

    def _keep_choice(self, *_: object) -> None:
        self._prefers_built_in = False

    def _chosen(self, _: object) -> None:
        self._keep_choice()
        self._offer_settings()
        self._describe()

    def _offer_settings(self) -> None:
        provider = self.provider
        self.address.value = ""  # it was another provider's server
        if provider == "local":
            self.name.value, self.timeout.value = "", builtin.TIMEOUT_SECONDS
        elif provider:
            usual = DEFAULT_OLLAMA_MODEL if provider == "ollama" else ""
            self.name.value = setting(provider, "MODEL") or usual
            self.address.placeholder = without_credentials(default_url(provider))
            self.timeout.value = int(Settings.timeout_seconds)
        # Shown last, because an update to a box erases what has been typed and not yet sent.
        show_if(provider in ADAPTERS, self.server)

    def _describe(self) -> None:
        is_missing = BUILT_IN in self._providers and not builtin.is_installed()
        needs_download = is_missing and self.provider == "local"
        label = "nothing, until the model is installed" if needs_download else self._label()
        advice = ""
        if is_missing and self._prefers_built_in:
            is_download = choose_model().source is not None  # or else a file was named wrongly
            advice = (
                f"To get a real model, choose “{BUILT_IN}”."
                if is_download
                else builtin.how_to_get()
            )
        self.answering.value = render("answering", label=label, advice=advice)
        self.offer.children = [download_panel().refresh()] if needs_download else []
        show_if(self.provider and not needs_download, self.limits)

    def _label(self) -> str:
        chosen, provider = self.choice.value, self.provider
        if provider == "local":
            return f"live: {builtin.model_name()} on this computer"
        if provider:
            return f"live: {self.name.value.strip() or 'a model'} through {provider}"
        if chosen not in self._next_models:
            try:
                self._next_models[chosen] = self.models[chosen]()
            except Exception as error:
                return f"nothing. {type(error).__name__}: {error}"
        return info_of(self._next_models[chosen]).label
