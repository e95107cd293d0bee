"""The mistakes in one answer, for the tests of exercises 08 to 11."""

from ordersupport.course.registry import load_exercise
from ordersupport.course.runner import run_check

NAMES = ("08_reading_traces", "09_green_is_not_correct", "10_side_effects", "11_owning_it")
EXERCISES = [load_exercise(name) for name in NAMES]


def mistakes(name, answer, seed):
    """The ids of the mistakes that the checks find in the answer called `name`."""
    results = [
        run_check(exercise, check, {name: answer}, seed)
        for exercise in EXERCISES
        for check in exercise.checks
        if name in check.needs
    ]
    assert results
    return {result.mistake or result.verdict for result in results if not result.passed}
