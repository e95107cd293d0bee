"""How a notebook's cells, outputs, links and pictures come out on a page."""

import base64
import json

import pytest
from bs4 import BeautifulSoup
from lecturers_notebook import MARKUP, SVG, code, markdown, notebook, shown, stream

from ordersupport.display import predict, table
from ordersupport.storage.jsonfile import BadFile
from ordersupport_classroom.book import markup
from ordersupport_classroom.book.links import Linker
from ordersupport_classroom.book.search import search_index

LESSON = "notebooks/lesson.ipynb"
PNG = base64.b64encode(b"\x89PNG and so on").decode()


def linked(*cells, files=None):
    linker = Linker({LESSON: notebook(*cells), **(files or {})})
    linker.read([LESSON])
    return linker


def soup_of(*cells, files=None):
    fragments = linked(*cells, files=files).pages[LESSON].fragments()
    return BeautifulSoup("".join(each.__html__() for each in fragments), "html.parser")


def text_of(*outputs):
    return soup_of(code("", *outputs)).get_text().strip()


def prediction():
    card = predict("02_single_tool", "offered").html
    return code('predict("02_single_tool", "offered")', shown({"text/html": str(card)}))


@pytest.mark.parametrize(
    "output",
    [
        stream(MARKUP),
        shown({"text/plain": MARKUP}),
        shown({"text/html": str(table([{"said": MARKUP}]).html)}),
        {"output_type": "error", "ename": "Error", "evalue": MARKUP, "traceback": []},
    ],
)
def test_text_in_an_output_stays_text(output):
    soup = soup_of(code("", output))
    assert MARKUP in soup.get_text() and not soup.find(["img", "b"])


@pytest.mark.parametrize("make", [markdown, lambda html: code("", shown({"text/html": html}))])
@pytest.mark.parametrize(
    "html",
    [
        "<script>probe()</script>",
        '<b onclick="probe()">x</b>',
        '<a href="javascript:probe()">x</a>',
        '<a href="data:text/html,probe">x</a>',
        '<a href="//probe.example/">x</a>',
        '<img srcset="https://probe.example/a.png">',
        '<b style="background:url(https://probe.example/a.png)">x</b>',
        "<style>@import 'https://probe.example/a.css'</style>",
        '<video src="https://probe.example/a.mp4"></video>',
        '<form action="probe"><input name="probe"><button>probe</button></form>',
        '<meta http-equiv="refresh" content="0;url=probe">',
        '<b class="probe" style="position:fixed;top:probe">x</b>',
        '<svg onload="probe()"><svg></svg></svg>',
    ],
)
def test_html_can_neither_run_nor_load_anything(make, html):
    assert "probe" not in str(soup_of(make(html)))


def test_mathematics_is_mathml_and_prices_are_not():
    soup = soup_of(markdown(r"$\frac{a}{b}$ costs from $5 to $10. $\text{<script>x</script>}$"))
    assert [each.text for each in soup.mfrac.find_all("mi")] == ["a", "b"]
    assert "costs from $5 to $10." in soup.text and not soup.script


def test_a_formula_that_cannot_be_read_is_shown_as_written():
    assert soup_of(markdown("$x^a^b$")).code.text == "x^a^b"


def test_printed_text_is_what_a_terminal_showed():
    pieces = ["10%\r", "100%\r\n\x1b[31mre", "d\x1b[0m \x1b[38;5;28mplain\x1b[0m \ud83d\n"]
    soup = soup_of(code("", *map(stream, pieces)))
    assert soup.select_one(".printed").text == "100%\nred plain ?"
    assert soup.select_one(".ansi-red-fg").text == "red" and not soup.select("[style]")


@pytest.mark.parametrize(
    "data",
    [
        {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "IntSlider(value=0)"},
        {"text/html": "<div></div><script>draw()</script>", "text/plain": "<Chart>"},
    ],
)
def test_an_output_that_needs_a_kernel_says_so(data):
    assert text_of(shown(data)) == "This output is interactive. Run the notebook to use it."


def test_a_script_gives_way_to_the_picture_that_was_saved_with_it():
    data = {"text/html": "<script>draw()</script>", "image/png": PNG}
    linker = linked(code("", shown(data, **{"image/png": {"alt": MARKUP, "width": 300}})))
    picture = linker.pages[LESSON].cells[0].outputs[0].soup.img
    assert (picture["alt"], picture["width"]) == (MARKUP, "300")
    assert linker.copies == {picture["src"].removeprefix("../"): base64.b64decode(PNG)}


@pytest.mark.parametrize("saved", [SVG, base64.b64encode(SVG.encode()).decode()])
def test_an_attached_drawing_stays_inside_its_page(saved):
    cell = markdown(
        "![Flow](attachment:a%20b.svg)", attachments={"a b.svg": {"image/svg+xml": saved}}
    )
    assert base64.b64decode(soup_of(cell).img["src"].partition(",")[2]).decode() == SVG


