"""Saves a student's oral questions with their results, so that showing them needs no exercise."""

from collections.abc import Mapping, Sequence
from random import Random

from ordersupport.course.exercise import Exercise
from ordersupport.course.oral import HandedIn, oral_questions
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.intake.work import find_work
from ordersupport_classroom.marks.results import Marking


def add_oral_questions(
    marking: Marking,
    submission: Submission,
    known: Mapping[str, Exercise],
    wanted: Sequence[Exercise],
) -> None:
    for mark in marking.exercises:
        if not (mark.gradable and (examiner := known[mark.exercise].oral)):
            continue
        try:
            works, _ = find_work(submission.files, list(known.values()), wanted)
            work = next(each for each in works if each.exercise.name == mark.exercise)
            random = Random(ascii((submission.id, submission.digest)))
            handed_in = HandedIn(mark.results, mark.written | work.side_files, random)
            mark.oral = oral_questions(examiner, handed_in)
        except Exception as error:  # one strange file must not stop the class
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            mark.review.append(f"No oral questions could be drawn from this work ({cause}).")
