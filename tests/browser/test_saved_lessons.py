"""A lesson as a student first opens it, and as they open it again with a new kernel."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from lab import save_notebook
from nbconvert import HTMLExporter
from nbformat.v4 import new_code_cell, new_markdown_cell
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

REFRESH = Path(__file__).resolve().parents[2] / "scripts/refresh_notebooks.py"
AWKWARD = "It costs $5 or $6, \\(x\\) <b>bold</b> 你好"
QUESTIONS = f"""version = 1
[price]
question = '{AWKWARD}?'
options = [{{text = "Five", why = "Too low."}}, {{text = "Six", why = "Just so.", right = true}}]
"""


@pytest.fixture(scope="module")
def refreshed(folder):
    """Two predictions and a form, saved as the course's own lessons are."""
    (folder / "data/questions/price.toml").write_text(QUESTIONS, encoding="utf-8")
    path = folder / "refreshed.ipynb"
    cells = [new_code_cell("from ordersupport.display import predict, question_widget")]
    for number in (1, 2):
        cells += [
            new_code_cell("predict('price', 'price')"),
            new_code_cell(f"print('Result', {number})"),
            new_markdown_cell(f"Reason {number}"),
            new_code_cell(f"print('Detail', {number})"),
            new_markdown_cell(f"Moral {number}\n\n## Section {number}"),
        ]
    save_notebook(path, *cells, new_code_cell("question_widget()"))
    subprocess.run([sys.executable, REFRESH, path, path], check=True)
    return path


@pytest.fixture
def lesson(refreshed, request):
    """A copy, so that each test has its own kernel."""
    return Path(shutil.copy(refreshed, refreshed.with_stem(request.node.name)))


def seen(page, words):
    return page.get_by_text(words).filter(visible=True)


def test_a_prediction_is_not_given_away_until_it_is_answered(lab, lesson):
    page = lab.open(lesson.name)
    expect(seen(page, "Section 2")).to_have_count(1)
    expect(page.locator(".jp-Placeholder-content")).to_have_text([""] * 8)
    for words in ("Result 1", "Reason", "Detail 1", "Moral", "Just so."):
        expect(seen(page, words)).to_have_count(0)

    lab.run_all(page)
    expect(page.get_by_role("button", name="Ask")).to_be_visible()
    expect(seen(page, "Section")).to_have_count(2)
    for words in ("Result 1", "Reason", "Detail 1", "Moral"):
        expect(seen(page, words)).to_have_count(0)

    page.get_by_role("button", name="A", exact=True).first.press("Enter")
    for words in ("Too low.", "Result 1", "Reason 1", "Detail 1", "Moral 1"):
        expect(seen(page, words)).to_have_count(1)
    for words in ("Result 2", "Reason 2"):
        expect(seen(page, words)).to_have_count(0)
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(seen(page, "Just so.")).to_have_count(1)
    expect(seen(page, AWKWARD)).to_have_count(2)


def test_a_restart_hides_only_what_has_not_been_answered(lab, lesson):
    page = lab.open(lesson.name)
    lab.run_all(page)
    expect(page.get_by_role("button", name="Ask")).to_be_visible()
    page.get_by_role("button", name="A", exact=True).first.click()
    expect(seen(page, "Result 1")).to_have_count(1)

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(seen(page, "Decide first")).to_have_count(2)
    expect(seen(page, "Result 1")).to_have_count(1)
    for words in ("Result 2", "Reason 2"):
        expect(seen(page, words)).to_have_count(0)

    page.locator("summary").filter(has_text="Five").last.click()
    for words in ("Result 2", "Reason 2"):
        expect(seen(page, words)).to_have_count(1)


def test_a_static_viewer_shows_the_whole_lesson(lesson):
    notebook = nbformat.read(lesson, as_version=4)
    html, _ = HTMLExporter(template_name="basic").from_notebook_node(notebook)
    assert all(words in html for words in ("Result 1", "<p>Reason 2</p>", "Ask your own"))
    assert "widget-view" not in html


def test_a_saved_lesson_reopens_with_no_error(lab, lesson):
    page = lab.open(lesson.name)
    lab.run_all(page)
    expect(page.get_by_role("button", name="Ask")).to_be_visible()
    expect(seen(page, "Ask your own question")).to_have_count(0)
    lab.command(page, "docmanager:save")

    page = lab.open(lesson.name)  # the same kernel, so the form still works
    page.get_by_role("button", name="Ask").click()
    expect(seen(page, "Order 1042 is shipped")).to_have_count(1)

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(seen(page, "Ask your own question")).to_have_count(1)
    expect(page.get_by_role("button", name="Ask")).to_have_count(0)

    page = lab.open(lesson.name)
    expect(page.get_by_text("Error displaying widget")).to_have_count(3)
    expect(seen(page, "Error displaying widget")).to_have_count(0)
    expect(seen(page, "Run All Above Selected Cell")).to_have_count(1)

    page.locator(".jp-InputPrompt").last.click()  # and the advice is right
    lab.command(page, "notebook:run-all-above")
    lab.command(page, "notebook:run-cell")
    page.get_by_role("button", name="Ask").click()
    expect(seen(page, "Order 1042 is shipped")).to_have_count(1)
