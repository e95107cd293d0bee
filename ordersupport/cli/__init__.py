"""The `ordersupport` command. Each subcommand is a thin layer over the package."""

from importlib import import_module
from importlib.util import find_spec

import typer

from ordersupport.cli.common import refusing_bad_input

app = typer.Typer(
    help="A workbook on building and owning an LLM tool-use loop.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold a key
)
for name in ("ask", "check", "doctor", "eval", "grade", "gradescope", "new", "release"):
    if find_spec(f"ordersupport.cli.{name}"):
        app.command(name)(import_module(f"ordersupport.cli.{name}").command)


def main() -> None:
    with refusing_bad_input():
        app()
