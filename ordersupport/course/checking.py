"""`check`, the call under each task of an exercise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ordersupport.course import feedback
from ordersupport.course.exercise import PLACEHOLDER, Exercise
from ordersupport.course.handin import own_words, read_side_files, written_answers
from ordersupport.course.registry import checks_file, load_exercise
from ordersupport.course.result import Area, Result, Verdict
from ordersupport.course.rubric import Standing, rubric
from ordersupport.course.runner import run_check
from ordersupport.display.wording import counted


@dataclass(frozen=True, repr=False)
class Report:
    """What `check` found. As a cell's last line, it draws itself."""

    results: Sequence[Result]
    written: dict[str, str]
    standings: Sequence[Standing] = ()

    @property
    def points(self) -> float:
        return sum(result.points for result in self.results)

    @property
    def max_points(self) -> float:
        return sum(result.max_points for result in self.results)

    def __repr__(self) -> str:
        parts = [self._headline(), *self._notes(), feedback.rubric_text(self.standings)]
        parts += [feedback.result_text(*each) for each in self._first_failure_expanded()]
        return "\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        parts = [feedback.summary_html(self._headline(), self._notes())]
        parts += [feedback.rubric_html(self.standings)] if self.standings else []
        parts += [feedback.result_html(*each) for each in self._first_failure_expanded()]
        return "".join(parts)

    def _headline(self) -> str:
        if not self.results:
            return "A person marks written answers."
        untouched = all(result.verdict == Verdict.NOT_ATTEMPTED for result in self.results)
        score = f"{self.points:g} of {self.max_points:g} points"
        return f"{score}: not attempted" if untouched else score

    def _notes(self) -> list[str]:
        waiting = (each for each in self.results if each.verdict == Verdict.NOT_ATTEMPTED)
        notes = list(dict.fromkeys(each.sentence for each in waiting))
        for name, text in self.written.items():
            length = counted(len(own_words(text)), "word")
            state = f"{length}, ready to be read." if text else "not attempted."
            if PLACEHOLDER in text:
                state = f"begun, but it still says “{PLACEHOLDER}”"
            notes.append(f"`{name}`: {state}")
        return notes

    def _first_failure_expanded(self) -> Iterator[tuple[Result, bool]]:
        results = feedback.each_cause_once(self.results)
        first = next((each for each in results if each.verdict == Verdict.FAILED), None)
        return ((each, each is first) for each in results)


def check(
    exercise: str | Exercise, checks: str | Path | None = None, /, *, seed: int = 0, **answers: Any
) -> Report:
    """Check the answers given by name: `check("06_turn_cap", rationed_loop=rationed_loop)`.

    `checks` is an instructor's file of checks, as in `check("order_numbers", "own.py", ...)`.
    It is not needed for the one that came with the course, `exercises/order_numbers_checks.py`.
    Another `seed` gives other order numbers and ids.
    """
    if isinstance(exercise, str):
        if not checks and (handed_out := Path("..", checks_file(exercise))).is_file():
            checks = handed_out  # by this path, a solution in solutions/ finds it too
        exercise = load_exercise(exercise, [Path(checks)] if checks else [])
    names = exercise.answer_names
    if unknown := [name for name in answers if name not in names]:
        raise ValueError(
            f"{exercise.name} has no answer called {unknown[0]}. It has: {', '.join(names)}."
        )
    whole = not answers or set(answers) == set(names)
    files = read_side_files(exercise, Path(exercise.name))
    chosen = [  # the lab's evidence is written after its loop, so it waits for the whole check
        each
        for each in exercise.checks
        if whole or (answers.keys() & set(each.needs) and each.area != Area.EVIDENCE)
    ]
    shared: dict[object, Any] = {}
    results = [run_check(exercise, each, answers, seed, files, shared=shared) for each in chosen]
    written = written_answers(exercise, answers, files)
    return Report(
        results,
        {name: text for name, text in written.items() if whole or name in answers},
        rubric(results) if whole else (),
    )
