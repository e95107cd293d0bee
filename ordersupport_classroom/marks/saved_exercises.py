"""The exercises as they were when the class was graded, without their code.

Totals and pages are made from these. So a folder opens without the instructor's --checks file,
the course file or the solutions, and an upgrade of the package changes no maximum until the class
is graded again.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from ordersupport.course.exercise import Attempt, Check, Exercise, Written
from ordersupport.course.result import Area
from ordersupport.storage.text import decode, read_text
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.notebook import Cell
from ordersupport_classroom.release import model_answers

SavedHandout = dict[str, dict[str, str]]  # as `Handout.files`, with text


class SavedCheck(BaseModel, from_attributes=True):
    id: str
    title: str
    needs: list[str]
    points: float
    area: Area | None


class SavedExercise(BaseModel, from_attributes=True):
    name: str
    title: str
    checks: list[SavedCheck]
    written: list[Written]
    side_files: list[str]

    def as_exercise(self) -> Exercise:
        checks = [Check(judge=_judge_not_saved, **dict(each)) for each in self.checks]
        return Exercise(self.name, self.title, checks, self.written, self.side_files)


def outline_of(
    exercise: Exercise, solutions: Path, earlier: Iterable[SavedExercise]
) -> SavedExercise:
    """A run without the solutions keeps the model answers and rubrics of an `earlier` one."""
    answers, written = model_answers(exercise, solutions), []
    rubrics = solutions.resolve().parent / "rubrics"
    before = {w.name: w for each in earlier if each.name == exercise.name for w in each.written}
    for each in exercise.written:
        path = rubrics / f"{exercise.name}.{PurePosixPath(each.name).stem}.md"
        found = read_text(path) if path.is_file() else ""
        old = before.get(each.name, each)
        answer, rubric = answers[each.name] or old.model_answer, each.rubric or found or old.rubric
        written.append(replace(each, model_answer=answer, rubric=rubric))
    return SavedExercise.model_validate(replace(exercise, written=written))


def saved_handout(handout: Handout, exercises: Iterable[Exercise]) -> SavedHandout:
    """What tells a student's work from the course's: cells, side files, and other files' names."""
    sides = {f"exercises/{each.name}/{name}" for each in exercises for name in each.side_files}
    saved = {
        lesson: {path: decode(raw, path).text if path in sides else "" for path, raw in own.items()}
        for lesson, own in handout.files.items()
    }
    for folder in ("notebooks", "exercises"):
        for name, cells in handout.own_notebooks(folder).items():
            saved[name][f"{folder}/{name}.ipynb"] = _notebook_text(cells)
    return saved


def handout_from(saved: SavedHandout) -> Handout:
    return Handout(
        {name: {path: text.encode() for path, text in own.items()} for name, own in saved.items()}
    )


def _notebook_text(cells: Iterable[Cell]) -> str:
    plain = [{"cell_type": "code" if c.is_code else "markdown", "source": c.source} for c in cells]
    return json.dumps({"cells": plain})


def _judge_not_saved(attempt: Attempt) -> None:
    raise NotImplementedError("A saved exercise has no judges. Load the real one to mark work.")
