"""ordersupport exam"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ordersupport_classroom.cli import common

if TYPE_CHECKING:
    from ordersupport_classroom.exam.folder import ExamFolder
    from ordersupport_classroom.exam.papers import Paper

MOST_NAMED = 10


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for papers and keys.")],
    roster: Annotated[
        Path | None, typer.Argument(metavar="ROSTER", help="Your LMS's gradebook export.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="The same seed gives the same papers. Else, a secret one.")
    ] = None,
    marks: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A graded folder, for oral questions on their own work."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The heading of the roster's ids, if it is not ID.")
    ] = None,
    practice: Annotated[
        bool, typer.Option("--practice", help="Make one paper for yourself, with no roster.")
    ] = False,
    course_file: common.CourseFile = None,
) -> None:
    """Write a different paper for each student, with its key. Run it again to add a student."""
    if practice and (roster or marks or column or seed is not None):
        raise ValueError("--practice takes only --out and --course. Leave out the rest.")
    if not (practice or roster):
        raise ValueError("Give a roster, or --practice to make one paper for yourself.")
    marks = marks.expanduser() if marks else None
    folder = _folder(out.expanduser(), seed, practice, course_file, marks)
    if roster:
        _for_a_class(roster.expanduser(), folder, seed, marks, column)
    else:
        _practice(folder)
    title, lessons = folder.settings.course_title, ", ".join(folder.settings.lessons)
    course = f"Course: {title}. " if title else ""
    common.say(f"{course}The papers ask about these lessons: {lessons}.")


def _folder(
    out: Path, seed: int | None, practice: bool, course_file: str | None, marks: Path | None
) -> "ExamFolder":
    """With no course file, a new exam is for the course of its marks, or of this workspace."""
    from ordersupport.storage.folders import data_folder
    from ordersupport_classroom.exam.folder import ExamFolder
    from ordersupport_classroom.exam.own_work import course_of_marks
    from ordersupport_classroom.syllabus import course_of

    folder = ExamFolder(out, seed, practice)
    if course_file is None and folder.is_new and marks:
        course_file = course_of_marks(marks) or None
    if course_file is not None or folder.is_new:
        folder.cover(course_of(data_folder().parent, course_file))
    return folder


def _practice(folder: "ExamFolder") -> None:
    from ordersupport_classroom.exam.folder import KEYS, PAPERS

    candidate = folder.next_practice()
    folder.add([folder.paper_for(candidate)])
    files = folder.files_of(candidate)
    common.say(f"Open {files[PAPERS]} in a browser. The answers are in {files[KEYS]}.")
    common.say("Run this again for another paper.")


def _for_a_class(
    path: Path, folder: "ExamFolder", seed: int | None, marks: Path | None, column: str | None
) -> None:
    from ordersupport.display.wording import counted
    from ordersupport_classroom.exam.folder import KEYS, PAPERS, SEED_FILE
    from ordersupport_classroom.exam.own_work import HOW_MANY, oral_questions_in
    from ordersupport_classroom.exam.roster import candidates_in, read_roster

    roster, out = read_roster(path, column), folder.path
    candidates = candidates_in(roster)
    oral = oral_questions_in(marks, roster, folder.settings.seed) if marks else {}
    papers = [folder.paper_for(each, oral.get(each.id, ())) for each in candidates]
    added = folder.add(papers)

    common.say(
        f"{counted(len(added.new), 'new paper')} of {papers[0].points} points in {out / PAPERS}, "
        f"with keys in {out / KEYS}."
    )
    if added.to_print:
        common.say("To print them together, open {} and {}.".format(*added.to_print))
    if added.kept:
        common.say(f"Already there, and kept: {counted(len(added.kept), 'paper')}.")
        if added.new:
            common.say(f"New: {_named(added.new)}.")
    if added.different:
        common.say(
            f"Kept, though they would now be written differently: {_named(added.different)}. "
            "To have one made again, move its paper and its key away."
        )
    if marks and (without := [each for each in papers if len(each.oral) < HOW_MANY]):
        common.say(f"{marks} has too little work for two oral questions from: {_named(without)}.")
    for row in roster.rows_with_no_id():
        common.say(f"Row {row.number} ({roster.name_in(row)}) has no id, and so no paper.")
    if 0 < len(unnamed := [each for each in papers if not each.candidate.name]) < len(papers):
        common.say(f"These have a paper but no name, and may not be students: {_named(unnamed)}.")
    if seed is None:
        common.say(f"The seed is in {out / SEED_FILE}. Keep it as secret as the keys.")
    else:
        common.say("Anybody who guesses your seed can make the keys. Without --seed, nobody can.")


def _named(papers: Sequence["Paper"]) -> str:
    names = "; ".join(each.candidate.label for each in papers[:MOST_NAMED])
    return f"{names}; and {len(papers) - MOST_NAMED} more" if papers[MOST_NAMED:] else names
