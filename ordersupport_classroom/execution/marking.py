"""This module marks one student's work on one exercise.

A point is lost only in a run like "Restart and Run All": every cell, in order, going on after
errors. If a check fails there, the notebook is tried in two more ways: at earlier checkpoints, and
with its set-up restored. Those can only award points, or list the student for review.

No point is lost to a clock: such work is run again, and then gets no mark.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ordersupport.course.exercise import Mistake
from ordersupport.course.handin import written_answers
from ordersupport.course.result import Verdict
from ordersupport.course.runner import failure
from ordersupport_classroom.execution.demonstrations import cells_to_run
from ordersupport_classroom.execution.notebook_run import (
    PLAIN_CHECK,
    Checkpoint,
    CheckResults,
    NotebookRun,
)
from ordersupport_classroom.execution.protocol import CellError, ErrorKind
from ordersupport_classroom.execution.review import Reason, obstacles, tampering_warnings
from ordersupport_classroom.execution.worker_process import NOTEBOOK_SEED, WorkerProcess
from ordersupport_classroom.intake.notebook import names_defined
from ordersupport_classroom.intake.prose import stray_prose
from ordersupport_classroom.intake.work import Work
from ordersupport_classroom.marks.results import ExerciseMark

MAX_CHECKPOINTS = 12  # that are tried for one task
MAX_SHOWN = 20_000  # characters of a side file, in each result and page. A recording has far more

NOT_RUN = Mistake(
    "not_run",
    "Cannot be run from the saved notebook",
    ["Restart the kernel, run all cells and save. Then try `ordersupport check` on the file."],
)


@dataclass
class TaskMark:
    """A task is the checks that judge the same answers. This holds its best results so far."""

    needs: tuple[str, ...]
    indices: list[int]  # in `exercise.checks`
    results: CheckResults = field(default_factory=CheckResults)
    note: str = ""  # for the student, when the results are not from the notebook's end
    review: Reason | None = None  # for the instructor
    earlier: list[tuple[Checkpoint, CheckResults]] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"`{self.needs[0]}`" if self.needs else "The work"

    def version_at(self, point: Checkpoint) -> list[int]:
        """A version of the answers is the number of the cell that defined each, or 0."""
        return [point.defined_in.get(name, 0) for name in self.needs]

    def has_passed_before(self, point: Checkpoint) -> bool:
        """Whether this version has passed every check already, so that it cannot do better."""
        passes = (at for at, each in self.earlier if each.is_attempted and not each.not_passed)
        version = self.version_at(point)
        return any(at.position < point.position and self.version_at(at) == version for at in passes)

    def is_checked_at(self, point: Checkpoint) -> bool:
        if not (call := point.check_call):
            return False
        return not (self.needs and call.given) or not set(call.given).isdisjoint(self.needs)


def mark_work(work: Work, worker: WorkerProcess, seed: int) -> ExerciseMark:
    exercise = work.exercise
    run, tasks, checkpoints = _run_every_way(work, worker, seed)
    if run.clock_stops and _not_passed(tasks):
        run, tasks, checkpoints = _run_every_way(work, worker, seed)
    is_in_doubt = bool(run.clock_stops and _not_passed(tasks))

    by_index = {index: each for task in tasks for index, each in task.results.by_index.items()}
    all_obstacles = []
    for task in _not_passed(tasks):
        found = list(obstacles(task.needs, task.results, run, checkpoints[-1].defined_in))
        all_obstacles += found
        for index in task.indices:
            if found and by_index[index].verdict == Verdict.NOT_ATTEMPTED:
                by_index[index] = failure(exercise, exercise.checks[index], NOT_RUN, found[0].text)
    results = [by_index[index] for index in sorted(by_index)]

    written = written_answers(exercise, run.written, work.side_files)
    blank = [name for name, text in written.items() if not text]
    reasons = [*all_obstacles, *(task.review for task in _not_passed(tasks) if task.review)]
    review = [*work.review, *(each.text for each in reasons)]
    if is_in_doubt:
        review.append(
            f"There is no mark, because only a time limit stopped {run.clock_stops[0]}, on the "
            "second try too. Try again when the machine is idle. If it stays, the code is too "
            "slow or waits for ever, and a person must decide."
        )
    if exercise.review:
        review += exercise.review("\n".join([work.code, *work.modules.values()]), work.side_files)
    if blank and (stray := stray_prose(work)):
        written |= dict.fromkeys(blank, stray)
        review.append(f"`{blank[0]}` is blank, but the notebook has other prose. Is that it?")
    if work.unread and (blank or any(r.verdict == Verdict.NOT_ATTEMPTED for r in results)):
        review.append(f"Part is blank, and these files were not read: {', '.join(work.unread)}.")
    tampering = list(tampering_warnings(work))
    review += [each.text for each in tampering]
    prose = {each.name for each in exercise.written}
    # A 0 that may be the fault of our reading is no mark.
    is_read = work.has_answers and (not all_obstacles or any(each.passed for each in results))
    return ExerciseMark(
        exercise=exercise.name,
        file=work.file.path if work.file else "",
        results=results,
        written=written,
        blank=blank,
        side_files={
            name: _start_of(text) for name, text in work.filled.items() if name not in prose
        },
        unread=work.unread,
        notes=[note for task in tasks for note in _notes(task, checkpoints)],
        review=list(dict.fromkeys(filter(None, review))),
        cited_cells=sorted({cell for each in (*reasons, *tampering) for cell in each.cells}),
        gradable=is_read and not is_in_doubt,
        is_settled=not all_obstacles and not is_in_doubt,
    )


def _start_of(text: str) -> str:
    if len(text) <= MAX_SHOWN:
        return text
    return f"{text[:MAX_SHOWN]}\n… The checks read all {len(text):,} characters."


def _run_every_way(
    work: Work, worker: WorkerProcess, seed: int
) -> tuple[NotebookRun, list[TaskMark], list[Checkpoint]]:
    """Also returns the checkpoints of the run in order, which later tries replace."""
    indices: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, check in enumerate(work.exercise.checks):
        indices[tuple(check.needs)].append(index)
    tasks = [TaskMark(*each) for each in indices.items()]
    try:
        run = _run_in_order(work, tasks, worker, seed)
        checkpoints = run.checkpoints
        if _not_passed(tasks):
            _try_earlier_checkpoints(run, _not_passed(tasks), seed)
            run.written = _try_with_set_up_restored(run, _not_passed(tasks), seed) | run.written
            worker.require_disk_space()
    finally:
        worker.end()
    return run, tasks, checkpoints


def _not_passed(tasks: Sequence[TaskMark]) -> list[TaskMark]:
    return [task for task in tasks if task.results.not_passed]


def _run_in_order(
    work: Work, tasks: Sequence[TaskMark], worker: WorkerProcess, seed: int
) -> NotebookRun:
    """The first run has short limits, so that an endless scratch cell costs little time.

    If that stops a cell, the full limits are used, unless the cell cannot have mattered: it has no
    answer, and no point or written answer is missing.
    """
    cells = cells_to_run(work)
    run = NotebookRun(worker, work, cells, seed, has_short_limits=worker.forks)
    run.run_cells()
    run.has_short_limits = run.has_short_limits and bool(run.stopped_cells)
    for task in tasks:
        task.results = run.run_checks(task.indices, seed)
    written = written_answers(work.exercise, run.written, work.side_files)
    cut_short = {name for cell in run.stopped_cells for name in names_defined(cell.source)}
    is_whole = all(written.values()) and cut_short.isdisjoint(work.exercise.answer_names)
    if run.has_short_limits and (_not_passed(tasks) or not is_whole):
        run = NotebookRun(worker, work, cells, seed, endless=run.endless)
        for task in tasks:
            task.results = run.run_checks(task.indices, seed)
    run.run_cells()  # the last check may have ended the process
    return run


def _try_earlier_checkpoints(run: NotebookRun, tasks: Sequence[TaskMark], seed: int) -> None:
    """Go through the notebook again, to see whether a failed check passed on the way.

    A later cell may have spoiled a helper, or may be an unfilled copy of the task.
    """
    end = run.checkpoints[-1]
    at_end, earlier = [], []
    for task in tasks:
        points = _checkpoints_to_try(task, run)
        # One try, in the process that is still there, does for all that are just like the end.
        same = [point for point in points if _is_like_the_end(point, task, run)]
        at_end += [(point, task) for point in same[-1:]]
        earlier += [(point, task) for point in points if point not in same]
    for part in (at_end, sorted(earlier, key=lambda pair: pair[0].position)):
        for point, task in part:
            if point.check_call or not task.has_passed_before(point):
                _try_at(point, task, run, seed, end)
        run.worker.end()
    for task in tasks:
        _choose_best_results(task, end)


def _checkpoints_to_try(task: TaskMark, run: NotebookRun) -> list[Checkpoint]:
    """These are each `check` of the answers, each definition, and the point before each change."""
    points, chosen = run.checkpoints, []
    for before, point, after in zip(points, points[1:], [*points[2:], None], strict=False):
        if point.check_call:
            is_chosen = task.is_checked_at(point)
        elif after and task.is_checked_at(after) and _only_checks(after):
            is_chosen = False  # that `check` sees the same
        else:
            is_new = task.version_at(point) != task.version_at(before)
            is_before_change = bool(after and after.changed_a_name and any(task.version_at(point)))
            is_chosen = is_new or is_before_change
        if is_chosen:
            chosen.append(point)
    if task.needs in run.endless:  # each try is slow
        chosen = chosen[:1] + [each for each in chosen[1:] if each.check_call]
    return chosen[-MAX_CHECKPOINTS:]


def _is_like_the_end(point: Checkpoint, task: TaskMark, run: NotebookRun) -> bool:
    """Whether the cells after this point only added names, or called `check`."""
    if task.version_at(point) != task.version_at(run.checkpoints[-1]):
        return False
    later = run.checkpoints[point.position + (not point.check_call) :]
    return all(
        _only_checks(each) or (each.only_defines and not each.changed_a_name) for each in later
    )


def _only_checks(point: Checkpoint) -> bool:
    """Whether the point is in a cell that only gives answers to `check`, as the starter's do."""
    return bool(point.cell and PLAIN_CHECK.fullmatch(point.cell.source))


