"""Refuses to hand out a solution or private checks, under whatever name they were given."""

import re
from pathlib import Path

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import decode, read_text
from ordersupport_classroom.release import (
    MANIFEST,
    SOLUTION_ONLY,
    digest_of,
    is_untouched,
    read_notebook,
    released_digests,
)
from ordersupport_classroom.syllabus.course import Course

_SOLUTION = re.compile(rf'(#|<!--) *BEGIN SOLUTION|\S +# SOLUTION\b|"{SOLUTION_ONLY}"')
_PRIVATE_CHECKS = re.compile(r"^\s*EXTRA_CHECKS\b|\bmodel_answer\s*=", re.M)
_CHECKS = re.compile(r"^\s*EXERCISE\b", re.M)


class PrivateFiles:
    def __init__(self, course: Course) -> None:
        sources = [entry.sources for entry in course.known]
        solutions = [each.solution for each in sources if each.solution]
        files = solutions + [each.private_checks for each in sources if each.private_checks]
        self.contents = {path.read_bytes() for path in files if path.is_file()}
        folders = [COURSE_ROOT / "solutions", course.file.parent / "solutions"]
        folders += [path.with_suffix("") for path in solutions]
        self.places = [path.resolve() for path in [*files, *folders]]

    def refuse(self, path: Path, content: bytes, *, is_checks: bool = False) -> None:
        text = decode(content, path).text if b"\0\0" not in content else ""  # or it is no text
        is_in_place = any(path.resolve().is_relative_to(place) for place in self.places)
        if is_in_place or content in self.contents or _SOLUTION.search(text):
            raise BadFile(
                f"{path} is a solution or holds private checks, and students would get it. Name it "
                "only in `solution` or `private_checks`, and keep it out of the folders in `files`."
            )
        if path.suffix != ".ipynb" and _PRIVATE_CHECKS.search(text):
            raise BadFile(
                f"{path} has EXTRA_CHECKS or a model_answer, and students would get it. Move extra "
                "checks to the file in `private_checks`, and model answers to the solution."
            )
        if path.suffix == ".py" and not is_checks and _CHECKS.search(text):
            raise BadFile(
                f"{path} holds checks, and students would get it. Name it only in `checks` or "
                "`private_checks`, and keep it out of the folders in `files`."
            )


def refuse_answers(exercise: Path, side_files: list[Path]) -> None:
    """An instructor who has tried an exercise in place would otherwise hand out the answers."""
    worked = [] if is_untouched(read_notebook(exercise)) else [exercise]
    folder = exercise.with_suffix("")
    is_installed = folder.parent == COURSE_ROOT / "exercises" and not (folder / MANIFEST).exists()
    if not is_installed:  # a wheel has no list of released files, and nobody works in it
        digests = released_digests(folder)
        for path in side_files:
            if digests.get(path.relative_to(folder).as_posix()) != digest_of(read_text(path)):
                worked.append(path)
    if names := ", ".join(map(str, worked)):
        raise BadFile(
            f"These files are not as released, and may hold answers: {names}. "
            "Move them out, run `ordersupport release` (with --course for your own), and try again."
        )
