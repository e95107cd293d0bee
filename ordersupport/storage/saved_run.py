"""A run as a JSON file, which reopens to the same timeline and conversation."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from ordersupport.run import Run
from ordersupport.storage.jsonfile import BadFile, adapter_for, first_problem, read_json, write_json
from ordersupport.storage.redaction import passwords_in, redact, without_keys, without_passwords

VERSION = 1


@dataclass(frozen=True)
class SavedRun:
    format: Literal["ordersupport.run"]
    version: Literal[1]
    # Equal hashes tell at a glance that two runs had the same prompt and the same tools.
    instructions_sha256: str
    tools_sha256: str
    run: Run

    def __post_init__(self) -> None:
        if not all(0 <= span.start_ns < 2**63 for span in self.run.all_spans):
            raise ValueError("a span's start_ns is not a time between 1970 and 2262")


def run_as_json(run: Run) -> dict[str, Any]:
    """What `save_run` writes: plain data, with secrets and hidden reasoning redacted."""
    instructions = "\n".join(each.text for each in run.messages if each.role == "system")
    tools = json.dumps([asdict(spec) for spec in run.tools], sort_keys=True)
    saved = SavedRun("ordersupport.run", 1, _sha256(instructions), _sha256(tools), run)
    told = [[*map(asdict, each.messages), *map(asdict, each.results)] for each in run.family]
    return vars(saved) | {"run": _as_plain_data(run, passwords_in(told))}


def run_from_json(content: dict[str, Any]) -> Run:
    saved: SavedRun = adapter_for(SavedRun).validate_python(content)
    return saved.run


def save_run(run: Run, path: str | Path, *, overwrite: bool = False) -> Path:
    path = Path(path)
    content = run_as_json(run)
    try:
        run_from_json(content)
    except ValidationError as error:  # a loop or a model of your own may have left anything in it
        raise BadFile(
            f"{path} was not written, because it could not be opened again: {first_problem(error)}."
        ) from None
    try:
        write_json(path, content, overwrite=overwrite)
    except FileExistsError:
        if not path.exists():  # a file stands where one of its folders should be
            raise
        advice = "Choose another name, or pass overwrite=True."
        raise FileExistsError(f"{path} exists. {advice}") from None
    return path


def load_run(path: str | Path) -> Run:
    return read_json(Path(path), SavedRun, "a saved run", VERSION).run


def _as_plain_data(run: Run, passwords: list[str]) -> dict[str, Any]:
    content: dict[str, Any] = redact(asdict(replace(run, output=None, children=[], calls=[])))
    del content["output"], content["children"]  # most runs have neither
    del content["calls"]  # the file has them in its messages
    if not run.waiting:
        del content["waiting"]
    if run.output is not None:  # the application's own: a field called `reasoning` is no secret
        output = without_keys(to_jsonable_python(run.output, inf_nan_mode="strings"))
        content["output"] = without_passwords(output, passwords)
    content |= without_passwords(content, passwords, "run")
    if run.children:
        content["children"] = [_as_plain_data(child, passwords) for child in run.children]
    return content


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
