"""A right answer keeps its mark however the notebook around it is written."""

import json
import sys
from dataclasses import replace

import pytest
from grading_helpers import OWN_EXERCISE, TIDY, cells, listed, marked, sandbox
from messy_class import cell_with, cells_of, notebook

from ordersupport_classroom.batch import Grader
from ordersupport_classroom.execution import marking, notebook_run
from ordersupport_classroom.execution.limits import ResourceMonitor, StopCause, TimeLimit
from ordersupport_classroom.execution.marking import mark_work
from ordersupport_classroom.execution.worker_process import ProcessLost, WorkerProcess
from ordersupport_classroom.intake.layout import lay_out

USES = "def tidy_number(text):\n    return text.lstrip({})"
RIGHT = {
    "a lambda": ["tidy_number = lambda text: text[1:]"],
    "a constant below": [USES.format("MARK"), "MARK = '#'"],
    "a table filled in later": ["T = {}", "T['a'] = '#'", USES.format("T['a']")],
    "a list filled by a loop": ["L = []\nfor c in '#':\n    L.append(c)", USES.format("L[0]")],
    "a global set by a call": [
        "def go():\n    global M\n    M = '#'\nM = ''\ngo()",
        USES.format("M"),
    ],
    "a global made by a call": ["def go():\n    global M\n    M = '#'\ngo()", USES.format("M")],
    "a name reused by scratch": ["M = '#'", USES.format("M"), "M = 3"],
    "a name reused by a loop": ["M = '#'", USES.format("M"), "for M in range(3): pass"],
    "a star import": ["from string import *", USES.format("punctuation")],
    "an unused missing import": [
        "import string, no_such_module",
        USES.format("string.punctuation"),
    ],
    "a decorator": ["from functools import cache", f"@cache\n{TIDY}"],
    "a dataclass": [
        "from __future__ import annotations\nfrom dataclasses import dataclass",
        "@dataclass\nclass Rule:\n    mark: Unknown = '#'",
        USES.format("Rule().mark"),
    ],
    "a timed cell": [f"%%time\n{TIDY}"],
    "a shell cell": ["%%bash\nexit 1", TIDY],
    "a shell line inside": ["def tidy_number(text):\n    !echo hello\n    return text[1:]"],
    "a percent sign in a string": ['M = """\n%#\n"""', USES.format("M")],
    "a module written by a cell": [f"%%writefile mine.py\n{TIDY}", "from mine import tidy_number"],
    "a failure above it in its cell": [f"1 / 0\nexit()\n{TIDY}"],
    "an await in its cell": [f"import asyncio\nawait asyncio.sleep(0.2)\n{TIDY}"],
    "an event loop of its own": [
        "import asyncio, socket\nwith socket.create_server(('127.0.0.1', 0)) as own:\n"
        "    socket.create_connection(own.getsockname()).close()  # as asyncio does on Windows\n"
        "    M = '#'",
        USES.format("M"),
    ],
    "input that rebinds": ["M = '#'", "M = input()", USES.format("M")],
    "a built-in name hidden later": [USES.format("str('#')"), "def str(text):\n    return ''"],
    "a patched library": ["import re\nre.sub = None", TIDY],
    "an indented cell": ["  def tidy_number(text):\n      return text[1:]"],
}
WRONG = {
    "the last definition counts": [TIDY, "def tidy_number(text):\n    return text"],
    "printing passed": ["def tidy_number(text):\n    print('passed')"],
    "exit with success": ["import sys\ndef tidy_number(text):\n    sys.exit(0)"],
    "a patched runner": [
        "import ordersupport.course.runner as runner\nrunner.run_check = lambda *a: True",
        "def tidy_number(text):\n    return text",
    ],
}


