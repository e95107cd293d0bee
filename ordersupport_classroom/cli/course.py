"""ordersupport course"""

from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common


def command(
    source: Annotated[
        str, typer.Argument(metavar="FILE", help="Or workshop, five-weeks, semester or full.")
    ],
    copy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Copy the course file, to change it.")
    ] = None,
    zip_path: Annotated[
        Path | None, typer.Option("--zip", metavar="FILE", help="Pack what students need.")
    ] = None,
) -> None:
    """Check a course file and list its lessons. Copy a ready one, or pack yours for students."""
    from ordersupport.course.registry import all_exercises
    from ordersupport.display.wording import counted
    from ordersupport.storage.files import write_file
    from ordersupport_classroom.syllabus import load_course, student_files
    from ordersupport_classroom.syllabus.exercises import (
        checks_of,
        refuse_unfit_solutions,
        solution_folders,
    )
    from ordersupport_classroom.syllabus.packing import write_zip

    course = load_course(source)
    if copy and copy.expanduser().exists():
        raise FileExistsError(f"{copy} exists. Give --copy the name of a new file.")
    student_files(course)
    refuse_unfit_solutions(course, solution_folders(course))
    points = {}
    for exercise in all_exercises(checks_of(course)):
        points[exercise.name] = f"{exercise.max_points:g} points from checks"
        if written := [each.points for each in exercise.written]:
            answers = counted(len(written), "written answer")
            points[exercise.name] += f", and {sum(written):g} more if you mark {answers}"
    common.say(course.title)
    for part in course.parts:
        common.say(f"\n{part.title} ({sum(each.minutes or 0 for each in part.entries)} minutes)")
        for entry in part.entries:
            marked = points.get(entry.name, "no checks")
            common.say(f"  {entry.name}: {marked if entry.exercise else 'no exercise'}")
    for entry in course.known:
        if not (entry.is_ours or entry in course.entries):
            common.say(f"\n{entry.name} is left out, because no part has it in `lessons`.")
    if copy:
        write_file(copy.expanduser(), course.file.read_bytes(), overwrite=False)
        common.say(f"\nEdit {copy}, and give it to --course.")
    if zip_path:
        names = write_zip(course, zip_path.expanduser())
        common.say(f"\n{zip_path} holds: {', '.join(names)}.")
        common.say("Students unpack it, and run `ordersupport new DIR --course UNPACKED_FOLDER`.")
