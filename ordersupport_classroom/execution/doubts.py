"""Why a lost point may not be the student's mistake, or a pass not their merit."""

import re
import tomllib
from collections.abc import Iterator, Sequence

from ordersupport.course.result import Result, Verdict
from ordersupport_classroom.execution.run import Moment, Run
from ordersupport_classroom.intake.notebook import Cell, names_defined
from ordersupport_classroom.intake.starters import starter_of
from ordersupport_classroom.intake.work import Work

NAME_ERROR = re.compile(r"\bNameError\b")
LACK = re.compile(r"\b(ModuleNotFound|Import|FileNotFound|Permission|Connection\w*|OS|EOF)Error\b")
# An answer shares its process with the checks, so it could tamper. This spots the plain ways.
PRYING = re.compile(
    r"ordersupport\.(grading|course\.(?!lab\.evidence |project\.trying ))"
    r"|\b(_getframe|currentframe|f_back|gc\.get_|sys\.modules|sys\.settrace|sys\.monitoring)"
)


def obstacles(
    needs: Sequence[str], results: Sequence[Result], run: Run, moments: Sequence[Moment]
) -> Iterator[str]:
    """What may have kept these answers, which lost a point, from being tried as they were meant."""
    work, starter = run.work, starter_of(run.work.exercise.name)
    is_blank = all(result.verdict == Verdict.NOT_ATTEMPTED for result in results)
    missing = [name for name in needs if name not in moments[-1].defined_in]
    found = []
    for cell, trouble in run.troubles.items():
        if cell.source in starter.sources and not trouble.is_lack:
            continue  # our own cell fails only where an answer does
        defines_it = not names_defined(cell.source).isdisjoint(needs)
        may_matter = defines_it or lacks_a_name(results) or (missing and not is_blank)
        if trouble.is_lack or trouble.was_stopped or (may_matter and _is_a_fault(trouble.words)):
            found.append(f"Cell {cell.number} {trouble.words}.")
    found += [result.sentence for result in results if LACK.search(result.sentence)][:1]
    if is_blank:
        found += [
            f"`{name}` is in cell {cell.number}, which is a text cell, so it was not run."
            for name in needs
            for cell in work.cells
            if not cell.is_code and _defines_anew(cell, name, work)
        ]
    yield from found[:3]
    yield from _unreadable_side_files(work)
    if work.file and is_blank and not found:
        yield from (f"The notebook does not define `{name}`. Was it renamed?" for name in missing)


def lacks_a_name(results: Sequence[Result]) -> bool:
    return any(NAME_ERROR.search(result.sentence) for result in results)


def prying(work: Work) -> Iterator[str]:
    ours = starter_of(work.exercise.name).lines
    code = {f"Cell {cell.number}": cell.source for cell in work.cells if cell.is_code}
    for where, source in (code | work.modules).items():
        if any(PRYING.search(line) for line in source.split("\n") if line.strip() not in ours):
            yield f"{where} reaches into the machinery of the checks, so a person must read it."


def _is_a_fault(words: str) -> bool:
    return "NotImplementedError" not in words


def _defines_anew(cell: Cell, name: str, work: Work) -> bool:
    """Whether a text cell holds code for this answer, as a stray press of the M key leaves it."""
    return name in names_defined(cell.source) - starter_of(work.exercise.name).names_in_text


def _unreadable_side_files(work: Work) -> Iterator[str]:
    for name, text in work.side_files.items():
        try:
            if name.endswith(".toml"):
                tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            yield f"{name} has a syntax error: {error}."
