"""Each student's total: the automatic checks, and the instructor's decisions."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ordersupport.course.exercise import Exercise
from ordersupport.course.result import Area, Verdict
from ordersupport.course.rubric import rubric
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.events import Entry, Value, version_of
from ordersupport_classroom.marks.results import ExerciseMark, Marking

QuestionId = tuple[str, str]  # an exercise's name, and a written answer's


@dataclass
class EnteredMarks:
    """The instructor's decisions on a student's present work."""

    written: dict[QuestionId, float] = field(default_factory=dict)
    comments: dict[QuestionId, str] = field(default_factory=dict)  # on written answers
    adjustment: float | None = None
    override: float | None = None
    out_of: float | None = None  # the maximum when the override was set, which it keeps
    comment: str = ""


class OlderDecision(NamedTuple):
    """A decision on work that has since been replaced. It does not count."""

    value: Value
    answer: str | None  # the written answer that it was about


@dataclass
class Student:
    submission: Submission
    marking: Marking
    exercises: Sequence[Exercise]  # those that the total is over
    is_off_topic: bool = False  # they are not the class's exercises
    entered: EnteredMarks = field(default_factory=EnteredMarks)
    counted: Collection[QuestionId] = ()  # the written questions that the instructor marks
    older: dict[str, OlderDecision] = field(default_factory=dict)  # by column
    conflicts: list[Entry] = field(default_factory=list)  # typed into an old copy of the sheet
    is_marked_after_override: bool = False
    is_adjusted_after_override: bool = False
    is_absent: bool = False  # enrolled, and has handed in nothing
    gradebook_ids: list[str] = field(default_factory=list)  # of the rows that take this mark
    owner_doubt: str = ""  # why we do not know whose work this is

    @property
    def ids(self) -> list[str]:
        return self.submission.ids

    @property
    def version(self) -> str:
        return version_of(self.submission.digest)

    @property
    def id(self) -> str:
        return self.submission.id

    @property
    def name(self) -> str:
        return self.submission.name

    @property
    def label(self) -> str:
        return self.id if self.name == self.id else f"{self.name} ({self.id})"

    @property
    def parts(self) -> list[tuple[Exercise, ExerciseMark]]:
        marks = {mark.exercise: mark for mark in self.marking.exercises}
        return [(each, marks[each.name]) for each in self.exercises if each.name in marks]

    @property
    def automatic(self) -> float | None:
        """The checks' score. It is None for another exercise, or work that may be misread."""
        scores = [mark.score for _, mark in self.parts]
        may_be_unread = self.marking.review and len(scores) < len(self.exercises)
        if not scores or None in scores or may_be_unread or self.is_off_topic:
            return None
        return sum(filter(None, scores))

    @property
    def score(self) -> float | None:
        if self.entered.override is not None or self.automatic is None:
            return self.entered.override
        written = sum(self.entered.written.get(question, 0) for question in self._written_points)
        return round(max(0, self.automatic + written + (self.entered.adjustment or 0)), 6)

    @property
    def max_score(self) -> float:
        return (self.entered.override is not None and self.entered.out_of) or self.class_max

    @property
    def has_automatic_mark(self) -> bool:
        return self.automatic is not None

    @property
    def class_max(self) -> float:
        return sum(each.max_points for each in self.exercises) + sum(self._written_points.values())

    @property
    def is_above_maximum(self) -> bool:
        return (self.score or 0) > self.max_score

    @property
    def is_override_overtaken(self) -> bool:
        """Whether there is a mark for a written answer that the override cannot have included."""
        if self.entered.override is None or not self.entered.written:
            return False
        return self.is_marked_after_override or self.max_score != self.class_max

    @property
    def stages(self) -> dict[str, str]:
        """The rubric's stage in each area, for an exercise that has one and could be marked."""
        results = [each for _, mark in self.parts if mark.gradable for each in mark.results]
        not_attempted = Verdict.NOT_ATTEMPTED.capitalize()
        return {each.area.value: str(each.stage or not_attempted) for each in rubric(results)}

    @property
    def unmarked(self) -> list[QuestionId]:
        """Written answers that count, and that the instructor has not come to yet."""
        if self.entered.override is not None:
            return []
        return [
            (exercise.name, name)
            for exercise, mark in self.parts
            for name, text in mark.written.items()
            if text and (exercise.name, name) in self.counted
            if (exercise.name, name) not in self.entered.written
        ]

    @property
    def is_ready(self) -> bool:
        """Whether the score may go into a gradebook."""
        if self.is_override_overtaken or self.older.keys() & {"override", "adjustment"}:
            return False
        if self.entered.override is not None:
            return not self.is_above_maximum  # that is a typing error; a bonus is an adjustment
        is_a_slip = (self.entered.adjustment or 0) > self.class_max
        return self.has_automatic_mark and not self.unmarked and not is_a_slip

    @property
    def problems(self) -> list[str]:
        """What stood in the way of marking. Which files count is for the instructor to settle."""
        return [*self.submission.review, *self.problems_in_work]

    @property
    def problems_in_work(self) -> list[str]:
        """The student reads these too."""
        problems = [*self.marking.review]
        problems += [text for _, mark in self.parts for text in mark.review]
        problems += [
            f"`{name}` is still blank, whatever stage the checks give."
            for exercise, mark in self.parts
            for name, text in mark.written.items()
            if not text and name in exercise.side_files and mark.score and not mark.review
        ]
        found = [exercise.name for exercise, _ in self.parts]
        missing = [each.name for each in self.exercises if each.name not in found]
        if self.is_off_topic:
            problems.append(f"This is {', '.join(found)}, which is not what the class handed in.")
        elif missing and self.marking.exercises:
            problems.append(f"Nothing was found for {', '.join(missing)}.")
        return problems

    @property
    def is_reviewed(self) -> bool:
        """An override or an adjustment says that the instructor has looked at the problems."""
        is_adjusted = self.entered.adjustment is not None and self.has_automatic_mark
        return is_adjusted or self.entered.override is not None

    @property
    def review(self) -> list[str]:
        """Why the instructor should look."""
        problems = [] if self.is_reviewed else self.problems
        return [*problems, *map(self._not_marked_yet, self.unmarked), *self.doubts]

    @property
    def doubts(self) -> list[str]:
        """Why to look at the instructor's own decisions, or at whose work this is."""
        reasons = []
        if self.is_above_maximum:
            text = f"Your marks give {self.score:g}, above the maximum of {self.max_score:g}."
            is_own = self.max_score != self.class_max
            reasons.append(f"{text} That is its `override_out_of`." if is_own else text)
        if self.is_adjusted_after_override and self.entered.adjustment:
            reasons.append(
                f"Your override replaces the total, so your adjustment of "
                f"{self.entered.adjustment:g} has no effect. Remove one of them."
            )
        if self.is_override_overtaken:
            reasons.append(
                f"Your override of {self.score:g} out of {self.max_score:g} does not include "
                "your mark for a written answer. Remove the override, or give it again out of "
                f"{self.class_max:g}."
            )
        with_answers = {column for each in self.unmarked for column in columns_of(each)}
        if older := {name: each for name, each in self.older.items() if name not in with_answers}:
            decisions = ", ".join(f"{name} {shown(each.value)}" for name, each in older.items())
            reasons.append(
                f"These were given to an earlier submission, and do not count: {decisions}. Remove "
                "them, or keep them on the marking page or by emptying the row's `submission` cell."
            )
        reasons += [
            f"An old copy of your sheet changed {each.field} to {shown(each.value)}. It did not "
            f"show your newer {shown(each.unseen)}."
            for each in self.conflicts
        ]
        return [*reasons, self.owner_doubt] if self.owner_doubt else reasons

    @property
    def needs_a_look(self) -> bool:
        """Whether there is more to do than to mark written answers."""
        return bool(self.doubts or (not self.is_reviewed and self.problems))

    def _not_marked_yet(self, question: QuestionId) -> str:
        older = (each for column, each in self.older.items() if column in columns_of(question))
        given = " and ".join(shown(each.value) for each in older)
        earlier = f" You gave an earlier answer {given}." if given else ""
        return f"`{question[1]}` has no mark from you yet.{earlier}"

    @property
    def _written_points(self) -> dict[QuestionId, float]:
        points = {(e.name, each.name): each.points for e in self.exercises for each in e.written}
        return {question: points[question] for question in points if question in self.counted}


