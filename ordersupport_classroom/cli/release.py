"""ordersupport release"""

from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common

SOLUTIONS, EXERCISES = Path("solutions"), Path("exercises")
WORDS = {
    "written": "written",
    "current": "up to date",
    "kept": "kept, because somebody has worked in it. Move it away to get the new one",
}


def command(
    names: Annotated[
        list[str] | None, typer.Argument(help="Such as 06_turn_cap. All, if left out.")
    ] = None,
    solutions: Annotated[Path, typer.Option(help="The folder of solutions.")] = SOLUTIONS,
    out: Annotated[Path, typer.Option(help="The folder of exercises.")] = EXERCISES,
    course_file: common.CourseFile = None,
) -> None:
    """Make exercises from solutions. One that somebody has worked in is left as it is."""
    from ordersupport_classroom.release import release
    from ordersupport_classroom.syllabus import load_course
    from ordersupport_classroom.syllabus.exercises import release_own

    if course_file is None:
        report = release(solutions, out, names)
    elif (solutions, out) == (SOLUTIONS, EXERCISES):
        report = release_own(load_course(course_file), names or ())
    else:
        raise ValueError("A course file has its own paths. Leave out --solutions and --out.")
    for each in report:
        common.say(f"{each.path}: {WORDS[each.action]}")
    raise typer.Exit(1 if any(each.action == "kept" for each in report) else 0)
