"""The two files of an experiment on a real model, and their replay on a student's own code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from ordersupport.course.project.cases import ProjectCase, evaluate_project
from ordersupport.course.project.instance import Project, ProjectInstance
from ordersupport.evals.evaluation import Evaluation
from ordersupport.storage.jsonfile import BadFile, decode_json

# The adapters are imported only where they are used, so that loading every exercise is quick.
if TYPE_CHECKING:
    from ordersupport.providers.recording.format import Recording

# The grader finds a side file by its name, so no other file of the course may have one of these.
RECORDING, LOG = "model_recording.json", "experiment_log.json"
VERSION = 1
# These are part of each request, so a replay needs them. Keys and headers are never stored.
SETTINGS = ("max_output_tokens", "context_tokens", "temperature", "extra_body")


class LoggedComparison(BaseModel):
    """Written before the model gets the first held-out case."""

    calls_before: int = Field(ge=0)  # how many the recording had
    cases: dict[str, Any]  # by id, as `as_logged` gives them


class Log(BaseModel):
    format: Literal["ordersupport.experiment"] = "ordersupport.experiment"
    version: Literal[1] = 1
    settings: dict[Literal[SETTINGS], Any] = {}  # type: ignore[valid-type]
    comparisons: list[LoggedComparison] = []


@dataclass(frozen=True)
class Replay:
    evaluation: Evaluation
    used: set[int]  # the positions of the recorded calls that answered it


@dataclass(frozen=True)
class ExperimentRecord:
    recording: "Recording"
    log: Log

    @classmethod
    def read(cls, files: Mapping[str, str]) -> "ExperimentRecord":
        """From the text of both files. Raises BadFile."""
        from ordersupport.providers.recording.format import decode_recording

        for name in (RECORDING, LOG):
            if name not in files:
                raise BadFile(f"{name} is missing. It belongs in the folder beside the notebook.")
        recording = decode_recording(files[RECORDING].encode(), Path(RECORDING))
        log = decode_json(files[LOG].encode(), Path(LOG), Log, "an experiment's log", VERSION)
        return cls(recording, log)

    def replay(self, project: Project, cases: Sequence[ProjectCase]) -> Replay:
        """The student's tools really run. Only the model's replies come from the recording."""
        from ordersupport.providers.recording import replaying
        from ordersupport.providers.recording.replay import ReplayTransport

        model = replaying(Path(RECORDING), recording=self.recording, **self.log.settings)
        evaluation = evaluate_project(partial(ProjectInstance, project, model), cases)
        assert isinstance(model.transport, ReplayTransport)
        return Replay(evaluation, set(model.transport.used))


def as_logged(cases: Sequence[ProjectCase]) -> dict[str, Any]:
    """All that decides a case's verdict, as JSON. A function is known only by its name."""
    logged = {}
    for case in cases:
        expect = case.expect.model_dump(
            by_alias=True, exclude_defaults=True, exclude={"state_checks"}
        )
        asked = {"user": case.user, "earlier": case.earlier, "input": case.input}
        logged[case.id] = asked | {"approved": case.approved, "changes": case.changes} | expect
    plain: dict[str, Any] = to_jsonable_python(logged, fallback=_name_of)
    return plain


def _name_of(value: object) -> str:
    return getattr(value, "__name__", type(value).__name__)
