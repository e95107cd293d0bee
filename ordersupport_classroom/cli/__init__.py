"""The `ordersupport` command. Each subcommand is a thin layer over the package."""

import typer

from ordersupport_classroom.cli import (
    ask,
    book,
    check,
    course,
    doctor,
    eval,
    exam,
    grade,
    gradescope,
    mark,
    model,
    new,
    release,
    runs,
    site,
)
from ordersupport_classroom.cli.common import refusing_bad_input

app = typer.Typer(
    help="A workbook on building and owning an LLM tool-use loop.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold a key
)
# Each command imports what it needs when it runs, so that none slows the others' start.
app.command("ask")(ask.command)
app.command("book")(book.command)
app.command("check")(check.command)
app.command("course")(course.command)
app.command("doctor")(doctor.command)
app.command("eval")(eval.command)
app.command("exam")(exam.command)
app.command("grade")(grade.command)
app.command("gradescope")(gradescope.command)
app.command("mark")(mark.command)
app.command("model")(model.command)
app.command("new")(new.command)
app.command("release")(release.command)
app.command("runs")(runs.command)
app.command("site")(site.command)


def main() -> None:
    with refusing_bad_input():
        app()
