"""The course of docs/course.md, as its student sees it in JupyterLab."""

import pytest
from own_course import edit, write_course
from playwright.sync_api import expect

from ordersupport_classroom.syllabus import load_course, make_workspace

pytestmark = pytest.mark.browser

TITLE = r"<b>$5</b> or $6 | *x* \(a\)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    mine, folder = write_course(tmp_path_factory.mktemp("mine")), tmp_path_factory.mktemp("work")
    edit(mine / "course.toml", '"Tuesday"', f"'{TITLE}'")
    make_workspace(folder, load_course(mine))
    return folder


def test_from_the_contents_to_the_check_of_a_lecturers_own_exercise(lab):
    page = lab.open("contents.ipynb", height=1200)
    page.get_by_role("link", name="Order numbers").click()
    page.wait_for_function("document.querySelector('img[alt=\"A form\"]')?.naturalWidth > 0")
    page.get_by_role("link", name="the exercise").click()
    page.wait_for_function(
        """() => { const open = jupyterapp.shell.currentWidget
        return open.context.path.startsWith('exercises')
            && open.sessionContext.session?.kernel?.status === 'idle' }"""
    )
    lab.run_all(page)
    expect(page.get_by_text("0 of 2 points: not attempted")).to_be_visible()
    expect(page.locator("td strong").last).to_have_text(TITLE)  # formulas are drawn by now
