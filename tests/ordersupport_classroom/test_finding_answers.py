"""A right answer keeps its mark however the notebook around it is written."""

import pytest
from grading_helpers import OWN_EXERCISE, TIDY, cells, listed, marked, sandbox

from ordersupport_classroom.batch import Grader
from ordersupport_classroom.execution.lane import Lane
from ordersupport_classroom.execution.marking import mark_work
from ordersupport_classroom.intake.layout import lay_out
from ordersupport_classroom.intake.work import find_work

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


@pytest.fixture(scope="module", params=["fork", "new interpreter"])
def mark(request):
    """Windows and macOS do not fork, so their way is tried here too."""
    grader = Grader(sandbox(), ["order_numbers"], [OWN_EXERCISE])
    lane = Lane(grader.sandbox, grader.private, fork=request.param == "fork")

    def mark(sources):
        files = listed({"a.ipynb": cells(*sources)})
        (work,), _ = find_work(files, list(grader.exercises.values()), grader.wanted)
        return mark_work(lay_out(work), lane, grader.seed)

    yield mark
    lane.close()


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


def test_an_answer_that_cannot_be_interrupted_is_killed(mark):
    (result,) = mark(["def tidy_number(text):\n    return sum(range(10**13))"]).results
    assert result.mistake == "never_ends" and mark([TIDY]).score == 1


@pytest.mark.parametrize(
    ("sources", "reason"),
    [
        (["def tidy_number(text)\n    return text[1:]"], "Cell 1 raised a syntax error"),
        ([f"{TIDY}\nprint('unclosed"], "syntax error in line 3"),
        (["import no_such as m", USES.format("m.MARK")], "ModuleNotFoundError"),
        (["def tidy(text):\n    return text[1:]", "check('order_numbers')"], "renamed"),
    ],
)
def test_a_0_that_may_be_our_fault_is_no_mark(sources, reason):
    (mark,) = marked({"a.ipynb": cells(*sources)}).exercises
    assert mark.score is None and reason in mark.review[0]


def test_an_answer_that_reaches_into_the_checks_is_shown_to_a_person():
    source = "import sys\ndef tidy_number(text):\n    return sys._getframe(1).f_locals['number']"
    (mark,) = marked({"a.ipynb": cells(source)}).exercises
    assert "reaches into" in mark.review[0]
