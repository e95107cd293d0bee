"""The reasons for a person to look: a lost point may not be a mistake, or a pass not earned."""

import re
import sys
import tomllib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ordersupport.storage.jsonfile import parse_json
from ordersupport_classroom.execution.notebook_run import CellStop, CheckResults, NotebookRun
from ordersupport_classroom.execution.protocol import ErrorKind
from ordersupport_classroom.intake.hosted import is_for_a_service
from ordersupport_classroom.intake.notebook import Cell, names_defined
from ordersupport_classroom.intake.work import Work

MAX_OBSTACLES = 3  # that are reported for one task, apart from those in its side files

# An answer shares its process with the checks, so it could tamper. This finds the plain ways.
TAMPERING = re.compile(
    r"ordersupport(_checks(?!\.project\.form |\.real_model\.experiment )|_classroom"
    r"|\.course\.(?!lab\.evidence |project\.trying ))"
    r"|\b(_getframe|currentframe|f_back|gc\.get_|sys\.modules|sys\.settrace|sys\.monitoring)"
)
# A comment, or the usual ways to ask whether a notebook is in Colab or another service.
HARMLESS = re.compile(
    r"^\s*#.*|\bin +sys\.modules\b(?!\.(values|items|copy)|\[)"
    r"""|\bsys\.modules(\.get\(|\[)["'](?!ordersupport|__main__|builtins)[\w.]+["'][,)\]]"""
)


class Reason(NamedTuple):
    """Why a person should look, and the numbers of the cells that the text names."""

    text: str
    cells: tuple[int, ...] = ()


def obstacles(
    needs: Sequence[str], results: CheckResults, run: NotebookRun, defined: Collection[str]
) -> Iterator[Reason]:
    """An obstacle may have kept these answers, which lost a point, from running as they were meant.

    `defined` are the answers that the notebook has at its end.
    """
    work, starter = run.work, run.work.starter
    missing = [name for name in needs if name not in defined]
    any_error_matters = results.has_undefined_name or (missing and results.is_attempted)
    found = []
    for cell, problem in run.problems.items():
        is_ours = cell.source in starter.sources  # our own cell fails only where an answer does
        if isinstance(problem, CellStop):
            if not is_ours:
                outcome = "left out" if problem.is_left_out else "stopped"
                found.append(_about(cell, f"{problem.cause.value}, so it was {outcome}"))
            continue
        matters = any_error_matters or not names_defined(cell.source).isdisjoint(needs)
        is_own_error = not is_ours and problem.kind is not ErrorKind.NOT_IMPLEMENTED
        is_lacking = problem.kind is ErrorKind.UNAVAILABLE and not is_for_a_service(cell.source)
        if is_lacking or (matters and is_own_error):
            version = _version_advice(work) if problem.kind is ErrorKind.SYNTAX else ""
            found.append(_about(cell, f"raised {problem.description}{version}"))
    if result := results.first_with_error.get(ErrorKind.UNAVAILABLE):
        found.append(Reason(result.sentence))
    if not results.is_attempted:
        found += [  # one stray press of the M key turns a code cell into a text cell
            Reason(
                f"`{name}` is in cell {cell.number}, which is a text cell, so it was not run.",
                (cell.number,),
            )
            for name in needs
            for cell in work.cells
            if not cell.is_code and cell.source not in starter.sources
            if name in names_defined(cell.source) - starter.names_in_text
        ]
    yield from found[:MAX_OBSTACLES]
    yield from _syntax_errors_in_side_files(work)
    if work.file and not results.is_attempted and not found:
        for name in missing:
            yield Reason(f"The notebook does not define `{name}`. Was it renamed?")


def tampering_warnings(work: Work) -> Iterator[Reason]:
    ours = work.starter.lines
    warning = "reaches into the machinery of the checks, so a person must read it"

    def tampers(source: str) -> bool:
        lines = (line for line in source.split("\n") if line.strip() not in ours)
        return any(
            TAMPERING.search(HARMLESS.sub("", line)) for line in filter(TAMPERING.search, lines)
        )

    yield from (_about(c, warning) for c in work.cells if c.is_code and tampers(c.source))
    yield from (Reason(f"{name} {warning}.") for name, s in work.modules.items() if tampers(s))


def _version_advice(work: Work) -> str:
    ours = "Python {}.{}".format(*sys.version_info)
    saved_with = work.candidate.notebook.python if work.candidate else ()
    if saved_with <= sys.version_info[:2]:
        return f" in {ours}"
    theirs = "Python {}.{}".format(*saved_with)
    return f" in {ours}. The notebook ran in {theirs}, which may allow that: mark it with {theirs}"


def _about(cell: Cell, what: str) -> Reason:
    return Reason(f"Cell {cell.number} {what}.", (cell.number,))


def _syntax_errors_in_side_files(work: Work) -> Iterator[Reason]:
    for name, text in work.side_files.items():
        try:
            if name.endswith(".toml"):
                tomllib.loads(text)
            elif name.endswith(".json"):
                parse_json(text)
        except (ValueError, RecursionError) as error:
            yield Reason(f"{name} has a syntax error: {error}.")
