"""The mark is what `check` shows in a real kernel, after Restart and Run All.

Set ORDERSUPPORT_NOTEBOOKS to try more notebooks than the few that are quick.
"""

import json
import os
import sys
from pathlib import Path

import nbformat
import pytest
from grading_helpers import cells, grade, ordersupport, students_in, write
from messy_class import EXERCISE, FULL
from nbclient import NotebookClient
from rewritten_notebooks import rewritten

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("ORDERSUPPORT_NOTEBOOKS", "8")))
SCORE = "sum(each.points for each in report.results) if 'report' in dir() else 0"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewritten")
    for seed in SEEDS:
        work = rewritten(seed)
        write(folder / f"in/{seed}", work.files | {"mine.ipynb": cells(*work.cells)})
    assert grade(folder, "--exercise", EXERCISE).status == 0
    return folder


def score_in_a_kernel(work, folder):
    sources = [*work.cells, SCORE]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    write(folder, work.files)
    client = NotebookClient(notebook, kernel_name="python3", allow_errors=True, timeout=300)
    client.startup_timeout, client.shutdown_kernel = 300, "immediate"
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    settings = {"PATH": path, "IPYTHONDIR": str(folder / ".ip")}
    if sys.dont_write_bytecode:  # each kernel would compile ipykernel and matplotlib again
        cache = folder.parent / "bytecode"
        settings |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(cache)}
    client.execute(cwd=folder, env=os.environ | settings)
    return float(notebook.cells[-1].outputs[-1].data["text/plain"])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_mark_is_the_kernels_or_the_student_is_listed(graded, tmp_path, seed):
    work, student = rewritten(seed), students_in(graded / "out")[str(seed)]
    in_a_kernel = score_in_a_kernel(work, tmp_path)
    if work.is_shuffled:  # we may give more than a run that cells out of order have broken
        assert student["reasons"] or student["score"] >= in_a_kernel
        assert not work.wrong or student["score"] != FULL
    else:
        assert (student["score"], student["reasons"]) == (in_a_kernel, [])
        assert (in_a_kernel == FULL) == (not work.wrong)
    checked = ordersupport("check", graded / f"in/{seed}/mine.ipynb", "--json")
    assert json.loads(checked.out)["score"] == (student["score"] or 0)  # a doubtful 0 is withheld
