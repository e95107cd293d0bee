"""Each student's total: the automatic checks, and what the instructor has put in their sheet."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ordersupport.course.exercise import Exercise
from ordersupport.course.result import Area, Verdict
from ordersupport.course.rubric import rubric
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.results import ExerciseMark, Marking

QuestionId = tuple[str, str]  # an exercise's name, and a written answer's


@dataclass
class EnteredMarks:
    """What the instructor has entered in one row of their sheet."""

    written: dict[QuestionId, float] = field(default_factory=dict)
    comments: dict[QuestionId, str] = field(default_factory=dict)  # on written answers
    adjustment: float | None = None
    override: float | None = None
    out_of: float | None = None  # the maximum when the override was set, which it keeps
    comment: str = ""
    are_stale: bool = False  # the student has handed in something else since


@dataclass
class Student:
    submission: Submission
    marking: Marking
    exercises: Sequence[Exercise]  # those that the total is over
    is_off_topic: bool = False  # they are not the class's exercises
    entered: EnteredMarks = field(default_factory=EnteredMarks)
    counted: Collection[QuestionId] = ()  # the written questions that the instructor marks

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
        """The checks' score. It is None when a 0 could be the fault of how we read the work."""
        scores = [mark.score for _, mark in self.parts]
        may_be_unread = self.marking.review and len(scores) < len(self.exercises)
        if not scores or None in scores or may_be_unread:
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
        """Whether the checks gave a mark for the class's exercises, which can be adjusted."""
        return self.automatic is not None and not self.is_off_topic

    @property
    def class_max(self) -> float:
        return sum(each.max_points for each in self.exercises) + sum(self._written_points.values())

    @property
    def is_above_maximum(self) -> bool:
        return (self.score or 0) > self.max_score

    @property
    def stages(self) -> dict[str, str]:
        """The rubric's stage in each area, for an exercise that has one and could be marked."""
        results = [each for _, mark in self.parts if mark.gradable for each in mark.results]
        not_attempted = Verdict.NOT_ATTEMPTED.capitalize()
        return {each.area.value: str(each.stage or not_attempted) for each in rubric(results)}

    @property
    def unmarked(self) -> list[str]:
        """Written answers that count, and that the instructor has not come to yet."""
        if self.entered.override is not None:
            return []
        return [
            name
            for exercise, mark in self.parts
            for name, text in mark.written.items()
            if text and (exercise.name, name) in self.counted
            if (exercise.name, name) not in self.entered.written
        ]

    @property
    def is_ready(self) -> bool:
        """Whether the score may go into a gradebook."""
        if self.entered.override is not None:
            return not self.is_above_maximum  # that is a typing error; a bonus is an adjustment
        return self.has_automatic_mark and not self.unmarked

    @property
    def problems(self) -> list[str]:
        """What stood in the way of marking, in words for the student too."""
        problems = [*self.submission.review, *self.marking.review]
        problems += [text for _, mark in self.parts for text in mark.review]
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
        reasons = [] if self.is_reviewed else self.problems
        reasons += [f"`{name}` has no mark from you yet." for name in self.unmarked]
        if self.is_above_maximum:
            reasons.append(
                f"Your marks give {self.score:g}, above the maximum of {self.max_score:g}."
            )
        if self.entered.are_stale:
            reasons.append(
                "Your marks were given to an earlier submission. Look again, then accept them on "
                "the marking page, or empty this student's `submission` cell in your sheet."
            )
        return reasons

    @property
    def _written_points(self) -> dict[QuestionId, float]:
        points = {(e.name, each.name): each.points for e in self.exercises for each in e.written}
        return {question: points[question] for question in points if question in self.counted}


def handed_in_by_most(found: Iterable[Collection[str]]) -> list[str]:
    """The exercises that over half of the students have, given each student's exercises."""
    found = [each for each in found if each]
    counts = Counter(name for own in found for name in own)
    return sorted(name for name, count in counts.items() if count > len(found) / 2)


def students_of(
    marked: Sequence[tuple[Submission, Marking]],
    known: Mapping[str, Exercise],
    counting: Sequence[str],
) -> list[Student]:
    """The students, marked on the `counting` exercises, or on their own if they have none."""
    common, students = [known[name] for name in counting], []
    for submission, marking in marked:
        own = [known[mark.exercise] for mark in marking.exercises if mark.exercise in known]
        if own and not any(exercise.name in counting for exercise in own):
            students.append(Student(submission, marking, own, is_off_topic=bool(common)))
        else:
            students.append(Student(submission, marking, common))
    return students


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
        if student.score is None:
            (failed if student.marking.is_our_failure else without_mark).append(student)
        elif reasons := student.review:
            (waiting if len(reasons) == len(student.unmarked) else in_doubt).append(student)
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
