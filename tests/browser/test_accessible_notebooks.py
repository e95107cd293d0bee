"""What we put in a notebook has no serious axe-core finding, and needs no mouse.

Only cells' outputs are checked. The menus, tool bars and editors around them are JupyterLab's own.
"""

import re
from pathlib import Path
from threading import Event

import nbformat
import pytest
from axe import assert_accessible
from keyboard import tab_to
from lab import save_notebook
from mock_server import down_url, ok, serving, streamed
from nbformat.v4 import new_code_cell, new_markdown_cell
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LESSONS = sorted((Path(__file__).resolve().parents[2] / "notebooks").glob("*.ipynb"))
OUTPUTS = ".jp-OutputArea-output"
# ipywidgets draws a slider's handle, and has no way to label it. Ours has a labelled box under it.
SLIDER_HANDLE = ".noUi-handle"
THEMES = {"light": "JupyterLab Light", "dark": "JupyterLab Dark"}
PHONE = 390
STICKING_OUT = """outputs => outputs.flatMap(output => [output, ...output.querySelectorAll("*")]
    .filter(each => each.matches(".jp-OutputArea-output, .jupyter-widgets:not(button)"))
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText))"""

QUESTION = "from ordersupport.display import question_widget\nquestion_widget()"
APPROVAL = """
from ordersupport import ScriptedModel, ToolCall, asks, says
from ordersupport.display.approving import approval_widget

cancel = asks(ToolCall("", "cancel_order", {"orderId": "1043"})), says("Over.")
approval_widget(ScriptedModel(*cancel, *cancel), "Cancel order 1043.", seconds=250)
"""
RETURNS = """
from ordersupport import lesson_model
from ordersupport.display import returns_widget

returns_widget(lesson_model("19_long_tasks", max_output_tokens=120))
"""
OTHER_WIDGETS = """
from ordersupport.display import model_offer, predict
from ordersupport.display.threshold import threshold_slider
from ordersupport.shop.help_centre import HelpCentre
from ordersupport.shop.relevance import scored_questions

slider = threshold_slider(scored_questions(HelpCentre.load()), threshold=1.55)
display(model_offer(), slider, predict("colour", "colour"))
"""
PREDICTION = """version = 1
[colour]
question = "Which colour?"
options = [{text = "Red", why = "Too warm."}, {text = "Blue", why = "Just so.", right = true}]
"""
FEEDBACK = """
from ordersupport import completed
from ordersupport.course import check

def unpaired_calls(messages):
    answered = [each.call_id for each in messages]
    print(answered)
    return [call.id for each in messages for call in each.calls if call.id not in answered]

def study_loop(model, toolbox, messages, limits):
    reply = model.reply(messages, toolbox.specs)
    return completed(reply.text or reply.calls[5].name)

display(check("03_multiple_tools", unpaired_calls=unpaired_calls))
check("lab", study_loop=study_loop)
"""


@pytest.fixture(scope="module")
def page(served, folder):
    """One notebook with every live widget, in a phone's width."""
    (folder / "data/questions/colour.toml").write_text(PREDICTION, encoding="utf-8")
    cells = map(new_code_cell, (QUESTION, APPROVAL, RETURNS, FEEDBACK, OTHER_WIDGETS))
    save_notebook(folder / "widgets.ipynb", *cells, new_markdown_cell("The explanation."))
    page = served.open("widgets.ipynb", width=PHONE, height=1500)
    served.run_all(page)
    expect(page.get_by_role("button", name="A", exact=True)).to_be_visible()
    return page


def set_theme(lab, page, name):
    if page.get_attribute("body", "data-jp-theme-name") != name:
        lab.command(page, "apputils:change-theme", theme=name)
        page.wait_for_selector(f"body[data-jp-theme-name='{name}']", state="attached")
        page.wait_for_selector("#jupyterlab-splash", state="detached")


class Cell:
    """A cell's outputs, with the keyboard's focus just before them."""

    def __init__(self, lab, page, number):
        self.lab, self.page = lab, page
        self.selector = f".jp-Cell[data-windowed-list-index='{number}'] {OUTPUTS}"
        self.cell = page.locator(".jp-Cell").nth(number)
        self.shown = self.cell.locator(".jp-OutputArea")
        self.cell.focus()

    def press(self, name, key="Tab"):
        tab_to(self.shown.get_by_role("button", name=name, exact=True), key).press("Enter")

    def type(self, label, text, key="Tab"):
        tab_to(self.shown.get_by_label(label, exact=True), key).press("ControlOrMeta+a")
        self.page.keyboard.type(text)

    def announces(self, words):
        expect(self.shown.get_by_role("alert").filter(has_text=words)).to_be_visible()

    def check(self):
        """In both themes, beginning with the one on show."""
        now = self.page.get_attribute("body", "data-jp-theme-name")
        for theme in sorted(THEMES.values(), key=lambda each: each != now):
            set_theme(self.lab, self.page, theme)
            assert_accessible(self.page, self.selector, leave_out=[SLIDER_HANDLE])
        assert self.page.locator(self.selector).evaluate_all(STICKING_OUT) == []


