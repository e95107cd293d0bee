"""Papers as Chromium prints them."""

import re

import pytest
from grading_helpers import ordersupport, write

pytestmark = pytest.mark.browser

STUDENTS = 20
TEXT_WIDTH = 688  # of A4 inside its margins, in CSS pixels
TOO_WIDE = """[...document.querySelectorAll("main, section, pre")]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.innerText)"""


def pages_in(pdf):
    return len(re.findall(rb"/Type\s*/Page\b", pdf))


def test_a_paper_has_four_pages_and_a_key_one_and_nothing_is_cut_off(chromium, tmp_path):
    rows = (f"{n},{'Wolfeschlegelsteinhausen ' * (n % 4)}" for n in range(STUDENTS))
    write(tmp_path, {"roster.csv": "\n".join(["ID,Name", *rows])})
    ordersupport("exam", tmp_path / "roster.csv", "--out", tmp_path, "--seed", 1)
    page = chromium.new_page(viewport={"width": TEXT_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    for name, each in (("papers", 4), ("keys", 1)):
        page.goto((tmp_path / f"{name}_to_print_1.html").as_uri())
        assert page.evaluate(TOO_WIDE) == []
        for size in ("A4", "Letter"):
            pdf = page.pdf(format=size, path=tmp_path / f"{name}_{size}.pdf")
            assert pages_in(pdf) == each * STUDENTS, (name, size)
