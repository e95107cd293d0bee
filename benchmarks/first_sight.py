"""The checks against answers that they have never met: python benchmarks/first_sight.py FOLDER

FOLDER holds answers that were written from the tasks' text alone. Its layout is described in
tests/ordersupport_checks/blind_answers/README.md. This prints the feedback for each answer that
loses a point, and then the counts. Read the feedback, because no program can say that it is true.
With --keep, it stores the answers for the tests instead.
"""

import argparse
import ast
import contextlib
import io
import json
import linecache
import shutil
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache
from itertools import count, groupby
from pathlib import Path
from typing import Any

from ordersupport.course.feedback import each_cause_once, result_text
from ordersupport.course.handin import read_side_files
from ordersupport.course.registry import load_exercise
from ordersupport.course.result import Result
from ordersupport.course.runner import run_check
from ordersupport_classroom.notebook_file import read_notebook, source_of

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / "tests" / "ordersupport_checks" / "blind_answers"
# Nobody can write these from the text: one needs a run's trace id, the other a whole lab.
NEEDS_A_RUN, NEEDS_EVERY_TASK = ("project", "failure"), ("lab", "six_cases")


@dataclass(frozen=True)
class Answer:
    exercise: str
    label: str  # "right" or "wrong"
    task: str  # the name of the answer to check, or "" for all of them
    why: str
    code: str
    files: dict[str, str]  # the side files, by their paths

    def results(self, explain: bool = True) -> Iterator[Result]:
        """Run the exercise's own cells, then this answer, and then each check of its task."""
        exercise = load_exercise(self.exercise)
        checks = {(exercise.name, check.id): check for check in exercise.checks}
        checks.pop(NEEDS_A_RUN, None)
        of_task = [
            c for key, c in checks.items() if self.task in c.needs and key != NEEDS_EVERY_TASK
        ]
        names = dict(given_names(self.exercise))
        with scratch_copy(self.exercise) as folder:
            for path, text in self.files.items():
                (folder / path).write_text(text, encoding="utf-8")
            run_cell(self.code, names)
            # The cells that define no answer may write side files from the answers.
            answered = {*defined_by(self.code), *exercise.answer_names}
            for cell in code_cells(self.exercise) if exercise.side_files and not of_task else ():
                if not defined_by(cell) & answered:
                    run_cell(cell, names)
            files = read_side_files(exercise, folder)
        for check in of_task or checks.values():
            yield run_check(exercise, check, names, 0, files, explain)


@cache
def code_cells(exercise: str) -> list[str]:
    cells = read_notebook(ROOT / "exercises" / f"{exercise}.ipynb")["cells"]
    sources = (source_of(cell) for cell in cells if cell["cell_type"] == "code")
    return [source for source in sources if not source.startswith("check(")]


@cache
def given_names(exercise: str) -> dict[str, Any]:
    names = {"display": repr, "__name__": "__main__"}
    with scratch_copy(exercise):
        for cell in code_cells(exercise):
            run_cell(cell, names)
    return names


@contextlib.contextmanager
def scratch_copy(exercise: str) -> Iterator[Path]:
    """Work in a new `exercises` folder. Gives the exercise's own folder, with its templates."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "exercises" / exercise
        folder.mkdir(parents=True)
        (Path(scratch) / "data").symlink_to(ROOT / "data")
        if (templates := ROOT / "exercises" / exercise).is_dir():
            shutil.copytree(templates, folder, dirs_exist_ok=True)
        with contextlib.chdir(folder.parent):
            yield folder


def run_cell(source: str, names: dict[str, Any]) -> None:
    """As in a notebook, feedback can quote the lines, and an exception ends only this cell."""
    file = f"<cell {hash(source)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(Exception):
        exec(compile(source, file, "exec"), names)


def defined_by(source: str) -> set[str]:
    """The names that its top-level statements define."""
    statements = ast.parse(source).body
    targets = (target for each in statements for target in getattr(each, "targets", [each]))
    return {getattr(each, "name", getattr(each, "id", "")) for each in targets} - {""}


def read_folder(folder: Path) -> Iterator[tuple[str, Answer]]:
    """Each exercise's right answer, followed by the other answers that build on it."""
    for path in sorted(folder.glob("right/*.py")):
        code, files = path.read_text(encoding="utf-8"), side_files_of(path)
        yield path.stem, Answer(path.stem, "right", "", "answers every task", code, files)
        for other in sorted(folder.glob(f"other/{path.stem}__*.py")):
            *header, rest = other.read_text(encoding="utf-8").split("\n", 3)
            label, task, why = (line.partition(":")[2].strip() for line in header)
            changed = with_definitions(code, rest), files | side_files_of(other)
            yield other.stem, Answer(path.stem, label, task, why, *changed)


def side_files_of(code: Path) -> dict[str, str]:
    folder = code.with_suffix("")
    paths = folder.rglob("*.*")
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def with_definitions(code: str, more: str) -> str:
    """`more` runs after `code`. A lone function replaces the old one, for a short diff."""
    lines, more = code.splitlines(keepends=True), f"{more.strip()}\n"
    match ast.parse(more).body:
        case [ast.FunctionDef(name)]:
            for old in reversed(ast.parse(code).body):
                if isinstance(old, ast.FunctionDef) and old.name == name and not old.decorator_list:
                    return "".join([*lines[: old.lineno - 1], more, *lines[old.end_lineno :]])
    return f"{code}\n\n{more}"


