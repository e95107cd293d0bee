"""The accessibility drivers can fail."""

import pytest
from axe import VERSION, assert_accessible, source
from keyboard import tab_to
from playwright.sync_api import Error

pytestmark = pytest.mark.browser

PAGE = """<!doctype html><html lang="en"><title>Faults</title>
<meta http-equiv="Content-Security-Policy" content="script-src 'none'">
<main>
  <p id="good"><label>Name <input></label></p>
  <p id="faint" style="color: #bbb">Grey on white</p>
  <p id="unnamed"><input></p>
  <button style="outline: none">No ring</button> <span onclick="0">Mouse only</span>
</main>"""


@pytest.fixture
def page(chromium):
    with chromium.new_page() as page:
        page.set_content(PAGE)
        yield page


def test_serious_and_critical_findings_fail_in_the_part_that_is_asked_for(page):
    with pytest.raises(AssertionError, match=r"(?s)color-contrast \(serious.*label \(critical"):
        assert_accessible(page)
    assert_accessible(page, "#good")
    assert_accessible(page, leave_out=["#faint", "#unnamed"])
    with pytest.raises(Error, match="No elements found"):
        assert_accessible(page, "#misspelt")


def test_a_library_with_another_hash_is_not_run(tmp_path):
    (tmp_path / f"axe-core-{VERSION}.tgz").write_bytes(b"something else")
    with pytest.raises(ValueError, match="pinned hash"):
        source(tmp_path)


def test_a_control_must_be_reached_by_tab_and_show_its_focus(page, monkeypatch):
    monkeypatch.setattr("keyboard.MOST_PRESSES", 5)
    tab_to(page.get_by_label("Name"))
    with pytest.raises(AssertionError, match="Nothing shows"):
        tab_to(page.get_by_text("No ring"))
    with pytest.raises(AssertionError, match="did not reach"):
        tab_to(page.get_by_text("Mouse only"))
