"""Puts the book together: a page for each notebook, the decks, the contents and the search."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

from ordersupport_classroom.book.decks import deck_of
from ordersupport_classroom.book.links import Linker
from ordersupport_classroom.book.pages import Page
from ordersupport_classroom.book.rendering import render
from ordersupport_classroom.book.search import search_index
from ordersupport_classroom.destination import replacing
from ordersupport_classroom.file_sets import write_files
from ordersupport_classroom.syllabus import Course, student_files
from ordersupport_classroom.syllabus.course import GLOSSARY, PRIMER

STATIC = Path(__file__).with_name("static")
RUN_IT = "To show its results, run it, save it and build again."


@dataclass
class Place:
    """Where a page is in the course."""

    part: str = ""
    minutes: int | None = None
    is_exercise: bool = False
    previous: Page | None = None
    next: Page | None = None
    related: dict[str, str] = field(default_factory=dict)  # a link's words, and its address


def build_book(folder: Path, course: Course, browser_edition: str = "") -> list[str]:
    """Write the book to `folder`, which is left as it was if anything fails.

    Returns a note for each link, picture or result that the book lacks.
    """
    _check_address(browser_edition)
    with replacing(folder, course, "book") as book:
        titles = {
            path: entry.title
            for entry in course.entries
            for path in (entry.lesson, entry.exercise)
            if path
        }
        linker = Linker(student_files(course), titles)
        linker.read([*titles, PRIMER, GLOSSARY])
        write_files(book, dict(_files_of(course, linker, browser_edition)))
    lessons = (linker.pages[entry.lesson] for entry in course.entries if entry.lesson)
    unrun = [
        f"{page.source} has no saved output. {RUN_IT}" for page in lessons if page.lacks_outputs
    ]
    return list(dict.fromkeys([*unrun, *linker.notes]))


def _files_of(course: Course, linker: Linker, browser_edition: str) -> Iterator[tuple[str, bytes]]:
    pages = linker.pages
    decks: dict[str, str] = {}  # each lesson's path in a workspace, and its deck's address
    for lesson in (pages[entry.lesson] for entry in course.entries if entry.lesson):
        address = f"{lesson.address.removesuffix('.html')}.slides.html"
        if deck := deck_of(lesson, address, course.title):
            decks[lesson.source] = address
            yield address, deck
    places = _places(course, pages, decks)
    shared = {"course": course, "glossary": pages[GLOSSARY]}
    for page in pages.values():
        place, browser = places.get(page.source, Place()), _in_browser(page, browser_edition)
        html = render("page.html", page.address, page=page, place=place, browser=browser, **shared)
        yield page.address, html
    values = {"pages": pages, "decks": decks, "primer": pages[PRIMER], "browser": browser_edition}
    yield "index.html", render("contents.html", "index.html", **values, **shared)
    yield "search.html", render("search.html", "search.html", **shared)
    yield "static/search-index.js", search_index(pages.values())
    yield from ((f"static/{path.name}", path.read_bytes()) for path in STATIC.iterdir())
    yield from linker.copies.items()
    yield ".nojekyll", b""  # or GitHub Pages, served from a branch, drops some files


def _places(
    course: Course, pages: Mapping[str, Page], decks: Mapping[str, str]
) -> dict[str, Place]:
    """Previous and Next lead from lesson to lesson. An exercise is a step to the side."""
    order = [None, *(pages[entry.page] for entry in course.entries), None]
    places = {PRIMER: Place(next=order[1])}
    entries = [(part, entry) for part in course.parts for entry in part.entries]
    for (part, entry), before, after in zip(entries, order, order[2:], strict=False):
        places[entry.page] = place = Place(
            part.title, entry.minutes, not entry.lesson, before, after
        )
        if entry.lesson and entry.exercise:
            lesson, exercise = pages[entry.lesson], pages[entry.exercise]
            place.related["Exercise"] = exercise.address
            related = {"Lesson": lesson.address}
            places[entry.exercise] = Place(part.title, None, True, lesson, after, related)
        if entry.page in decks:
            place.related["Slides"] = decks[entry.page]
    return places


def _check_address(address: str) -> None:
    parts = urlsplit(address)
    is_full = parts.scheme in ("http", "https") and parts.netloc
    is_path = address.startswith(("/", "./", "../")) and not parts.netloc
    if address and (not (is_full or is_path) or parts.query or parts.fragment):
        raise ValueError(
            f"{address!r} is not the address of a browser edition. Give its folder, as in "
            "https://example.org/workbook/, or its path from the book, as in ../workbook/."
        )


def _in_browser(page: Page, edition: str) -> str:
    if not (edition and page.source.endswith(".ipynb")):
        return ""
    folder = edition.removesuffix("/lab/index.html").removesuffix("index.html").rstrip("/")
    to_book = "../" * page.address.count("/") if edition.startswith(".") else ""
    return f"{to_book}{folder}/lab/index.html?path={quote(page.source)}"
