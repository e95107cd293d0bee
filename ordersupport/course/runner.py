"""Runs one check on a student's answers. Whatever they do, it comes back with a Result."""

import io
import os
import sysconfig
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from random import Random
from traceback import StackSummary, extract_tb
from typing import Any

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, NotAttempted
from ordersupport.course.result import Result, Stage, Step, Verdict
from ordersupport.course.watchdog import Stop, run_watched

MAX_TEXT = 600
MAX_STEPS = 40

CRASHED = Mistake(
    "crashed",
    "Raises an exception",
    ["Call your function yourself, in a new cell, on the case shown here, and read the traceback."],
)
NEVER_ENDS = Mistake(
    "never_ends",
    "Never returns",
    [
        "Look at the line where it was stopped. What has to change for that loop to end?",
        "If the loop waits for a different reply, `model.reply` must be called inside it.",
    ],
)

_NOT_THE_STUDENTS = (
    f"{Path(__file__).parent.parent}{os.sep}",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    "<frozen ",
    "<string>",  # the methods that dataclasses generate
)


def run_check(
    exercise: Exercise,
    check: Check,
    answers: Mapping[str, Any],
    seed: int = 0,
    files: Mapping[str, str] | None = None,
) -> Result:
    """The same answers and seed give the same result, in any process."""
    attempt = Attempt(answers, files or {}, Random(f"{exercise.name} {check.id} {seed}"))
    endings: list[BaseException | None] = []

    def judge() -> None:
        try:
            check.judge(attempt)
            endings.append(None)
        except Stop:
            raise
        except BaseException as error:  # sys.exit() in an answer is one more exception
            endings.append(error)

    with redirect_stdout(_Printed()) as printed:
        stopped_at = run_watched(judge, check.cpu_seconds, lambda: attempt.aborted is not None)

    if attempt.aborted is None and (stopped_at or not endings):
        result = failure(exercise, check, NEVER_ENDS, "It did not return, so it was stopped.")
        result = replace(result, line=_own_line(stopped_at or StackSummary(), check))
    elif error := attempt.aborted or endings[0]:
        result = _result_of(error, exercise, check)
    else:
        stages = {check.area: Stage.DEMONSTRATED} if check.area else {}
        return Result(
            check.id, check.title, Verdict.PASSED, check.points, check.points, stages=stages
        )
    if result.verdict == Verdict.NOT_ATTEMPTED:
        return result
    return replace(
        result,
        expected=_clip_steps(attempt.expected),
        observed=_clip_steps(attempt.observed),
        printed=_clip(printed.getvalue()),
    )


def failure(exercise: Exercise, check: Check, mistake: Mistake, sentence: str) -> Result:
    """A failed result. The grader makes one itself for a process that it had to kill."""
    stages = {check.area: check.stage_if_failed, **mistake.stages} if check.area else {}
    return Result(
        check.id,
        check.title,
        Verdict.FAILED,
        points=0,
        max_points=check.points,
        sentence=_clip(sentence),
        mistake=mistake.id,
        mistake_title=mistake.title,
        lesson=min(mistake.lesson or exercise.name, exercise.name),  # never one still to come
        stages=stages,
        hints=list(mistake.hints),
    )


def _result_of(error: BaseException, exercise: Exercise, check: Check) -> Result:
    if isinstance(error, NotAttempted | NotImplementedError):
        starter = "The starter's `raise NotImplementedError` is still there."
        sentence = str(error) if isinstance(error, NotAttempted) else starter
        stages = {check.area: Stage.ANOTHER_PASS} if check.area else {}
        return Result(
            check.id, check.title, Verdict.NOT_ATTEMPTED, 0, check.points, sentence, stages=stages
        )
    if isinstance(error, Failed):  # `raise Failed(...) from error` shows the line of `error`
        result, error = (
            failure(exercise, check, error.mistake, str(error)),
            error.__cause__ or error,
        )
    else:
        result = failure(exercise, check, CRASHED, f"It raised {type(error).__name__}: {error}")
    return replace(result, line=_own_line(extract_tb(error.__traceback__), check))


def _own_line(stack: StackSummary, check: Check) -> str:
    """The innermost line that is neither a library's nor the judge's."""
    judge = getattr(check.judge, "__code__", None)
    for frame in reversed(stack):
        if not frame.filename.startswith(_NOT_THE_STUDENTS) and not (
            judge and frame.filename == judge.co_filename
        ):
            return _clip(f"{frame.name}, line {frame.lineno}: {frame.line or ''}")
    return ""


def _clip(text: str) -> str:
    """Short, and safe to write as UTF-8."""
    text = text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"
    return text.encode(errors="backslashreplace").decode()


def _clip_steps(steps: list[Step]) -> list[Step]:
    kept = steps if len(steps) <= MAX_STEPS else [*steps[: MAX_STEPS - 1], steps[-1]]
    return [Step(step.kind, _clip(step.text)) for step in kept]


class _Printed(io.StringIO):
    """Keeps the start of what an answer prints. A runaway's flood would hang the browser."""

    def write(self, text: str) -> int:
        if self.tell() <= MAX_TEXT:
            super().write(text[: MAX_TEXT + 1])
        return len(text)
