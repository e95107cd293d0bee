"""The course's own decks, opened as files."""

import json
import re

import pytest
from axe import assert_accessible
from bs4 import BeautifulSoup
from keyboard import tab_to
from playwright.sync_api import expect

from ordersupport.display.quiz import read_questions
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.book.decks import deck_of
from ordersupport_classroom.book.pages import read_page

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LESSONS = sorted(path.stem for path in (COURSE_ROOT / "notebooks").glob("[0-9]*.ipynb"))
LESSON = "01_no_tool_reply"
# In pixels. A drawing's smallest text is the numbers on its axes, and its footnote.
SMALLEST_TEXT, SMALLEST_IN_A_DRAWING = 16, 13.5
MEASURE = """slide => {
  const area = slide.querySelector(".area"), content = area.firstElementChild;
  const scale = content.getBoundingClientRect().width / content.offsetWidth;
  const edge = area.getBoundingClientRect();
  const boxes = [], text = [99], drawn = [99];
  const walker = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
    text.push(parseFloat(getComputedStyle(node.parentElement).fontSize) * scale);
    const range = new Range();
    range.selectNode(node);
    boxes.push(range.getBoundingClientRect());
  }
  for (const image of content.querySelectorAll("img")) {
    const svg = atob(image.src.split(",")[1]), box = image.getBoundingClientRect();
    const [, width, height] = svg.match(/viewBox="0 0 ([\\d.]+) ([\\d.]+)/);
    const zoom = Math.min(box.width / width, box.height / height); // a timeline only gets wider
    for (const m of svg.matchAll(/font(?:-size)?(?:="|: ?)([\\d.]+)/g)) drawn.push(m[1] * zoom);
    boxes.push(box);
  }
  const past = (box) => Math.max(
    edge.left - box.left, edge.top - box.top, box.right - edge.right, box.bottom - edge.bottom);
  return {
    id: slide.id, overflow: Math.max(0, ...boxes.map(past)),
    text: Math.min(...text), drawn: Math.min(...drawn),
  };
}"""
MEASURE_EACH = f"""() => [...document.querySelectorAll(".slide")].map((slide) => {{
  const measured = ({MEASURE})(slide);
  document.getElementById("next").click();
  return measured;
}})"""


@pytest.fixture
def open_deck(chromium, book):
    problems, contexts = [], []

    def open_deck(name=LESSON, slide="", **options):
        contexts.append(chromium.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
        page.goto(file_of(book, name).as_uri() + slide)
        return page

    yield open_deck
    for context in contexts:
        context.close()
    assert not problems


def file_of(book, name):
    return book / "notebooks" / f"{name}.slides.html"


def expect_slide(page, name):
    expect(page.locator(".slide:visible")).to_have_id(name)
    assert page.evaluate("location.hash") == f"#{name}"


@pytest.mark.parametrize("name", LESSONS)
def test_each_deck_is_short_and_has_its_lessons_predictions_and_labels(book, name):
    deck = BeautifulSoup(file_of(book, name).read_bytes(), "html.parser")
    assert 8 <= len(deck.select(".slide:not(.answer)")) <= 15
    assert deck.select(".opening .aims") and deck.select(".closing:last-child li")
    assert f'href="{name}.slides.html"' in (book / f"notebooks/{name}.html").read_text("utf-8")

    cells = json.loads((COURSE_ROOT / f"notebooks/{name}.ipynb").read_bytes())["cells"]
    asked = re.findall(r'predict\("\w+", "(\w+)"\)', "".join(s for c in cells for s in c["source"]))
    for key, answer in zip(asked, deck.select(".question + .answer"), strict=True):
        question = read_questions(name)[key]
        [right] = [option for option in question.options if option.right]
        assert answer.select_one(".asked").get_text() == question.question
        assert answer.select_one(".right p").get_text() == right.why.replace("`", "")

    def labels(texts):
        return set(re.findall(r"(?:recorded|scripted|practice): [\w-]+", " ".join(texts)))

    tagged = [
        c for c in cells if {"slide-output", "slide-plain"} & {*c["metadata"].get("tags", [])}
    ]
    saved = [o.get("text") or o["data"].get("text/plain", "") for c in tagged for o in c["outputs"]]
    on_slides = [each.get_text(" ") for each in deck.select(".content")]
    on_slides += [image["alt"] for image in deck.select(".content img")]
    assert labels(map("".join, saved)) <= labels(on_slides)


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (1024, 768)])
def test_every_slide_fits_the_screen_in_type_that_a_room_can_read(open_deck, book, width, height):
    page, poor = open_deck(viewport={"width": width, "height": height}), []
    for name in LESSONS:
        page.goto(file_of(book, name).as_uri())
        for slide in page.evaluate(MEASURE_EACH):
            is_readable = slide["text"] >= SMALLEST_TEXT and slide["drawn"] >= SMALLEST_IN_A_DRAWING
            if slide["overflow"] > 1 or not is_readable:
                poor.append((name, slide))
    assert not poor


