"""One written question across the class: its different answers, and the comments in use."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.handin import own_words
from ordersupport_classroom.marking_page.urls import QUESTIONS, key_of
from ordersupport_classroom.marks.totals import QuestionId, Student, columns_of

LETTERS = "asdfgqwertyzvb"  # under the left hand, and free of the page's other keys


class AnswerMark(NamedTuple):
    """The mark and the comment for one answer. With both, it can be reused for other answers."""

    mark: float | None
    comment: str

    @property
    def key(self) -> str:
        return key_of(*self)


@dataclass(eq=False)
class DistinctAnswer:
    """An answer, with all who gave it. Answers that differ only in white space are the same."""

    question: "WrittenQuestion"
    number: int  # from 1
    url: str
    text: str
    students: list[Student]

    @property
    def beginning(self) -> str:
        """The first words, without the headings and prompts of a template, which everybody has."""
        return " ".join(own_words(self.text)[:40])

    @property
    def marks(self) -> Counter[float | None]:
        """How many students have each mark. A spreadsheet or a late file can make them differ."""
        return Counter(self.question.mark_of(each).mark for each in self.students)

    @property
    def comments(self) -> list[str]:
        comments = (self.question.mark_of(each).comment for each in self.students)
        return list(dict.fromkeys(filter(None, comments)))

    @property
    def saved(self) -> AnswerMark:
        """What the form shows: the mark and the comment, where the students' do not differ."""
        marks, comments = self.marks, self.comments
        mark = next(iter(marks)) if len(marks) == 1 else None
        return AnswerMark(mark, comments[0] if len(comments) == 1 else "")

    @property
    def older(self) -> list[tuple[AnswerMark, str]]:
        """What was given to the answers that this one replaced, each with that answer's text."""
        found = []
        for student in self.students:
            mark, comment = map(student.older.get, columns_of(self.question.id))
            if either := mark or comment:
                points = mark.value if mark and isinstance(mark.value, float) else None
                given = AnswerMark(points, str(comment.value) if comment else "")
                found.append((given, either.answer or ""))
        return list(dict.fromkeys(found))

    @property
    def state(self) -> str:
        return key_of(*((each.id, *self.question.mark_of(each)) for each in self.students))


class WrittenQuestion:
    """A question with its answers. `letters` has the keys that comments had before a reload."""

    def __init__(
        self,
        exercise: Exercise,
        written: Written,
        students: Sequence[Student],
        letters: Mapping[QuestionId, Mapping[AnswerMark, str]],
    ) -> None:
        self.exercise, self.written = exercise, written
        self.id = exercise.name, written.name
        self.url = QUESTIONS + key_of(*self.id)
        self.blank = 0  # how many students gave no answer
        texts: dict[str, str] = {}
        authors: dict[str, list[Student]] = defaultdict(list)
        for student in students:
            for mark in (mark for part, mark in student.parts if part is exercise):
                if text := mark.written.get(written.name):
                    key = key_of(self.id, unicodedata.normalize("NFC", text).split())
                    texts.setdefault(key, text)
                    authors[key].append(student)
                else:
                    self.blank += 1
        # In the order of the digests, since the order of the sheet would give names away.
        self.answers = [
            DistinctAnswer(self, number, f"{self.url}/{key}", texts[key], authors[key])
            for number, key in enumerate(sorted(texts), 1)
        ]
        self.answer_of = {each.id: answer for answer in self.answers for each in answer.students}
        self.comments: Counter[AnswerMark] = Counter()  # how many students have each
        self.letters = dict(letters.get(self.id, {}))
        self._marked: set[DistinctAnswer] = set()
        self._counted: dict[str, AnswerMark] = {}  # each student's part of `comments`
        self.update(student for answer in self.answers for student in answer.students)

    @property
    def left(self) -> int:
        return len(self.answers) - len(self._marked)

    def mark_of(self, student: Student) -> AnswerMark:
        entered = student.entered
        return AnswerMark(entered.written.get(self.id), entered.comments.get(self.id, ""))

    def next_url(self, after: int = 0) -> str:
        """The address of the next unmarked answer after this number, or else of the list."""
        answers = chain(self.answers[after:], self.answers[:after])
        return next((each.url for each in answers if each not in self._marked), self.url)

    def update(self, students: Iterable[Student]) -> None:
        """Take in these students' marks. A comment keeps its letter while anybody has it."""
        answers = set()
        for student in students:
            if answer := self.answer_of.get(student.id):
                answers.add(answer)
                self._count(self._counted.get(student.id), -1)
                self._counted[student.id] = self.mark_of(student)
                self._count(self._counted[student.id], 1)
        for answer in answers:
            (self._marked.discard if None in answer.marks else self._marked.add)(answer)
        self.letters = {each: key for each, key in self.letters.items() if each in self.comments}
        free = (letter for letter in LETTERS if letter not in self.letters.values())
        waiting = (each for each in self.comments if each not in self.letters)
        self.letters |= dict(zip(waiting, free, strict=False))

    def _count(self, given: AnswerMark | None, step: int) -> None:
        if given and given.comment and given.mark is not None:
            self.comments[given] += step
            if not self.comments[given]:
                del self.comments[given]
