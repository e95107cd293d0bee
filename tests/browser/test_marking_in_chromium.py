"""From a graded class to the filled gradebook, by keyboard alone."""

import shutil

import pytest
from grading_helpers import grade, rows_of
from lab import PATIENCE_SECONDS
from marking_server import decided, marking_command, serving
from messy_class import ORDINARY, RIGHT, Kind, code, write_class
from playwright.sync_api import expect
from saved_classes import QUESTION, passed
from saved_classes import graded as with_results

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MARKUP = "<img src=x onerror=alert(1)> <script>alert(1)</script> **It** ![a](/a.png)"
ANSWERS = ["It may alternate.", "It may  alternate.", "To be safe.", "It costs.", MARKUP]
KEYS = {"It may": "2 Enter", "To be": "0 . 5 Enter", "It costs": "a", "<img": "a"}
MARK, COMMENT = f"06_turn_cap: {QUESTION}", f"comment on 06_turn_cap: {QUESTION}"
NAMES = ["Díaz, José", "Adams, Alice", "Møller, Łukasz", "O’Brien, Zoë", "Müller, Åse", "李, 明"]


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


@pytest.fixture
def page(chromium):
    context = chromium.new_context()
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    yield context.new_page()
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
        assert "from 0 to 2" in press(page, "n 3 Enter")
        press(page, "Backspace Escape")
        while keys_for(page) != "a":
            press(page, "ArrowRight")
        type_in(page, "c", "Say 1 more thing")
        assert "1 of 2 with a comment" in type_in(page, "", "1")
        assert press(page, "0 Enter u").startswith("Undone")
        stopped_at = page.inner_text("#answer")

        server.kill()
        server.wait()
        assert "does not answer" in press(page, "j") and page.inner_text("#answer") == stopped_at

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

        press(page, "] Enter")
        assert "The published solution" in page.inner_text(".sides")
        type_in(page, "] /", "10003")
        press(page, "h")
        assert "set to 0.5" in page.inner_text("#history")
        press(page, "]")
        assert "7.5 of 8, as 11.25" in page.inner_text("#changes")
        assert press(page, "w").startswith("Wrote gradebook_filled.csv")
        assert "7.5 of 8, as 11.25" in page.inner_text("#written")

    marks = [row[-1] for row in rows_of(out / "gradebook_filled.csv")[3:]]
    assert marks == ["12", "12", "9.75", "11.25", "11.25", "6"]
    assert "Say 1 more thing, please" in (out / "feedback/10004.html").read_text(encoding="utf-8")
    ours = tuple(each.partition("?")[0] for each in (address, second_address))
    assert not troubles and all(url.startswith(ours) and "png" not in url for url in asked)


@pytest.fixture(scope="module")
def saved_class(tmp_path_factory):
    """Three different answers, and six more students who handed in nothing."""
    folder = tmp_path_factory.mktemp("saved")
    results = {id_: passed(f"Answer {id_}.") for id_ in "123"}
    return with_results(folder, results, absent=NAMES)


@pytest.fixture
def small(saved_class, tmp_path):
    return shutil.copytree(saved_class, tmp_path / "small")


@pytest.fixture
def address(small, page):
    """The page is open at the first answer."""
    with serving(small) as address:
        page.goto(address)
        press(page, "]")
        yield address


def another_tab(page, url):
    other = page.context.new_page()
    other.goto(url)
    return other


def draft(page, key, text):
    press(page, key)
    page.keyboard.type(text)
    expect(page.locator("#typed")).to_have_text("Draft kept, not saved yet")


@pytest.mark.parametrize("keys", ["1 . 5", "1 , 5", "m 1 . 5 0"])
def test_a_decimal_is_one_mark_for_one_answer(small, page, address, keys):
    assert not press(page, keys) and not decided(small, MARK)
    assert press(page, "Enter").startswith("Saved: 1.5 of 2")
    assert list(decided(small, MARK).values()) == ["1.5"] and "draft" not in page.inner_text("nav")


def test_half_of_a_number_that_was_typed_too_early_is_no_mark(small, page, address):
    held = []
    page.route("**/?names=0", lambda route: held.append(route), times=1)
    press(page, "2")
    with page.expect_request("**/?names=0"):
        page.keyboard.press("Enter")
    page.keyboard.press("1")
    held[0].continue_()
    assert "Saved: 2 of 2" in press(page, "Shift") and "Press Esc" in page.inner_text("#message")
    assert "ignored" in press(page, ". 5 Enter")
    press(page, "1 Enter")
    assert sorted(decided(small, MARK).values()) == ["1", "2"]


def test_back_during_a_save_goes_back(small, page, address):
    held = []
    page.route("**/?names=0", lambda route: held.append(route), times=1)
    press(page, "2")
    with page.expect_request("**/?names=0"):
        page.keyboard.press("Enter")
    page.go_back()
    held[0].continue_()
    expect(page.locator("h1")).to_have_text("Nobody needs a look")
    assert page.url.endswith("/look") and list(decided(small, MARK).values()) == ["2"]


