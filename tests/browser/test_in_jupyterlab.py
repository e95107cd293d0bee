"""The pictures, as a student meets them."""

from io import BytesIO

import pytest
from lab import save_notebook
from matplotlib.figure import Figure
from matplotlib.image import imread
from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

from ordersupport import Assistant, ScriptedModel, ToolCall, asks, says
from ordersupport.display import conversation, figures, state_diagram, system_diagram

pytestmark = pytest.mark.browser

AWKWARD = "It costs $5 or $6, \\(x\\) <b>bold</b> 你好"


def test_an_untrusted_notebook_shows_its_pictures_in_a_narrow_window(lab, folder):
    call = ToolCall("a", "refund_policy", {"topic": AWKWARD})
    run = Assistant(ScriptedModel(asks(call), says(AWKWARD))).ask(AWKWARD)
    views = run, conversation(run), state_diagram(run), system_diagram(run)
    bundles = [view._repr_mimebundle_() for view in views]
    # This shows that the sanitiser and MathJax have both been over the page.
    bundles.append({"text/html": "<p id='control' onclick='0'>$x$</p>"})
    outputs = [new_output("display_data", bundle) for bundle in bundles]
    save_notebook(folder / "cloned.ipynb", *(new_code_cell(outputs=[output]) for output in outputs))

    page = lab.open("cloned.ipynb", width=560, height=2400, dark=True)
    shown = page.locator(".jp-OutputArea-output")
    expect(shown.last.locator("mjx-container")).to_have_count(1)
    expect(shown.locator("[onclick]")).to_have_count(0)
    expect(shown.locator("mjx-container")).to_have_count(1)
    expect(shown.first).to_contain_text(AWKWARD)
    expect(shown.locator("img[alt]")).to_have_count(3)
    timeline, *diagrams = shown.locator("img").all()
    assert timeline.bounding_box()["x"] + timeline.bounding_box()["width"] <= 560
    for picture in diagrams:
        natural = picture.evaluate(
            "img => img.decode().then(() => img.naturalWidth / img.naturalHeight)"
        )
        box, frame = picture.bounding_box(), picture.locator("..").bounding_box()
        assert frame["x"] + frame["width"] <= 560
        assert box["width"] == pytest.approx(frame["width"], abs=1)  # whole, and as large as fits
        assert box["width"] / box["height"] == pytest.approx(natural, rel=0.02)


@pytest.mark.parametrize("dark", [False, True])
def test_each_kind_of_picture_follows_the_theme(lab, folder, dark):
    figure = Figure(figsize=(4, 2))
    figure.subplots().plot([1, 2])
    views = state_diagram(), figures.picture(figure, "A line.")
    outputs = [new_output("display_data", view._repr_mimebundle_()) for view in views]
    save_notebook(folder / f"theme_{dark}.ipynb", new_code_cell(outputs=outputs))

    pictures = lab.open(f"theme_{dark}.ipynb", dark=dark).locator(".jp-OutputArea-output img")
    expect(pictures).to_have_count(2)
    for each in pictures.all():
        brightness = imread(BytesIO(each.screenshot()))[..., :3].mean()
        assert brightness < 0.3 if dark else brightness > 0.7