def _try_at(
    point: Checkpoint, task: TaskMark, run: NotebookRun, seed: int, end: Checkpoint
) -> None:
    """Try the lost checks with the student's own seed. If one does better, try all with ours."""
    own_seed = point.check_call.seed if point.check_call else NOTEBOOK_SEED
    for index in task.results.not_passed:
        trial = run.run_checks([index], own_seed, point, explain=False)
        passed = trial.by_index[index].passed
        if passed or (trial.is_attempted and not task.results.is_attempted):
            results = run.run_checks(task.indices, seed, point)
            task.earlier.append((point, results))
            is_last_version = task.version_at(point) == task.version_at(end)
            if passed and index in results.not_passed and is_last_version:
                task.review = Reason(
                    f"{task.label} passes “{trial.by_index[index].title}” with the notebook's own "
                    "order numbers and wording, but not with others."
                )
            return
    task.earlier.append((point, CheckResults()))


def _choose_best_results(task: TaskMark, end: Checkpoint) -> None:
    """The last version that the student attempted counts, at its best checkpoint."""
    earlier = sorted(task.earlier, key=lambda pair: pair[0].position)
    attempted = [(point, results) for point, results in earlier if results.is_attempted]
    version = task.version_at(end)
    if attempted and not task.results.is_attempted:
        version = task.version_at(attempted[-1][0])
    for point, results in attempted:
        is_better = not task.results.is_attempted or results.points > task.results.points
        if point.cell and task.version_at(point) == version and is_better:
            task.results = results
            task.note = f"{task.label} is marked as it stood in cell {point.cell.number}."
    check_calls = [(point, results) for point, results in earlier if point.check_call]
    for point, results in check_calls[-1:]:
        if point.cell and results.points > task.results.points:
            task.review = Reason(
                f"{task.label} does better at its last `check`, in cell {point.cell.number}, than "
                f"as cell {max(version)} defines it again. The later one is marked.",
                (point.cell.number, max(version)),
            )


