"""The `ordersupport` command. Each subcommand is a thin layer over the package."""

from importlib import import_module

import typer

from ordersupport_classroom.cli.common import refusing_bad_input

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


def main() -> None:
    with refusing_bad_input():
        app()
