"""What `run_autograder` runs on Gradescope: one submission in, results/results.json out."""

import sys
from dataclasses import dataclass
from pathlib import Path

from ordersupport.course.feedback import result_text, rubric_text
from ordersupport.course.registry import exercise_names, load_exercise
from ordersupport.course.result import Result
from ordersupport.course.rubric import rubric
from ordersupport.storage.jsonfile import read_json, write_json
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.execution.sandbox import find_sandbox
from ordersupport_classroom.gradescope import SETTINGS
from ordersupport_classroom.intake.archives import files_in
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.results import VERSION
from ordersupport_classroom.marks.totals import Student

NOT_MARKED = (
    "NOT MARKED. Gradescope needs a number, so it shows 0. Fix what is named below and hand it "
    "in again, or tell your instructor."
)


@dataclass
class Settings:
    exercises: list[str]
    checks: list[str]
    seed: int


def main(root: Path) -> None:
    source = root / "source"
    settings = read_json(source / SETTINGS, Settings, "an autograder's settings", VERSION)
    private = [source / name for name in settings.checks]
    grader = Grader(find_sandbox(private), settings.exercises, private, settings.seed)
    with files_in(root / "submission") as files:
        student = Student(Submission("", ""), grader.mark(files), grader.wanted)
    words = [NOT_MARKED] * (student.score is None) + student.problems
    tests = []
    for exercise, mark in student.parts:
        public = _public_checks(exercise.name) or {each.id for each in exercise.checks}
        tests += [_test(result, result.check in public) for result in mark.results]
        shown = [result for result in mark.results if result.check in public]
        words += [*mark.notes, rubric_text(rubric(shown))]
    results = {
        "score": student.score or 0,
        "output": "\n".join(filter(None, words)),
        "output_format": "text",
        "tests": tests,
        "extra_data": {"needs_review": bool(student.review)},
    }
    write_json(root / "results" / "results.json", results)


def _public_checks(name: str) -> set[str]:
    """Empty for an instructor's own exercise, which has no public part to tell apart."""
    return {each.id for each in load_exercise(name).checks} if name in exercise_names() else set()


def _test(result: Result, is_public: bool) -> dict[str, object]:
    return {
        "name": result.title,
        "score": result.points,
        "max_score": result.max_points,
        "status": "passed" if result.passed else "failed",
        "output": result_text(result),
        "output_format": "text",
        "visibility": "visible" if is_public else "after_published",
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]))
