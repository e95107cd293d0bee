"""The `ordersupport` command. Each subcommand is a thin layer over the package."""

from importlib import import_module
from typing import Annotated

import typer

from ordersupport import __version__
from ordersupport_classroom.cli.common import refusing_bad_input, say

# Each is the function `command` in the module of that name. It imports what it needs when it runs,
# so that none slows the others' start.
COMMANDS = (
    "ask",
    "book",
    "check",
    "course",
    "doctor",
    "eval",
    "exam",
    "grade",
    "gradescope",
    "mark",
    "model",
    "new",
    "release",
    "runs",
    "site",
)

app = typer.Typer(
    help="A workbook on building and owning an LLM tool-use loop.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold a key
)
for name in COMMANDS:
    app.command(name)(import_module(f"{__name__}.{name}").command)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        say(f"ordersupport {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """The options that come before a subcommand."""


def main() -> None:
    with refusing_bad_input():
        app()
