"""ordersupport check"""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ordersupport_classroom.cli import common
from ordersupport_classroom.cli.grade import NoSandbox, PrivateChecks, Seed


def command(
    notebook: Annotated[Path, typer.Argument(metavar="NOTEBOOK", help="A saved exercise.")],
    as_json: common.AsJson = False,
    exercise: Annotated[
        str | None, typer.Option(metavar="STEM", help="Such as 06_turn_cap, if it is in doubt.")
    ] = None,
    checks: PrivateChecks = None,
    course_file: common.CourseFile = None,
    seed: Seed = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Check a saved exercise in a fresh process, as your instructor will."""
    from ordersupport.course.checking import Report
    from ordersupport.course.rubric import rubric
    from ordersupport_classroom.batch import Grader
    from ordersupport_classroom.execution.sandbox import choose_sandbox, find_sandbox
    from ordersupport_classroom.marks.results import GRADING_SEED, VERSION
    from ordersupport_classroom.one_notebook import UnknownExercise, check_notebook, is_users_own
    from ordersupport_classroom.syllabus import load_course
    from ordersupport_classroom.syllabus.exercises import checks_of, handout

    notebook = notebook.expanduser()
    # A course can also have its own checks for an exercise of ours, and ours would mislead.
    if not (course_file or checks) and (notebook.parent / f"{notebook.stem}_checks.py").is_file():
        advice = _how_to_give_the_course(notebook, no_sandbox)
        raise ValueError(f"{notebook} has checks of its own, from a course file. {advice}")
    # Never the course that a workspace names: it may be a hand-in, and checks have no sandbox.
    course = load_course(course_file)
    named = [entry.sources.private_checks for entry in course.entries]
    has_private = all(path.is_file() for path in named if path)
    if not has_private:
        common.say("The course has private checks too, which are not here to run.", error=True)
    private = checks_of(course, map(Path.expanduser, checks or []), private=has_private)
    if is_users_own(notebook) and not no_sandbox:
        sandbox = find_sandbox(private)
    else:
        sandbox = choose_sandbox(private, wanted=not no_sandbox)
    only = [exercise] if exercise else []
    grader = Grader(
        sandbox, only, private, GRADING_SEED if seed is None else seed, handout=handout(course)
    )
    try:
        mark = check_notebook(notebook, grader)
    except UnknownExercise as error:
        advice = "If it has been renamed, give its new name with --exercise."
        if not course_file:
            advice = _how_to_give_the_course(notebook, no_sandbox)
        raise ValueError(f"{error} {advice}") from None
    # Prose from elsewhere in the notebook is no answer yet. A note below asks about it.
    written = mark.written | dict.fromkeys(mark.blank, "")
    report = Report(mark.results, written, rubric(mark.results))
    if as_json:
        content = {
            "version": VERSION,
            "exercise": mark.exercise,
            "score": report.points,
            "max_score": report.max_points,
            "checks": [asdict(result) for result in mark.results],
            "notes": [*mark.review, *mark.notes],
        }
        common.say(json.dumps(content, indent=1))
    else:
        common.say("\n".join([f"{mark.exercise}: {report!r}", *mark.review, *mark.notes]))
    raise typer.Exit(0 if all(result.passed for result in mark.results) else 1)


def _how_to_give_the_course(notebook: Path, no_sandbox: bool) -> str:
    from ordersupport_classroom.syllabus.workspaces import workspace_of
    from ordersupport_classroom.workspace import read_manifest

    workspace = workspace_of(notebook)
    source = read_manifest(workspace).course if workspace else ""
    if not Path(source).is_absolute():  # a ready course has only our exercises
        return "Give --course with the folder of the course that it came from."
    options = ["--course", source, *(["--no-sandbox"] if no_sandbox else [])]
    return (
        "A course's checks are code, so give your own course for somebody else's work. "
        "If this workspace is yours, run:\n"
        f"  {shlex.join(['ordersupport', 'check', str(notebook), *options])}"
    )
