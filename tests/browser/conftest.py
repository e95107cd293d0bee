import pytest
from browsers import require_browser, running_chromium
from lab import PATIENCE_SECONDS, jupyter_lab
from playwright.sync_api import expect

from ordersupport_classroom.book.build import build_book
from ordersupport_classroom.syllabus import load_course, make_workspace

expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 2)


@pytest.fixture(scope="session")
def browser_found():
    require_browser()


@pytest.fixture(scope="module")
def chromium(browser_found):
    """A browser for pages that need no JupyterLab. Beside `lab`, use `lab.browser` instead."""
    with running_chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def book(tmp_path_factory):
    """The whole course's book, with its decks."""
    folder = tmp_path_factory.mktemp("books") / "book"
    assert build_book(folder, load_course()) == []  # nothing had to be left out
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A student's workspace."""
    folder = tmp_path_factory.mktemp("workspace")
    make_workspace(folder)
    return folder


@pytest.fixture(scope="module")
def served(browser_found, folder):
    with jupyter_lab(folder) as lab:
        yield lab


@pytest.fixture
def lab(served):
    """JupyterLab on `folder`. A test's pages are closed after it."""
    yield served
    for context in served.browser.contexts:
        context.close()
