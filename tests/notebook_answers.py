"""Runs an exercise or a solution in this process, to get at the answers that it defines."""

import contextlib
import io
import re
import shutil
from functools import cache

from sample_loops import edited

from ordersupport.course.handin import read_side_files
from ordersupport.course.registry import load_exercise
from ordersupport.course.runner import run_check
from ordersupport.run import unfinished
from ordersupport.shop.help_centre import top_score
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport.tracing import span
from ordersupport_classroom.notebook_file import read_notebook, source_of
from ordersupport_classroom.unmarked import SOLUTION_ONLY


def copy_of_the_course(folder):
    """Notebooks write files beside themselves, so they run in a copy."""
    for name in ("data", "exercises", "solutions"):
        shutil.copytree(COURSE_ROOT / name, folder / name)
    return folder


def code_cells(path):
    return [
        source_of(cell)
        for cell in read_notebook(path)["cells"]
        if cell["cell_type"] == "code" and SOLUTION_ONLY not in cell["metadata"].get("tags", [])
    ]


def answers_in(path, *edits, only=None):
    """The names that a notebook defines. `only` keeps the set-up and that answer's cell alone."""
    cells = [cell for cell in code_cells(path) if not cell.startswith("check(")]
    if only:
        defines = (f"def {only}(", f"{only} = ")
        own = next(cell for cell in cells if any(each in cell for each in defines))
        cells = [cells[0], edited(own, *edits)]
    names = {"display": print}
    with contextlib.chdir(path.parent), contextlib.redirect_stdout(io.StringIO()):
        for cell in cells:
            exec(compile(cell, "<student>", "exec"), names)
    return names


def results_of(name, answers, seed=0, folder=None, only=None):
    """By check id. `folder` holds the side files; `only` keeps the checks of that answer."""
    exercise = load_exercise(name)
    files = read_side_files(exercise, folder) if folder else {}
    return {
        check.id: run_check(exercise, check, answers, seed, files)
        for check in exercise.checks
        if only is None or only in check.needs
    }


def not_passed(results):
    return {name: result.sentence for name, result in results.items() if not result.passed}


def lesson_gate(centre):
    """Lesson 08's own `with_gate`, for this help centre."""
    cells = code_cells(COURSE_ROOT / "notebooks" / "08_reading_traces.ipynb")
    names = {"centre": centre, "span": span, "top_score": top_score, "unfinished": unfinished}
    exec(next(cell for cell in cells if cell.startswith("def with_gate(")), names)
    return names["with_gate"]


@cache
def _solved(name):
    path = COURSE_ROOT / "solutions" / f"{name}.ipynb"
    return answers_in(path), code_cells(path)


def results_after(name, answer, *edits, source=None):
    """The results for one answer of a solution, after these edits or with another `source`."""
    solved, cells = _solved(name)
    defines = re.compile(rf"^((async )?def|class) {answer}\b|^{answer} = ", re.M)
    names, source = dict(solved), source or next(filter(defines.search, cells))
    with contextlib.redirect_stdout(io.StringIO()):
        exec(compile(edited(source, *edits), "<student>", "exec"), names)
    return results_of(name, names, only=answer)


def mistakes_in(results):
    """For each check that was not passed, its mistake, or else its verdict."""
    assert results
    return [each.mistake or each.verdict for each in results.values() if not each.passed]
