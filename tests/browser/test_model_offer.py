"""The offer of the built-in model in a real kernel. The download itself is a stand-in."""

import pytest
from lab import save_notebook
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

SLOW_DOWNLOAD = """
import time
from pathlib import Path
from ordersupport.display import model_offer, question_widget
from ordersupport.providers import builtin

def install(report):
    while not Path("finished").exists():
        report(600_000_000, 1_500_000_000)
        time.sleep(0.05)

builtin.install, builtin.is_installed = install, lambda *_: Path("finished").exists()
"""


def test_a_download_shows_progress_can_be_stopped_and_reaches_older_forms(lab, folder):
    cells = SLOW_DOWNLOAD, "model_offer()", "question_widget()", "question_widget()"
    save_notebook(folder / "offer.ipynb", *map(new_code_cell, cells))
    page = lab.open("offer.ipynb", height=1400)
    lab.run_all(page)
    offer, untouched, chosen = (page.locator(".jp-CodeCell").nth(index) for index in (1, 2, 3))
    expect(offer.get_by_text("1.5 GB").filter(visible=True)).to_have_count(1)
    expect(untouched).to_contain_text("Answering: practice")
    chosen.get_by_role("button", name="practice").click()

    offer.get_by_role("button", name="Download the model").click()
    expect(offer).to_contain_text("600 of 1,500 MB")
    offer.get_by_role("button", name="Stop the download").click()
    expect(offer).to_contain_text("Stopped.")

    offer.get_by_role("button", name="Download the model").click()
    expect(offer.get_by_role("progressbar", name="Download")).to_be_visible()
    untouched.get_by_role("button", name="Ask").click()  # the kernel is free meanwhile
    expect(untouched).to_contain_text("Order 1042 is shipped")

    (folder / "finished").touch()
    expect(offer).to_contain_text("Installed")
    expect(offer.get_by_role("button", name="download")).to_have_count(0)
    expect(untouched).to_contain_text("Answering: live: granite")
    expect(untouched.get_by_label("Output limit")).to_be_visible()
    chosen.get_by_role("button", name="Ask").click()
    expect(chosen).to_contain_text("Order 1042 is shipped")