def _try_with_set_up_restored(
    run: NotebookRun, tasks: Sequence[TaskMark], seed: int
) -> dict[str, str]:
    """This run allows for deleted set-up and cells out of order. Returns its written answers.

    The blank exercise runs first, no error ends a cell, and cells that lacked a name run again.
    """
    errors = {cell: each for cell, each in run.problems.items() if isinstance(each, CellError)}
    tasks = [task for task in tasks if task.needs not in run.endless]
    if not (tasks and (errors or any(task.results.has_undefined_name for task in tasks))):
        return {}
    set_up = [replace(cell, number=0) for cell in run.work.starter.cells if cell.is_code]
    too_early = [cell for cell, error in errors.items() if error.kind is ErrorKind.UNDEFINED_NAME]
    cells = [*set_up, *run.cells, *too_early, *too_early]  # one of them may need another
    restored = replace(run, cells=cells, continues_after_errors=True, problems=dict(run.problems))
    for task in tasks:
        results = restored.run_checks(task.indices, seed)
        restored.run_cells()
        is_own = not task.needs or any(task.version_at(restored.checkpoints[-1]))  # ours are 0
        if is_own and results.points > task.results.points:
            task.results = results
            task.note = (
                f"{task.label} does not work when the cells run in order, from a new kernel. It is "
                "marked as it works with the set-up restored and the failed cells run again."
            )
    return restored.written


def _notes(task: TaskMark, checkpoints: Sequence[Checkpoint]) -> Iterator[str]:
    if task.note:
        yield task.note
        return
    for name in task.needs:
        cells = {point.defined_in[name] for point in checkpoints if name in point.defined_in}
        if len(cells) > 1:
            yield f"`{name}` is defined more than once. The one in cell {max(cells)} counts."
