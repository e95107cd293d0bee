"""Opens a graded folder from what `grade` saved in it. Nothing is run."""

from pathlib import Path

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import all_exercises
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.folder import Folder
from ordersupport_classroom.marks.graded_class import GradedClass, last_gradebook, roster_of
from ordersupport_classroom.marks.outlines import load_outlines, with_answers
from ordersupport_classroom.marks.results import Marking

NOT_RUN_YET = (
    "These files have no result yet: they were joined or changed, or grading did not finish. "
    "Run `ordersupport grade` again."
)


def open_class(path: Path, results: dict[str, Marking]) -> GradedClass:
    """`results` holds those that were read before, by student, and gains the others."""
    folder = Folder(path)
    gradebook = last_gradebook(folder)
    roster = roster_of(folder, gradebook)
    submissions = roster.of(folder.archive.submissions())
    results |= {
        each.id: folder.marks.load(each.id) for each in submissions if each.id not in results
    }
    marked = [(each, _if_current(results[each.id], each)) for each in submissions]
    exercises = load_outlines(folder.outlines) or _course_exercises(list(results.values()))
    if unknown := [name for name in folder.assignment.exercises if name not in exercises]:
        raise BadFile(
            f"{path} does not say what the checks of {unknown[0]} were. Run `ordersupport grade` "
            "on it once more, with your --checks file if you have one."
        )
    return GradedClass(folder, marked, exercises, roster, gradebook)


def _if_current(saved: Marking, submission: Submission) -> Marking:
    if saved.submission == submission.digest or not submission.has_copy:
        return saved
    return Marking(submission=submission.digest, review=[NOT_RUN_YET], is_our_failure=True)


def _course_exercises(results: list[Marking]) -> dict[str, Exercise]:
    """For a folder of the first release: those whose points are what its results were out of."""
    maxima = {
        (mark.exercise, sum(result.max_points for result in mark.results))
        for each in results
        for mark in each.exercises
    }
    return {
        each.name: with_answers(each, COURSE_ROOT / "solutions")
        for each in all_exercises()
        if all(most == each.max_points for name, most in maxima if name == each.name)
    }
