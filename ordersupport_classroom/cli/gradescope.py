"""ordersupport gradescope"""

from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common
from ordersupport_classroom.cli.grade import PrivateChecks, Seed, grader_from


def command(
    exercises: Annotated[list[str], typer.Argument(metavar="STEM...", help="Such as 06_turn_cap.")],
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("autograder.zip"),
    checks: PrivateChecks = None,
    seed: Seed = None,
) -> None:
    """Build a Gradescope autograder for one or more exercises."""
    from ordersupport_classroom.gradescope import write_autograder

    grader = grader_from(exercises, checks, seed, no_sandbox=True)
    write_autograder(out.expanduser(), grader)
    points = sum(each.max_points for each in grader.wanted)
    common.say(f"Upload {out} to a programming assignment, with {points:g} autograder points.")
