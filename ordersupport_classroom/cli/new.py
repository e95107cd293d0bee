"""ordersupport new"""

from pathlib import Path
from typing import Annotated

import typer

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.cli import common


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a workspace.")],
    course_file: common.CourseFile = None,
) -> None:
    """Write a student's workspace. Run again, it merges the course's changes with your work."""
    from ordersupport.display.wording import counted
    from ordersupport_classroom.syllabus import course_of, make_workspace
    from ordersupport_classroom.syllabus.blanks import remade_files
    from ordersupport_classroom.workspace import CONTENTS, Action

    folder = folder.expanduser()  # Windows shells leave a ~ as it is
    course = course_of(folder, course_file)
    outcomes = make_workspace(folder, course)
    if course.is_shaped:
        common.say(f"The course is {course.title!r}, from --course {course.source}.")
    for action in Action:
        details = {name: each.detail for name, each in outcomes.items() if each.action == action}
        if details:
            common.say(f"{counted(len(details), 'file')} {action}")
        is_listed = action not in (Action.CURRENT, Action.KEPT) and len(details) < len(outcomes)
        for name, detail in details.items():
            if detail or is_listed:
                common.say(f"  {name}  {detail}".rstrip())
    rewritten = Action.UPDATED, Action.MERGED, Action.CONFLICT
    if any(name.endswith(".ipynb") and each.action in rewritten for name, each in outcomes.items()):
        common.say(
            "If one of these notebooks is open in Jupyter, save it and choose Overwrite. "
            "Then close it, and run this again."
        )
    added = (name for name in remade_files(course) if outcomes[name].action == Action.ADDED)
    if worked := [name for name in added if (COURSE_ROOT / name).exists()]:
        common.say(
            f"Your work in {COURSE_ROOT} stays there, and the workspace has blank copies. "
            f"To continue that work, copy these over them: {', '.join(worked)}."
        )
    start = f"jupyter lab {CONTENTS}" if course.is_shaped else "jupyter lab"
    common.say(f"The workspace is {folder.resolve()}. To begin, run `{start}` in that folder.")
