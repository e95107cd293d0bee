"""Refuses to hand out a solution or private checks, under whatever name they were given."""

import ast
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.notebook_file import (
    Notebook,
    parse_cell,
    read_notebook,
    source_of,
    tags_of,
)
from ordersupport_classroom.release import (
    digest_of,
    exercise_from,
    is_as_released,
    is_untouched,
    released_digests,
    templates_from,
)
from ordersupport_classroom.syllabus.blanks import has_our_exercise, solution_of
from ordersupport_classroom.syllabus.course import Course, Entry
from ordersupport_classroom.syllabus.sources import files_in
from ordersupport_classroom.unmarked import SOLUTION_ONLY, refuse_misspelt_tags

_SOLUTION = re.compile(rf'(#|<!--) *BEGIN SOLUTION| # SOLUTION\b|"{SOLUTION_ONLY}"')
_PRIVATE_CHECKS = re.compile(r"^ *EXTRA_CHECKS\b", re.M)
_WRITTEN = re.compile(r"\bWritten\(")
_CHECKS = re.compile(r"^ *EXERCISE *[:=]", re.M)
_MOVE_IT = "and keep it out of the folders in `files`."


def refuse_private(course: Course, paths: Iterable[Path]) -> None:
    """Each is judged by where it is, by what the course file says of it, and by its content."""
    sources = [entry.sources for entry in course.known]
    solutions = [each.solution for each in sources if each.solution]
    named = solutions + [each.private_checks for each in sources if each.private_checks]
    copies = {_characters(path) for path in named if path.is_file()}
    folders = [course.file.parent / "solutions", course.file.parent / "rubrics"]
    folders += [COURSE_ROOT / "solutions", *(path.with_suffix("") for path in solutions)]
    places = [path.resolve() for path in [*named, *folders]]
    for path in paths:
        text = _characters(path)
        if (
            any(map(path.resolve().is_relative_to, places))
            or text in copies
            or _SOLUTION.search(text)
        ):
            raise BadFile(
                f"Students would get {path}, which is a solution or private, or is in a folder of "
                f"those. Name such a file only in `solution` or `private_checks`, {_MOVE_IT}"
            )
        if _PRIVATE_CHECKS.search(text) or _has_model_answer(text):
            raise BadFile(
                f"Students would get {path}, which has EXTRA_CHECKS, a model_answer or a rubric. "
                "Move extra checks to the file in `private_checks`, model answers to the solution, "
                "and rubrics to rubrics/EXERCISE.QUESTION.md."
            )
        if _CHECKS.search(text) and path not in (each.checks for each in sources):
            raise BadFile(
                f"Students would get {path}, which holds checks. Name it only in `checks` or "
                f"`private_checks`, {_MOVE_IT}"
            )
        if path.suffix == ".ipynb":
            notebook = read_notebook(path)
            refuse_misspelt_tags(path, notebook["cells"])
            if "ordersupport" in notebook.get("metadata", {}) and not is_untouched(notebook):
                _refuse_worked_in([path])


def refuse_answers(entry: Entry) -> None:
    """An instructor who has tried an exercise in place would otherwise hand out the answers."""
    exercise, solution = entry.sources.exercise, entry.sources.solution
    if not exercise or has_our_exercise(entry):  # ours is made again, if need be
        return
    if solution and solution.is_file():
        refuse_unmarked(solution)
    worked = [] if is_untouched(read_notebook(exercise)) else [exercise]
    folder = exercise.with_suffix("")
    released = released_digests(folder)
    for path in files_in(folder):
        name = path.relative_to(folder).as_posix()
        is_data = name not in released and any(map(path.is_relative_to, entry.sources.files))
        if not (is_data or is_as_released(exercise, name)):
            worked.append(path)
    _refuse_worked_in(worked)


def refuse_stale(course: Course, entry: Entry, remade: Collection[str]) -> None:
    """Without a release, students would miss a correction. A student's copy has no solution."""
    exercise, solution = entry.sources.exercise, solution_of(entry)
    if not (exercise and solution and solution.is_file()):
        return
    changed = []
    made = exercise_from(solution)
    if entry.exercise not in remade and _content(made) != _content(read_notebook(exercise)):
        changed.append(solution)
    templates, folder = templates_from(solution.with_suffix("")), exercise.with_suffix("")
    digests = released_digests(folder)
    for name, text in templates.items():
        is_current = digests.get(name) == digest_of(text) and (folder / name).exists()
        if not (is_current or f"exercises/{entry.name}/{name}" in remade):
            changed.append(solution.with_suffix("") / name)
    if changed:
        command = f"`ordersupport release --course {course.file}`"
        if has_our_exercise(entry):
            command = f"`ordersupport release` in {COURSE_ROOT}"
        raise BadFile(
            f"{changed[0]} has changed since its exercise was made, so students would get the old "
            f"one. Run {command}, or undo the change."
        )
    for name in digests.keys() - templates.keys():
        if (folder / name).exists():
            raise BadFile(
                f"Students would get {folder / name}, which its solution no longer has. Delete it."
            )


def _content(notebook: Notebook) -> list[object]:
    """What its author wrote. Running a solution changes only its outputs and other metadata."""
    return [
        (cell["cell_type"], text, cell.get("attachments"), tags_of(cell))
        for cell in notebook["cells"]
        if (text := source_of(cell).strip())
    ]


def refuse_unmarked(solution: Path) -> None:
    paths = [solution, *files_in(solution.with_suffix(""))]
    if not any(_SOLUTION.search(_characters(path)) for path in paths):
        raise BadFile(
            f"{solution} marks no answer, so its exercise would show them all. "
            "Put each answer between the lines # BEGIN SOLUTION and # END SOLUTION."
        )


def _has_model_answer(text: str) -> bool:
    """Whether it gives `Written` more than a name, a question and points."""
    if not _WRITTEN.search(text):  # a lesson may well have a variable called model_answer
        return False
    for node in ast.walk(tree) if (tree := parse_cell(text)) else ():
        match node:
            case ast.Call(ast.Name("Written") | ast.Attribute(attr="Written"), [_, _, _, _, *_]):
                return True
    return bool(re.search(r"\b(model_answer|rubric) *=", text))


def _refuse_worked_in(paths: list[Path]) -> None:
    if names := ", ".join(map(str, paths)):
        raise BadFile(
            f"These files are not as released, and may hold answers: {names}. "
            "Move them to another folder, which keeps your work. For blank ones, a student unpacks "
            "the course's zip again, and an instructor runs `ordersupport release --course FILE`."
        )


def _characters(path: Path) -> str:
    """Enough of any file to find ASCII words in it, also if it is UTF-16."""
    content = path.read_bytes().translate(None, b"\0\r").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return content.decode("latin-1")