def read_kept(path: Path) -> Iterator[Answer]:
    for right in tomllib.loads(path.read_text(encoding="utf-8"))["right"]:
        others = [(label, each) for label in ("right", "wrong") for each in right.get(label, [])]
        for label, each in [("right", right), *others]:
            code, change = right["code"], each.get("change", [])
            for old, new in zip(change[::2], change[1::2], strict=True):
                assert code.count(old) == 1, (path.name, old)
                code = code.replace(old, new)
            code = f"from ordersupport import *\n{code}\n{each.get('then', '')}"
            task, files = each.get("answer", right["answer"]), each.get("files", {})
            yield Answer(path.name.partition(".")[0], label, task, each["why"], code, files)


def keep(right: Answer, *others: Answer) -> Path:
    """Store one exercise's answers in a new file. Prose is left out, since no check marks it."""
    entries = ["[[right]]", 'answer = ""', f"why = {as_toml(right.why)}"]
    entries.append(f"code = {as_toml(right.code)}")
    for each in (right, *others):
        if each is not right:
            entries += ["", f"[[right.{each.label}]]", f"answer = {as_toml(each.task)}"]
            entries.append(f"why = {as_toml(each.why)}")
            if each.code.startswith(right.code):
                entries.append(f"then = {as_toml(each.code.removeprefix(right.code).lstrip())}")
            else:
                change = ", ".join(map(as_toml, changes(right.code, each.code)))
                entries.append(f"change = [{change}]")
        files = (item for item in each.files.items() if not item[0].endswith(".md"))
        entries += [f'files."{path}" = {as_toml(text)}' for path, text in files]
    paths = (
        KEPT / f"{right.exercise}{f'.{number}' if number > 1 else ''}.toml" for number in count(1)
    )
    path = next(each for each in paths if not each.exists())
    path.write_text("\n".join([*entries, ""]), encoding="utf-8")
    return path


def changes(old: str, new: str) -> list[str]:
    """Old and new texts in pairs, with as few lines around them as make each old one unique."""
    olds, news = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for context in range(len(olds)):
        texts, result = [], old
        for group in SequenceMatcher(None, olds, news).get_grouped_opcodes(context):
            first, last = group[0], group[-1]
            before, after = "".join(olds[first[1] : last[2]]), "".join(news[first[3] : last[4]])
            texts += [before, after]
            result = result.replace(before, after) if result.count(before) == 1 else ""
        if result == new:
            return texts
    return [old, new]


def as_toml(text: str) -> str:
    if "\n" not in text or "'''" in text:
        return json.dumps(text, ensure_ascii=False)
    return f"'''\n{text}'''"


def measure(answers: list[tuple[str, Answer]]) -> bool:
    """Print the feedback and the counts. Returns whether the checks agree with every label."""
    counts, disagreements, lost_already = Counter[str](), [], set[str]()
    for name, answer in answers:
        # One answer of the lab or the project can cost the points of another.
        whole = replace(answer, task="") if load_exercise(answer.exercise).side_files else answer
        lost = [result for result in whole.results() if not result.passed]
        if name == answer.exercise:
            lost_already = {result.check for result in lost}
        else:  # what it shares with the right answer has been counted
            lost = [result for result in lost if result.check not in lost_already]
        counts[answer.label] += 1
        if bool(lost) != (answer.label == "wrong"):
            disagreements.append(f"{name} is {answer.label}, but {'fails' if lost else 'passes'}")
        else:
            counts[f"{answer.label} agreed"] += 1
            counts["line"] += any(result.line for result in lost)
            counts["hint"] += any(result.hints for result in lost)
        if lost or answer.label == "wrong":
            print(f"\n=== {name}, {answer.task}, {answer.label}: {answer.why}")
            print("\n".join(map(result_text, each_cause_once(lost))) or "Full marks.", flush=True)
    print("", *disagreements, sep="\n")
    print(f"Right answers that pass: {counts['right agreed']} of {counts['right']}")
    print(f"Wrong answers caught: {counts['wrong agreed']} of {counts['wrong']}")
    print(f"Of those, {counts['line']} are shown their own line, and {counts['hint']} get a hint")
    return not disagreements


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("exercises", nargs="*", help="by default, all that the folder has")
    parser.add_argument("--keep", action="store_true", help="store the answers for the tests")
    options = parser.parse_args()
    answers = [
        (name, answer)
        for name, answer in read_folder(options.folder.resolve())
        if answer.exercise in (options.exercises or [answer.exercise])
    ]
    if not answers:
        parser.error(f"{options.folder} has no right/EXERCISE.py to check.")
    if not options.keep:
        return int(not measure(answers))
    for _, of_exercise in groupby(answers, lambda each: each[1].exercise):
        print(keep(*(answer for _, answer in of_exercise)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
