"""Each student's total: the automatic checks, and what the instructor has put in their sheet."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ordersupport.course.exercise import Exercise
from ordersupport.course.result import Area, Verdict
from ordersupport.course.rubric import rubric
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.results import ExerciseMark, Marking

Question = tuple[str, str]  # an exercise's name, and a written answer's


@dataclass
class OwnMarks:
    """One row of the instructor's sheet."""

    written: dict[Question, float] = field(default_factory=dict)
    adjustment: float | None = None
    override: float | None = None
    comment: str = ""
    are_stale: bool = False  # the student has handed in something else since
    out_of: float | None = None  # the maximum when the override was set, which it keeps
    comments: dict[Question, str] = field(default_factory=dict)  # on written answers


@dataclass
class Student:
    submission: Submission
    marking: Marking
    exercises: Sequence[Exercise]  # those that the total is over
    is_off_topic: bool = False  # they are not the class's exercises
    own: OwnMarks = field(default_factory=OwnMarks)
    counted: Collection[Question] = ()  # the written questions that the instructor marks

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
        """None when a 0 could be the fault of our reading, not of the student's answer."""
        scores = [mark.score for _, mark in self.parts]
        may_be_unread = self.marking.review and len(scores) < len(self.exercises)
        if not scores or None in scores or may_be_unread:
            return None
        return sum(filter(None, scores))

    @property
    def score(self) -> float | None:
        if self.own.override is not None or self.automatic is None:
            return self.own.override
        written = sum(self.own.written.get(question, 0) for question in self._written_points)
        return round(max(0, self.automatic + written + (self.own.adjustment or 0)), 6)

    @property
    def max_score(self) -> float:
        return (self.own.override is not None and self.own.out_of) or self.class_max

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
        if self.own.override is not None:
            return []
        return [
            name
            for exercise, mark in self.parts
            for name, text in mark.written.items()
            if text and (exercise.name, name) in self.counted
            if (exercise.name, name) not in self.own.written
        ]

    @property
    def is_ready(self) -> bool:
        """Whether the score may go into a gradebook."""
        if self.own.override is not None:
            return not self.is_above_maximum  # that is a slip; a bonus is an adjustment
        return not (self.automatic is None or self.is_off_topic or self.unmarked)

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
    def has_been_seen(self) -> bool:
        """An override or an adjustment says that the instructor has looked at the problems."""
        return self.own.override is not None or (
            self.own.adjustment is not None and self.score is not None and not self.is_off_topic
        )

    @property
    def review(self) -> list[str]:
        """Why the instructor should look."""
        reasons = [] if self.has_been_seen else self.problems
        reasons += [f"`{name}` has no mark from you yet." for name in self.unmarked]
        if self.is_above_maximum:
            reasons.append(
                f"Your marks give {self.score:g}, above the maximum of {self.max_score:g}."
            )
        if self.own.are_stale:
            reasons.append(
                "Your marks were given to an earlier submission. Look again, then accept them on "
                "the marking page, or empty this student's `submission` cell in your sheet."
            )
        return reasons

    @property
    def _written_points(self) -> dict[Question, float]:
        points = {(e.name, each.name): each.points for e in self.exercises for each in e.written}
        return {question: points[question] for question in points if question in self.counted}


def handed_in_by_most(found: Iterable[Collection[str]]) -> list[str]:
    """From the exercises of each student, those that over half of them have."""
    found = [each for each in found if each]
    counts = Counter(name for own in found for name in own)
    return sorted(name for name, count in counts.items() if count > len(found) / 2)


def students_of(
    marked: Sequence[tuple[Submission, Marking]],
    known: Mapping[str, Exercise],
    common: Sequence[Exercise],
) -> list[Student]:
    """`common` are the exercises that count. Work on others alone is marked as those."""
    found = [
        [known[m.exercise] for m in each.exercises if m.exercise in known] for _, each in marked
    ]
    students = []
    for (submission, marking), own in zip(marked, found, strict=True):
        is_other = bool(own) and not any(exercise in common for exercise in own)
        exercises = own if is_other else common
        students.append(Student(submission, marking, exercises, is_other and bool(common)))
    return students


def to_look_at(students: Sequence[Student]) -> list[tuple[str, list[Student]]]:
    """Those who need a person, under headings, the most pressing first."""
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
    """Those that the class is marked on."""
    on_topic = (student for student in students if not student.is_off_topic)
    found = {each.name: each for student in on_topic for each in student.exercises}
    return [found[name] for name in sorted(found)]


def areas_of(students: Sequence[Student]) -> list[str]:
    """The rows of the rubric that the class's exercises have."""
    used = {check.area for exercise in exercises_of(students) for check in exercise.checks}
    return [area.value for area in Area if area in used]
