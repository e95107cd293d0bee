"""ordersupport gradescope"""

from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common
from ordersupport_classroom.cli.grade import PrivateChecks, Seed


def command(
    exercises: Annotated[list[str], typer.Argument(metavar="STEM...", help="Such as 06_turn_cap.")],
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("autograder.zip"),
    checks: PrivateChecks = None,
    course_file: common.CourseFile = None,
    seed: Seed = None,
) -> None:
    """Build a Gradescope autograder for one or more exercises."""
    from ordersupport_classroom.batch import Grader
    from ordersupport_classroom.execution.sandbox import Sandbox
    from ordersupport_classroom.gradescope import write_autograder
    from ordersupport_classroom.marks.results import GRADING_SEED
    from ordersupport_classroom.syllabus import load_course
    from ordersupport_classroom.syllabus.exercises import checks_of, handout

    course = load_course(course_file)
    private = checks_of(course, map(Path.expanduser, checks or []))
    grader = Grader(
        Sandbox(),
        exercises,
        private,
        GRADING_SEED if seed is None else seed,
        handout=handout(course),
    )
    write_autograder(out.expanduser(), grader)
    points = sum(each.max_points for each in grader.wanted)
    common.say(f"Upload {out} to a programming assignment, with {points:g} autograder points.")
