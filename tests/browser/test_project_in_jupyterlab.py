"""Talking to the worked project with no model, by real clicks."""

from pathlib import Path

import nbformat
import pytest
from lab import save_notebook
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SOLUTION = Path(__file__).resolve().parents[2] / "solutions/project.ipynb"


def test_deny_approve_repeat_and_a_question_that_no_case_asks(lab, folder):
    code = [cell for cell in nbformat.read(SOLUTION, 4).cells if cell.cell_type == "code"]
    last = next(index for index, cell in enumerate(code) if "project_widget(" in cell.source)
    needed = [cell for cell in code[: last + 1] if not cell.source.startswith("check(")]
    save_notebook(folder / "talk.ipynb", *needed)
    page = lab.open("talk.ipynb")
    lab.run_all(page)
    form = page.locator(".jp-OutputArea-output:has(.widget-text)")

    def press(name):
        form.get_by_role("button", name=name, exact=True).click()

    expect(form).to_contain_text("Answering: scripted")
    press("Ask")
    expect(form).to_contain_text("Give Moss a place on Tuesday.")
    press("Deny")
    expect(form).to_contain_text("A nurse did not approve this")
    expect(form).to_contain_text("Your data has not changed")

    press("Ask")
    expect(form.get_by_role("button", name="Approve")).to_be_enabled()
    press("Approve")
    expect(form).to_contain_text("Booked: Moss on Tuesday.")
    expect(form.get_by_role("row").filter(has_text="['places']['tuesday']")).to_contain_text("10")

    press("New conversation")
    expect(form).to_contain_text("This is a new conversation")
    press("Ask")  # a repeat, about which nobody is asked
    expect(form).to_contain_text("Booked: Moss on Tuesday.")
    expect(form.get_by_role("button", name="Approve")).to_have_count(0)

    form.get_by_label("Question", exact=True).fill("Do you treat horses?")
    press("Ask")
    expect(form).to_contain_text("No answer. The script knows only the questions of your cases")