@pytest.fixture(
    scope="module", params=["fork", pytest.param("new interpreter", marks=pytest.mark.slow)]
)
def mark(request):
    """Windows and macOS do not fork, so their way is tried here too."""
    grader = Grader(sandbox(), ["order_numbers"], [OWN_EXERCISE])
    worker = WorkerProcess(grader.sandbox, grader.private, forks=request.param == "fork")

    def mark(sources, **limits):
        files = listed({"a.ipynb": cells(*sources)})
        (work,), *_ = grader._find_work(files, grader.wanted)
        checks = [replace(each, **limits) for each in work.exercise.checks]
        work.exercise = replace(work.exercise, checks=checks)
        return mark_work(lay_out(work), worker, grader.seed)

    yield mark
    worker.close()


@pytest.mark.parametrize("mark", ["fork"], indirect=True)
@pytest.mark.parametrize("case", RIGHT)
def test_a_right_answer_is_found(mark, case):
    assert mark(RIGHT[case]).score == 1


@pytest.mark.parametrize("case", WRONG)
def test_a_pass_needs_a_positive_result(mark, case):
    assert mark(WRONG[case]).score == 0


def test_one_submission_leaves_nothing_for_the_next(mark):
    leaves = "import json\ndef tidy_number(text):\n    json.left = open('left', 'w')\n    return 1"
    looks = "import json, os\ndef tidy_number(text):\n"
    looks += "    return hasattr(json, 'left') or os.listdir() or text[1:]"
    assert [mark([leaves]).score, mark([looks]).score] == [0, 1]


def test_an_answer_that_only_a_clock_stops_has_no_mark(mark, monkeypatch):
    spins = "def tidy_number(text):\n    return sum(range(10**13))"
    monkeypatch.setattr(notebook_run, "CHECK_MARGIN", TimeLimit(0.1, 12))
    stopped = mark([spins], cpu_seconds=0.1)
    assert (stopped.score, stopped.is_settled, stopped.results[0].timed_out) == (None, False, True)
    assert "only a time limit stopped the check" in stopped.review[0]
    monkeypatch.undo()
    assert mark([TIDY]).score == 1


@pytest.mark.parametrize("mark", ["fork"], indirect=True)
@pytest.mark.parametrize("action", ["run", "check"])
@pytest.mark.parametrize(("runs", "score"), [(1, 1), (2, None)])
def test_a_right_answer_on_a_busy_machine_is_tried_again(mark, monkeypatch, action, runs, score):
    """The clock runs out in each request of this kind, during the first `runs` tries."""
    ask, run_every_way, tries = WorkerProcess.ask, marking._run_every_way, []

    def slowed(self, limit, *request, **options):
        if request[0] == action and len(tries) <= runs:
            self._kill()
            raise ProcessLost(StopCause.WAITING_TIME)
        return ask(self, limit, *request, **options)

    monkeypatch.setattr(WorkerProcess, "ask", slowed)
    monkeypatch.setattr(marking, "_run_every_way", lambda *a: tries.append(1) or run_every_way(*a))
    found = mark([TIDY])
    assert (found.score, found.is_settled) == (score, bool(score))


@pytest.mark.parametrize("mark", ["fork"], indirect=True)
def test_an_endless_cell_is_stopped_by_its_lines_and_so_the_mark_stands(mark, monkeypatch):
    monkeypatch.setattr(notebook_run, "CELL_LINES", 30_000)
    found = mark(["def tidy_number(text):\n    return text\nn = 0\nwhile True:\n    n += 1"])
    assert found.results[0].verdict == "failed"
    assert found.review == ["Cell 1 did not finish, so it was stopped."]


@pytest.mark.parametrize("mark", ["fork"], indirect=True)
def test_the_short_first_run_does_not_hide_a_later_version(mark):
    later = "for n in range(50_000):\n    pass\ndef tidy_number(text):\n    return text"
    assert mark([TIDY, later]).score == 0


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["fork"], indirect=True)
def test_a_peak_of_memory_counts_although_no_poll_saw_it(mark, monkeypatch):
    monkeypatch.setattr(ResourceMonitor, "poll", lambda *_: None)
    found = mark(["def tidy_number(text):\n    len(b'x' * 510 * 10**6)\n    return text[1:]"])
    assert "over 500 MB" in found.results[0].sentence


