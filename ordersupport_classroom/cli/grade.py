"""ordersupport grade"""

import gc
import logging
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ordersupport_classroom.cli import common

if TYPE_CHECKING:
    from ordersupport_classroom.pages.outputs import ClassRun

MOST_NAMED = 10
OBJECTS_BETWEEN_COLLECTIONS = 50_000  # nearly all that `grade` makes lives until it ends
PrivateChecks = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Your own checks or exercise, in Python.")
]
Seed = Annotated[int | None, typer.Option(help="Gives the checks other numbers and wording.")]
NoSandbox = Annotated[
    bool,
    typer.Option(
        "--no-sandbox", help="Run students' code with no sandbox. It can reach your files."
    ),
]


def command(
    submissions: Annotated[
        Path, typer.Argument(metavar="SUBMISSIONS", help="An LMS download, or a folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for marks and feedback.")],
    exercise: Annotated[
        list[str] | None,
        typer.Option(metavar="STEM", help="What counts. Else, what most of the class handed in."),
    ] = None,
    gradebook: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Your LMS's export, to fill in.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The gradebook's column for marks.")] = None,
    groups: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Who is in which group, for group work.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Mark everybody afresh. Your own marks are kept.")
    ] = False,
    due: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d %H:%M"], help="Work handed in after this is late."),
    ] = None,
    solutions: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A clone's solutions/, if you have one."),
    ] = None,
    checks: PrivateChecks = None,
    course_file: common.CourseFile = None,
    seed: Seed = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="How many at once. One a core.")] = None,
    no_sandbox: NoSandbox = False,
    forget: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OPTION", help="Drop an option that the folder remembers, such as due."
        ),
    ] = None,
) -> None:
    """Mark a class. Run it again to resume, to add a late file, or to count your_marks.csv."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    from ordersupport_classroom.whole_class import grade_class

    try:
        with interrupted_by_signals(), _printing_warnings():
            grade_class(
                submissions,
                out,
                exercises=exercise or (),
                gradebook=gradebook,
                column=column,
                groups=groups,
                due=due,
                solutions=solutions,
                checks=checks or (),
                course=course_file,
                seed=seed,
                jobs=jobs,
                sandbox=not no_sandbox,
                again=again,
                forget=forget or (),
                progress=_with_bar,
                report=lambda run: common.say("\n".join(_summary(run, out.expanduser()))),
            )
    except KeyboardInterrupt:
        common.say(
            "Stopped. What was marked is saved. Run the command again to finish.", error=True
        )
        raise typer.Exit(1) from None


@contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Make `kill` end the command as Ctrl-C does, with its workers gone before it returns."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _printing_warnings() -> Iterator[None]:
    log, handler = logging.getLogger("ordersupport"), logging.StreamHandler()
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _with_bar(steps: Iterator[object], total: int) -> Iterable[object]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(
        steps, "Marking", total, console=console, disable=not (total and console.is_terminal)
    )


def _summary(run: "ClassRun", out: Path) -> Iterator[str]:
    from ordersupport.display.wording import counted
    from ordersupport_classroom.marks.folder import CLASS_PAGE, GRADEBOOK, SHEET
    from ordersupport_classroom.marks.totals import exercises_of, review_groups

    if run.changes:  # first, because a long list would push the rest off the screen
        yield f"Changed since the last export ({len(run.changes)}):"
        yield from (f"  {each}" for each in run.changes)
    students = run.students
    names = ", ".join(each.name for each in exercises_of(students)) or "no exercise that we know"
    handed_in = sum(not each.is_absent for each in students)
    unchanged = handed_in - run.newly_marked
    yield f"{counted(handed_in, 'submission')} of {names}" + (
        f" ({unchanged:,} unchanged since the last run)." if unchanged else "."
    )
    lists = [
        *review_groups(students),
        ("Late", [each for each in students if each.submission.late]),
    ]
    for heading, people in [*lists, *(run.filled.lists() if run.filled else [])]:
        named = [each if isinstance(each, str) else each.label for each in people[:MOST_NAMED]]
        if named:
            more = "; and more, on the class page" if len(people) > MOST_NAMED else ""
            yield f"{heading} ({len(people)}): {'; '.join(named)}{more}"
    for each in students:
        if each.is_above_maximum:
            yield f"{each.label} has {each.score:g}, above the maximum of {each.max_score:g}."
    counting = {question for each in students[:1] for question in each.counted}
    questions = ((e.name, each.name) for e in exercises_of(students) for each in e.written)
    if waiting := [name for exercise, name in questions if (exercise, name) not in counting]:
        yield f"Not in the totals until you mark an answer: {', '.join(waiting)}."
    yield from run.notes
    if run.filled:
        yield f"{out / GRADEBOOK}: {run.filled.summary}"
    yield f"Open {out / CLASS_PAGE}. Your own marks and comments go in {out / SHEET}."
