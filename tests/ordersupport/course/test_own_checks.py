"""The example in docs/checks.md, run as the manual says."""

import re

import nbclient
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from sample_loops import CAP, plain_loop

from ordersupport.course import check
from ordersupport.storage.folders import COURSE_ROOT

MANUAL = (COURSE_ROOT / "docs" / "checks.md").read_text(encoding="utf-8")
OWN_FILE, NOTEBOOK_CELL = re.findall(r"```python\n(.*?)```", MANUAL, re.S)


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN_FILE, encoding="utf-8")
    return tmp_path / "own.py"


@pytest.mark.slow
def test_a_notebook_beside_the_file_is_checked_and_survives_any_answer(own):
    answers = {
        "return text": "0 of 3 points",
        "while True: pass": "It did not return, so it was stopped.",
        "import asyncio; return asyncio.run(asyncio.sleep(0, text.strip(' #')))": "2 of 3 points",
    }
    call = NOTEBOOK_CELL.splitlines()[-1]
    cells = [NOTEBOOK_CELL, *(f"def tidy_number(text):\n    {body}\n{call}" for body in answers)]
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))
    nbclient.execute(notebook, cwd=str(own.parent), kernel_name="python3")
    for cell, wanted in zip(notebook.cells, ["3 of 3 points", *answers.values()], strict=True):
        assert wanted in cell.outputs[-1].data["text/plain"]


def test_an_own_loop_task_uses_the_courses_generator(own):
    rule = f'{CAP}\n            reason = "turn_cap"\n        elif len(reply.calls) > 1:'
    right = plain_loop(
        f'{CAP}\n            reason = "turn_cap"', f'{rule}\n            reason = "too_many_calls"'
    )
    assert check("order_numbers", own, one_call_loop=right).points == 1
    [result] = check("order_numbers", own, one_call_loop=plain_loop()).results
    assert "should end unfinished (too_many_calls)" in result.sentence


def test_an_extra_check_joins_a_course_exercise(own):
    for edits, passes in (((), True), (('"refusal", ', ""), False)):
        results = check("06_turn_cap", own, no_repeat_loop=plain_loop(*edits)).results
        assert (results[-1].check, results[-1].passed) == ("refusal", passes)


def test_an_unknown_exercise_says_how_to_name_an_own_file():
    with pytest.raises(ValueError, match=r'check\("order_numbers", "own.py"'):
        check("order_numbers", tidy_number=str)
