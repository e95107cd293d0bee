"""Mutation testing of the checks: python benchmarks/mutation.py [EXERCISE...]

Each mutant is a solution with one small change, and should lose a point. One that does not is a
survivor. Those that are as correct as the solution are listed, with the reason, in
equivalent_mutants/. Any other survivor is a gap in a check, and makes this exit with status 1.
"""

import ast
import contextlib
import io
import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ordersupport import Outcome, Status, StopReason
from ordersupport.course.exercise import Exercise
from ordersupport.course.handin import read_side_files
from ordersupport.course.lab.evidence import write_evidence
from ordersupport.course.lab.paper import PAPER
from ordersupport.course.registry import exercise_names, load_exercise
from ordersupport.course.runner import run_check
from ordersupport_classroom.notebook_file import read_notebook, source_of
from ordersupport_classroom.unmarked import SOLUTION_ONLY

ROOT = Path(__file__).resolve().parent.parent
EQUIVALENT = ROOT / "benchmarks" / "equivalent_mutants"

# Its other answers are the student's free choice, so most changes to them are right too.
ONLY = {"real_model": ["report", "held_out_cases"]}

OPERATORS: dict[type, list[Any]] = {
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.BitOr: [ast.BitAnd],
    ast.Continue: [ast.Break],
    ast.Break: [ast.Continue],
}
OPPOSITES = {"any": "all", "all": "any", "min": "max", "max": "min"}
ENUMS = {each.__name__: list(each.__members__) for each in (StopReason, Outcome, Status)}
SIMPLE_STATEMENTS = (ast.Assign, ast.AugAssign, ast.Return, ast.Raise, ast.Continue, ast.Break)


@dataclass(frozen=True)
class Mutant:
    name: str
    passes: Callable[[], bool]  # whether it earns every point


def is_prose(node: object) -> bool:
    """Whether this is a docstring or a message, whose words are the student's own choice."""
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return isinstance(node, ast.JoinedStr) or (is_text and ast.unparse(node).count(" ") >= 3)  # type: ignore[arg-type]


def ignores_order(node: ast.AST) -> bool:
    """Reversing a loop inside one of these changes nothing, so it is not counted as a change."""
    is_total = isinstance(node, ast.Call) and ast.unparse(node.func) in ("any", "sum", "sorted")
    return is_total or isinstance(node, ast.SetComp | ast.DictComp)


def replacements(node: ast.AST, field: str, in_order: bool) -> Iterator[ast.AST]:
    """What could stand in the place of `node`, which is this field of its parent."""
    yield from (other() for other in OPERATORS.get(type(node), ()))
    if field in ("test", "ifs") and not isinstance(node, ast.Constant):
        yield from (ast.Constant(True), ast.Constant(False))
    if field == "iter":
        parts = ["[:1]", "[1:]", "[:3]"] + (["[::-1]"] if in_order else [])
        yield from (expression(f"list({ast.unparse(node)}){part}") for part in parts)
    if isinstance(node, SIMPLE_STATEMENTS):
        yield ast.Pass()
    match node:
        case ast.Expr(value) if not is_prose(value):
            yield ast.Pass()
        case ast.AugAssign(target, _, value):
            yield ast.Assign([target], value, lineno=0)
        case ast.UnaryOp(ast.Not(), operand):
            yield operand
        case ast.BinOp(left, _, right):
            yield from (left, right)
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(str(value)):
            yield ast.Constant(f"{value}x")
        case ast.Name(name) if name in OPPOSITES:
            yield ast.Name(OPPOSITES[name])
        case ast.Attribute(ast.Name(enum), member) if member in ENUMS.get(enum, ()):
            others = (each for each in ENUMS[enum] if each != member)
            yield from (expression(f"{enum}.{each}") for each in others)
        case ast.BoolOp(_, values):
            yield from without_each(node, "values") if len(values) > 2 else values
        case ast.Tuple() | ast.List() | ast.Set():
            yield from without_each(node, "elts")
        case ast.Dict():
            yield from without_each(node, "keys", "values")
        case ast.Call():
            yield from without_each(node, "keywords")
            yield from list(without_each(node, "args"))[-1:]


def expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def without_each(node: ast.AST, *fields: str) -> Iterator[ast.AST]:
    for index in range(len(getattr(node, fields[0]))):
        shorter = deepcopy(node)
        for field in fields:
            del getattr(shorter, field)[index]
        yield shorter


def changes(root: ast.stmt, parent: ast.AST, in_order: bool = True) -> Iterator[str]:
    """The source of `root`, once for each change to something inside `parent`."""
    for field, value in ast.iter_fields(parent):
        places = value if isinstance(value, list) else vars(parent)
        for key in range(len(value)) if isinstance(value, list) else [field]:
            node = places[key]  # type: ignore[index]
            if isinstance(node, ast.AST) and not is_prose(node) and field != "annotation":
                for other in replacements(node, field, in_order):
                    places[key] = other  # type: ignore[index]
                    source = ast.unparse(root)
                    places[key] = node  # type: ignore[index]
                    yield source
                yield from changes(root, node, in_order and not ignores_order(node))


