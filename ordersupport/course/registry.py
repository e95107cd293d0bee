"""Where exercises come from. The course's own and an instructor's are files of one form."""

import pkgutil
import re
import runpy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path

from ordersupport.course.exercise import Check, Exercise
from ordersupport.storage.folders import PACKAGES_FOLDER

COURSE_CHECKS = PACKAGES_FOLDER / "ordersupport_checks"


@dataclass(frozen=True)
class _ChecksFile:
    exercises: Mapping[str, Exercise]  # its EXERCISE by name, if it has one
    extra_checks: Mapping[str, Sequence[Check]]


def exercise_names() -> list[str]:
    """The names of the course's exercises, in order. This loads none of them."""
    return sorted(_course_modules())


def checks_file(name: str) -> str:
    """Where a workspace has the checks of an instructor's own exercise."""
    return f"exercises/{name}_checks.py"


def load_exercise(name: str, private: Iterable[Path] = ()) -> Exercise:
    """One exercise, with whatever the instructor's own files add to it or put in its place."""
    return _find(name.removesuffix(".ipynb"), [_load(path) for path in private])


def all_exercises(private: Iterable[Path] = ()) -> list[Exercise]:
    own = [_load(path) for path in private]
    extended = [name for file in own for name in file.extra_checks]  # a misspelt one is refused
    return [_find(name, own) for name in dict.fromkeys([*_known_names(own), *extended])]


def exercises_in(checks: Path) -> list[str]:
    """The names of the exercises that an instructor's file defines."""
    return list(_load(checks).exercises)


def _find(name: str, own: Sequence[_ChecksFile]) -> Exercise:
    if name not in (known := _known_names(own)):
        raise ValueError(
            f"There is no exercise {name!r}. Choose one of: {', '.join(known)}. For one of your"
            f' own, give --course, or name its file: --checks own.py, or check("{name}", "own.py").'
        )
    found = next((file for file in own if name in file.exercises), None)
    exercise = (found or _load(_course_modules()[name])).exercises[name]
    extra = [check for file in own for check in file.extra_checks.get(name, [])]
    return replace(exercise, checks=[*exercise.checks, *extra])


def _known_names(own: Sequence[_ChecksFile]) -> list[str]:
    return [*exercise_names(), *(name for file in own for name in file.exercises)]


@cache
def _course_modules() -> dict[str, str]:
    """A module's name cannot start with a digit, so 06_turn_cap is in e06_turn_cap.py."""
    return {
        re.sub(r"^e(?=\d)", "", module.name): f"{COURSE_CHECKS.name}.{module.name}"
        for module in pkgutil.iter_modules([COURSE_CHECKS])
        if not module.name.startswith("_")
    }


def _load(source: Path | str) -> _ChecksFile:
    """A module runs once. A path runs each time, so that an edit shows without a restart."""
    if isinstance(source, Path) and not source.is_file():
        raise FileNotFoundError(f"There is no file {source}. Check the path of your checks.")
    try:
        is_path = isinstance(source, Path)
        names = runpy.run_path(str(source)) if is_path else vars(import_module(str(source)))
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise ValueError(f"{source} raised {problem}. Correct it there.") from error
    exercise, extra = names.get("EXERCISE"), names.get("EXTRA_CHECKS", {})
    if not ((exercise or extra) and isinstance(exercise, Exercise | None) and _are_checks(extra)):
        raise ValueError(
            f"{source} must define EXERCISE = Exercise(...), or "
            'EXTRA_CHECKS = {"06_turn_cap": [Check(...)]}, or both.'
        )
    return _ChecksFile({exercise.name: exercise} if exercise else {}, extra)


def _are_checks(extra: object) -> bool:
    return isinstance(extra, dict) and all(
        isinstance(checks, list | tuple) and all(isinstance(each, Check) for each in checks)
        for checks in extra.values()
    )
