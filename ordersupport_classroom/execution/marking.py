"""Marks one student's work on one exercise.

A point is lost only in a faithful run: every cell, in order, in IPython, going on after errors.
Each other way of running the notebook can only award points, or put the student on the list.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ordersupport.course.exercise import Mistake
from ordersupport.course.handin import written_answers
from ordersupport.course.result import Result, Verdict
from ordersupport.course.runner import failure
from ordersupport_classroom.execution import doubts
from ordersupport_classroom.execution.lane import Lane
from ordersupport_classroom.execution.run import Moment, Run
from ordersupport_classroom.intake.prose import stray_prose
from ordersupport_classroom.intake.starters import starter_of
from ordersupport_classroom.intake.work import Work
from ordersupport_classroom.marks.results import ExerciseMark

MOST_MOMENTS = 12  # that are tried for one task

NOT_RUN = Mistake(
    "not_run",
    "Cannot be run from the saved notebook",
    ["Restart the kernel, run all cells and save. Then try `ordersupport check` on the file."],
)


@dataclass
class Task:
    """The checks that judge the same answers, and the results that count so far."""

    needs: tuple[str, ...]
    indices: list[int]
    results: list[Result] = field(default_factory=list)
    note: str = ""  # for the student, when the results are not from the notebook's end
    doubt: str = ""  # for the instructor

    @property
    def label(self) -> str:
        return f"`{self.needs[0]}`" if self.needs else "The work"

    @property
    def lost(self) -> list[int]:
        pairs = zip(self.indices, self.results, strict=True)
        return [index for index, result in pairs if not result.passed]

    def version_at(self, moment: Moment) -> list[int]:
        return [moment.defined_in.get(name, 0) for name in self.needs]

    def is_checked_at(self, moment: Moment) -> bool:
        if moment.given is None:
            return False
        return not (self.needs and moment.given) or not set(moment.given).isdisjoint(self.needs)

    def tried(self, run: Run, seed: int, at: Moment | None = None) -> list[Result]:
        return [run.check(index, seed, at) for index in self.indices]


def mark_work(work: Work, lane: Lane, seed: int) -> ExerciseMark:
    exercise = work.exercise
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, check in enumerate(exercise.checks):
        groups[tuple(check.needs)].append(index)
    tasks = [Task(needs, indices) for needs, indices in groups.items()]
    try:
        run = _run_faithfully(work, tasks, lane, seed)
        moments, texts = run.moments, run.texts
        if any(task.lost for task in tasks):
            _try_earlier_moments(run, [task for task in tasks if task.lost], seed)
            texts = _try_with_repairs(run, [task for task in tasks if task.lost], seed) | texts
            lane.confirm_room()
    finally:
        lane.end()

    obstacles = []
    for task in tasks:
        found = list(doubts.obstacles(task.needs, task.results, run, moments)) if task.lost else []
        obstacles += found
        for place, (index, result) in enumerate(zip(task.indices, task.results, strict=True)):
            if found and result.verdict == Verdict.NOT_ATTEMPTED:
                task.results[place] = failure(exercise, exercise.checks[index], NOT_RUN, found[0])
    by_index = {i: r for task in tasks for i, r in zip(task.indices, task.results, strict=True)}
    results = [by_index[index] for index in sorted(by_index)]

    written = written_answers(exercise, texts, work.side_files)
    blank = [name for name, text in written.items() if not text]
    review = [*work.review, *obstacles, *(task.doubt for task in tasks if task.lost)]
    if exercise.review:
        code = [cell.source for cell in work.cells if cell.is_code]
        review += exercise.review("\n".join([*code, *work.modules.values()]), work.side_files)
    if blank and (stray := stray_prose(work)):
        written |= dict.fromkeys(blank, stray)
        review.append(f"`{blank[0]}` is blank, but the notebook has other prose. Is that it?")
    if work.unread and (blank or any(r.verdict == Verdict.NOT_ATTEMPTED for r in results)):
        review.append(f"Part is blank, and these files were not read: {', '.join(work.unread)}.")
    prose = {each.name for each in exercise.written}
    return ExerciseMark(
        exercise=exercise.name,
        file=work.file.path if work.file else "",
        results=results,
        written=written,
        side_files={name: text for name, text in work.filled.items() if name not in prose},
        unread=work.unread,
        notes=[note for task in tasks for note in _notes(task, moments)],
        review=list(dict.fromkeys(filter(None, [*review, *doubts.prying(work)]))),
        # A 0 that may be the fault of our reading is no mark.
        gradable=work.has_answers and (not obstacles or any(each.passed for each in results)),
        is_settled=not obstacles,
    )


def _run_faithfully(work: Work, tasks: Sequence[Task], lane: Lane, seed: int) -> Run:
    """First in a hurry, so that a slow or endless scratch cell costs a right notebook little."""
    cells = [cell for cell in work.cells if cell.is_code and cell.source.strip()]
    run = Run(lane, work, cells, is_hurried=lane.fork).to_end()
    is_cut_short = run.is_hurried and any(each.was_stopped for each in run.troubles.values())
    run.is_hurried = is_cut_short
    for task in tasks:
        task.results = task.tried(run, seed)
    written = written_answers(work.exercise, run.texts, work.side_files)
    if is_cut_short and (any(task.lost for task in tasks) or not all(written.values())):
        run = Run(lane, work, cells, runaways=run.runaways).to_end()
        for task in tasks:
            task.results = task.tried(run, seed)
    return run.to_end()


def _try_earlier_moments(run: Run, tasks: Sequence[Task], seed: int) -> None:
    """Go through the notebook again, to see whether a failed check passed on the way.

    The last version of an answer that the student wrote counts, at its best moment. A later cell
    may have spoiled a helper, or may be an unfilled copy of the task.
    """
    moments = run.moments
    plan = [(moment, task) for task in tasks for moment in _moments_for(task, run)]
    plan.sort(key=lambda pair: pair[0].step)
    # After a last cell that only calls `check`, the process is still as it was at that call.
    at_end = [(m, task) for m, task in plan if m.cell == run.cells[-1] and _only_checks(m, run)]
    found: dict[tuple[str, ...], dict[int, list[Result]]] = defaultdict(dict)
    for stretch in (at_end, plan[: len(plan) - len(at_end)]):
        for moment, task in stretch:
            found[task.needs][moment.step] = _probe(task, run, moment, seed, moments)
        run.lane.end()
    for task in tasks:
        tried = sorted(found[task.needs].items())
        _choose(task, [(moments[step], results) for step, results in tried], moments)


def _probe(task: Task, run: Run, at: Moment, seed: int, moments: Sequence[Moment]) -> list[Result]:
    """With the notebook's own seed, as the student saw it. One pass makes it worth a full try."""
    trials = (run.check(index, at.seed, at, explain=False) for index in task.lost)
    is_wanted = _is_attempted if _is_blank(task.results) else _is_pass
    if not (seen := next(filter(is_wanted, trials), None)):
        return []
    results = task.tried(run, seed, at)
    again = next(each for each in results if each.check == seen.check)
    if seen.passed and not again.passed and task.version_at(at) == _last(task, moments):
        task.doubt = (
            f"{task.label} passes “{seen.title}” with the notebook's own order numbers and "
            "wording, but not with others."
        )
    return results


