"""Compares the hand-ins of a class, one part of one exercise at a time."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import chain
from pathlib import Path

from pydantic import BaseModel

from ordersupport.course.exercise import Exercise
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.totals import exercises_of
from ordersupport_classroom.similarity import parts
from ordersupport_classroom.similarity.matching import same_texts
from ordersupport_classroom.similarity.parts import CODE, Answers

# How many uncommon phrases two texts must share. benchmarks/similarity.py measures the effect.
LEAST_OF_CODE, LEAST_OF_PROSE = 80, 20
SMALL_CLASS = 10  # up to this many students with one text may have copied it, even if they are most
SOLUTION = 0  # its number among the texts


class SimilarWork(BaseModel):
    """Hand-ins that are nearly the same as the solution, or else as the first of them."""

    exercise: str
    students: dict[str, str]  # the digest of each one's hand-in, by id
    parts: list[str]
    solution: dict[str, list[str]] = {}  # its texts by part, so that showing them needs no file

    @property
    def is_solution(self) -> bool:
        return bool(self.solution)

    @property
    def summary(self) -> str:
        *others, last = self.parts
        named = f"{', '.join(others)} and {last}" if others else last
        return f"Nearly the same {named}{' as the published solution' if self.is_solution else ''}"


def find_similar(
    graded: GradedClass, solutions: Callable[[str], Path], groups: Mapping[str, str]
) -> list[SimilarWork]:
    """`groups` has each group member's group, by id. They are expected to share their work.

    `solutions` gives the folder of an exercise's solution.
    """
    found, students, handout = [], graded.students, graded.handout
    for exercise in exercises_of(students):
        authors = [
            (s, mark) for s in students for _, mark in s.parts if mark.exercise == exercise.name
        ]
        solution, starter = parts.solution_of(exercise, solutions(exercise.name))
        given = handout.starter(exercise)
        answers = [parts.answers_in(each.submission.files, mark, given) for each, mark in authors]
        for numbers, same in compare(exercise, [solution, *answers], starter, handout).items():
            members = [authors[number - 1][0].submission for number in numbers if number]
            ids = {each.id: each.digest for each in members}
            work = SimilarWork(exercise=exercise.name, students=ids, parts=same)
            if SOLUTION in numbers:
                work.solution = {part: solution.texts(exercise, part) for part in same}
            elif ids.keys() <= groups.keys() and len({groups[id_] for id_ in ids}) == 1:
                continue
            found.append(work)
    return sorted(found, key=lambda each: -len(each.parts))


def compare(
    exercise: Exercise, answers: Sequence[Answers], starter: Sequence[str], handout: Handout
) -> dict[tuple[int, ...], list[str]]:
    """The parts that each set of answers has in common. The first answers are the solution."""
    given = parts.given_phrases(exercise, handout, starter)
    # An exercise of an older release, or of --checks alone, has a starter that we do not have.
    is_starter_known = bool(starter or handout.starter(exercise).cells)
    most = max(len(answers) // 2, SMALL_CLASS if is_starter_known else 1)
    found: dict[tuple[int, ...], list[str]] = defaultdict(list)
    with_same_code: dict[int, set[int]] = defaultdict(set)
    for part in parts.parts_of(exercise):
        is_code = parts.is_code(exercise, part)
        texts = dict(enumerate(_own_phrases(exercise, part, answers, given)))
        _drop_shared_by_over(most, texts)
        for numbers in same_texts(texts, LEAST_OF_CODE if is_code else LEAST_OF_PROSE):
            if part == CODE:
                with_same_code |= dict.fromkeys(numbers, set(numbers))
            elif is_code and with_same_code[numbers[0]].issuperset(numbers):
                continue  # all of their code is listed already
            found[tuple(numbers)].append(part)
    return found


def _own_phrases(
    exercise: Exercise, part: str, answers: Sequence[Answers], given: Set[int]
) -> Iterator[Sequence[int]]:
    """Each person's phrases that were not given. An array takes a tenth of a set's memory."""
    known: dict[tuple[str, ...], Sequence[int]] = {}
    for each in answers:
        if (texts := tuple(each.texts(exercise, part))) not in known:
            phrases = set().union(*(parts.phrases_of(exercise, part, text) for text in texts))
            known[texts] = array("q", phrases - given)
        yield known[texts]


def _drop_shared_by_over(most: int, texts: dict[int, Sequence[int]]) -> None:
    """Most of the class can have a phrase only if they were given it, or took the solution's."""
    holders = Counter(chain.from_iterable(texts.values()))
    given = {phrase for phrase, count in holders.items() if count > most} - set(texts[SOLUTION])
    for number, phrases in texts.items() if given else ():
        texts[number] = array("q", set(phrases) - given)