def difference(before: str, after: str) -> str:
    """The first line that differs, cut down to the change and a few words around it."""
    lines = enumerate(zip(before.splitlines(), after.splitlines(), strict=False), 1)
    number, (old, new) = next(each for each in lines if each[1][0] != each[1][1])
    olds, news = old.split(), new.split()
    while olds[1:] and news[1:] and olds[:3] == news[:3]:
        del olds[0], news[0]
    while olds[1:] and news[1:] and olds[-3:] == news[-3:]:
        del olds[-1], news[-1]
    return f"{number}: {' '.join(olds)} => {' '.join(news)}".replace('"', "'")


def passes_all(exercise: Exercise, answers: dict[str, Any], files: dict[str, str]) -> bool:
    results = (run_check(exercise, c, answers, 0, files, explain=False) for c in exercise.checks)
    return all(result.passed for result in results)


def code_mutants(exercise: Exercise, solutions: Path) -> Iterator[Mutant]:
    names: dict[str, Any] = {"display": print, "__name__": "__main__"}
    statements: dict[str, ast.stmt] = {}
    for cell in read_notebook(solutions / f"{exercise.name}.ipynb")["cells"]:
        source, tags = source_of(cell), cell["metadata"].get("tags", [])
        if cell["cell_type"] == "code" and SOLUTION_ONLY not in tags and source[:6] != "check(":
            with contextlib.chdir(solutions), contextlib.redirect_stdout(io.StringIO()):
                exec(source, names)
            for statement in ast.parse(source).body:
                match statement:
                    case ast.Assign([ast.Name(name)]):
                        statements[name] = statement
                    case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                        statements[statement.name] = statement
    files = read_side_files(exercise, solutions / exercise.name)

    def passes(answer: str, source: str) -> bool:
        changed = dict(names)
        try:
            exec(source, changed)
        except Exception:
            return False
        checks = [each for each in exercise.checks if answer in each.needs]
        return passes_all(replace(exercise, checks=checks), changed, files)

    needed = dict.fromkeys(name for each in exercise.checks for name in each.needs)
    for answer in filter(statements.__contains__, ONLY.get(exercise.name, needed)):
        statement = statements[answer]
        solution = ast.unparse(statement)
        assert passes(answer, solution), f"The solution's own {answer} fails."
        for source in dict.fromkeys(changes(statement, statement)):
            if source != solution:
                name = f"{answer} {difference(solution, source)}"
                yield Mutant(name, partial(passes, answer, source))


def paper_mutants(exercise: Exercise, folder: Path) -> Iterator[Mutant]:
    """The lab's paper, with one word replaced or removed, or one item of a list removed."""
    kinds = [
        ["completed", "completed_with_errors", "unfinished", "error", "ask_model"],
        ["answer", "run_tools", "refusal", "output_limit", "turn_cap"],
        ["ok", "not_found", "failed", "not_run"],
        ["call_1", "call_2", "call_3"],
        ["assistant", "tool", "text"],
    ]
    solution = (folder / PAPER).read_text(encoding="utf-8")

    def passes(text: str) -> bool:
        (folder / PAPER).write_text(text, encoding="utf-8")
        with contextlib.suppress(ValueError), contextlib.redirect_stdout(io.StringIO()):
            write_evidence(folder=folder)
        return passes_all(exercise, {}, read_side_files(exercise, folder))

    assert passes(solution), "The solution's own paper fails."
    for item in re.finditer(r'^#.*|"([a-z][\w >-]*)",?', solution, re.M):
        edits = [(*item.span(), "")] if item[1] else []
        for word in re.finditer(r"\w+", item[1] or ""):
            start, end = (item.start(1) + each for each in word.span())
            others = [each for kind in kinds if word[0] in kind for each in kind if each != word[0]]
            edits += [(start, end, other) for other in ("", *others)]
        for start, end, other in edits:
            text = solution[:start] + other + solution[end:]
            yield Mutant(f"paper {difference(solution, text)}", partial(passes, text))


@contextlib.contextmanager
def mutants_of(name: str) -> Iterator[list[Mutant]]:
    """Notebooks write files beside themselves, so they run in a copy."""
    exercise = load_exercise(name)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "data", Path(scratch) / "data")
        solutions = shutil.copytree(ROOT / "solutions", Path(scratch) / "solutions")
        mutants = list(code_mutants(exercise, solutions))
        if PAPER in exercise.side_files:
            mutants += paper_mutants(exercise, solutions / name)
        yield mutants


def equivalents(name: str) -> dict[str, str]:
    path = EQUIVALENT / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def main(names: list[str]) -> int:
    problems = 0
    print(f"{'':<26}mutants  caught  equivalent  missed")
    for name in names:
        with mutants_of(name) as mutants:
            survivors = [each.name for each in mutants if each.passes()]
        known = equivalents(name)
        missed = [each for each in survivors if each not in known]
        stale = [each for each in known if each not in survivors]
        caught, harmless = len(mutants) - len(survivors), len(survivors) - len(missed)
        print(f"{name:<26}{len(mutants):>7}{caught:>8}{harmless:>12}{len(missed):>8}", flush=True)
        for label, found in (("missed", missed), ("listed, but not a survivor", stale)):
            for each in found:
                print(f'  {label}: "{each}"', flush=True)
        problems += len(missed) + len(stale)
    return int(problems > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or exercise_names()))
