"""How often similar work is reported for answers that were written apart, and for copies.

python benchmarks/similarity.py [SET ...] [--cost]

A SET is one author's answers: a folder of Python files that are named after their exercises, such
as 06_turn_cap.py, and define the answers. A written answer is a string, or else a file such as
lab/decision.md. The blind answers of the tests are always one more set.

Apart: each exercise's class has every author once, beside the solution. Every report is false.
Copies: one more student joins that class, with a copy of one author's work or of the solution.
--cost gives the CPU time for classes of 400 and 4,000 that are made up from the same answers.
"""

import ast
import re
import sys
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from random import Random
from time import process_time

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import all_exercises
from ordersupport_classroom.intake.handout import Handout
from ordersupport_classroom.marks.saved_exercises import outline_of
from ordersupport_classroom.similarity.hand_ins import SOLUTION, compare
from ordersupport_classroom.similarity.parts import Answers, solution_of

ROOT = Path(__file__).resolve().parent.parent
SOLUTIONS, TESTS = ROOT / "solutions", ROOT / "tests/ordersupport_checks"
OURS = Handout()
SIZES = (400, 4_000)


def read_set(folder: Path, exercise: Exercise) -> Answers | None:
    """Each statement of the file is taken for a cell, with the comments above it."""
    if not (path := folder / f"{exercise.name}.py").is_file():
        return None
    source = path.read_text(encoding="utf-8")
    sides = {each.name: folder / exercise.name / each.name for each in exercise.written}
    written = {name: side.read_text("utf-8") for name, side in sides.items() if side.is_file()}
    cells, lines, start = [], source.split("\n"), 0
    for statement in ast.parse(source).body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if name in sides:
                written[name] = text
            case _:
                cells.append("\n".join(lines[start : statement.end_lineno]))
        start = statement.end_lineno or start
    return Answers(cells, written)


def blind_answers(exercise: Exercise) -> Iterator[Answers]:
    """Only the first answer to each task is used: its author knew it when writing the next."""
    if (path := TESTS / f"blind_answers/{exercise.name}.toml").is_file():
        rights = reversed(tomllib.loads(path.read_text(encoding="utf-8"))["right"])
        yield Answers(list({each["answer"]: each["code"] for each in rights}.values()), {})


def renamed(cell: str) -> str:
    """Every variable and argument gets a new name."""
    nodes = list(ast.walk(ast.parse(cell)))
    names = {each.arg for each in nodes if isinstance(each, ast.arg)}
    names |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return re.sub(r"(?<![\w.\\])\w+", lambda m: f"my_{m[0]}" if m[0] in names else m[0], cell)


def recommented(cell: str) -> str:
    """The layout is new, and so is every comment and docstring."""
    tree = ast.parse(cell)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return re.sub(r":\n", ":  # a step\n", ast.unparse(tree))


def reworded(text: str) -> str:
    """Every twentieth word is another."""
    return " ".join(word if at % 20 else "so" for at, word in enumerate(text.split(" "), 1))


def code_only(change: Callable[[str], str]) -> Callable[[Answers], Answers]:
    return lambda work: Answers([change(cell) for cell in work.cells], {})


COPIES: dict[str, Callable[[Answers], Answers]] = {
    "all, verbatim": lambda work: work,
    "code only, verbatim": code_only(str),
    "code only, renamed": code_only(renamed),
    "code only, recommented": code_only(recommented),
    "code only, both": code_only(lambda cell: renamed(recommented(cell))),
    "longest cell only, both": lambda work: Answers(
        [renamed(recommented(cell)) for cell in sorted(work.cells, key=len)[-1:]], {}
    ),
    "prose only, verbatim": lambda work: Answers([], work.written),
    "prose only, reworded": lambda work: Answers(
        [], {name: reworded(text) for name, text in work.written.items()}
    ),
}


def measure(sets: Sequence[Path]) -> None:
    apart, found, made = Counter[str](), Counter[str](), Counter[str]()
    missed: dict[str, Counter[str]] = defaultdict(Counter)
    for exercise, works, starter in classes(sets):
        reports = compare(exercise, works, starter, OURS)
        for numbers, same in reports.items():
            print(f"Reported though written apart: {exercise.name}, {numbers}, {', '.join(same)}")
        apart["hand-ins"] += len(works) - 1
        apart["with prose"] += sum(any(each.written.values()) for each in works[1:])
        apart["reported"] += len({number for each in reports for number in each} - {SOLUTION})
        # In a class of two, nothing is excused as being common.
        for pair in combinations(works[1:], 2):
            apart["classes of two"] += 1
            apart["of those reported"] += bool(
                compare(exercise, [works[SOLUTION], *pair], starter, OURS)
            )
        for number, work in enumerate(works):
            for kind, copied in COPIES.items():
                if (copy := copied(work)).cells or any(copy.written.values()):
                    reports = compare(exercise, [*works, copy], starter, OURS)
                    is_found = any({number, len(works)} <= set(each) for each in reports)
                    made[kind] += 1
                    found[kind] += is_found
                    missed[kind][exercise.name[:3].rstrip("_")] += not is_found
    print("Written apart:", ", ".join(f"{count} {what}" for what, count in apart.items()))
    for kind in made:
        where = " ".join(f"{name}×{count}" for name, count in (+missed[kind]).items())
        share = found[kind] / made[kind]
        print(f"{kind:25}{found[kind]:4} of {made[kind]:3} found ({share:4.0%})   missed: {where}")


def classes(sets: Sequence[Path]) -> Iterator[tuple[Exercise, list[Answers], list[str]]]:
    """Each exercise, with its solution and then every author's work, and its starter."""
    for exercise in (outline_of(each, SOLUTIONS, []).as_exercise() for each in all_exercises()):
        solution, starter = solution_of(exercise, SOLUTIONS)
        others = filter(None, (read_set(folder, exercise) for folder in sets))
        yield exercise, [solution, *blind_answers(exercise), *others], starter


def cost(sets: Sequence[Path]) -> None:
    """No two students are alike, which is the most work: lines and words are drawn at random."""
    exercise, works, starter = next(c for c in classes(sets) if c[0].name == "06_turn_cap")
    lines = [line for work in works for cell in work.cells for line in cell.split("\n")]
    words, random = " ".join(works[SOLUTION].written.values()).split(), Random(0)

    def student() -> Answers:
        names = [name for name in exercise.answer_names if name.endswith("loop")]
        cells = ["\n".join([f"def {name}():", *random.sample(lines, 20)]) for name in names]
        return Answers(cells, {"why_still_a_cap": " ".join(random.choices(words, k=100))})

    compare(exercise, works, starter, OURS)  # reads the lessons, which is done once
    for size in SIZES:
        answers = [works[SOLUTION], *(student() for _ in range(size))]
        started = process_time()
        compare(exercise, answers, starter, OURS)
        print(f"{size:5,} students   {1000 * (process_time() - started) / size:.2f} ms of CPU each")


if __name__ == "__main__":
    given = [Path(each) for each in sys.argv[1:] if each != "--cost"]
    if empty := [each for each in given if not any(each.glob("*.py"))]:
        sys.exit(f"{empty[0]} has no Python file. Give a folder with files such as 06_turn_cap.py.")
    (cost if "--cost" in sys.argv else measure)(given)
