"""From a graded class to the filled gradebook, by keyboard alone."""

import shutil

import pytest
from grading_helpers import grade, rows_of
from lab import PATIENCE_SECONDS, find_browser
from marking_server import marking_command, serving
from messy_class import ORDINARY, RIGHT, Kind, code, write_class
from playwright.sync_api import sync_playwright

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MARKUP = "<img src=x onerror=alert(1)> <script>alert(1)</script> **It** ![a](/a.png)"
ANSWERS = ["It may alternate.", "It may  alternate.", "To be safe.", "It costs.", MARKUP]
KEYS = {"It may": "2", "To be": "h 0", "It costs": "a", "<img": "a"}


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
        page.wait_for_selector("body:not([aria-busy=true])")
    return page.inner_text("#message")


def type_in(page, key, text):
    press(page, key)
    page.keyboard.type(text)
    return press(page, "Enter")


def keys_for(page):
    text = page.inner_text("#answer .markdown")
    return next(keys for start, keys in KEYS.items() if text.startswith(start))


@pytest.fixture(scope="module")
def graded(browser_found, tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    kinds = [Kind(6, [*RIGHT, code(f"why_still_a_cap = {each!r}")]) for each in ANSWERS]
    write_class(folder, [("", kind) for kind in (*kinds, ORDINARY["a PDF"])])
    (folder / "submissions.zip").rename(folder / "in")
    assert grade(folder).status == 0
    return folder / "out"


@pytest.fixture
def out(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "out")


@pytest.fixture(scope="module")
def chromium(browser_found):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def page(chromium):
    page = chromium.new_page()
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    yield page
    for context in chromium.contexts:
        context.close()


def test_an_evening_of_marking_with_a_server_that_is_killed(out, page):
    troubles, asked = [], []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda said: "Security" in said.text and troubles.append(said.text))
    page.on("request", lambda request: asked.append(request.url))

    with marking_command(out) as (server, address):
        page.goto(address)
        assert "token" not in page.url and "loop.pdf is not a notebook" in page.inner_text("main")
        press(page, "Enter")
        assert "from 0 to 6" in type_in(page, "o", "7")
        assert type_in(page, "Escape o", "3").startswith("Saved")

        press(page, "Enter")
        assert "Synthetic" not in page.inner_text("body")
        press(page, "n")
        assert "Synthetic" in page.inner_text("#authors")
        assert "from 0 to 2" in press(page, "n 3")
        assert "For a half" in press(page, ". 1")
        while keys_for(page) != "a":
            press(page, "ArrowRight")
        type_in(page, "c", "Say 1 more thing")
        assert "1 of 2 with a comment" in type_in(page, "", "1")
        assert press(page, "0 u").startswith("Undone")
        stopped_at = page.inner_text("#answer")

        server.kill()
        server.wait()
        assert "does not answer" in press(page, "2") and page.inner_text("#answer") == stopped_at

    with serving(out) as second_address:
        page.goto(second_address)
        assert page.inner_text("#answer") == stopped_at and "1 of 4" in page.inner_text("nav")
        page.set_viewport_size({"width": 360, "height": 700})
        for _ in range(3):
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert press(page, keys_for(page)).startswith("Saved")
        assert "Every answer is marked" in page.inner_text("main")
        type_in(page, "c", ", please")
        assert "for 2 students" in type_in(page, "", "1,5")

        press(page, "Enter")
        assert "empty → 11.25" in page.inner_text("#changes")
        assert press(page, "w").startswith("Wrote gradebook_filled.csv")

    marks = [row[-1] for row in rows_of(out / "gradebook_filled.csv")[3:]]
    assert marks == ["12", "12", "9.75", "11.25", "11.25", "6"]
    assert "Say 1 more thing, please" in (out / "feedback/10004.html").read_text(encoding="utf-8")
    ours = tuple(each.partition("?")[0] for each in (address, second_address))
    assert not troubles and all(url.startswith(ours) and "png" not in url for url in asked)


def test_a_second_tab_is_told_and_keeps_what_was_typed(out, page):
    with serving(out) as address:
        other = page.context.browser.new_page()
        other.set_default_timeout(PATIENCE_SECONDS * 1000)
        for each in (page, other):
            each.goto(address)
            press(each, "]")
        press(other, "1")
        type_in(page, "c", "My words")
        assert "changed in another tab" in type_in(page, "", "2")
        assert (
            "✓ 1 of 2" in page.inner_text("#answer") and page.input_value("#comment") == "My words"
        )
        assert press(page, "2").startswith("Saved: 2 of 2 with a comment")
