"""ordersupport mark"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ordersupport_classroom.cli import common
from ordersupport_classroom.cli.grade import interrupted_by_signals

if TYPE_CHECKING:
    from ordersupport_classroom.marking_page.session import MarkingSession


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of `grade`.")],
    port: Annotated[
        int, typer.Option(min=0, max=65535, show_default=False, help="Else, any free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Settle doubtful cases and mark written answers in the browser. No student's code is run."""
    import asyncio
    import logging
    from tempfile import TemporaryDirectory

    from ordersupport_classroom.marking_page.session import MarkingSession
    from ordersupport_classroom.marks.folder import SHEET

    session = MarkingSession(folder.expanduser())
    logging.basicConfig(level=logging.ERROR)  # a tab that is left from an earlier start is no news
    with TemporaryDirectory() as private, interrupted_by_signals(), suppress(KeyboardInterrupt):
        asyncio.run(_serve(session, port, None if no_browser else Path(private) / "open.html"))
    common.say(f"Stopped. Your marks are in {session.path / SHEET}.")
    if not session.are_outputs_current:
        common.say("The gradebook file and the feedback are out of date. Write them under Finish.")


async def _serve(session: "MarkingSession", port: int, opener: Path | None) -> None:
    import asyncio
    import webbrowser
    from threading import Thread

    from ordersupport_classroom.marking_page.server import serve

    _, address = serve(session, port)
    common.say(f"Marking {session.path}. Stop with Ctrl-C.\n{address}")
    if opener:  # as Jupyter does, since other users could read the token on a command line
        opener.write_text(f'<meta http-equiv="refresh" content="0;url={address}">', "utf-8")
        Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
    await asyncio.Event().wait()
