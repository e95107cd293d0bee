"""The classroom's pages have no serious axe-core finding, and need no mouse.

Each is checked whole, light at a laptop's width and dark at a phone's.
"""

import re
import shutil

import pytest
from axe import assert_accessible
from grading_helpers import grade, lab_files, ordersupport, write
from keyboard import tab_to
from marking_server import serving
from messy_class import ORDINARY, RIGHT, Kind, code, write_class, zipped
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LAPTOP, PHONE = 1280, 390
WIDE_TABLE = "\n".join(f"|{'|'.join([cell] * 12)}|" for cell in ("Heading", "-", "unbroken"))
LONG_ANSWER = " ".join(f"reason{number}" for number in range(40)) + f"\n\n{WIDE_TABLE}"
ANSWERS = LONG_ANSWER, f"Well, {LONG_ANSWER}"
UNFOLD = "all => all.forEach(each => each.open = true)"
CONTROLS = ":is(a[href], button, input, textarea, summary, [tabindex='0']):visible"


@pytest.fixture(scope="module")
def marks(browser_found, tmp_path_factory):
    """A class with similar answers, failed checks and doubts."""
    folder = tmp_path_factory.mktemp("class")
    kinds = [Kind(6, [*RIGHT, code(f"why_still_a_cap = {each!r}")]) for each in ANSWERS]
    kinds += [ORDINARY[name] for name in ("no cap", "syntax error", "a PDF")]
    write_class(folder, [("", kind) for kind in kinds])
    (folder / "submissions.zip").rename(folder / "in")
    assert grade(folder).status == 0
    return folder / "out"


@pytest.fixture(scope="module")
def lab_marks(browser_found, tmp_path_factory):
    """Only the lab has a rubric, side files and oral questions."""
    folder = tmp_path_factory.mktemp("lab")
    write(folder / "in", {"ann.zip": zipped(lab_files())})
    assert grade(folder).status == 0
    return folder / "out"


@pytest.fixture
def page(chromium):
    with chromium.new_page() as page:
        yield page


def check(page, is_for_print=False):
    page.locator("details").evaluate_all(UNFOLD)
    for scheme, width in (("light", LAPTOP), ("dark", PHONE)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 700})
        assert_accessible(page)
        assert is_for_print or page.evaluate("document.documentElement.scrollWidth") <= width


def tab_through(page):
    """Every control is reached, and shows its focus."""
    for control in page.locator(CONTROLS).all():
        tab_to(control)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
        page.wait_for_selector("body:not([aria-busy=true])")


def follow(page, words):
    tab_to(page.get_by_role("link", name=words).first)
    press(page, "Enter")


def test_the_class_page_and_the_feedback(page, marks, lab_marks):
    for out, student in ((marks, "10003"), (lab_marks, "ann")):
        for path in (out / "class.html", out / f"feedback/{student}.html"):
            page.goto(path.as_uri())
            check(page)
            tab_through(page)


def test_every_view_of_the_marking_page(page, marks, tmp_path):
    def view(title):
        expect(page.get_by_role("main", name=re.compile(title))).to_be_visible()
        check(page)
        tab_through(page)

    with serving(shutil.copytree(marks, tmp_path / "out")) as address:
        page.goto(address)
        view("Needs a look")
        follow(page, "Student 004")
        view("Student 004")
        press(page, "Escape a")
        expect(page.get_by_role("status")).to_contain_text("Saved")
        follow(page, "History")
        view("History")
        follow(page, "Needs a look")
        check(page)  # with a settled case

        follow(page, "why_still_a_cap")
        press(page, "n c T h i n Enter 1 Enter k c X Escape")
        press(page, "9 Enter")
        expect(page.get_by_role("status")).to_contain_text("from 0 to 2")
        view("Answer 1")  # with a mark, a comment to reuse, a draft and an error
        assert page.locator("footer").bounding_box()["height"] < 110
        table = tab_to(page.get_by_role("group", name="Text with a table"))
        press(page, "ArrowRight")  # which elsewhere goes to the next answer
        expect(table).not_to_have_js_property("scrollLeft", 0)
        press(page, "?")
        expect(page.get_by_role("dialog", name="Keys")).to_be_focused()
        check(page)
        press(page, "Escape l")
        view("why_still_a_cap")

        follow(page, "Similar work")
        view("^Similar work$")
        follow(page, "Compare the first")
        view("side by side")
        follow(page, "Everybody")
        view("Everybody")
        follow(page, "Finish")
        view("Finish")
        press(page, "w")
        expect(page.get_by_role("status")).to_contain_text("Wrote")
        check(page)


def test_the_marking_page_of_the_lab(page, lab_marks, tmp_path):
    with serving(shutil.copytree(lab_marks, tmp_path / "out")) as address:
        page.goto(address)
        for link in ("Everybody", "ann"):
            follow(page, link)
            check(page)
        expect(page.get_by_role("heading", name="Rubric stages")).to_be_visible()


def test_a_paper_and_its_key(page, lab_marks, tmp_path):
    write(tmp_path, {"roster.csv": "ID,Name\nann,Ann"})
    options = "--out", tmp_path, "--seed", 1, "--marks", lab_marks
    assert ordersupport("exam", tmp_path / "roster.csv", *options).status == 0
    for name in ("papers", "keys"):
        (path,) = tmp_path.glob(f"{name}/*.html")
        page.goto(path.as_uri())
        expect(page.get_by_role("heading", name="For a short oral check")).to_be_visible()
        check(page, is_for_print=True)
