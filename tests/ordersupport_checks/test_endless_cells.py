"""No cell of any exercise hangs the kernel when the answers never end."""

import ast
import contextlib

import pytest
from notebook_answers import code_cells, copy_of_the_course

from ordersupport.course.registry import exercise_names, load_exercise
from ordersupport.course.watchdog import Watchdog
from ordersupport.storage.folders import COURSE_ROOT

ENDLESS = ast.parse("while Watchdog.active or note_unwatched(): pass").body


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return copy_of_the_course(tmp_path_factory.mktemp("course"))


@pytest.mark.slow
@pytest.mark.parametrize("name", exercise_names())
def test_run_all_ends_with_endless_answers(name, course, monkeypatch):
    """The cells are the solution's, so that those which wait for an answer run too."""
    answers, unwatched, reports = load_exercise(name).answer_names, set(), []

    def note_unwatched():
        unwatched.add(source)

    names = {"display": print, "Watchdog": Watchdog, "note_unwatched": note_unwatched}
    monkeypatch.chdir(course / "solutions")
    released = len(code_cells(COURSE_ROOT / "exercises" / f"{name}.ipynb"))
    cells = code_cells(course / "solutions" / f"{name}.ipynb")
    assert len(cells) == released
    for source in cells[:-1]:  # the last cell only checks everything again
        tree, is_endless = ast.parse(source), False
        for node in tree.body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name in answers:
                node.body, is_endless = [*ENDLESS, *node.body], True
        if source.startswith("check("):
            reports.append(eval(source, names))
        else:
            with contextlib.nullcontext() if is_endless else contextlib.suppress(Exception):
                exec(compile(tree, "<student>", "exec"), names)
        assert not unwatched, "Put the call inside `with stop_if_endless():`."
    stopped = [each for report in reports for each in report.results if each.mistake]
    assert [each.check for each in stopped if each.timed_out] == [], "Give the Check `steps`."
