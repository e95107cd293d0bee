"""This module tells from a notebook's content which exercise or lesson it is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ordersupport.course.exercise import Exercise
from ordersupport_classroom.intake.archives import File
from ordersupport_classroom.intake.notebook import Cell, Notebook, names_defined
from ordersupport_classroom.intake.starters import Starter, code_of


@dataclass(frozen=True)
class Candidate:
    """A notebook that was handed in, and what it was recognised as."""

    file: File
    notebook: Notebook
    exercise: Exercise | None
    lesson: str = ""  # the lesson that it is a copy of
    unknown: str = ""  # the exercise that it checks, if the course has none of that name

    @property
    def description(self) -> str:
        if self.exercise:
            return f"{self.file.path} is exercise {self.exercise.name}"
        if self.lesson:
            return f"{self.file.path} is the lesson {self.lesson}, not the exercise"
        if self.unknown:
            return f"{self.file.path} is exercise {self.unknown}, which the grader was not given"
        return f"{self.file.path} is no exercise that we know"


def candidate_for(
    file: File,
    notebook: Notebook,
    known: Sequence[Exercise],
    wanted: Sequence[Exercise],
    lessons: Mapping[str, Starter],
) -> Candidate:
    """The code decides; else code in text cells, the file's name, or the one wanted exercise."""
    code = [line for cell in notebook.cells for line in code_of(cell)]
    if lesson := _lesson_in(code, lessons):
        # A lesson may use an answer's name, so only additions count.
        added = [line for line in code if line not in lessons[lesson].code_lines]
        return Candidate(file, notebook, _recognised(added, known, wanted), lesson)
    # An instructor's own exercise may use the names of our answers. It is still not ours.
    source = "\n".join(code)
    checked = _checked_in(source, start="^")
    if checked and checked.isdisjoint(each.name for each in known):
        # It may have been renamed. That takes the instructor's word, and all of its answers.
        defined = names_defined(source)
        fits = [e for e in wanted if e.answer_names and defined.issuperset(e.answer_names)]
        if len(fits) == 1:
            return Candidate(file, notebook, fits[0])
        return Candidate(file, notebook, None, unknown=min(checked)[:60])
    named = (each for each in known if file.plain_name == f"{each.name}.ipynb".lower())
    exercise = (
        _recognised(code, known, wanted)
        or _recognised(_text_lines(notebook.cells), known, wanted)
        or next(named, wanted[0] if len(wanted) == 1 else None)
    )
    return Candidate(file, notebook, exercise)


def _lesson_in(code: Sequence[str], lessons: Mapping[str, Starter]) -> str:
    lines = set(code)
    if any(line.startswith("check(") for line in lines):  # only exercises call it
        return ""
    shares = {
        name: len(lines & lesson.code_lines) / len(lesson.code_lines)
        for name, lesson in lessons.items()
        if lesson.code_lines
    }
    return next((name for name, share in shares.items() if share > 2 / 3), "")


def _text_lines(cells: Sequence[Cell]) -> list[str]:
    return [line for cell in cells if not cell.is_code for line in cell.source.split("\n")]


def _recognised(
    lines: Sequence[str], known: Sequence[Exercise], wanted: Sequence[Exercise]
) -> Exercise | None:
    source = "\n".join(line[:300] for line in lines if line.strip())
    # Exercises share some names, and a student may paste in the answers of an earlier one.
    expected = recognise(source, wanted)
    if expected and expected.name in _checked_in(source):
        return expected
    return recognise(source, known) or expected


def _checked_in(source: str, start: str = "") -> set[str]:
    return set(re.findall(rf"""{start}check\(\s*["']([\w-]+)["']""", source, re.M))


def recognise(source: str, among: Sequence[Exercise]) -> Exercise | None:
    """The exercise whose answers this code defines. None when there is none, or a tie."""
    defined = set(re.findall(r"^\s*+(?:(?:async +)?def +|class +)?(\w++) *+[(:=]", source, re.M))
    checked = _checked_in(source)
    scores = [len(defined.intersection(e.answer_names)) + (e.name in checked) for e in among]
    best = max(scores, default=0)
    return among[scores.index(best)] if best and scores.count(best) == 1 else None
