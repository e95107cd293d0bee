import json

import pytest
from bs4 import BeautifulSoup

from ordersupport.display import loop_diff, predict
from ordersupport.display.quiz import read_questions
from ordersupport_classroom.book.decks import deck_of
from ordersupport_classroom.book.pages import read_page
from ordersupport_classroom.merging.notebooks import merge_notebooks

CODE = "import math\n\nLIMIT = 3\n\n\n@cache\ndef outer():\n    def inner():\n        return 1\n"
PROSE = """## Tools

A tool can fail. A **handler** does the work. It may be slow. We stop waiting. \
This is called a **timeout**.

- first
- second

| a |
|---|
| 1 |

> **The rule.**
"""


def text(source, *tags, **metadata):
    return {"cell_type": "markdown", "source": source, "metadata": {"tags": tags, **metadata}}


def code(source, *tags, outputs=None, **metadata):
    printed = [{"output_type": "stream", "name": "stdout", "text": "printed"}]
    outputs = printed if outputs is None else outputs
    return text(source, *tags, **metadata) | {"cell_type": "code", "outputs": outputs}


def shown(view):
    data = {"text/html": str(view.html), "text/plain": view.text}
    return [{"output_type": "display_data", "data": data}]


def deck(*cells, opening=None):
    opening = opening or text("# Week 1\n\nA customer asks.\n\nMore.")
    content = json.dumps({"cells": [opening, *cells]}).encode()
    page = read_page("notebooks/week1.ipynb", "notebooks/week1.html", content)
    html = deck_of(page, "notebooks/week1.slides.html", "A course")
    return html and BeautifulSoup(html, "html.parser")


def words(tag):
    return " ".join(tag.get_text().split())


def slides(*cells, part=".content"):
    """The title and the text of each slide after the first."""
    found = deck(*cells).select(".slide")[1:]
    return [(words(slide.header), words(slide.select_one(part))) for slide in found]


def test_a_notebook_with_no_slide_tag_has_no_deck():
    others = ["hide-output", "hide-code", "side-effects", "needs-package", "slider-demo"]
    assert deck(text(PROSE), code(CODE, *others), text("## Key points\n\n- One.")) is None


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["slide-output"], "printed"),
        (["slide-code:LIMIT", "slide-output"], "LIMIT = 3 printed"),
        (["slide-code:inner", "slide-code:LIMIT"], "LIMIT = 3 def inner(): return 1"),
        (["slide-code:outer"], "@cache def outer(): def inner(): return 1"),
        (["slide-code"], " ".join(CODE.split())),
        (["slide"], " ".join(CODE.split()) + " printed"),
    ],
)
def test_a_code_cells_tags_choose_its_parts(tags, expected):
    assert slides(text("## Limits"), code(CODE, *tags)) == [("Limits", expected)]


def test_a_definition_is_found_beside_a_magic_or_an_await():
    cell = code("%%writefile a.py\nawait b()\nc = 1", "slide-code:c")
    assert slides(cell) == [("Week 1", "c = 1")]


def test_an_output_can_be_shown_as_its_plain_text():
    data = {"text/html": "<b>rich</b>", "text/plain": "<b>plain</b>"}
    cell = code("run", "slide-plain", outputs=[{"output_type": "display_data", "data": data}])
    assert slides(cell) == [("Week 1", "<b>plain</b>")]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["slide-quote", "slide-list"], "first second The rule."),
        (["slide-table"], "a 1"),
        (["slide-term:Handler"], "A handler does the work."),
        (["slide-term"], "A handler does the work. We stop waiting. This is called a timeout."),
    ],
)
def test_a_markdown_cells_tags_choose_its_parts(tags, expected):
    assert slides(text(PROSE, *tags)) == [("Tools", expected)]


def test_a_whole_markdown_cell_gives_a_slide_for_each_section():
    cells = text("## A\n\nOne.\n\n## B\n\nTwo.", "slide"), text("## Part two", "slide")
    assert slides(*cells) == [("A", "One."), ("B", "Two."), ("Part two", "")]


def test_a_slide_can_have_its_own_title_and_several_cells():
    cells = code("a", "slide-code", slide_title="Both"), code("b", "slide-code", "slide-join")
    assert slides(*cells) == [("Both", "a b")]


def test_jupyterlabs_slide_types_work_too():
    kinds = ["slide", "fragment", "skip", "subslide", "notes", ""]
    cells = [text(kind or "-", slideshow={"slide_type": kind}) for kind in kinds]
    assert [content for _, content in slides(*cells)] == ["slide fragment", "subslide"]


def test_the_aims_the_decision_and_the_key_points_need_no_tag():
    ending = "## A decision: which?\n\nChoose.\n\nOur choice.\n\n## Key points\n\n- One."
    made = deck(text("## You will learn\n\n- To loop."), code("a", "slide-code"), text(ending))
    assert list(map(words, made.select(".content"))) == [
        "A customer asks. You will learn To loop.",
        "a",
        "Choose.",
        "One.",
    ]
    assert words(made.select_one(".decision .notes")) == "Choose. Our choice."


def test_a_heading_can_have_a_cell_of_its_own():
    cells = text("Hello.", "slide"), text("## Key Points"), text("Remember:\n\n- One.")
    title = text("# Week 1", "slide")
    made = deck(*cells, opening=title)
    assert list(map(words, made.select(".content"))) == ["Hello.", "Remember: One."]


def test_the_prose_of_a_section_becomes_the_notes_of_its_slides():
    cells = [
        *(text("## A\n\nBefore."), code("a", "slide"), text("Between."), code("b", "slide")),
        *(text("After.\n\n## B\n\nNo slide.\n\n## C\n\nLast."), code("c", "slide")),
    ]
    notes = [notes for _, notes in slides(*cells, part=".notes")]
    assert notes == ["Before. Between.", "After.", "Last."]


