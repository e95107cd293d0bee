"""The exercises as they were when the class was graded, without their code.

Totals and pages are made from these. So a folder opens without the instructor's --checks file or
the solutions, and an upgrade of the package changes no maximum until the class is graded again.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from ordersupport.course.exercise import Attempt, Check, Exercise, Written
from ordersupport.course.result import Area
from ordersupport.storage.jsonfile import read_json, write_json
from ordersupport_classroom.release import model_answers

VERSION = 1


class CheckOutline(BaseModel, from_attributes=True):
    id: str
    title: str
    needs: list[str]
    points: float
    area: Area | None


class Outline(BaseModel, from_attributes=True):
    name: str
    title: str
    checks: list[CheckOutline]
    written: list[Written]
    side_files: list[str]

    def as_exercise(self) -> Exercise:
        checks = [Check(judge=_not_kept, **dict(each)) for each in self.checks]
        return Exercise(self.name, self.title, checks, self.written, self.side_files)


class Outlines(BaseModel):
    version: int = VERSION
    exercises: list[Outline] = []


def load_outlines(path: Path) -> dict[str, Exercise]:
    if not path.exists():
        return {}
    outlines = read_json(path, Outlines, "an outline of exercises", VERSION)
    return {each.name: each.as_exercise() for each in outlines.exercises}


def save_outlines(
    path: Path, exercises: Iterable[Exercise], solutions: Path
) -> dict[str, Exercise]:
    """A run without the solutions keeps the model answers and rubrics of an earlier one."""
    earlier = load_outlines(path)
    outlines = [
        Outline.model_validate(with_answers(each, solutions, earlier.get(each.name)))
        for each in exercises
    ]
    write_json(path, Outlines(exercises=outlines).model_dump(mode="json"))
    return {each.name: each.as_exercise() for each in outlines}


def with_answers(exercise: Exercise, solutions: Path, earlier: Exercise | None = None) -> Exercise:
    """With the model answer and the rubric of each written question filled in."""
    answers, written = model_answers(exercise, solutions), []
    rubrics = solutions.resolve().parent / "rubrics"
    before = {each.name: each for each in earlier.written} if earlier else {}
    for each in exercise.written:
        path = rubrics / f"{exercise.name}.{PurePosixPath(each.name).stem}.md"
        found = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
        old = before.get(each.name, each)
        answer, rubric = answers[each.name] or old.model_answer, each.rubric or found or old.rubric
        written.append(replace(each, model_answer=answer, rubric=rubric))
    return replace(exercise, written=written)


def _not_kept(attempt: Attempt) -> None:
    raise NotImplementedError("An outline has no judges. Load the exercise itself to mark work.")