def _choose(
    task: Task, found: Sequence[tuple[Moment, list[Result]]], moments: Sequence[Moment]
) -> None:
    attempted = [(moment, results) for moment, results in found if not _is_blank(results)]
    version = _last(task, moments)
    if _is_blank(task.results) and attempted:
        version = task.version_at(attempted[-1][0])
    for moment, results in attempted:
        is_better = _is_blank(task.results) or _points(results) > _points(task.results)
        if moment.cell and task.version_at(moment) == version and is_better:
            task.results = results
            task.note = f"{task.label} is marked as it stood in cell {moment.cell.number}."
    calls = [(moment, results) for moment, results in found if moment.given is not None]
    for moment, results in calls[-1:]:
        if moment.cell and _points(results) > _points(task.results):
            task.doubt = (
                f"{task.label} does better at its last `check`, in cell {moment.cell.number}, than "
                f"as cell {max(version)} defines it again. The later one is marked."
            )


def _moments_for(task: Task, run: Run) -> list[Moment]:
    """Each `check` of these answers, each definition, and the moment before each later change."""
    moments, chosen = run.moments, []
    for before, moment, after in zip(moments, moments[1:], [*moments[2:], None], strict=False):
        if moment.given is not None:
            is_chosen = task.is_checked_at(moment)
        elif after and task.is_checked_at(after) and _only_checks(after, run):
            is_chosen = False  # that `check` sees the same
        else:
            is_new = task.version_at(moment) != task.version_at(before)
            is_chosen = is_new or bool(after and after.changes and any(task.version_at(moment)))
        if is_chosen:
            chosen.append(moment)
    if task.needs in run.runaways:  # each try is slow
        chosen = chosen[:1] + [each for each in chosen[1:] if each.given is not None]
    return chosen[-MOST_MOMENTS:]


def _only_checks(moment: Moment, run: Run) -> bool:
    """Whether it is in one of our own `check` cells, which the student has not changed."""
    source = moment.cell.source if moment.cell else ""
    return source.startswith("check(") and source in starter_of(run.work.exercise.name).sources


def _try_with_repairs(run: Run, tasks: Sequence[Task], seed: int) -> dict[str, str]:
    """For deleted set-up and cells out of order. Returns the written answers that it finds.

    Our own blank exercise runs first, no error ends a cell, and cells that failed run again.
    """
    failed = [cell for cell, trouble in run.troubles.items() if not trouble.was_stopped]
    tasks = [task for task in tasks if task.needs not in run.runaways]
    if not (tasks and (failed or any(doubts.lacks_a_name(task.results) for task in tasks))):
        return {}
    starter = starter_of(run.work.exercise.name).cells
    borrowed = [replace(cell, number=0) for cell in starter if cell.is_code]
    early = [cell for cell in failed if "NameError" in run.troubles[cell].words]
    cells = [*borrowed, *run.cells, *early, *early]
    repaired = replace(run, cells=cells, is_forgiving=True, troubles=dict(run.troubles)).to_end()
    for task in tasks:
        if _points(results := task.tried(repaired, seed)) > _points(task.results):
            task.results = results
            task.note = (
                f"{task.label} does not work when the cells run in order, from a new kernel. It is "
                "marked as it works with the set-up restored and the failed cells run again."
            )
    return repaired.texts


def _notes(task: Task, moments: Sequence[Moment]) -> Iterator[str]:
    if task.note:
        yield task.note
        return
    for name in task.needs:
        cells = {moment.defined_in[name] for moment in moments if name in moment.defined_in}
        if len(cells) > 1:
            yield f"`{name}` is defined more than once. The one in cell {max(cells)} counts."


def _last(task: Task, moments: Sequence[Moment]) -> list[int]:
    return task.version_at(moments[-1])


def _points(results: Sequence[Result]) -> float:
    return sum(result.points for result in results)


def _is_pass(result: Result) -> bool:
    return result.passed


def _is_attempted(result: Result) -> bool:
    return result.verdict != Verdict.NOT_ATTEMPTED


def _is_blank(results: Sequence[Result]) -> bool:
    return not any(map(_is_attempted, results))
