"""ordersupport mark"""

import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ordersupport.display.wording import counted
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.cli import common
from ordersupport_classroom.cli.grade import interrupted_by_signals

if TYPE_CHECKING:
    from ordersupport_classroom.marking_page.session import MarkingSession
    from ordersupport_classroom.marks.totals import Student


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of `grade`.")],
    port: Annotated[
        int, typer.Option(min=0, max=65535, show_default=False, help="Else, a free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
    history: Annotated[
        str | None,
        typer.Option(
            metavar="STUDENT", help="Print one student's history, by id or name, and stop."
        ),
    ] = None,
) -> None:
    """Settle doubtful cases and mark written answers in the browser. No student's code is run."""
    import asyncio
    import logging
    from tempfile import TemporaryDirectory

    from ordersupport_classroom.marking_page.session import MarkingSession
    from ordersupport_classroom.marks.folder import SHEET

    session = MarkingSession(folder.expanduser())
    if history is not None:
        _print_history(session, history)
        return
    logging.basicConfig(level=logging.ERROR)  # a tab that is left from an earlier start is no news
    with TemporaryDirectory() as private, interrupted_by_signals(), suppress(KeyboardInterrupt):
        asyncio.run(_serve(session, port, None if no_browser else Path(private) / "open.html"))
    common.say(f"Stopped. Your marks are saved in {session.path}.")
    if drafts := session.drafts.all():
        common.say(f"Typed and not saved: {counted(len(drafts), 'draft')}. Finish lists them.")
    try:
        session.write_sheet()
        with session.in_use():
            if not session.are_outputs_current:
                common.say(
                    "The gradebook file and the feedback are out of date. Write them under Finish."
                )
    except (BadFile, OSError) as error:
        common.say(f"{SHEET} may not show your latest marks until the next command. {error}")


def _print_history(session: "MarkingSession", who: str) -> None:
    from ordersupport_classroom.marks.history import history

    student = _student_called(who, list(session.students.values()))
    common.say(f"History of {student.label}")
    for line in history(session.graded, student):
        common.say(f"{line.time:%Y-%m-%d %H:%M}  {line.text}")


def _student_called(who: str, students: "list[Student]") -> "Student":
    """An id goes first. The words of a name may be in any order, and without their accents."""

    def words_of(name: str) -> set[str]:
        letters = unicodedata.normalize("NFKD", name.casefold())
        return set(
            re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))
        )

    found = [each for each in students if who in each.ids]
    if words := words_of(who):
        found = found or [each for each in students if words <= words_of(each.label)]
    if len(found) != 1:
        fits = ", ".join(each.label for each in found[:10]) or "nobody in this class"
        raise ValueError(f"{who!r} fits {fits}. Give one student's id.")
    return found[0]


async def _serve(session: "MarkingSession", port: int, opener: Path | None) -> None:
    import asyncio
    import webbrowser
    from threading import Thread

    from ordersupport_classroom.marking_page.server import serve

    async with serve(session, port) as address:
        common.say(f"Marking {session.path}. Stop with Ctrl-C.\n{address}")
        if opener:  # as Jupyter does, since other users could read the token on a command line
            opener.write_text(f'<meta http-equiv="refresh" content="0;url={address}">', "utf-8")
            Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()
        await asyncio.Event().wait()
