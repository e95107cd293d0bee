"""Running one check. Whatever the student's answers do, there is a Result."""

import re
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from random import Random
from typing import Any

from ordersupport._runtime.threads import outside_event_loop
from ordersupport.course.exercise import (
    MAX_TEXT,
    Attempt,
    Check,
    Exercise,
    Mistake,
    NotAttempted,
)
from ordersupport.course.mistakes import fault_of
from ordersupport.course.result import Result, Stage, Step, Verdict
from ordersupport.course.state import Snapshot
from ordersupport.course.watchdog import Watchdog, line_of

MAX_STEPS = 40


def run_check(
    exercise: Exercise,
    check: Check,
    answers: Mapping[str, Any],
    seed: int = 0,
    files: Mapping[str, str] | None = None,
    explain: bool = True,
) -> Result:
    """The same answers and seed give the same result, in any process and on every run.

    Without `explain` the verdict is the same, and a failure is neither diagnosed nor drawn.
    """
    state = Snapshot({name: answers.get(name) for name in check.needs})
    random, watchdog = Random(f"{exercise.name} {check.id} {seed}"), Watchdog(check.cpu_seconds)
    attempt = Attempt(answers, files or {}, random, seed, watchdog, state, explain)
    try:
        with redirect_stdout(attempt.printed), watchdog.watching(), outside_event_loop():
            watchdog.run(lambda: check.judge(attempt))
    except KeyboardInterrupt:
        raise
    except (NotAttempted, NotImplementedError) as error:
        return _not_attempted(check, error)
    except BaseException as error:  # sys.exit() in an answer is one more exception
        failed = attempt.aborted or fault_of(error)
        cause = failed.__cause__  # `raise Failed(...) from error` shows the line of `error`
        return replace(
            failure(exercise, check, failed.mistake, str(failed)),
            expected=_clip_steps(attempt.expected),
            observed=_clip_steps(attempt.observed),
            line=_clip(line_of(cause)) if cause else "",
            printed=_clip(attempt.printed.take()),
        )
    finally:
        state.restore()
    stages = {check.area: Stage.DEMONSTRATED} if check.area else {}
    return Result(check.id, check.title, Verdict.PASSED, check.points, check.points, stages=stages)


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
        answer=", ".join(check.needs),
    )


def _not_attempted(check: Check, error: Exception) -> Result:
    starter = "The starter's `raise NotImplementedError` is still there."
    sentence = str(error) if isinstance(error, NotAttempted) else starter
    stages = {check.area: Stage.ANOTHER_PASS} if check.area else {}
    return Result(
        check.id, check.title, Verdict.NOT_ATTEMPTED, 0, check.points, sentence, stages=stages
    )


def _clip(text: str) -> str:
    """Make text short and safe to write as UTF-8. Addresses go, as they differ from run to run."""
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", text[: 2 * MAX_TEXT])
    text = text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"
    return text.encode(errors="backslashreplace").decode()


def _clip_steps(steps: list[Step]) -> list[Step]:
    kept = steps if len(steps) <= MAX_STEPS else [*steps[: MAX_STEPS - 1], steps[-1]]
    return [Step(step.kind, _clip(step.text)) for step in kept]
