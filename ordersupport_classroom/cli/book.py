"""ordersupport book"""

from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier book.")
    ],
    course_file: common.CourseFile = None,
    browser_edition: Annotated[
        str,
        typer.Option(metavar="URL", help="The browser edition's address. Lessons then link to it."),
    ] = "",
) -> None:
    """Write the course as static pages and slides, from the notebooks' saved outputs."""
    from ordersupport_classroom.book.build import build_book
    from ordersupport_classroom.destination import course_for

    folder = folder.expanduser()  # Windows shells leave a ~ as it is
    course = course_for(folder, course_file, "book")
    common.say(f"Course: {course.title}")
    for note in build_book(folder, course, browser_edition):
        common.say(note)
    common.say(f"Open {folder.resolve() / 'index.html'}, or put its folder on a web server.")
