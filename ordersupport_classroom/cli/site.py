"""ordersupport site"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier site.")
    ],
    course_file: common.CourseFile = None,
) -> None:
    """Build the browser edition: static files for any web server. It needs Node.js."""
    if not find_spec("jupyterlite_core"):
        raise ValueError("The build needs the extra 'site'. Run: python start.py install site")
    from ordersupport_classroom.destination import course_for
    from ordersupport_classroom.site.build import build_site

    folder = folder.expanduser()  # Windows shells leave a ~ as it is
    course = course_for(folder, course_file, "site")
    common.say(f"Course: {course.title}")
    build_site(folder, course, report=common.say)
    common.say(f"The site is in {folder.resolve()}. Put that folder on a web server with https.")
    common.say("To try it here, run this and open http://localhost:8000:")
    common.say(f'  python -m http.server --bind 127.0.0.1 --directory "{folder}"')
