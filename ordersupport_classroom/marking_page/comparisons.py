"""Two similar pieces of work, to be read side by side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from ordersupport.course.exercise import Exercise
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.marking_page.urls import SIMILAR, key_of
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.results import ExerciseMark
from ordersupport_classroom.marks.totals import Student
from ordersupport_classroom.similarity.hand_ins import SimilarWork
from ordersupport_classroom.similarity.parts import MAX_CHARACTERS, answers_in, is_written
from ordersupport_classroom.similarity.saved import similar_work_in

MAX_COMPARED = 3_000  # words and signs of a text. Finding the differences takes quadratic time.


class Piece(NamedTuple):
    text: str
    differs: bool


@dataclass(eq=False)
class Comparison:
    work: SimilarWork
    first: Student | None  # None stands for the solution
    second: Student
    handout: Handout

    @property
    def url(self) -> str:
        first = self.first and self.first.id
        return f"{SIMILAR}/{key_of(self.work.exercise, self.work.parts, first, self.second.id)}"

    def sides(self) -> Iterator[tuple[str, bool, list[Piece], list[Piece]]]:
        """Each part's name, whether it is prose, and its two texts."""
        exercise, shown = self._part_of(self.second)[0], set()
        for part in self.work.parts:
            texts = self._text(self.first, part), self._text(self.second, part)
            if texts not in shown:  # comments are in the same cells as the code
                shown.add(texts)
                yield part, is_written(exercise, part), *differences(*texts)

    def _part_of(self, student: Student) -> tuple[Exercise, ExerciseMark]:
        return next(each for each in student.parts if each[0].name == self.work.exercise)

    def _text(self, student: Student | None, part: str) -> str:
        if student:
            exercise, mark = self._part_of(student)
            answers = answers_in(student.submission.files, mark, self.handout.starter(exercise))
            texts = answers.texts(exercise, part)
        else:
            texts = self.work.solution[part]
        return "\n\n\n".join(each.strip("\n") for each in texts)[:MAX_CHARACTERS]


def comparisons_in(graded: GradedClass) -> Iterator[Comparison]:
    for work, students in similar_work_in(graded):
        first, *others = [None, *students] if work.is_solution else students
        yield from (Comparison(work, first, each, graded.handout) for each in others if each)


def differences(first: str, second: str) -> tuple[list[Piece], list[Piece]]:
    """Both texts in pieces. White space makes no difference, and a long text's end is unmarked."""
    words = [re.findall(r"\s*(?:\w+|\S)", each.rstrip()) for each in (first, second)]
    a, b = ([word.strip() for word in each[:MAX_COMPARED]] for each in words)
    left: list[Piece] = []
    right: list[Piece] = []
    for kind, *ends in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        left += _pieces(words[0][ends[0] : ends[1]], kind != "equal")
        right += _pieces(words[1][ends[2] : ends[3]], kind != "equal")
    return left + _pieces(words[0][len(a) :], False), right + _pieces(words[1][len(b) :], False)


def _pieces(words: Sequence[str], differ: bool) -> list[Piece]:
    text = "".join(words)
    space = text.removesuffix(text.lstrip())
    return [Piece(space, False), Piece(text.lstrip(), differ)] if text else []