def test_the_question_form_in_each_state(served, page):
    form = Cell(served, page, 0)
    form.check()

    form.press("Ask")
    form.announces("Order 1042 is shipped")
    form.check()
    for view in ("States", "Sequence"):
        form.press(view)
        expect(form.shown.get_by_role("button", name=f"Selected: {view}")).to_be_visible()
    form.press("Turn by turn", "Shift+Tab")
    form.press("2")
    form.announces("Turn 2 of 2")
    form.check()

    answer, release = streamed("ollama", ok("ollama", "It is on its way to you now.")), Event()
    answer["chunks"].insert(4, release)
    with serving(answer) as server:
        form.press("live: ollama", "Shift+Tab")
        form.type("Server", server.url)
        form.press("Ask", "Shift+Tab")
        form.announces("Turn 1: waiting for the model")
        expect(form.shown).to_contain_text("not yet an answer")
        form.check()
        form.press("Stop")
        form.announces("unfinished (cancelled)")
        release.set()

    form.type("Server", down_url())
    page.keyboard.press("Tab")
    form.press("Ask", "Shift+Tab")
    form.announces("Cannot reach")
    form.check()

    form.press("New conversation")
    form.announces("This is a new conversation")


def test_an_approval(served, page):
    form = Cell(served, page, 1)
    for decision, outcome in (("Deny", "Denied"), ("Approve", "Approved")):
        form.press("Send", "Tab" if decision == "Deny" else "Shift+Tab")
        form.announces(re.compile(r"asks to run this for C-100:\s*cancel_order"))
        form.announces("Waiting for your decision")
        if decision == "Deny":
            form.check()
        form.press(decision)
        form.announces(re.compile(f"asked to run.*{outcome}", re.DOTALL))
        form.announces("Over.")
        page.keyboard.press("Tab")  # its button has gone, but the keyboard keeps its place
        expect(form.shown.get_by_role("group", name="Table")).to_be_focused()
    form.check()


def test_the_returns_form(served, page):
    form = Cell(served, page, 2)
    form.press("C-200")
    form.announces("Signed in as C-200")
    request = "Please swap my shirt for a medium, and refund the running shoes."
    form.type("Question", request, "Shift+Tab")
    page.keyboard.press("Enter")
    form.announces("I have exchanged your linen shirt")
    form.check()


def test_the_feedback_of_a_check(served, page):
    feedback = Cell(served, page, 3)
    tab_to(feedback.shown.get_by_text("Hint 1 of 2").first).press("Enter")
    expect(feedback.shown.get_by_text("Hint 2 of 2").first).to_be_visible()
    feedback.shown.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    feedback.check()


def test_the_other_widgets(served, page):
    widgets = Cell(served, page, 4)
    tab_to(widgets.shown.get_by_role("button", name="Download the model"))
    tab_to(widgets.shown.get_by_role("slider")).press("ArrowRight")
    expect(widgets.shown.get_by_label("Threshold", exact=True)).to_have_value("1.6")
    widgets.type("Threshold", "1.8\n")
    expect(widgets.shown.get_by_role("alert").get_by_alt_text("At 1.80")).to_be_visible()
    widgets.press("A")
    widgets.announces("Too warm.")
    widgets.check()


def test_the_saved_outputs_of_every_lesson_before_it_is_trusted(served, folder):
    cells = [cell for path in LESSONS for cell in nbformat.read(path, 4).cells]
    outputs = [each for cell in cells for each in cell.get("outputs", [])]
    shown = [each for each in outputs if each.get("data", {}).get("text/html")]
    cells = (new_code_cell(outputs=shown[at : at + 20]) for at in range(0, len(shown), 20))
    save_notebook(folder / "saved.ipynb", *cells)  # JupyterLab cuts a long list of outputs
    page = served.open("saved.ipynb", width=PHONE)
    expect(page.locator(OUTPUTS)).to_have_count(len(shown))
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    for theme in THEMES.values():
        set_theme(served, page, theme)
        assert_accessible(page, OUTPUTS)
    assert page.locator(OUTPUTS).evaluate_all(STICKING_OUT) == []
