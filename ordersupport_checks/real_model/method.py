"""Replays a student's recording on their own code, and checks how the experiment was done."""

from functools import partial
from typing import cast

from ordersupport.course.exercise import Attempt, NotAttempted
from ordersupport.course.mistakes import fault
from ordersupport.course.project.instance import BadProject, Project
from ordersupport.evals.cases import BadCase
from ordersupport.evals.comparison import Comparison, compare
from ordersupport.model import ScriptedModel
from ordersupport.providers.practice import PracticeModel
from ordersupport.providers.settings import BadSetting
from ordersupport.storage.jsonfile import BadFile
from ordersupport_checks.real_model.held_out import (
    Cases,
    comparison_of,
    read_case_sets,
    why_not_held_out,
)
from ordersupport_checks.real_model.record import LOG, RECORDING, ExperimentRecord, Replay
from ordersupport_checks.real_model.versions import changed_parts, why_not_one_change

VERSIONS = {"baseline": "make_agent", "changed": "make_changed_agent"}
STEPS_FOR_A_REPLAY = 1_000_000
NOT_REAL = {info.kind: info.name for info in (ScriptedModel.info, PracticeModel.info)}


class HandedInExperiment:
    """A student's cases, versions and recording. A replay that cannot finish fails the check."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.development, self.held_out = case_sets(attempt)
        if RECORDING not in attempt.files:
            raise NotAttempted(f"There is no real_model/{RECORDING} yet: part 3 records it.")
        try:
            record = attempt.shared.get(RECORDING) or ExperimentRecord.read(attempt.files)
        except BadFile as error:
            raise fault("bad_experiment_file", str(error)) from None
        self.record: ExperimentRecord = attempt.shared.setdefault(RECORDING, record)
        if (name := self.record.recording.model) in NOT_REAL.values():
            raise fault("not_a_real_model", f"{RECORDING} names the model “{name}”.")

    def project(self, version: str) -> Project:
        return Project(self.attempt["make_data"], self.attempt[VERSIONS[version]])

    def both(self, cases: Cases) -> list[Replay]:
        return [self.replay(version, cases) for version in VERSIONS]

    def replay(self, version: str, cases: Cases) -> Replay:
        """A replay starts afresh, with its own count of lines, so all checks can share it."""
        shared, key = self.attempt.shared, (version, cases is self.held_out)
        if key not in shared:
            self.attempt.state.restore()
            work = partial(self._replay, version, cases)
            shared[key] = self.attempt.watchdog.run(work, STEPS_FOR_A_REPLAY)
        return cast(Replay, shared[key])

    def _replay(self, version: str, cases: Cases) -> Replay:
        from ordersupport.providers.recording.replay import ADVICE  # late, as in record.py

        try:
            replay = self.record.replay(self.project(version), cases)
        except (BadProject, BadCase) as error:
            raise fault("bad_project", str(error)) from None
        except BadSetting as error:
            raise fault("bad_experiment_file", f"{LOG}: {error}") from None
        for result in replay.evaluation.results:
            [tried], where = result.attempts, f"`{VERSIONS[version]}` on `{result.id}`"
            if kinds := NOT_REAL.keys() & {run.model.kind for run in tried.runs}:
                raise fault("not_a_real_model", f"With {where}, a {min(kinds)} model answered.")
            if tried.not_run:
                # A tool that fails only here, as for a missing library, changes the next request.
                cause = next(iter(tried.state.errors), None) if tried.state else None
                why = tried.not_run.removesuffix(ADVICE).strip()  # it is for a lesson
                raise fault("not_replayed", f"{where} does not replay. {why}", cause)
        if not replay.used:
            causes = (f.cause for each in replay.evaluation.results for f in each.failures)
            if cause := next(filter(None, causes), None):
                raise cause
            raise fault(
                "not_a_real_model", f"`{VERSIONS[version]}` used no reply of the recording."
            )
        return replay

    def changed_parts(self) -> list[str]:
        replays = self.both(self.development)
        versions = [self.project(version) for version in VERSIONS]
        return changed_parts(versions, [*self.development, *self.held_out], replays)

    def comparison(self) -> Comparison:
        baseline, changed = self.both(self.held_out)
        return compare(baseline.evaluation, changed.evaluation)


def case_sets(attempt: Attempt) -> tuple[Cases, Cases]:
    try:
        return read_case_sets(attempt["development_cases"], attempt["held_out_cases"])
    except BadCase as error:
        raise fault("bad_case_sets", str(error)) from None


def has_two_sets(attempt: Attempt) -> None:
    case_sets(attempt)


def replays_the_baseline(attempt: Attempt) -> None:
    experiment = HandedInExperiment(attempt)
    experiment.replay("baseline", experiment.development)


def changes_one_part(attempt: Attempt) -> None:
    if problem := why_not_one_change(HandedInExperiment(attempt).changed_parts()):
        raise fault("not_one_change", problem)


def replays_the_comparison(attempt: Attempt) -> None:
    experiment = compared(attempt)
    experiment.both(experiment.held_out)


def kept_them_out(attempt: Attempt) -> None:
    experiment = compared(attempt)
    record, held_out = experiment.record, experiment.held_out
    tried = experiment.both(experiment.development)
    problem = why_not_held_out(record, held_out, tried, experiment.both(held_out))
    if problem or not comparison_of(record, held_out):
        raise fault("not_held_out", problem or f"{LOG} has no comparison of these cases.")


def compared(attempt: Attempt) -> HandedInExperiment:
    experiment = HandedInExperiment(attempt)
    if not experiment.record.log.comparisons:
        raise NotAttempted(f"real_model/{LOG} has no comparison yet: part 6 records it.")
    return experiment
