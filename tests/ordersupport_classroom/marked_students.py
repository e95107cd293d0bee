"""Students with a given automatic score, for tests that run no notebook."""

from ordersupport.course.registry import load_exercise
from ordersupport.course.result import Result, Verdict
from ordersupport_classroom.gradebooks.reading import export_to_json
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.events import Checked, HandIn, Settings
from ordersupport_classroom.marks.graded_class import GradedClass
from ordersupport_classroom.marks.record import Record
from ordersupport_classroom.marks.results import ExerciseMark, Marking
from ordersupport_classroom.marks.saved_exercises import SavedExercise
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
    return Student(
        Submission(id_, name or id_, source, digest=digest), marking, [load_exercise("06_turn_cap")]
    )


def recorded(folder, students, export=None, column=""):
    """The class that a record with these students gives. It adds to a record that is there."""
    record = Record(folder / "record.sqlite")
    settings = Settings(exercises=["06_turn_cap"], column=column)
    settings.outlines = [SavedExercise.model_validate(load_exercise("06_turn_cap"))]
    if export:
        settings.gradebook = record.keep(export_to_json(export))
    record.add(settings)
    for each in students:
        record.add(HandIn(origin="", facts=each.submission, files=[]))
        record.add(Checked(student=each.id, marking=each.marking))
    graded = GradedClass(record)
    comments = {each.id: {"comment": each.entered.comment} for each in students}
    graded.decide("Comments", "/", {id_: each for id_, each in comments.items() if each["comment"]})
    return graded
