"""Finds exercises: the course's own by name or by content, and an instructor's in a file."""

import pkgutil
import re
import runpy
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ordersupport.course.exercise import Check, Exercise
from ordersupport.storage.folders import PACKAGES_FOLDER

COURSE_CHECKS = "ordersupport_checks"


def exercise_names() -> list[str]:
    """The course's exercises, in order. Nothing is imported."""
    return sorted(_modules())


def load_exercise(name: str, private: Iterable[Path] = ()) -> Exercise:
    """One exercise, with whatever the instructor's own files add to it or put in its place."""
    name, own = name.removesuffix(".ipynb"), [_read(path) for path in private]
    exercise = next((each for each, _ in own if each and each.name == name), None)
    if exercise is None:
        if name not in _modules():
            known = [*exercise_names(), *(each.name for each, _ in own if each)]
            raise ValueError(
                f"There is no exercise {name!r}. Choose one of: {', '.join(known)}. For one of your"
                f' own, name its file: --checks own.py, or check("{name}", "own.py", ...).'
            )
        exercise = import_module(f"{COURSE_CHECKS}.{_modules()[name]}").EXERCISE
    extra = [check for _, checks in own for check in checks.get(name, [])]
    return replace(exercise, checks=[*exercise.checks, *extra])


def all_exercises(private: Iterable[Path] = ()) -> list[Exercise]:
    private = list(private)
    own = [_read(path) for path in private]
    names = [*exercise_names(), *(each.name for each, _ in own if each)]
    names += [name for _, checks in own for name in checks]  # a misspelt one is refused
    return [load_exercise(name, private) for name in dict.fromkeys(names)]


def recognise(source: str, among: Iterable[Exercise]) -> Exercise | None:
    """The exercise whose answers this code defines. None when there is none, or a tie."""
    defined = set(re.findall(r"^\s*(?:(?:async +)?def +|class +)?(\w+) *[(:=]", source, re.M))
    checked = set(re.findall(r"""check\(\s*["']([\w-]+)["']""", source))
    scores = [
        (len(defined.intersection(each.answer_names)) + (each.name in checked), each)
        for each in among
    ]
    best = max((score for score, _ in scores), default=0)
    winners = [each for score, each in scores if score == best]
    return winners[0] if best and len(winners) == 1 else None


def _modules() -> dict[str, str]:
    """A module's name cannot start with a digit, so 06_turn_cap is in e06_turn_cap.py."""
    folder = PACKAGES_FOLDER / COURSE_CHECKS
    found = (module.name for module in pkgutil.iter_modules([folder]))
    return {re.sub(r"^e(?=\d)", "", name): name for name in found if not name.startswith("_")}


def _read(path: Path) -> tuple[Exercise | None, dict[str, list[Check]]]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the path of your checks.")
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise ValueError(f"{path} raised {problem}. Correct it there.") from error
    exercise, checks = names.get("EXERCISE"), names.get("EXTRA_CHECKS", {})
    lists = checks.values() if isinstance(checks, dict) else [None]
    if not (
        (exercise or checks)
        and isinstance(exercise, Exercise | None)
        and all(isinstance(each, list | tuple) for each in lists)
        and all(isinstance(check, Check) for each in lists for check in each or ())
    ):
        raise ValueError(
            f"{path} must define EXERCISE = Exercise(...), or "
            'EXTRA_CHECKS = {"06_turn_cap": [Check(...)]}, or both.'
        )
    return exercise, checks
