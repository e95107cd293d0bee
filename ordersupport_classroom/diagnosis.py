"""What is wrong with this set-up. Only `try_model` can reach a server.

Each check imports what it needs, so that a missing package is a finding and not a traceback.
"""

import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ordersupport.display import wording
from ordersupport.model import Model
from ordersupport.providers.settings import DEFAULT_OLLAMA_MODEL, DEFAULT_URLS, default_url, setting
from ordersupport.storage.folders import COURSE_ROOT, data_folder
from ordersupport.storage.redaction import redact_keys, without_credentials
from ordersupport_classroom.workspace import CONTENTS, read_manifest

QUESTION = "Where is my order 1042?"

Level = Literal["ok", "warning", "problem"]
Assessment = tuple[Level, str]


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    detail: str


def diagnose(make_model: Callable[[], Model]) -> list[Finding]:
    """Every check, whatever the earlier ones found."""
    checks: dict[str, Callable[[], Assessment]] = {
        "python": lambda: ("ok", f"{platform.python_version()} at {sys.executable}"),
        "packages": _packages,
        "kernel": _kernel,
        "course": _course,
        "data": _data,
        "local": _built_in_model,
        **{provider: partial(_settings, provider) for provider in DEFAULT_URLS},
        "recording": _recording,
        "traces": _traces,
        "model": lambda: try_model(make_model()),
        "sandbox": _sandbox,
    }
    findings = []
    for subject, check in checks.items():
        try:
            level, detail = check()
        except (ValueError, OSError) as error:
            level, detail = "problem", str(error)
        except ImportError as error:
            level, detail = "problem", f"{error}. Install the packages again."
        findings.append(Finding(level, subject, redact_keys(detail)))
    return findings


def try_model(model: Model) -> Assessment:
    from ordersupport.shop.assistant import Assistant

    run = Assistant(model).ask(QUESTION)
    if run.answer is None:
        return "problem", f"[{run.model.label}] gave no answer. {wording.why_no_answer(run)}"
    answered = f'[{run.model.label}] answered "{QUESTION}"'
    if not any(result.ran for result in run.results):
        return "problem", f"{answered} with no tool. Choose a model that supports tools."
    return "ok", f"{answered} through a tool, in {wording.duration(run.spans[0].milliseconds)}"


def _packages() -> Assessment:
    installed = {
        canonicalize_name(each.name or ""): each.version for each in metadata.distributions()
    }
    if "ordersupport" not in installed:
        return "problem", "ordersupport is not installed. Run: python start.py install"
    if missing := [name for name in required_packages() if name not in installed]:
        return "problem", f"Missing. Run: {sys.executable} -m pip install {' '.join(missing)}"
    shown = ("ordersupport", "jupyterlab", "ipywidgets", "matplotlib")
    return "ok", ", ".join(f"{name} {installed[canonicalize_name(name)]}" for name in shown)


def required_packages() -> list[str]:
    """The names of our dependencies, without those of any extra."""
    requirements = map(Requirement, metadata.requires("ordersupport") or [])
    return [
        canonicalize_name(each.name)
        for each in requirements
        if not each.marker or each.marker.evaluate({"extra": ""})
    ]


def _kernel() -> Assessment:
    """A kernel left by another installation is why `import ordersupport` fails in a notebook."""
    from jupyter_client.kernelspec import NoSuchKernel, get_kernel_spec

    try:
        program = get_kernel_spec("python3").argv[0]
    except NoSuchKernel:
        fix = f"{sys.executable} -m pip install ipykernel"
        return "problem", f"Jupyter has no Python kernel. Run: {fix}"
    # Jupyter reads a bare "python" as the Python that it runs in.
    if program in ("python", "python3") or Path(program).parent == Path(sys.executable).parent:
        return "ok", "notebooks run in this Python"
    fix = f"{sys.executable} -m ipykernel install --sys-prefix"
    return "warning", f"Notebooks run in {program}. To use this one: {fix}"


def _course() -> Assessment:
    from ordersupport_classroom.syllabus import load_course
    from ordersupport_classroom.syllabus.sources import source_files

    folder = data_folder().parent
    if folder == COURSE_ROOT:
        hint = "`ordersupport new DIR` makes a copy to work in"
        return "ok", f"the course's own files, in {folder}; {hint}"
    given = read_manifest(folder).files
    # A shaped course has other files, and its course file may not be here.
    expected = given if CONTENTS in given else source_files(load_course())
    if missing := [name for name in expected if not (folder / name).exists()]:
        lacks = f"{wording.counted(len(missing), 'file')}, such as {missing[0]}"
        return "warning", f'The workspace lacks {lacks}. Run: ordersupport new "{folder}"'
    return "ok", f"a workspace, in {folder}"


def _data() -> Assessment:
    from ordersupport.display.quiz import read_questions
    from ordersupport.providers.recording.format import read_recording
    from ordersupport.shop.help_centre import HelpCentre
    from ordersupport.shop.store import Store
    from ordersupport_classroom.stale_recordings import first_stale_result

    store, help_centre = Store.load(), HelpCentre.load()
    paths = sorted((data_folder() / "recordings").glob("[!.]*.json"))
    recordings = {path.name: read_recording(path) for path in paths}
    for path in sorted((data_folder() / "questions").glob("[!.]*.toml")):
        read_questions(path.stem)
    if stale := first_stale_result(recordings, store, help_centre):
        fix = "Lessons will find no recording. Undo the change in data/, or record them again."
        return "problem", f"{stale}. {fix}"
    counts = (
        wording.counted(len(store.orders), "order"),
        wording.counted(len(recordings), "recording"),
    )
    return "ok", f"{', '.join(counts)}, the help centre and the lessons' questions all open"


def _built_in_model() -> Assessment:
    from ordersupport.providers.builtin.files import GRANITE, choose_model

    model = choose_model()
    if model.is_ready():
        return "ok", f"the built-in model is {model.path}"
    # The course needs no model, but one that somebody has named should be there.
    return "ok" if model.source == GRANITE else "warning", f"not installed. {model.how_to_get()}"


def _settings(provider: str) -> Assessment:
    usual = DEFAULT_OLLAMA_MODEL if provider == "ollama" else "not named"
    model = setting(provider, "MODEL") or usual
    key = "key set" if setting(provider, "API_KEY") else "no key"
    return "ok", f"set to {without_credentials(default_url(provider))}, model {model}, {key}"


def _recording() -> Assessment:
    from ordersupport.providers.recording import RECORD_SWITCH, switched_on

    if provider := switched_on():
        effect = f"Lessons will ask {provider} and add to data/"
        return "warning", f"{effect}. To stop, unset {RECORD_SWITCH}."
    return "ok", "lessons replay their recordings, and need no server"


def _traces() -> Assessment:
    from ordersupport.storage.export import traces_endpoint

    if endpoint := traces_endpoint():
        return "ok", f"spans are also sent to {without_credentials(endpoint)}"
    return "ok", "spans stay on this machine"


def _sandbox() -> Assessment:
    from ordersupport_classroom.execution.sandbox import find_sandbox

    if why_not := find_sandbox().why_not:
        effect = "`ordersupport grade` then needs --no-sandbox, and so does `check`"
        return "warning", f"{why_not}. {effect} outside your own clone."
    return "ok", "grading runs students' code inside bubblewrap"
