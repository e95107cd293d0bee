"""The lecturer's course of docs/course.md, made from the manual's own text."""

import json
import re

from grading_helpers import ordersupport, write
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ordersupport.storage.folders import COURSE_ROOT

MANUAL = (COURSE_ROOT / "docs/course.md").read_text(encoding="utf-8")
COURSE, CHECKS, SOLUTION = re.findall(r"```(?:toml|python)\n(.*?)```", MANUAL, re.S)
LESSON, EXERCISE = "notebooks/order_numbers.ipynb", "exercises/order_numbers.ipynb"
SOLVED = "solutions/order_numbers.ipynb"
TASK = "Write `tidy_number`, which removes the spaces and the sign that our customers often type."
PROSE = (
    "# Order numbers\n\nAs in [lesson 02](02_single_tool.ipynb).\n\n![A form](pictures/form.svg)"
)
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="30"><circle r="30"/></svg>'


def notebook_of(prose, *code):
    cells = [new_markdown_cell(prose), *(new_code_cell(each.strip()) for each in code)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return json.dumps(new_notebook(cells=cells, metadata={"kernelspec": kernel}))


def write_course(folder):
    """The lesson has a function with the name of the exercise's answer, as ours often do."""
    files = {
        "course.toml": COURSE,
        LESSON: notebook_of(PROSE, "def tidy_number(text):\n    return text", "tidy_number('#1')"),
        "notebooks/pictures/form.svg": PICTURE,
        "exercises/typed.txt": "#1042\n 1043\n",
        "exercises/order_numbers_checks.py": CHECKS,
        SOLVED: notebook_of(TASK, *SOLUTION.split("# %%")),
    }
    ran = ordersupport("release", "--course", write(folder, files))
    assert ran.status == 0, ran.err
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