def test_keys_move_through_the_slides_and_one_key_shows_an_answer(open_deck):
    page = open_deck(slide="#4")
    expect(page.locator(".current")).not_to_contain_text("Correct")
    page.keyboard.press("Space")
    expect(page.locator(".current .right")).to_be_visible()
    page.reload()
    expect_slide(page, "4-answer")
    last = page.locator(".slide").last.get_attribute("id")
    steps = [
        *(("ArrowRight", "5"), ("PageDown", "6"), ("Shift+Space", "5"), ("PageUp", "4-answer")),
        *(("End", last), ("ArrowDown", last), ("Home", "1"), ("ArrowLeft", "1")),
    ]
    for key, name in steps:
        page.keyboard.press(key)
        expect_slide(page, name)
    page.evaluate("location.hash = 3")
    expect_slide(page, "3")
    expect_slide(open_deck(slide="#no-such-slide"), "1")


def test_the_buttons_work_with_a_mouse_and_with_the_keyboard(open_deck):
    page = open_deck(slide="#3")
    page.get_by_label("Previous slide").click()
    page.keyboard.press("Space")  # goes on, and does not press that button again
    expect_slide(page, "3")
    tab_to(page.get_by_label("Previous slide"))
    page.keyboard.press("Space")
    expect_slide(page, "2")
    page.get_by_role("button", name="Full screen").click()
    expect(page.locator("html:fullscreen")).to_be_attached()
    page.keyboard.press("f")
    expect(page.locator("html:fullscreen")).to_have_count(0)


def test_a_phone_shows_whole_slides_and_turns_them_with_a_swipe(open_deck):
    page = open_deck(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    screen = page.context.new_cdp_session(page)
    for kind, places in [("touchStart", [300]), ("touchMove", [100]), ("touchEnd", [])]:
        points = [{"x": x, "y": 400} for x in places]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect_slide(page, "2")
    page.keyboard.press("Home")
    assert max(slide["overflow"] for slide in page.evaluate(MEASURE_EACH)) <= 1


def test_a_second_window_has_the_notes_and_keeps_in_step(open_deck):
    room = open_deck()
    speaker = room.context.new_page()
    speaker.goto(room.url)
    speaker.keyboard.press("n")
    speaker.keyboard.press("ArrowRight")
    expect_slide(room, "2")
    expect(speaker.locator(".current .notes")).to_be_visible()
    expect(room.locator(".current .notes")).to_be_hidden()


def test_a_slide_that_is_far_too_long_scrolls(open_deck, book, request):
    cell = {"cell_type": "code", "source": "x = 1\n" * 200, "metadata": {"tags": ["slide"]}}
    lesson = read_page("long.ipynb", "notebooks/long.html", json.dumps({"cells": [cell]}).encode())
    file_of(book, "long").write_bytes(deck_of(lesson, "notebooks/long.slides.html", "A course"))
    request.addfinalizer(file_of(book, "long").unlink)  # other tests read the whole book
    page = open_deck("long", "#2")
    area = page.locator(".current .area")
    assert page.locator(".current").evaluate(MEASURE)["text"] >= 10
    tab_to(area)
    page.keyboard.press("PageDown")
    expect(area).not_to_have_js_property("scrollTop", 0)
    assert_accessible(page)


def test_printing_puts_each_slide_on_one_page(open_deck):
    page = open_deck(slide="#3", viewport={"width": 800, "height": 900})
    page.evaluate(
        f"""addEventListener("beforeprint", () => {{
          window.printed = [...document.querySelectorAll(".slide")].map({MEASURE});
        }})"""
    )
    pdf = page.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/Type /Page\b", pdf)) == page.locator(".slide").count()
    assert b"/MediaBox [0 0 960 540]" in pdf
    assert all(s["overflow"] <= 1 and s["text"] >= SMALLEST_TEXT for s in page.evaluate("printed"))
    expect_slide(page, "3")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious(open_deck, theme):
    page = open_deck("04_tool_failure", "#4-answer", color_scheme=theme)
    page.keyboard.press("n")
    assert_accessible(page)
    page.evaluate("document.documentElement.className = ''")  # all the slides, down the page
    assert_accessible(page)
