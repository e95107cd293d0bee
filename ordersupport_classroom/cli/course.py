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
    from ordersupport.storage.files import write_file
    from ordersupport_classroom.syllabus import load_course, student_files
    from ordersupport_classroom.syllabus.exercises import checks_of, solution_folders
    from ordersupport_classroom.syllabus.packing import write_zip

    course = load_course(source)
    if copy and copy.expanduser().exists():
        raise FileExistsError(f"{copy} exists. Give --copy the name of a new file.")
    student_files(course)
    solution_folders(course)
    points = {each.name: each.max_points for each in all_exercises(checks_of(course))}
    common.say(course.title)
    for part in course.parts:
        common.say(f"\n{part.title} ({sum(each.minutes or 0 for each in part.entries)} minutes)")
        for entry in part.entries:
            marked = f"{points[entry.name]:g} points" if entry.name in points else "no checks"
            common.say(f"  {entry.name}: {marked if entry.exercise else 'no exercise'}")
    if copy:
        write_file(copy.expanduser(), course.file.read_bytes(), overwrite=False)
        common.say(f"\nEdit {copy}, and give it to --course.")
    if zip_path:
        names = write_zip(course, zip_path.expanduser())
        common.say(f"\n{zip_path} holds: {', '.join(names)}.")
        common.say("Students unpack it, and run `ordersupport new DIR --course UNPACKED_FOLDER`.")