@pytest.mark.parametrize("source", ["attachment:gone.png", "gone.png", "https://example.org/a.png"])
def test_a_picture_that_the_book_lacks_leaves_its_description_and_a_note(source):
    cell = markdown(f"![A flow]({source})")
    assert soup_of(cell).text.strip() == "[A flow]" and not soup_of(cell).img
    assert source in linked(cell).notes[0]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("other%20one.ipynb#Who's-asking?", "other%20one.html#whos-asking"),
        ("other%20one.ipynb#gone", "other%20one.html"),
        ("../data/a.md", "../data/a.html"),
        ("../data/a.csv", "../data/a.csv.html"),
        ("paper.pdf", "paper.pdf"),
        ("../contents.ipynb", "../index.html"),
        ("https://example.org/a.ipynb", "https://example.org/a.ipynb"),
        ("gone.ipynb", None),
        ("../solutions/lesson.ipynb", None),
        ("../data/", None),
        ("../data/large.json", None),
    ],
)
def test_a_link_leads_to_its_place_in_the_book_or_becomes_text(written, expected):
    files = dict.fromkeys(["data/a.md", "data/a.csv", "notebooks/paper.pdf"], b"a")
    files["notebooks/other one.ipynb"] = files["contents.ipynb"] = notebook(
        markdown("## Who's asking?")
    )
    files["data/large.json"] = b" " * 100_001
    soup = soup_of(markdown(f'<a href="{written}">words</a>'), files=files)
    assert (soup.a and soup.a["href"], soup.text.strip()) == (expected, "words")


def test_headings_with_the_same_words_get_different_ids():
    soup = soup_of(markdown("## Try\n## Try 1"), markdown('## Try\n<a name="_main"></a>'))
    assert [each["id"] for each in soup.select("[id]")] == ["try", "try-1", "try-2", "main"]


def test_all_that_follows_a_prediction_is_folded_up_to_the_next_heading_but_the_first_code():
    cells = prediction(), code("run", stream("ran")), markdown("Because."), markdown("## Next")
    parts = [
        (is_folded, each.soup.get_text().strip())
        for is_folded, group in linked(*cells).pages[LESSON].groups()
        for cell in group
        for each in filter(None, [cell.body, *cell.outputs])
    ]
    assert parts[2:] == [(False, "run"), (True, "ran"), (True, "Because."), (False, "Next")]
    assert parts[1][1].endswith("Decide first. Then open your option to check it.")


def test_a_caption_that_resembles_a_hint_is_not_reworded():
    caption = 'The controls need a running kernel. <span class="how-to-run">Mine.</span>'
    assert text_of(shown({"text/html": str(table([{"a": 1}], caption).html)})).endswith(caption)


def test_hidden_code_is_folded_and_its_output_is_not():
    page = linked(code("plot", stream("shown"), jupyter={"source_hidden": True})).pages[LESSON]
    found = [(folded, bool(cell.body), bool(cell.outputs)) for folded, (cell,) in page.groups()]
    assert found == [(True, True, False), (False, False, True)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import a.b as c\n\nfrom d import (\n    e,\n)\n", True),
        ("import a\nstore = a.load()", False),
        ("import a; a.run()", False),
        ("important", False),
    ],
)
def test_only_a_cell_of_nothing_but_imports_is_folded_as_imports(source, expected):
    assert linked(code(source)).pages[LESSON].cells[0].only_imports == expected


def test_the_index_keeps_answers_apart_from_what_a_result_may_quote():
    text = "## Why\nOpen.<details><summary>Ask</summary>Secret</details>\n\n"
    text += "|A|B|\n|-|-|\n|**cap**|A limit|"
    deep = markdown("## Deep\n" + "<div>" * 2000 + "down")
    linker = linked(markdown(text), deep, prediction(), code("run", stream("ran")))
    script = search_index(linker.pages.values()).decode()
    _, term, why, last = json.loads(script.partition("=")[2].rstrip(";\n"))
    assert why["folded"] == "Secret" and "Ask" in why["prose"] and "Secret" not in why["prose"]
    assert (term["url"], term["prose"]) == ("notebooks/lesson.html#cap", "A limit")
    assert "Correct" not in last["code"] and last["folded"].endswith("ran")
    assert last["prose"] == "down"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_that_windows_saved_give_the_same_page(encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    lesson = notebook(markdown("# Café\r\n[a](a.md)"), code("import a\r\nimport b\r\n")).decode()
    linker = Linker({LESSON: saved(lesson), "notebooks/a.md": saved("# Thé\n")})
    linker.read([LESSON])
    assert [page.title for page in linker.pages.values()] == ["Café", "Thé"]
    assert linker.pages[LESSON].cells[1].only_imports


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"<<<<<<< HEAD", "is not readable JSON"),
        (notebook(code("", {"output_type": "pyout"})), "cells.0.outputs.0.output_type"),
    ],
)
def test_a_damaged_notebook_is_named(content, words):
    with pytest.raises(BadFile, match=f"lesson.ipynb.*{words}"):
        Linker({LESSON: content}).read([LESSON])


@pytest.mark.parametrize(
    ("name", "row", "columns"),
    [
        *((name, "a &= b", 2) for name in ("align", "align*", "aligned", "flalign", "split")),
        *((name, "a = b", 1) for name in ("gather", "gather*", "gathered", "multline")),
        ("eqnarray", "a &=& b", 3),
    ],
)
def test_a_formula_of_several_rows_keeps_its_rows_and_columns(name, row, columns):
    soup = markup.markdown(rf"$$\begin{{{name}}} {row} \\ {row} \end{{{name}}}$$").soup
    assert [(each.text, len(each("mtd"))) for each in soup("mtr")] == [("a=b", columns)] * 2


def test_rows_that_cannot_be_drawn_are_shown_as_latex():
    latex = r"\begin{alignat}{2} a &= b \end{alignat}"
    assert markup.markdown(f"$${latex}$$").soup.code.text == latex