def test_a_prediction_is_asked_and_then_answered():
    question = read_questions("01_no_tool_reply")["word_loop"]
    asked = code("predict()", outputs=shown(predict("01_no_tool_reply", "word_loop")))
    made = deck(text("## It fails"), asked, text("Because."), code("a", "slide", "slide-join"))
    assert [slide["id"] for slide in made.select(".slide")] == ["1", "2", "2-answer", "3"]
    options = " ".join(option.text for option in question.options)
    assert words(made.select_one(".question .content")) == f"{question.question} {options}"
    assert not {"fails", "Because.", "Correct."} & set(words(made.select_one(".question")).split())
    [right] = [option for option in question.options if option.right]
    assert words(made.select_one(".right")) == f"✓ Correct. {right.text} {right.why}"


def test_the_right_option_is_known_by_its_mark_and_not_by_its_label():
    def with_edit(old, new):
        outputs = json.dumps(shown(predict("01_no_tool_reply", "word_loop"))).replace(old, new)
        return deck(code("predict()", outputs=json.loads(outputs)), code("a", "slide"))

    assert len(with_edit("Correct", "Right").select(".right")) == 1
    with pytest.raises(ValueError, match="marks no right option"):
        with_edit("right-option", "")


def test_a_long_diff_says_how_many_unchanged_lines_it_leaves_out(tmp_path, monkeypatch):
    body = "".join(f"    x{number} = 0\n" for number in range(30))
    changed = body.replace("x20 = 0", "x20 = 1")
    (tmp_path / "two_loops.py").write_text(f"def old():\n{body}\ndef new():\n{changed}")
    monkeypatch.syspath_prepend(tmp_path)
    import two_loops

    diff = shown(loop_diff(two_loops.old, two_loops.new))
    [(_, content)] = slides(code("diff", "slide-output", outputs=diff))
    assert content.endswith(
        "(-). ⋮ 20 unchanged lines x19 = 0 - x20 = 0 + x20 = 1 x21 = 0 ⋮ 8 unchanged lines"
    )


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (code(CODE, "slide-ouput"), "'slide-ouput' is not .* Did you mean slide-output"),
        (code(CODE, "silde-code"), "'silde-code' is not .* Did you mean slide-code"),
        (code(CODE, "Slide_Code"), "'Slide_Code' is not .* Did you mean slide-code"),
        (code(CODE, "slides"), "'slides' is not .* Did you mean slide"),
        (code(CODE, "slideoutput"), "'slideoutput' is not .* Did you mean slide-output"),
        (code(CODE, "slide-quote"), "'slide-quote' is not a slide tag of a code cell"),
        (code(CODE, "slide-output:2"), "takes no name"),
        (code(CODE, "slide-code:outr"), "does not define 'outr'. It has: LIMIT, outer, inner"),
        (code("a = (", "slide-code:a"), "not plain Python"),
        (code(CODE, "slide-output", outputs=[]), "nothing for slide-output .* Run the notebook"),
        (code(CODE, "slide-join"), "slide-join, but no tag says what to show"),
        (code(CODE, "slide", slide_title=3), "slide_title is not text"),
        (code(CODE, "slide", **{"slide-title": "A"}), "'slide-title'. Write slide_title"),
        (text(PROSE, "slide-picture"), "nothing for slide-picture"),
        (text(PROSE, "slide-term:tool"), "no bold term 'tool'. It has: handler, timeout"),
    ],
)
def test_a_mistake_is_named_with_its_notebook_and_cell(cell, message):
    with pytest.raises(ValueError, match=f"notebooks/week1.ipynb, cell 2 .*{message}"):
        deck(cell)


def test_a_cell_whose_tags_were_removed_can_keep_its_title():
    assert slides(code("a", slide_title="Gone"), code("b", "slide-code")) == [("Week 1", "b")]


def test_text_stays_text():
    markup = "<img src=x onerror=alert(1)>"
    printed = [{"output_type": "stream", "name": "stdout", "text": markup}]
    cells = [
        code(f"a = '{markup}'", "slide-code:a", "slide-plain", outputs=printed, slide_title=markup),
        text(f"## `{markup}`\n\nOne. A **term** is `{markup}`.", "slide-term"),
    ]
    assert not deck(*cells).find("img")
    assert slides(*cells) == [
        (markup, f"a = '{markup}' {markup}"),
        (markup, f"A term is {markup}."),
    ]


def test_new_tags_merge_with_a_students_change_to_the_same_cell():
    versions = code("a = 1"), code("a = 2"), code("a = 1", "slide-code", slide_title="A")
    result = merge_notebooks(*({"cells": [cell | {"id": "a"}]} for cell in versions))
    assert ["".join(cell["source"]) for cell in result.notebook["cells"]] == ["a = 2"]
    assert not result.conflicts


@pytest.mark.parametrize("form", ["## {}", "**{}**", "**{}:**", "**{}**:", "{}:"])
def test_the_aims_and_the_key_points_can_be_headed_in_several_ways(form):
    opening = text(f"# Week 1\n\nA customer asks.\n\n{form.format('You will learn')}\n\n- to count")
    closing = text(f"{form.format('Key points')}\n\n- Count first.")
    prose = text("## Counting\n\n**Key points** come later.", "slide")
    first, middle, last = deck(prose, closing, opening=opening).select(".slide")
    assert words(first.select_one(".content")).endswith("to count")
    assert words(middle.select_one(".content")) == "Key points come later."
    assert words(last.select_one(".content")) == "Count first."
