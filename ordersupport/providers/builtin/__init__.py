"""The built-in model: one GGUF file, and a llama.cpp server that a user's kernels share.

Importing this needs neither the extra `model` nor anything that a browser lacks.
Each function takes the `model` of `connect("local")`, which files.py explains.
"""

import sys
from collections.abc import Callable

from ordersupport.providers.builtin import extra
from ordersupport.providers.builtin.errors import SetupError as SetupError
from ordersupport.providers.builtin.files import (
    GRANITE,
    ModelName,
    choose_model,
    memory_needed,
    size_text,
)
from ordersupport.providers.builtin.transport import BuiltInTransport as BuiltInTransport

BASE_URL = "http://built-in.localhost/v1"  # only a name: the transport knows the real address
TIMEOUT_SECONDS = 900  # a slow laptop reads about 15 tokens a second, and writes about 4


def model_name(model: ModelName = None) -> str:
    """The name in requests and labels."""
    return choose_model(model).name


def is_installed(model: ModelName = None) -> bool:
    """Whether the model can be asked with no download. It starts nothing."""
    return sys.platform != "emscripten" and choose_model(model).is_ready()


def how_to_get(model: ModelName = None) -> str:
    """One sentence that says what to do when the model is not installed."""
    return choose_model(model).how_to_get()


def offer(model: ModelName = None) -> str:
    """What a person should know before they agree to the download."""
    chosen = choose_model(model)
    if chosen.source is None:
        return f"The model is your own file, {chosen.path}, so no model is downloaded."
    if chosen.source != GRANITE:
        return (
            f"{chosen.name} comes from {chosen.source.repository} on Hugging Face, whose page "
            "gives its size and licence. It needs up to 1.5 GB more memory than its size."
        )
    return (
        "The built-in model is IBM's Granite 3.3 2B Instruct, under the Apache 2.0 licence. "
        f"It is a download of {size_text(GRANITE.size)}, and needs about "
        f"{size_text(memory_needed(GRANITE.size))} of memory while it runs on this computer."
    )


def install(report: Callable[[int, int], object] | None = None, model: ModelName = None) -> None:
    """Add the extra if it is missing, then download the model or check the copy that is here.

    `report(done_bytes, total_bytes)` follows the download, and may raise to interrupt it.
    A `SetupError` names the cause of a failure and the fix.
    """
    chosen = choose_model(model)
    if sys.platform == "emscripten" or chosen.is_misnamed():
        raise SetupError(chosen.how_to_get())
    from ordersupport.providers.builtin import resources

    if chosen.source and not chosen.is_present():  # refuse before anything is downloaded
        resources.check_room_for(chosen.path, chosen.source.size)
    if not extra.is_present():
        extra.add()
    if chosen.source:
        from ordersupport.providers.builtin.download import download

        download(chosen.source, chosen.path, report or (lambda done, total: None))
