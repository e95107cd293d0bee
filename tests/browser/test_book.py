"""The whole book and a lecturer's own, as files and in Chromium. One build serves all the tests."""

import json
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote

import pytest
from axe import assert_accessible
from bs4 import BeautifulSoup
from keyboard import tab_to
from lecturers_notebook import MARKUP, write_course
from playwright.sync_api import expect

from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.book.build import build_book
from ordersupport_classroom.syllabus import load_course

pytestmark = [pytest.mark.browser, pytest.mark.slow]

PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
LESSON, OWN = "book/notebooks/02_single_tool.html", "own/notebooks/refunds.html"
OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def root(book):
    return book.parent


@pytest.fixture(scope="module")
def server(root):
    """Serves both books, each under a path."""
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module", autouse=True)
def own_book(root, server):
    course = write_course(root / "course", elsewhere=f"{server}/elsewhere")
    build_book(root / "own", load_course(course))


@pytest.fixture(scope="module")
def pages(root):
    paths = sorted((root / "book").rglob("*.html"))
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}


@pytest.fixture
def visit(chromium, root):
    def visit(name, viewport=LAPTOP, **options):
        page = chromium.new_page(viewport=viewport, **options)
        page.goto(name if name.startswith("http") else f"{root.as_uri()}/{name}")
        return page

    yield visit
    for context in chromium.contexts:
        context.close()


def test_every_page_is_under_1_mb(pages):
    assert len(pages) > 50 and max(path.stat().st_size for path in pages) < 1_000_000


def test_every_link_leads_to_a_file_and_a_place_in_it(pages):
    for path, soup in pages.items():
        for tag in soup.select("[href], [src]"):
            address = tag.get("href") or tag["src"]
            if address.startswith("data:") or (tag.name == "a" and address.startswith("https://")):
                continue
            name, _, anchor = map(unquote, address.partition("#"))
            target = (path.parent / name).resolve() if name else path
            assert target.is_file(), f"{path}: {address}"
            assert not anchor or pages[target].find(id=anchor), f"{path}: {address}"


def test_every_picture_has_its_description_and_every_widget_its_twin(pages, root):
    for path in COURSE_ROOT.glob("notebooks/*.ipynb"):
        saved, main = path.read_text("utf-8"), pages[root / f"book/notebooks/{path.stem}.html"].main
        descriptions = [picture["alt"] for picture in main.select(".output img")]
        assert len(descriptions) == saved.count("<img alt=")
        assert all(len(each) > 30 for each in descriptions)
        assert main.text.count("The controls appear when") == saved.count("need a running kernel")
        assert not re.search(r"running kernel|run the next cells|is interactive|VBox\(", main.text)
        assert not main.select("button, input, select, details[open]")


def test_no_exercise_shows_a_line_that_only_its_solution_has(pages, root):
    def lines_of(path):
        cells = json.loads(path.read_bytes())["cells"]
        return {line.strip() for cell in cells for line in cell["source"] if len(line.strip()) > 40}

    for solution in COURSE_ROOT.glob("solutions/*.ipynb"):
        exercise = COURSE_ROOT / "exercises" / solution.name
        main = pages[root / f"book/exercises/{solution.stem}.html"].main
        shown = {line.strip() for line in main.text.splitlines()}
        secret = lines_of(solution) - lines_of(exercise)
        assert secret and not secret & shown and not main.select(".output")


def test_no_page_asks_another_host_or_scrolls_sideways(visit, root, pages):
    page, requests, errors = visit("book/index.html", PHONE), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))  # as for a refused request
    page.on("pageerror", errors.append)
    for path in [*pages, *(root / "own").rglob("*.html")]:
        if not path.name.endswith(".slides.html"):
            page.goto(path.as_uri())
            page.evaluate(OPEN_ALL)
            assert not page.evaluate(SCROLLS_SIDEWAYS), path
            assert page.evaluate("[...document.images].every(each => each.naturalWidth)"), path
    assert requests and not [url for url in requests if not url.startswith(("file:", "data:"))]
    assert not errors


@pytest.mark.parametrize(("viewport", "theme"), [(PHONE, "dark"), (LAPTOP, "light")])
def test_axe_finds_nothing_serious(visit, viewport, theme):
    for name in [
        "book/index.html",
        "book/search.html?q=token",
        "book/exercises/lab.html",
        LESSON,
        OWN,
    ]:
        page = visit(name, viewport, color_scheme=theme)
        page.evaluate(OPEN_ALL)
        assert not page.evaluate(SCROLLS_SIDEWAYS)
        assert_accessible(page)


