"""The one place where a student's code runs: a statement or a check at a time, as the lane asks."""

import __future__

import ast
import json
import linecache
import os
import pickle
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ordersupport._threads import idle
from ordersupport.course.exercise import Exercise
from ordersupport.course.runner import run_check

JOB_FILE = "job.pickle"
MAX_WRITTEN_CHARACTERS = 50_000

# The lane's own limits are lower. These hold between its looks, and if it is killed.
BACKSTOPS = {
    "RLIMIT_DATA": 2 * 10**9,
    "RLIMIT_FSIZE": 50 * 10**6,
    "RLIMIT_CPU": 300,
    "RLIMIT_CORE": 0,
}


@dataclass
class Job:
    token: str  # starts each reply; any other line on that pipe is ignored
    exercise: str
    seed: int
    side_files: dict[str, str]
    statements: list[tuple[str, str, ast.stmt]]  # the cell's label, its source, the statement


def serve(exercises: dict[str, Exercise]) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):  # printing reaches nobody, and input() fails at once
        os.dup2(nowhere, standard)
    if b"start\n" not in requests:  # skips what was meant for a process that died
        return
    job: Job = pickle.loads(Path(JOB_FILE).read_bytes())
    Path(JOB_FILE).unlink()
    student = Student(job, exercises[job.exercise])
    for line in requests:
        action, *arguments = json.loads(line)
        if action == "end":
            break
        reply = json.dumps(getattr(student, action)(*arguments))
        replies.write(f"\n{job.token}{reply}\n".encode())
        replies.flush()
    os._exit(0)  # without waiting for the student's threads


class Student:
    def __init__(self, job: Job, exercise: Exercise) -> None:
        self.job, self.exercise = job, exercise
        self.names: dict[str, Any] = {}
        folder = Path("work").resolve()
        os.chdir(folder)
        side_folders = {(folder / exercise.name / name).parent for name in exercise.side_files}
        sys.path += map(str, sorted({folder, *side_folders}))
        sys.dont_write_bytecode = True
        sys.addaudithook(_refuse_connections)
        if sys.platform != "win32":
            import resource

            for name, value in BACKSTOPS.items():
                with suppress(ValueError, OSError):  # it is already lower, or macOS lacks it
                    resource.setrlimit(getattr(resource, name), (value, value))

    def forget(self) -> None:
        """Start from an empty notebook."""
        sys.modules["__main__"] = module = ModuleType("__main__")
        self.names = vars(module)
        self.names["display"] = print  # IPython gives every notebook this name

    def run(self, index: int) -> str:
        """Run one statement. Returns what it raised, if anything."""
        label, source, node = self.job.statements[index]
        linecache.cache[label] = (len(source), None, source.splitlines(keepends=True), label)
        postponed = self.names.get("annotations") is __future__.annotations
        flags = __future__.annotations.compiler_flag if postponed else 0
        try:
            exec(compile(ast.Module([node], []), label, "exec", flags, True), self.names)
        except BaseException as error:
            return f"{type(error).__name__}: {error}"[:300]
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            _load_imports_inside(node)
        return ""

    def check(self, index: int, cpu_seconds: float) -> dict[str, Any]:
        check = replace(self.exercise.checks[index], cpu_seconds=cpu_seconds)
        answers = {name: self.names[name] for name in check.needs if name in self.names}
        result = run_check(self.exercise, check, answers, self.job.seed, self.job.side_files)
        busy_threads = threading.active_count() - len(idle)
        return {"result": result.as_json(), "left_running": busy_threads > 1}

    def text(self, name: str) -> str:
        value = self.names.get(name)
        return value[:MAX_WRITTEN_CHARACTERS] if isinstance(value, str) else ""


def _load_imports_inside(node: ast.stmt) -> None:
    """Now, so that a slow import inside a function does not use up a check's time."""
    for each in ast.walk(node):
        if isinstance(each, ast.Import | ast.ImportFrom):
            with suppress(BaseException):
                import_module(getattr(each, "module", None) or each.names[0].name)


def _refuse_connections(event: str, arguments: tuple[object, ...]) -> None:
    """Keeps a forgotten `connect("ollama")` from a live model, even where there is no sandbox."""
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise ConnectionRefusedError("There is no network while work is marked.")
