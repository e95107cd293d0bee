"""Runs a student's project on a real model. Each call is recorded once, and then replayed."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from math import ceil
from pathlib import Path
from statistics import median
from time import monotonic
from typing import Any, NoReturn

from ordersupport.agent import Agent
from ordersupport.course.experiments import NotRecorded
from ordersupport.course.handin import MAX_SIDE_FILE_BYTES
from ordersupport.course.project.cases import ProjectCase, evaluate_project
from ordersupport.course.project.instance import Project, ProjectInstance
from ordersupport.display.wording import counted
from ordersupport.evals.cases import BadCase
from ordersupport.evals.comparison import Comparison, compare
from ordersupport.evals.evaluation import Evaluation
from ordersupport.model import Model
from ordersupport.providers.recording import SOURCES, recorded
from ordersupport.providers.recording.format import Recording
from ordersupport.providers.settings import BadSetting
from ordersupport.storage.jsonfile import BadFile, write_json
from ordersupport.storage.text import read_text
from ordersupport_checks.real_model.held_out import (
    START_AGAIN,
    Cases,
    comparison_of,
    read_case_sets,
    why_not_held_out,
)
from ordersupport_checks.real_model.record import (
    LOG,
    RECORDING,
    SETTINGS,
    ExperimentRecord,
    Log,
    LoggedComparison,
    as_logged,
)
from ordersupport_checks.real_model.versions import changed_parts, why_not_one_change

FOLDER = "real_model"
CALLS_FOR_A_QUESTION = 2  # one asks for a tool, and one answers
SECONDS_FOR_A_CALL = 15  # of the built-in model on a laptop, until the recording has its own times
ROOM_FOR_A_CASE = 100_000  # bytes

MakeAgent = Callable[..., Agent]
Job = tuple[Project, ProjectCase]


class Experiment:
    """Your data, your two sets of cases, and a model. `provider` and `options` are as in `connect`.

    Every result that it returns is a replay, so it is what the checks will find too.
    """

    def __init__(
        self,
        make_data: Callable[[], Any],
        development_cases: object,
        held_out_cases: object,
        provider: str = "local",
        *,
        folder: str | Path = FOLDER,
        **options: Any,
    ) -> None:
        if provider not in SOURCES:
            _stop(f"{provider!r} is no real model. Choose one of: {', '.join(SOURCES)}.")
        try:
            self.development, self.held_out = read_case_sets(development_cases, held_out_cases)
        except BadCase as error:
            _stop(str(error))
        self.make_data, self.folder = make_data, Path(folder)
        self.provider, self.options = provider, options

    def run(self, make_agent: MakeAgent) -> Evaluation:
        """One version on the development cases."""
        project = Project(self.make_data, make_agent)
        self._record([project], self.development)
        return self._read().replay(project, self.development).evaluation

    def compare_on_held_out(
        self, make_agent: MakeAgent, make_changed_agent: MakeAgent
    ) -> Comparison:
        """Both versions on the held-out cases. After this, change neither them nor the cases."""
        versions = [Project(self.make_data, each) for each in (make_agent, make_changed_agent)]
        self._require_a_fair_comparison(versions)
        self._record(versions, self.held_out)
        record = self._read()
        before, after = (record.replay(each, self.held_out).evaluation for each in versions)
        return compare(before, after, ("baseline", "changed"))

    def _require_a_fair_comparison(self, versions: Sequence[Project]) -> None:
        record = self._read()
        tried = [record.replay(each, self.development) for each in versions]
        if any(each.evaluation.not_run for each in tried):
            _stop("Both versions must first be run on the development cases, as they are now.")
        parts = changed_parts(versions, [*self.development, *self.held_out], tried)
        if problem := why_not_one_change(parts):
            _stop(f"{problem} Change exactly one part.")
        begun = [record.replay(each, self.held_out) for each in versions]
        if problem := why_not_held_out(record, self.held_out, tried, begun):
            _stop(f"{problem} {START_AGAIN}")

    def _begin_log(self, log: Log) -> None:
        """A first try that reached no model may have left a log. It has only settings."""
        path = self.folder / LOG
        if path.exists() and "calls_before" in read_text(path):
            _stop(f"{path} is here without its {RECORDING}. {self._how_to_start_again()}")
        write_json(path, log.model_dump())

    def _log_comparison(self, record: ExperimentRecord) -> None:
        calls, cases = len(record.recording.exchanges), as_logged(self.held_out)
        record.log.comparisons.append(LoggedComparison(calls_before=calls, cases=cases))
        write_json(self.folder / LOG, record.log.model_dump())

    def _record(self, versions: Sequence[Project], cases: Cases) -> None:
        """Asks the model for what the recording lacks. It shows no verdict until all is there."""
        record = self._read()
        replays = [(each, record.replay(each, cases).evaluation) for each in versions]
        jobs = [(each, case) for case in cases for each, done in replays if done[case.id].not_run]
        if not jobs:
            return
        model = self._live_model()
        if not (self.folder / RECORDING).exists():
            self._begin_log(record.log)
        if cases is self.held_out and not comparison_of(record, cases):
            self._log_comparison(record)
        print(_time_needed(record.recording, jobs), flush=True)
        for number, (project, case) in enumerate(jobs, 1):
            print(f"[{number}/{len(jobs)}] {case.id} ... ", end="", flush=True)
            started = monotonic()
            self._record_case(model, project, case)
            print(f"{monotonic() - started:.0f} s", flush=True)

    def _record_case(self, model: Model, project: Project, case: ProjectCase) -> None:
        path = self.folder / RECORDING
        if path.exists() and path.stat().st_size > MAX_SIDE_FILE_BYTES - ROOM_FOR_A_CASE:
            _stop(f"{path} is as large as a hand-in may be. {self._how_to_start_again()}")
        live = evaluate_project(partial(ProjectInstance, project, model), [case])[case.id]
        again = self._read().replay(project, [case]).evaluation[case.id]
        if again.not_run:
            failed = (run.message for run in live.attempts[0].runs if run.status == "error")
            if problem := live.not_run or next(failed, ""):
                _stop(f"{problem} What was recorded is kept, so run this cell again to go on.")
            _stop(
                "Your code sent the model something else when this case was run again, so it "
                f"cannot be replayed. Leave out times and random values. {again.not_run}"
            )
        if any(str(date.today()) in each.text for run in live.runs for each in run.messages):
            print("(It has today's date. If that is from the clock, it will not replay tomorrow.)")

    def _live_model(self) -> Model:
        try:
            return recorded(self.folder / RECORDING, self.provider, record=True, **self.options)
        except BadSetting as error:
            _stop(f"This needs a real model. {error}")

    def _read(self) -> ExperimentRecord:
        """The files as they are now, or an empty record if nothing has been recorded."""
        settings = {name: self.options[name] for name in SETTINGS if name in self.options}
        paths = (self.folder / name for name in (RECORDING, LOG))
        files = {path.name: read_text(path) for path in paths if path.exists()}
        if RECORDING not in files:
            return ExperimentRecord(
                Recording(model="none", date=date.today()), Log(settings=settings)
            )
        try:
            record = ExperimentRecord.read(files)
        except BadFile as error:
            _stop(f"{error} {self._how_to_start_again()}")
        name = record.recording.model
        # The built-in model is chosen by its file, which is not the name that it goes by.
        if self.provider != "local" and self.options.get("model", name) != name:
            _stop(f"The recording was made with {name}. Use that. {self._how_to_start_again()}")
        if record.log.settings != settings:
            found = record.log.settings or "the default settings"
            _stop(f"The recording was made with {found}. Use those. {self._how_to_start_again()}")
        return record

    def _how_to_start_again(self) -> str:
        return f"To start again, move {RECORDING} and {LOG} out of {self.folder}."


def _time_needed(recording: Recording, jobs: Sequence[Job]) -> str:
    calls = CALLS_FOR_A_QUESTION * sum(1 + len(case.earlier) for _, case in jobs)
    seconds = median([each.seconds for each in recording.exchanges] or [SECONDS_FOR_A_CALL])
    return (
        f"Recording {counted(len(jobs), 'run')}: about {calls} calls to the model, and about "
        f"{counted(ceil(calls * seconds / 60) or 1, 'minute')}. "
        "You can interrupt it, and run the cell again to go on."
    )


def _stop(problem: str) -> NoReturn:
    raise NotRecorded(f"Not run: {problem}") from None