@pytest.mark.parametrize("is_served", [False, True])
def test_the_keyboard_alone_searches_and_opens_a_result(visit, server, is_served):
    page = visit(f"{server}/{LESSON}" if is_served else LESSON)
    tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("Stop reasons\n")
    first = page.locator("#_results a").first
    expect(first).to_have_text("stop reason")
    tab_to(first).press("Enter")
    expect(page.locator(":target")).to_contain_text("finish reason")
    expect(page.locator(":target")).to_be_in_viewport()


def test_a_result_quotes_no_answer_and_a_query_stays_text(visit):
    page = visit("own/search.html?q=zeppelin")
    expect(page.locator("#_results li")).to_contain_text(["The words are in a folded part."])
    page.get_by_role("searchbox").fill(MARKUP)
    expect(page.get_by_role("status")).to_contain_text(MARKUP)
    expect(page.locator("#_results li").first).to_be_visible()
    expect(page.locator("main :is(img, b)")).to_have_count(0)


def test_the_keyboard_alone_skips_to_the_text_and_opens_the_answers(visit):
    page = visit(LESSON)
    tab_to(page.get_by_role("link", name="Skip to the text")).press("Enter")
    expect(page.locator("main")).to_be_focused()
    for summary, answer in [
        ("Unfinished: the model asks", "Offering a tool only lets"),
        ("Show what happens", "but the trace has no"),
        ("What does the model know about a tool?", "It knows nothing about the code."),
    ]:
        expect(page.get_by_text(answer)).to_be_hidden()
        tab_to(page.locator("summary", has_text=summary).first).press("Enter")
        expect(page.get_by_text(answer)).to_be_visible()


def test_on_a_phone_a_drawing_stays_legible_and_scrolls_by_keyboard_or_fits(visit):
    page = visit(LESSON, PHONE)
    box = page.locator(".picture:has([alt^='Sequence diagram'])")
    assert box.locator("img").bounding_box()["width"] >= 640
    tab_to(box).press("ArrowRight")
    expect(box).not_to_have_js_property("scrollLeft", 0)
    tab_to(box.locator("+ button")).press("Enter")
    assert box.locator("img").bounding_box()["width"] < PHONE["width"]


def test_on_a_phone_a_plot_opens_whole_and_can_be_enlarged(visit):
    page = visit(OWN, PHONE)
    box = page.locator(".output .picture").first
    assert box.locator("img").bounding_box()["width"] < PHONE["width"]
    tab_to(box.locator("+ button")).press("Enter")
    assert box.locator("img").bounding_box()["width"] == 600
    expect(visit(OWN).get_by_role("button", name="Enlarge")).to_have_count(0)


def test_the_rows_of_a_formula_line_up_at_their_signs(visit):
    cells = visit(OWN).locator("mtd")
    left = [cells.nth(at).locator("mi").last.bounding_box() for at in (0, 2)]
    signs = [cells.nth(at).locator("mo").first.bounding_box()["x"] for at in (1, 3)]
    assert signs[0] == pytest.approx(signs[1], abs=1)
    assert all(0 < signs[0] - each["x"] - each["width"] < 8 for each in left)


def test_print_keeps_a_result_and_a_short_table_on_one_page(visit):
    page = visit("book/notebooks/03_multiple_tools.html")
    page.emulate_media(media="print")
    for each in (".output:has(img)", "table"):
        expect(page.locator(each).first).to_have_css("break-inside", "avoid")
    page.goto(page.url.replace("03_multiple_tools", "glossary"))
    expect(page.locator("table:has(tr:nth-child(20))").first).to_have_css("break-inside", "auto")


def test_print_opens_the_lesson_but_not_a_predictions_options(visit):
    page = visit(LESSON, color_scheme="dark")
    page.evaluate("""() => addEventListener("beforeprint", () => {
        window.printed = document.querySelector("main").innerText;
    })""")
    page.pdf()
    printed = page.evaluate("printed")
    assert "but the trace has no" in printed and "It knows nothing about the code." in printed
    assert "Offering a tool only lets" not in printed
    expect(page.locator("details[open]")).to_have_count(0)
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.get_by_role("search")).to_be_hidden()
