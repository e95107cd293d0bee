"""Gradescope runs this program. It marks one submission, and writes results/results.json."""

import sys
from dataclasses import dataclass
from pathlib import Path

from ordersupport.course.feedback import result_text, rubric_text
from ordersupport.course.registry import checks_file, exercise_names, load_exercise
from ordersupport.course.result import Result
from ordersupport.course.rubric import rubric
from ordersupport.storage.jsonfile import read_json, write_json
from ordersupport_classroom.batch import Grader
from ordersupport_classroom.execution.sandbox import find_sandbox
from ordersupport_classroom.file_sets import read_files
from ordersupport_classroom.intake.archives import files_in
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.intake.submission import Submission
from ordersupport_classroom.marks.results import VERSION
from ordersupport_classroom.marks.totals import Student

SETTINGS, HANDOUT = "autograder.json", "handout"
NOT_MARKED = (
    "NOT MARKED. Gradescope needs a number, so it shows 0. Fix what is named below and hand it "
    "in again, or tell your instructor."
)


@dataclass
class AutograderSettings:
    exercises: list[str]
    checks: list[str]
    seed: int


def main(root: Path) -> None:
    source = root / "source"
    settings = read_json(source / SETTINGS, AutograderSettings, "an autograder's settings", VERSION)
    private = [source / name for name in settings.checks]
    grader = Grader(
        find_sandbox(private),
        settings.exercises,
        private,
        settings.seed,
        handout=Handout({each.name: read_files(each) for each in source.glob(f"{HANDOUT}/*")}),
    )
    with files_in(root / "submission") as files:
        student = Student(Submission("", ""), grader.mark(files), grader.wanted)
    lines = [NOT_MARKED if student.score is None else "", *student.problems]
    tests = []
    for exercise, mark in student.parts:
        public = _public_checks(exercise.name, source) or {each.id for each in exercise.checks}
        tests += [_test(result, result.check in public) for result in mark.results]
        shown = [result for result in mark.results if result.check in public]
        lines += [*mark.notes, rubric_text(rubric(shown))]
    results = {
        "score": student.score or 0,
        "output": "\n".join(filter(None, lines)),
        "output_format": "text",
        "tests": tests,
        "extra_data": {"needs_review": bool(student.review)},
    }
    write_json(root / "results" / "results.json", results)


def _public_checks(name: str, source: Path) -> set[str]:
    """The ids of the checks that students have. An exercise from --checks alone has none."""
    if (path := source / HANDOUT / name / checks_file(name)).is_file():
        return {each.id for each in load_exercise(name, [path]).checks}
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
