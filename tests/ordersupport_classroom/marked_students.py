"""Students with a given automatic score, for tests that run no notebook."""

from ordersupport.course.registry import load_exercise
from ordersupport.course.result import Result, Verdict
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.results import ExerciseMark, Marking
from ordersupport_classroom.marks.totals import Student


def student(id_, score, source="canvas", name="", text="Because.", digest="abc"):
    mark = ExerciseMark(
        exercise="06_turn_cap",
        file="a.ipynb",
        results=[Result("all", "All", Verdict.PASSED, score or 0, 6)],
        written={"why_still_a_cap": text},
        notes=[],
        review=[] if score is not None else ["It could not be read."],
        gradable=score is not None,
    )
    marking = Marking(submission=digest, exercises=[mark])
    return Student(Submission(id_, name or id_, source), marking, [load_exercise("06_turn_cap")])
