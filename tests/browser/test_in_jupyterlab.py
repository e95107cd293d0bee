"""The widgets and pictures, as a student meets them."""

import re

import nbformat
import pytest
from lab import PATIENCE_SECONDS, jupyter_lab
from nbformat.v4 import new_code_cell, new_notebook, new_output
from playwright.sync_api import expect

from ordersupport import Assistant, ScriptedModel, ToolCall, asks, says
from ordersupport.course.workspace import write_workspace
from ordersupport.display import conversation, state_diagram, system_diagram

pytestmark = pytest.mark.browser
expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 4)

AWKWARD = "It costs $5 or $6, \\(x\\) <b>bold</b> 你好"
QUESTION_CELL = """
import time
from pathlib import Path
from ordersupport import ScriptedModel, connect, says
from ordersupport.display import question_widget

def once_released(messages):
    while not Path("release").exists():
        time.sleep(0.05)
    return says("At last.")

question_widget(models={"practice": connect, "slow": lambda: ScriptedModel(once_released)})
"""
PREDICT_CELL = "from ordersupport.display import predict\npredict('price', 'price')"
PRICE_QUESTION = f"""version = 1
[price]
question = '{AWKWARD}?'
options = [{{text = "Five", why = "Too low."}}, {{text = "Six", why = "Just so.", right = true}}]
"""


def save(path, *cells):
    kernel = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(new_notebook(cells=list(cells), metadata={"kernelspec": kernel}), path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    write_workspace(folder)
    (folder / "data/questions").mkdir(exist_ok=True)
    (folder / "data/questions/price.toml").write_text(PRICE_QUESTION, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def lab(browser_found, folder):
    with jupyter_lab(folder) as lab:
        yield lab


def test_the_question_widget(lab, folder):
    save(folder / "ask.ipynb", new_code_cell(QUESTION_CELL))
    page = lab.open("ask.ipynb", height=1400)
    lab.run_all(page)
    form = page.locator(".jp-OutputArea-output")
    question, ask = (
        form.get_by_label("Question", exact=True),
        form.get_by_role("button", name="Ask"),
    )

    question.press("Enter")
    expect(form).to_contain_text("Order 1042 is shipped")
    expect(form.get_by_alt_text(re.compile("tool.call"))).to_be_visible()

    question.fill(f"When will it arrive? {AWKWARD}")
    for key in ("Tab", "Tab", "Enter"):  # past Ask, to Follow up
        page.keyboard.press(key)
    expect(form).to_contain_text(f"asked: When will it arrive? {AWKWARD}")
    expect(form).to_contain_text("Order 1042 is shipped")

    form.get_by_role("button", name="Turn by turn").press("Space")
    expect(form).to_contain_text("Turn 1 of 2")
    form.get_by_role("slider").press("ArrowRight")
    expect(form).to_contain_text("Turn 2 of 2")

    form.get_by_role("button", name="C-200").press("Enter")
    expect(form).to_contain_text("Signed in as C-200")
    expect(form).not_to_contain_text("shipped")
    question.fill("Where is my order 1042?")
    ask.click()
    expect(form).to_contain_text("trace: not_authorized")

    form.get_by_role("button", name="reply cut off").click()
    ask.click()
    expect(form).to_contain_text("Fragment, not an answer")

    question.fill("")
    ask.click()
    expect(form).to_contain_text("The question is empty")

    lab.run_all(page)
    expect(question).to_have_value("Where is my order 1042?")
    form.get_by_role("button", name="slow").click()
    ask.click()
    expect(form).to_contain_text("Turn 1: waiting for the model")
    (folder / "release").touch()
    expect(form).to_contain_text("At last.")
    expect(form).not_to_contain_text("waiting")


def test_a_prediction_by_keyboard(lab, folder):
    save(folder / "predict.ipynb", new_code_cell(PREDICT_CELL))
    page = lab.open("predict.ipynb")
    lab.run_all(page)
    output = page.locator(".jp-OutputArea-output")
    output.get_by_role("button", name="A", exact=True).press("Enter")
    expect(output).to_contain_text("Too low.")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(output).to_contain_text("Just so.")
    expect(output).to_contain_text(AWKWARD)


def test_an_untrusted_notebook_shows_its_pictures_in_a_narrow_window(lab, folder):
    call = ToolCall("a", "refund_policy", {"topic": AWKWARD})
    run = Assistant(ScriptedModel(asks(call), says(AWKWARD))).ask(AWKWARD)
    views = run, conversation(run), state_diagram(run), system_diagram(run)
    bundles = [view._repr_mimebundle_() for view in views]
    # This shows that the sanitiser and MathJax have both been over the page.
    bundles.append({"text/html": "<p id='control' onclick='0'>$x$</p>"})
    outputs = [new_output("display_data", bundle) for bundle in bundles]
    save(folder / "cloned.ipynb", *(new_code_cell(outputs=[output]) for output in outputs))

    page = lab.open("cloned.ipynb", width=560, height=2400, dark=True)
    shown = page.locator(".jp-OutputArea-output")
    expect(shown.last.locator("mjx-container")).to_have_count(1)
    expect(shown.locator("[onclick]")).to_have_count(0)
    expect(shown.locator("mjx-container")).to_have_count(1)
    expect(shown.first).to_contain_text(AWKWARD)
    expect(shown.locator("img[alt]")).to_have_count(3)
    for picture in shown.locator("img").all():
        natural = picture.evaluate(
            "img => img.decode().then(() => img.naturalWidth / img.naturalHeight)"
        )
        box, frame = picture.bounding_box(), picture.locator("..").bounding_box()
        assert frame["x"] + frame["width"] <= 560
        assert box["width"] >= 600  # any smaller and its words could not be read, so it scrolls
        assert box["width"] / box["height"] == pytest.approx(natural, rel=0.02)
