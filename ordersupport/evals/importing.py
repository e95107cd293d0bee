"""Finds the function that `module:function` names, starting from the current folder."""

import sys
from collections.abc import Callable
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from traceback import extract_tb
from typing import Any

from ordersupport.storage.redaction import redact_keys


def function_named(reference: str, *, local_only: bool = False) -> Callable[..., Any]:
    """Import the function, which runs its module. `local_only` refuses installed modules."""
    path, _, name = reference.strip().rpartition(":")
    module = path.removesuffix(".py").replace("/", ".").replace("\\", ".").removeprefix("..")
    if not all(part.isidentifier() for part in [*module.split("."), name]):
        raise ValueError(f"Write {reference!r} as module:function, such as library:make_agent.")
    here, package = str(Path.cwd()), module.partition(".")[0]
    invalidate_caches()  # the file may be only a moment old
    if local_only and not PathFinder.find_spec(package, [here]):
        raise ValueError(f"There is no {package}.py in {here}. Run this in the folder that has it.")
    if here not in sys.path:
        sys.path.insert(0, here)
    try:
        imported = import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise ValueError(
                f"There is no module {module} in {here}. Run this in the folder that has it."
            ) from None
        raise ValueError(f"Importing {module} failed. {in_one_line(error)}") from None
    function: object = getattr(imported, name, None)
    if not callable(function):
        where = getattr(imported, "__file__", None) or module
        raise ValueError(f"{where} has no function called {name}. Check the name.")
    return function


def in_one_line(error: BaseException) -> str:
    """An exception from the user's code, with the last line that it passed in this folder."""
    frames = [(Path(each.filename), each.lineno) for each in extract_tb(error.__traceback__)]
    places = [f" ({path.name}, line {line})" for path, line in frames if path.parent == Path.cwd()]
    words = " ".join(str(error).split())
    return redact_keys(f"{type(error).__name__}: {words}{''.join(places[-1:])}")
