"""The parts of a piece of work that are compared, and what the course gave to everybody."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ordersupport.course.exercise import Exercise
from ordersupport.course.handin import own_words
from ordersupport.storage.folders import COURSE_ROOT, PACKAGES_FOLDER
from ordersupport.storage.jsonfile import BadFile
from ordersupport.storage.text import read_text
from ordersupport_classroom.intake.archives import File, with_zips_opened
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.notebook import Cell, read_notebook
from ordersupport_classroom.intake.starters import Starter
from ordersupport_classroom.marks.results import ExerciseMark
from ordersupport_classroom.release import without_markers, without_solutions
from ordersupport_classroom.similarity.phrases import code_phrases, comment_phrases, prose_phrases

CODE, COMMENTS = "code", "comments"  # every other part is called as its answer is, in backticks
MAX_CHARACTERS = 50_000  # of one cell or written answer; the rest is not compared
_DEFINITION = re.compile(r"^(?:async +)?(?:def|class) +(\w+)", re.M)


@dataclass(frozen=True)
class Answers:
    """One person's work on one exercise."""

    cells: Sequence[str]  # of code, without those that are as they were handed out
    written: Mapping[str, str]

    def texts(self, exercise: Exercise, part: str) -> list[str]:
        """The cells or the written answer that this part is made of."""
        name = part.strip("`")
        if is_written(exercise, part):
            return [self.written.get(name, "")]
        if part == COMMENTS:
            prose = tuple(each.name for each in exercise.written)
            return [each for each in self.cells if not _assigns(each, prose)]
        # A cell with no function is left out: a table of answers has only one right form.
        return [
            cell
            for cell in self.cells
            if (defined := _DEFINITION.findall(cell)) and (part == CODE or name in defined)
        ]


def parts_of(exercise: Exercise) -> list[str]:
    names = dict.fromkeys([*exercise.answer_names, *(each.name for each in exercise.written)])
    return [CODE, COMMENTS, *(f"`{name}`" for name in names)]


def is_written(exercise: Exercise, part: str) -> bool:
    return any(part == f"`{each.name}`" for each in exercise.written)


def is_code(exercise: Exercise, part: str) -> bool:
    return part != COMMENTS and not is_written(exercise, part)


def phrases_of(exercise: Exercise, part: str, text: str) -> set[int]:
    text = text[:MAX_CHARACTERS]
    if is_written(exercise, part):
        return prose_phrases(" ".join(own_words(text)))
    return comment_phrases(text) if part == COMMENTS else code_phrases(text)


def answers_in(files: Sequence[File], mark: ExerciseMark, starter: Starter) -> Answers:
    """What was marked. A notebook that cannot be read has been reported already."""
    cells: list[str] = []
    with suppress(BadFile, OSError):
        for file in with_zips_opened(files)[0]:
            if file.path == mark.file:
                cells = _code_in(file.read(), file.path)
    return Answers([each for each in cells if each not in starter.sources], mark.written)


def solution_of(exercise: Exercise, solutions: Path) -> tuple[Answers, list[str]]:
    """The solution, and the starter's cells that are made from it. Both are empty without it."""
    path = solutions / f"{exercise.name}.ipynb"
    try:
        cells = _code_in(path.read_bytes(), str(path))
        starter = [without_solutions(each, str(path)) for each in cells]
    except (BadFile, OSError):  # `ordersupport release` says what is wrong with a solution
        cells = starter = []
    solved = [without_markers(each) for each in cells if each not in starter]
    return Answers(solved, {each.name: each.model_answer for each in exercise.written}), starter


def given_phrases(exercise: Exercise, handout: Handout, starter: Iterable[str]) -> set[int]:
    """The phrases that any student may take from the course."""
    texts = [*starter, *(cell.source for cell in handout.starter(exercise).cells)]
    texts += [*handout.templates(exercise).values(), *(each.question for each in exercise.written)]
    lessons = _lesson_phrases(tuple(c for each in handout.lessons.values() for c in each.cells))
    return lessons.union(*map(code_phrases, texts), *map(prose_phrases, texts))


@lru_cache(maxsize=2)
def _lesson_phrases(cells: tuple[Cell, ...]) -> set[int]:
    code = [cell.source for cell in cells if cell.is_code]
    code.append(read_text(PACKAGES_FOLDER / "ordersupport/loop.py"))
    prose = [*code, *(cell.source for cell in cells if not cell.is_code)]
    prose += map(read_text, sorted((COURSE_ROOT / "data/templates").rglob("*.md")))
    return set().union(*map(code_phrases, code), *map(prose_phrases, prose))


def _code_in(notebook: bytes, name: str) -> list[str]:
    return [cell.source for cell in read_notebook(notebook, name).cells if cell.is_code]


def _assigns(cell: str, names: Sequence[str]) -> bool:
    return any(re.search(rf"^{re.escape(name)} *=", cell, re.M) for name in names)
