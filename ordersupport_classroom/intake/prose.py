"""This module finds a written answer that is in a text cell, a comment or another variable."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from threading import Lock

from ordersupport.course.exercise import PLACEHOLDER
from ordersupport_classroom.intake.hosted import is_for_a_service
from ordersupport_classroom.intake.notebook import Cell, names_defined
from ordersupport_classroom.intake.work import Work
from ordersupport_classroom.notebook_file import parse_cell

MAX_CHARACTERS = 20_000
FEWEST_WORDS = 6  # of what is taken for prose, unless it is beside the question
LEAST_NEW = 0.7  # below this share of new phrases, a passage is ours, perhaps from another release
_PARSING = Lock()  # neither the parser nor the warning filters are safe on several threads


def stray_prose(work: Work) -> str:
    """The student's own sentences that are not part of an answer in code."""
    exercise, starter = work.exercise, work.starter
    questions = {each.name for each in exercise.written}
    answers = set(exercise.answer_names) - questions
    given = _given_phrases(frozenset(starter.sources))
    passages = []
    for cell in work.cells:
        defined = names_defined(cell.source)
        if cell.source in starter.sources or defined & answers or "def " in cell.source:
            continue
        if is_for_a_service(cell.source) and not defined & questions:
            continue
        fewest = 1 if defined & questions else FEWEST_WORDS
        for passage in _passages(cell):
            lines = [line for line in passage.split("\n") if line.strip() not in starter.lines]
            own = "\n".join(lines).replace(PLACEHOLDER, "").strip()
            if len(_words(own)) >= fewest and _is_new(own, given):
                passages.append(f"*From cell {cell.number}:* {own}")
    return "\n\n".join(passages)[:MAX_CHARACTERS]


def _passages(cell: Cell) -> Iterator[str]:
    if not cell.is_code:
        yield from re.split(r"\n\s*\n", cell.source)
        return
    with _PARSING:
        tree = parse_cell(cell.source)
    if not tree:
        yield cell.source  # prose that was typed straight into a code cell
        return
    comments = re.findall(r"(?m)(?:^| )#+ *(.*)", cell.source)
    yield "\n".join(each for each in comments if not each.endswith(" SOLUTION"))
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    yield from (value for value in constants if isinstance(value, str))


def _is_new(text: str, given: set[tuple[str, ...]]) -> bool:
    phrases = _phrases(text)
    return len(phrases - given) >= LEAST_NEW * len(phrases)


@cache
def _given_phrases(sources: frozenset[str]) -> set[tuple[str, ...]]:
    return _phrases("\n".join(sorted(sources)))


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = _words(text)
    return set(zip(words, words[1:], words[2:], strict=False))


def _words(text: str) -> list[str]:
    """Chinese and Japanese have no spaces, so each of their characters counts as a word."""
    return re.findall(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+", text.casefold())
