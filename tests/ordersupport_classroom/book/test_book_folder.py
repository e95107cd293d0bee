"""What `ordersupport book` writes for a lecturer's course, and what it leaves alone."""

import pytest
from bs4 import BeautifulSoup
from grading_helpers import ordersupport
from lecturers_notebook import MARKUP, code, notebook, write_course
from typer.testing import CliRunner

from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.book.build import build_book
from ordersupport_classroom.cli import app
from ordersupport_classroom.destination import course_for, replacing
from ordersupport_classroom.syllabus import load_course


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def page(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


@pytest.fixture
def course(tmp_path):
    return load_course(write_course(tmp_path / "course", ["unrun", "refunds"]))


def test_the_command_writes_a_lecturers_course_with_its_titles_as_text(course, tmp_path):
    book, edition = tmp_path / "livre d'été", "https://example.org/run/"
    arguments = ["book", str(book), "--course", str(course.file), "--browser-edition", edition]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "refunds.ipynb: the picture http://127.0.0.1:9/a.png is left out" in result.output
    assert "unrun.ipynb has no saved output" in result.output
    contents, unrun = page(book / "index.html"), page(book / "notebooks/unrun.html")
    assert contents.h1.text == contents.h2.text == MARKUP and not contents.b
    assert unrun.h1.text == "Never run" and "1 + 1" in unrun.text
    assert unrun.select_one(".prose a").text == MARKUP and not unrun.b
    assert unrun.select_one("[rel=next]")["href"] == "refunds.html"
    link = unrun.find("a", string="Run in your browser")
    assert link["href"] == f"{edition}lab/index.html?path=notebooks/unrun.ipynb"
    assert MARKUP in page(book / "notebooks/rules.csv.html").pre.text


@pytest.mark.slow
def test_a_second_build_replaces_only_the_books_own_files(course, tmp_path):
    book = tmp_path / "book"
    build_book(book, course)
    added = {"CNAME": b"example.org", "notebooks/notes.pdf": b"mine"}
    for name, content in added.items():
        (book / name).write_bytes(content)
    shorter = load_course(write_course(course.file.parent, ["unrun"]))
    build_book(book, shorter)
    build_book(tmp_path / "fresh", shorter)
    assert files_in(book) == files_in(tmp_path / "fresh") | added
    assert not [name for name in files_in(book) if "refunds" in name or "pictures" in name]


def test_a_second_build_does_not_put_our_course_in_place_of_a_lecturers(course, tmp_path):
    build_book(tmp_path / "book", course)
    before = files_in(tmp_path / "book")
    assert not [name for name in before if tmp_path.name.encode() in before[name]]
    ran = ordersupport("book", tmp_path / "book")
    assert ran.status == 2 and MARKUP in ran.err and "--course FILE" in ran.err
    assert files_in(tmp_path / "book") == before


@pytest.mark.parametrize("kind", ["book", "site"])
def test_a_ready_course_is_remembered(tmp_path, kind):
    with replacing(tmp_path / kind, load_course("workshop"), kind) as new:
        new.mkdir()
    assert course_for(tmp_path / kind, None, kind).source == "workshop"
    assert course_for(tmp_path / kind, "semester", kind).source == "semester"
    assert course_for(tmp_path / "new", None, kind).source == "full"


def test_a_site_from_before_there_were_courses_is_of_ours(tmp_path):
    (tmp_path / "ordersupport-site.json").write_text('{"format": "ordersupport.site", "files": []}')
    assert course_for(tmp_path, None, "site").source == "full"


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (code("# BEGIN SOLUTION\nanswer = 1\n# END SOLUTION"), "is a solution"),
        (code("", {"output_type": "unknown"}), "is not a notebook"),
    ],
)
def test_a_failed_build_leaves_the_earlier_book(course, tmp_path, cell, words):
    build_book(tmp_path / "book", course)
    before = files_in(tmp_path / "book")
    course.file.with_name("unrun.ipynb").write_bytes(notebook(cell))
    with pytest.raises(BadFile, match=f"unrun.ipynb.* {words}"):
        build_book(tmp_path / "book", course)
    assert files_in(tmp_path / "book") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["book", "course"]


@pytest.mark.parametrize("name", ["index.html", "ordersupport-site.json"])
def test_a_folder_with_other_work_is_refused(course, tmp_path, name):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_bytes(b"{}")
    with pytest.raises(ValueError, match="holds files that are not a book"):
        build_book(tmp_path / "mine", course)
    assert files_in(tmp_path / "mine") == {name: b"{}"}


def test_a_site_can_be_built_around_a_book(course, tmp_path):
    build_book(tmp_path / "public/book", course)
    book = files_in(tmp_path / "public/book")
    with replacing(tmp_path / "public", course, "site") as site:
        site.mkdir()
        (site / "index.html").write_bytes(b"the site")
    assert (tmp_path / "public/index.html").read_bytes() == b"the site"
    assert files_in(tmp_path / "public/book") == book


@pytest.mark.parametrize(
    ("given", "folder"),
    [
        ("../run", "../../run"),
        ("/run/index.html", "/run"),
        ("https://example.org/run/lab/index.html", "https://example.org/run"),
    ],
)
def test_the_browser_edition_can_be_given_in_several_ways(course, tmp_path, given, folder):
    build_book(tmp_path / "book", course, given)
    link = page(tmp_path / "book/notebooks/unrun.html").select_one(".actions a")
    assert link["href"] == f"{folder}/lab/index.html?path=notebooks/unrun.ipynb"


@pytest.mark.parametrize("given", ["example.org/run", "javascript:go()", "https://a.org/?path=b"])
def test_what_is_no_address_of_a_browser_edition_is_refused(course, tmp_path, given):
    with pytest.raises(ValueError, match="is not the address of a browser edition"):
        build_book(tmp_path / "book", course, given)