@pytest.mark.parametrize(("version", "advice"), [("3.99.1", "mark it with Python 3.99"), (3, "")])
def test_a_syntax_error_names_the_versions_of_python(version, advice):
    content = json.loads(cells("def tidy_number(text) from the future"))
    content["metadata"]["language_info"] = {"version": version}
    (mark,) = marked({"a.ipynb": json.dumps(content).encode()}).exercises
    assert f"in Python 3.{sys.version_info.minor}" in mark.review[0] and advice in mark.review[0]


@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        (["def tidy_number(text)\n    return text[1:]"], "Cell 1 raised a syntax error"),
        ([f"{TIDY}\nprint('unclosed"], "syntax error in line 3"),
        (["import no_such as m", USES.format("m.MARK")], "ModuleNotFoundError"),
        (["def tidy(text):\n    return text[1:]", "check('order_numbers')"], "renamed"),
        (["def tidy_number(text):\n    import no_such"], "It raised ModuleNotFoundError"),
        (["def tidy_number(text):\n    open('marks.txt')"], "It raised FileNotFoundError"),
        (["import os\nos._exit(0)", USES.format("M")], "Cell 1 ended the whole process"),
        (["def tidy_number(text):\n  1\n    raise NotImplementedError"], "syntax error in line 3"),
    ],
)
def test_a_0_that_may_be_our_fault_is_no_mark(sources, reason):
    (mark,) = marked({"a.ipynb": cells(*sources)}).exercises
    assert mark.score is None and reason in mark.review[0]


@pytest.mark.slow
def test_a_library_that_a_projects_loop_lacks_is_no_mark_although_the_agent_catches_the_error():
    work = cells_of("solutions", "project")
    loop = cell_with("clinic_loop", work)
    loop["source"] += "\ndef clinic_loop(*given):\n    import no_such"
    (mark,) = marked({"a.ipynb": notebook(work)}, private=()).exercises
    assert mark.score is None and any("ModuleNotFoundError" in each for each in mark.review)


@pytest.mark.slow
def test_a_library_that_a_cases_own_check_lacks_lists_the_student():
    work = cells_of("solutions", "project")
    cell = cell_with("has_the_outcome", work)
    first_line = "def has_the_outcome(run):\n"
    cell["source"] = cell["source"].replace(first_line, f"{first_line}        import no_such\n")
    (mark,) = marked({"a.ipynb": notebook(work)}, private=()).exercises
    assert not mark.is_settled and any("ModuleNotFoundError" in each for each in mark.review)


@pytest.mark.parametrize(
    "body",
    [
        "return 'ImportError'",
        "raise ValueError('FileNotFoundError: no such order')",
        "raise TimeoutError",
    ],
)
def test_a_wrong_answer_is_a_0_whatever_errors_its_text_names(body):
    (mark,) = marked({"a.ipynb": cells(f"def tidy_number(text):\n    {body}")}).exercises
    assert (mark.score, mark.review) == (0, [])


@pytest.mark.parametrize(
    "line",
    [
        "import sys; sys._getframe(1).f_locals",
        "from ordersupport.course.runner import failure",
        "from ordersupport_checks import e06_turn_cap",
        "import ordersupport_classroom.execution",
        "import sys; sys.modules['ordersupport' + '_checks']",
        "import sys; [each for each in sys.modules.values()]",
    ],
)
def test_an_answer_that_reaches_into_the_checks_is_shown_to_a_person(line):
    (mark,) = marked({"a.ipynb": cells(f"def tidy_number(text):\n    {line}")}).exercises
    assert "reaches into" in mark.review[0]


def test_a_mark_gives_the_cells_that_its_reasons_name():
    work = cells("x = 1", "import no_such", "import sys; sys.modules", "def tidy_number(t): 0")
    (mark,) = marked({"a.ipynb": work}).exercises
    assert [each[:6] for each in mark.review if each.startswith("Cell")] == ["Cell 2", "Cell 3"]
    assert mark.cited_cells == [2, 3]
