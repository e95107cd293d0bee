"""What the grading tests share."""

import contextlib
import csv
import io
import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

from messy_class import ROOT, code, notebook

from ordersupport.cli import main
from ordersupport.grading.archives import File
from ordersupport.grading.batch import Grader
from ordersupport.grading.sandbox import find_sandbox

OWN_EXERCISE = ROOT / "tests/course/own_exercise.py"
TIDY = "def tidy_number(text):\n    return text.removeprefix('#')"
PRIVATE_CHECKS = """
from ordersupport.course.exercise import Check, Failed, Mistake

UNEXPLAINED = Mistake("unexplained", "Has no docstring")

def has_a_docstring(attempt):
    if not attempt["no_repeat_loop"].__doc__:
        raise Failed(UNEXPLAINED, "`no_repeat_loop` has no docstring.")

EXTRA_CHECKS = {"06_turn_cap": [Check("doc", "Explains", ["no_repeat_loop"], has_a_docstring, 2)]}
"""

sandbox = cache(find_sandbox)


@dataclass
class Ran:
    status: int
    out: str
    err: str


def ordersupport(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["ordersupport", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as end:
            return Ran(end.code or 0, out.getvalue(), err.getvalue())


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def listed(files):
    """As `files_in` gives them. A later one in `files` was saved later."""
    return [
        File(tuple(name.split("/")), len(content), (order,), lambda content=content: content)
        for order, (name, content) in enumerate(files.items())
    ]


def cells(*sources):
    return notebook(list(map(code, sources)))


def marked(files, private=(OWN_EXERCISE,)):
    return Grader(sandbox(), private=private).mark(listed(files))


def students_in(out):
    return {
        each["id"]: each for each in json.loads((out / "results.json").read_bytes())["students"]
    }


def rows_of(path, **dialect):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, **dialect))
