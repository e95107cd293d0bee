"""Marks one student's work on one exercise, and says where a person should look."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ordersupport.course.exercise import Mistake
from ordersupport.course.handin import written_answers
from ordersupport.course.result import Result, Verdict
from ordersupport.course.runner import failure
from ordersupport.grading.answers import Program
from ordersupport.grading.lane import Lane
from ordersupport.grading.marks import ExerciseMark
from ordersupport.grading.session import Session
from ordersupport.grading.work import Work

Needs = tuple[str, ...]

NOT_RUN = Mistake(
    "not_run",
    "Cannot be run from the saved notebook",
    ["Restart the kernel, run all cells and save. Then try `ordersupport check` on the file."],
)

# An answer shares its process with the checks, so it could tamper. This spots the plain ways.
PRYING = re.compile(
    r"ordersupport\.(grading|course\.)|\b(_getframe|currentframe|f_back|gc\.get_|sys\.modules)"
)


@dataclass
class Findings:
    results: dict[int, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # points may be lost for no mistake


def mark_work(work: Work, lane: Lane, seed: int) -> ExerciseMark:
    exercise, answers = work.exercise, work.answers
    tasks: dict[Needs, list[int]] = defaultdict(list)
    for index, check in enumerate(exercise.checks):
        tasks[tuple(check.needs)].append(index)
    prose = [each.name for each in exercise.written if each.name not in exercise.side_files]
    readings = {needs: answers.readings(needs) for needs in [*tasks, *((name,) for name in prose)]}
    session = Session(lane, work, [each for some in readings.values() for each in some], seed)
    found = Findings()
    try:
        for needs, indices in tasks.items():
            _mark_task(needs, indices, readings[needs], session, found)
        texts = {name: session.text(name, readings[name,][0]) for name in prose}
    finally:
        lane.end()
    results = [found.results[index] for index in sorted(found.results)]
    unread = [_unread_definition(work, name) for name in prose if not answers.is_worked(name)]
    prying = [
        f"{each.where} reaches into the machinery of the checks, so a person must read it."
        for program, *_ in readings.values()
        for each in program
        if PRYING.search(each.statement.code) and not answers.is_released(each)
    ]
    review = [*work.review, *found.obstacles, *unread, *prying]
    return ExerciseMark(
        exercise=exercise.name,
        file=work.file.path if work.file else "",
        results=results,
        written=written_answers(exercise, texts, work.side_files),
        notes=list(dict.fromkeys(found.notes)),
        review=list(dict.fromkeys(filter(None, review))),
        # A 0 that may be the fault of our reading is no mark.
        gradable=not found.obstacles or any(result.passed for result in results),
    )


def _mark_task(
    needs: Needs, indices: list[int], readings: Sequence[Program], session: Session, found: Findings
) -> None:
    work = session.work
    program = readings[0]
    results = [session.check(index, program) for index in indices]
    for earlier in readings[1:]:
        if not all(result.passed for result in results):
            again = [session.check(index, earlier) for index in indices]
            if _points(again) > _points(results):
                results, program = again, earlier
    if program is not readings[0]:
        last = max(each.cell.number for each in program)
        found.notes.append(
            f"`{needs[0]}` is marked as it stood after cell {last}. A later cell changes "
            "something that it uses, and it then does worse."
        )
    for name in needs:
        if len(definitions := work.answers.definitions(name)) > 1:
            last = definitions[-1].cell.number
            found.notes.append(
                f"`{name}` is defined more than once. The one in cell {last} counts."
            )
    if not all(result.passed for result in results):
        obstacles = _obstacles(needs, program, session)
        found.obstacles += obstacles
        for place, result in enumerate(results):
            if obstacles and result.verdict == Verdict.NOT_ATTEMPTED:
                check = work.exercise.checks[indices[place]]
                results[place] = failure(work.exercise, check, NOT_RUN, obstacles[0])
    found.results.update(zip(indices, results, strict=True))


def _points(results: Sequence[Result]) -> float:
    return sum(result.points for result in results)


def _obstacles(needs: Needs, program: Program, session: Session) -> list[str]:
    """What kept these answers from being tried as the student meant them."""
    work, answers = session.work, session.work.answers
    obstacles = [_unread_definition(work, name) for name in needs]
    used = {name for each in program for name in each.statement.reads} - set(needs)
    obstacles += [_unread_definition(work, n) for n in sorted(used) if not answers.definitions(n)]
    obstacles += [
        f"{each.where} {session.errors[each]}."
        for each in program
        if each in session.errors
        and each.statement.binds
        and "NotImplemented" not in session.errors[each]
    ]
    if work.file and not any(obstacles):
        missing = [name for name in needs if not answers.definitions(name)]
        obstacles += [f"The notebook does not define `{name}`. Was it renamed?" for name in missing]
    return list(filter(None, obstacles))


def _unread_definition(work: Work, name: str) -> str:
    """Where a definition of this name stands that cannot be run, if anywhere."""
    if broken := work.answers.syntax_error_in([name]):
        cell, statement = broken
        place = f"cell {cell.number}, line {statement.line}"
        return f"`{name}` has a syntax error in {place} ({statement.problem})."
    if not work.answers.is_worked(name) and (text := work.answers.markdown_defining(name)):
        return f"`{name}` is in cell {text.number}, which is a text cell, so it was not run."
    return ""