def mark_column(question: QuestionId) -> str:
    return ": ".join(question)


def columns_of(question: QuestionId) -> tuple[str, str]:
    """The sheet's columns for the question's mark and for its comment."""
    return mark_column(question), f"comment on {mark_column(question)}"


def shown(value: Value) -> str:
    if isinstance(value, str):
        return f"“{value}”"
    return "none" if value is None else f"{value:g}"


def handed_in_by_most(found: Iterable[Collection[str]]) -> list[str]:
    """The exercises that over half of the students have, given each student's exercises."""
    found = [each for each in found if each]
    counts = Counter(name for own in found for name in own)
    return sorted(name for name, count in counts.items() if count > len(found) / 2)


def review_groups(students: Sequence[Student]) -> list[tuple[str, list[Student]]]:
    """The students whom the instructor should look at, under headings, the most urgent first."""
    headings = (
        "Not marked, through a failure of ours",
        "No mark",
        "Marked, but look",
        "Prose to mark",
    )
    groups: dict[str, list[Student]] = {heading: [] for heading in headings}
    failed, without_mark, in_doubt, waiting = groups.values()
    for student in students:
        if student.score is None and student.review:
            (failed if student.marking.is_our_failure else without_mark).append(student)
        elif student.review:
            (in_doubt if student.needs_a_look else waiting).append(student)
    return list(groups.items())


def exercises_of(students: Sequence[Student]) -> list[Exercise]:
    """The exercises that the class is marked on."""
    on_topic = (student for student in students if not student.is_off_topic)
    found = {each.name: each for student in on_topic for each in student.exercises}
    return [found[name] for name in sorted(found)]


def areas_of(students: Sequence[Student]) -> list[str]:
    """The rows of the rubric that the class's exercises have."""
    used = {check.area for exercise in exercises_of(students) for check in exercise.checks}
    return [area.value for area in Area if area in used]