@pytest.mark.parametrize("ending", ["Enter", "Escape a", "Escape s"])
def test_an_adjustment_and_a_comment_are_both_saved(small, page, address, ending):
    type_in(page, "] /", "student2")
    draft(page, "d", "-1,5")
    draft(page, "Escape c", "Late")
    assert press(page, ending).startswith("Saved")
    assert (decided(small, "adjustment"), decided(small, "comment")) == (
        {"2": "-1.5"},
        {"2": "Late"},
    )
    assert not page.locator(".unsaved, #drafts").count()


def test_typed_text_survives_back_a_link_and_a_reload(small, page, address):
    press(page, "c")
    page.keyboard.type("My words")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Nobody needs a look")
    press(page, "] ] ]")
    assert "My words" in page.inner_text("#unsaved") and not decided(small, COMMENT)
    page.get_by_text("Open its page").press("Enter")
    expect(page.locator("#comment")).to_have_value("My words")
    page.reload()
    expect(page.locator("#comment")).to_have_value("My words")
    assert "with a comment" in press(page, "2 Enter") and "draft" not in page.inner_text("nav")


def test_two_tabs_each_keep_what_was_typed(small, page, address):
    draft(page, "c", "Both")
    other = another_tab(page, page.url)
    draft(other, "c", " and theirs")
    draft(page, "", " and mine")
    press(page, "Escape n")
    assert "Both and theirs" in page.inner_text("#drafts")
    assert press(other, "Enter 1 Enter").startswith("Saved")
    assert "changed in another tab" in press(page, "2 Enter")
    assert "✓ 1 of 2" in page.inner_text("#answer")
    assert page.input_value("#comment") == "Both and mine"
    assert press(page, "m Enter").startswith("Saved: 2 of 2 with a comment")


def test_a_row_of_the_comment_list_keeps_its_text(small, page, address):
    for text in ("First", "Second"):
        type_in(page, "c", text)
        press(page, "1 Enter")
    press(page, "l")
    page.get_by_label("Comment 2", exact=True).fill("Second, edited")
    type_in(page, "Escape c", ", edited")
    assert press(page, "Enter").startswith("Saved")
    assert page.input_value("textarea.unsaved") == "Second, edited"

    other = another_tab(page, page.url)
    other.locator("textarea", has_text="Second").fill("Theirs")
    assert press(other, "Enter Enter").startswith("Saved")
    page.locator("textarea", has_text="Second").fill("Mine")
    assert "changed in another tab" in press(page, "Enter Enter")
    assert "Mine" in page.inner_text("#drafts")


def test_typed_text_survives_a_server_that_is_killed(small, page):
    with marking_command(small) as (server, address):
        page.goto(address)
        draft(page, "] c", "Before")
        server.kill()
        server.wait()
    page.keyboard.type(" and after")
    expect(page.get_by_role("alert")).to_have_text("What you typed is only in this tab")
    page.evaluate("history.back()")
    expect(page.locator("#message")).to_contain_text("does not answer")
    assert "/question/" in page.url
    with serving(small) as address:
        other = another_tab(page, address)
        assert other.input_value("#comment").startswith("Before")
        expect(page.locator("#typed")).to_have_text("Draft kept, not saved yet")
        other.reload()
        expect(other.locator("#comment")).to_have_value("Before and after")


def test_everybody_is_found_and_can_be_given_a_mark(small, page, address):
    press(page, "] /")
    queries = ["jose DIAZ", "Alice Adams", "lukasz moller", "zoe obrien", "Aase Mueller", "明 李"]
    for query, name in [
        *zip(queries, NAMES, strict=True),
        ("O'Brien", NAMES[3]),
        ("Ádams", NAMES[1]),
    ]:
        page.fill("#find", query)
        assert page.locator("#found tbody tr:visible a").all_inner_texts() == [name]
    press(page, "Enter")
    assert "Adams, Alice" in type_in(page, "o", "4.5")
    assert list(decided(small, "override").values()) == ["4.5"]


def test_decisions_that_no_longer_fit_come_back(tmp_path, page):
    out = with_results(tmp_path, {"1": passed("First try.")})
    with serving(out) as address:
        page.goto(address)
        type_in(page, "] ] /", "student1")
        type_in(page, "o", "6")
        press(page, "[ 0 Enter Enter Enter")
        assert "override of 6 out of 6 does not include" in page.inner_text("#reasons")
        type_in(page, "o", "7")

        with_results(tmp_path, {"1": passed("Second try.")})
        press(page, "] Enter")
        assert "earlier answer, which had 0 of 2" in page.inner_text("#answer")
        press(page, "2 Enter Enter Enter")
        assert "override 7" in page.inner_text("#older")
        assert "Wrote" in press(page, "r Enter w") and "8 of 8" in page.inner_text("#written")

        assert "Files are up to date" in page.inner_text("nav")
        (out / "gradebook_filled.csv").unlink()
        page.reload()
        assert "Files are out of date" in page.inner_text("nav")


def test_a_printed_history_has_no_controls(small, page, address):
    type_in(page, "] /", "student1")
    press(page, "h")
    page.emulate_media(media="print")
    assert page.is_visible("#history") and not page.locator("nav:visible, button:visible").count()


def test_single_keys_can_be_turned_off(page, address):
    press(page, "?")
    page.get_by_label("Use single keys").press("Space")
    before = page.url
    press(page, "Escape j")
    assert page.url == before
