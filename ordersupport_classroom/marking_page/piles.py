"""One written question across the class: its different answers, and the comments in use."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.handin import own_words
from ordersupport_classroom.marking_page.keys import key_of
from ordersupport_classroom.marks.totals import Student

LETTERS = "asdfgqwertyzvb"  # under the left hand, and free of the page's other keys


class Given(NamedTuple):
    """What a student has for one answer. With both parts, it is a comment that can be reused."""

    mark: float | None
    comment: str

    @property
    def key(self) -> str:
        return key_of(*self)


@dataclass(eq=False)
class Answer:
    """Answers that differ only in spaces and line breaks are one."""

    key: str
    text: str
    students: list[Student] = field(default_factory=list)
    number: int = 0  # from 1, in the pile

    @property
    def beginning(self) -> str:
        """Without the headings and prompts of a template, which everybody has."""
        return " ".join(own_words(self.text)[:40])


class Pile:
    def __init__(
        self,
        exercise: Exercise,
        written: Written,
        students: Sequence[Student],
        letters: Mapping[str, Mapping[Given, str]],
    ) -> None:
        """`letters` are those that each pile's comments had before, by the pile's place."""
        self.exercise, self.written = exercise, written
        self.question = exercise.name, written.name
        self.place = f"/question/{key_of(*self.question)}"
        self.blank = 0
        self.by_key: dict[str, Answer] = {}
        self._answer_of: dict[str, Answer] = {}
        for student in students:
            for mark in (mark for part, mark in student.parts if part is exercise):
                self._add(student, mark.written.get(written.name, ""))
        # In the order of the digests, since the order of the sheet would give names away.
        self.answers = [self.by_key[key] for key in sorted(self.by_key)]
        for number, answer in enumerate(self.answers, 1):
            answer.number = number
        self.marked: set[Answer] = set()
        self.comments: Counter[Given] = Counter()  # how many students have each
        self.letters = dict(letters.get(self.place, {}))
        self._given: dict[str, Given] = {}
        self.update(student for answer in self.answers for student in answer.students)

    @property
    def left(self) -> int:
        return len(self.answers) - len(self.marked)

    def place_of(self, answer: Answer) -> str:
        return f"{self.place}/{answer.key}"

    def answer_of(self, student: Student) -> Answer | None:
        return self._answer_of.get(student.id)

    def given_to(self, student: Student) -> Given:
        own = student.own
        return Given(own.written.get(self.question), own.comments.get(self.question, ""))

    def marks_for(self, answer: Answer) -> Counter[float | None]:
        """A spreadsheet or a late file can leave equal answers with different marks."""
        return Counter(self.given_to(each).mark for each in answer.students)

    def comments_on(self, answer: Answer) -> list[str]:
        comments = (self.given_to(each).comment for each in answer.students)
        return list(dict.fromkeys(filter(None, comments)))

    def seen(self, answer: Answer) -> str:
        return key_of(*((each.id, *self.given_to(each)) for each in answer.students))

    def next_unmarked(self, after: int = 0) -> Answer | None:
        places = chain(range(after, len(self.answers)), range(after)) if self.left else ()
        return next(
            (self.answers[at] for at in places if self.answers[at] not in self.marked), None
        )

    def update(self, students: Iterable[Student]) -> None:
        """Take in these students' marks. A comment keeps its letter while anybody has it."""
        answers = set()
        for student in students:
            if answer := self.answer_of(student):
                answers.add(answer)
                self._count(self._given.get(student.id, Given(None, "")), -1)
                self._given[student.id] = self.given_to(student)
                self._count(self._given[student.id], 1)
        for answer in answers:
            (self.marked.discard if None in self.marks_for(answer) else self.marked.add)(answer)
        self.letters = {each: key for each, key in self.letters.items() if each in self.comments}
        free = (letter for letter in LETTERS if letter not in self.letters.values())
        waiting = (each for each in self.comments if each not in self.letters)
        self.letters |= dict(zip(waiting, free, strict=False))

    def _count(self, given: Given, step: int) -> None:
        if given.comment and given.mark is not None:
            self.comments[given] += step
            if not self.comments[given]:
                del self.comments[given]

    def _add(self, student: Student, text: str) -> None:
        if not text:
            self.blank += 1
            return
        key = key_of(self.question, unicodedata.normalize("NFC", text).split())
        self._answer_of[student.id] = answer = self.by_key.setdefault(key, Answer(key, text))
        answer.students.append(student)
