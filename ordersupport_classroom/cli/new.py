"""ordersupport new"""

from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a workspace.")],
) -> None:
    """Write a student's workspace. Run again, it adds what is new and keeps what you changed."""
    from ordersupport.display.wording import counted
    from ordersupport_classroom.workspace import Action, write_workspace

    folder = folder.expanduser()  # Windows shells leave a ~ as it is
    actions = write_workspace(folder)
    for action in Action:
        names = [name for name, done in actions.items() if done == action]
        if names:
            common.say(f"{counted(len(names), 'file')} {action}")
        if action != Action.CURRENT and len(names) < len(actions):
            for name in names:
                common.say(f"  {name}")
    if Action.KEPT_OUTDATED in actions.values():
        common.say("To get the course's version of a file, rename yours and run this again.")
    common.say(f"The workspace is {folder.resolve()}. To begin, run `jupyter lab` in that folder.")
