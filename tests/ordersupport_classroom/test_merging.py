import copy
import random

import nbformat
import pytest

from ordersupport_classroom.merging.cells import code_of
from ordersupport_classroom.merging.changes import without_changes
from ordersupport_classroom.merging.lines import MAX_LINES, merge_lines
from ordersupport_classroom.merging.notebooks import Note, merge_notebooks
from ordersupport_classroom.merging.side_files import merge_side_file
from ordersupport_classroom.notebook_file import source_of

BLANK, ANSWER = "def f(x):\n    raise NotImplementedError", "def f(x):\n    return 1"


def cell(id_, source, kind="code", **more):
    ran = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"id": id_, "cell_type": kind, "metadata": {}, "source": source} | ran | more


def text(id_, source, **more):
    return cell(id_, source, "markdown", **more)


def notebook(cells):
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}


def text_of(cell):
    return without_changes(source_of(cell))


def notes_in(cells):
    return sum(text_of(each) in list(Note) for each in cells)


def merged(*versions):
    result = merge_notebooks(*map(notebook, versions))
    cells = result.notebook["cells"]
    assert len({each["id"] for each in cells}) == len(cells)
    assert result.conflicts == notes_in(cells) - notes_in(versions[1])
    return cells


def texts(*versions):
    return list(map(text_of, merged(*versions)))


def answer_of(cells):
    names = {}
    exec("\n".join(map(code_of, cells)), names)
    return names["f"](0)


def test_a_correction_arrives_and_the_students_cells_stay_in_their_places():
    base = [text("t", "Write teh function."), cell("a", BLANK), cell("z", "check()")]
    student = [base[0], cell("h", "helper = 1"), cell("a", ANSWER), base[2]]
    course = [text("t", "Write the function."), base[1], text("n", "A hint."), base[2]]
    expected = ["Write the function.", "helper = 1", ANSWER, "A hint.", "check()"]
    assert texts(base, student, course) == expected


def test_changes_to_neighbouring_lines_of_one_cell_are_merged():
    versions = "import a\nimport b", "import a\nimport b\nimport mine", "import a\nimport b, c"
    assert texts(*([cell("i", each)] for each in versions)) == [
        "import a\nimport b, c\nimport mine"
    ]


def test_a_conflict_keeps_both_and_only_the_answer_runs():
    corrected = "def f(x):\n    return NotImplemented"
    cells = merged([cell("a", BLANK)], [cell("a", ANSWER)], [cell("a", corrected)])
    assert list(map(text_of, cells)) == [ANSWER, Note.BOTH_CHANGED, corrected]
    assert answer_of(cells) == 1 and cells[0]["id"] == "a"


@pytest.mark.parametrize("student", [[cell("a", ANSWER)], []], ids=["changed", "deleted"])
def test_a_note_shows_only_the_changed_lines_and_they_stay_in_their_block(student):
    base, course = ([cell("a", f"{BLANK}({words})")] for words in ("'teh'", "'''the\r```\n'''"))
    note = merged(base, student, course)[-2]
    assert note["cell_type"] == "markdown" and text_of(note) in list(Note)
    assert source_of(note).partition("```diff\n")[2].split("\n") == [
        "-     raise NotImplementedError('teh')",
        "+     raise NotImplementedError('''the",
        "+ ```",
        "+ ''')",
        "```",
    ]


@pytest.mark.parametrize(
    ("first_line", "count"), [("def f(y):", 3), ("def f(x):  # x is a number", 1)]
)
def test_a_correction_never_changes_what_an_answer_does(first_line, count):
    student, course = ANSWER + " + x", BLANK.replace("def f(x):", first_line)
    cells = merged([cell("a", BLANK)], [cell("a", student)], [cell("a", course)])
    assert answer_of(cells) == 1 and len(cells) == count


@pytest.mark.parametrize(
    "course",
    [
        [cell("a", "limit = 2"), cell("b", BLANK)],
        [cell("a", "limit = 2"), cell("c", "x = 1\n" + BLANK)],
        [cell("a", "limit = 2"), cell("c", "x = 1"), cell("d", BLANK + "  # write it here")],
    ],
)
def test_a_blank_that_the_course_adds_does_not_replace_an_answer(course):
    base = [cell("a", "limit = 2"), cell("c", "x = 1")]
    assert answer_of(merged(base, [cell("mine", ANSWER), *base], course)) == 1


@pytest.mark.parametrize(
    "course", [[cell("i", "from math import floor")], [], [cell("n", "[ceil for ceil in ()]")]]
)
def test_an_import_that_only_the_answer_needs_is_kept(course):
    imports, blank = cell("i", "from math import ceil, floor"), cell("a", BLANK)
    student = [imports, cell("a", "def f(x):\n    return ceil(0.5)")]
    assert answer_of(merged([imports, blank], student, [*course, blank])) == 1
    local = cell("a", "def f(ceil):\n    return ceil")
    assert Note.STILL_USED not in texts([imports, blank], [imports, local], [*course, blank])


def test_a_removed_cell_stays_only_if_it_was_worked_in():
    base = [cell("a", BLANK), text("b", "Old.")]
    assert texts(base, [cell("a", ANSWER), base[1]], []) == [ANSWER, Note.REMOVED]


def test_a_deleted_cell_returns_only_if_the_course_changed_it():
    base = [text("a", "The same."), text("b", "The cap is 4.")]
    course = [base[0], text("b", "The cap is 5.")]
    assert texts(base, [], course) == [Note.RESTORED, "The cap is 5."]


def test_cells_are_found_when_the_course_numbers_them_again():
    base = [cell("1", BLANK), cell("2", "check(f)")]
    course = [cell("1", "import math"), cell("2", BLANK), cell("3", "check(f)")]
    cells = merged(base, [cell("1", ANSWER), base[1]], course)
    assert [(each["id"], text_of(each)) for each in cells] == [
        ("1", "import math"),
        ("2", ANSWER),
        ("3", "check(f)"),
    ]


def test_cells_are_found_when_an_editor_dropped_their_ids():
    student = [text("t", "The cap is 4."), cell("a", ANSWER)]
    for each in student:
        del each["id"]
    base, course = ([text("t", f"The cap is {cap}."), cell("a", BLANK)] for cap in (4, 5))
    assert texts(base, student, course) == ["The cap is 5.", ANSWER]


def test_either_side_may_move_a_cell():
    a, b, c = (text(name, name) for name in "abc")
    assert texts([a, b], [b, a], [a, b, c]) == ["b", "c", "a"]
    assert texts([a, b], [a, c, b], [b, a]) == ["b", "a", "c"]


def test_outputs_belong_to_the_code_that_made_them():
    def printed(id_, source, words):
        return cell(id_, source, outputs=[{"output_type": "stream", "text": words}])

    base = [printed(name, f"show({name})", "old") for name in "abc"]
    student = [printed("a", "show(a)", "mine"), printed("b", "show(b)", "mine"), base[2]]
    course = [base[0], printed("b", "show(b, 2)", "new"), printed("c", "show(c)", "new")]
    found = [each["outputs"][0]["text"] for each in merged(base, student, course)]
    assert found == ["mine", "new", "new"]


def test_a_pasted_picture_and_both_sides_metadata_are_kept():
    picture = {"a.png": {"image/png": "AA=="}}
    student = text("t", "Draw it.\n![](attachment:a.png)", attachments=picture, metadata={"a": 1})
    course = text("t", "Draw it now.", metadata={"tags": ["new"]})
    (found,) = merged([text("t", "Draw it.")], [student], [course])
    assert found["attachments"] == picture and found["metadata"] == {"a": 1, "tags": ["new"]}


def changed(cells, author, chance):
    """Random edits. Each new line is unique, and is valid Python."""

    def line():
        return f"{author}_{chance.getrandbits(40)} = 1"

    cells = copy.deepcopy(cells)
    for _ in range(chance.randrange(8)):
        at = chance.randrange(len(cells) + 1)
        step = chance.choice(["add", "delete", "move", "copy", "type", "id", *["edit"] * 5])
        if step == "add" or at == len(cells):
            kind = chance.choice(["code", "markdown"])
            cells.insert(at, cell(f"c{chance.randrange(12)}", f"{line()}\n{line()}", kind))
        elif step == "delete":
            del cells[at]
        elif step == "move":
            cells.insert(chance.randrange(len(cells)), cells.pop(at))
        elif step == "copy":
            cells.insert(at, copy.deepcopy(cells[at]))
        elif step == "type":
            cells[at] = text(cells[at]["id"], text_of(cells[at]))
        elif step == "id":
            cells[at]["id"] = f"c{chance.randrange(12)}"
        else:
            lines = text_of(cells[at]).split("\n")
            start = chance.randrange(len(lines) + 1)
            lines[start : start + chance.randrange(3)] = [line()] * chance.randrange(3)
            cells[at]["source"] = "\n".join(lines)
    if author != "student":  # the course's notebooks are valid, so no id is used twice
        ids = [each["id"] for each in cells]
        for at, each in enumerate(cells):
            if each["id"] in ids[:at]:
                each["id"] = f"c{chance.getrandbits(40)}"
    return cells


def lines_by(author, cells, of=text_of):
    return sorted(line for each in cells for line in of(each).split("\n") if author in line)


@pytest.mark.parametrize("seed", range(4))
def test_every_line_that_the_student_wrote_survives(seed):
    chance = random.Random(seed)
    for _ in range(25):
        base = [cell(f"c{n}", f"a{n} = 1\nb{n} = 2\nshared = 3\nc{n} = 4") for n in range(4)]
        student = base
        for author in ("first", "second", "third"):  # three corrections in one term
            student, course = changed(student, "student", chance), changed(base, author, chance)
            before = copy.deepcopy([base, student, course])
            result = merged(base, student, course)
            assert [base, student, course] == before
            assert lines_by("student", result) == lines_by("student", student)
            assert lines_by("student", result, code_of) == lines_by("student", student, code_of)
            assert set(lines_by(author, result)) == set(lines_by(author, course))
            assert texts(base, base, course) == list(map(text_of, course))
            base, student = course, result
        nbformat.validate(notebook(student))


@pytest.mark.parametrize(
    ("suffix", "base", "student", "course", "expected"),
    [
        (".md", b"Q\n?\n", b"Q\nA\n", b"Q2\n?\n", b"Q2\nA\n"),
        (".md", b"Q\n?\n", b"\xef\xbb\xbfQ\r\nA", b"Q2\n?\n", b"\xef\xbb\xbfQ2\r\nA"),
        (".md", b"Q\n?\n", b"Q\nA\n", b"Q\n!\n", None),
        (".md", b"Q\n", b"Q\nA\n", b"Q\nQ2\n", None),
        (".md", b"Q\n?\n", b"Q\ncaf\xe9\n", b"Q2\n?\n", None),
        (".md", b"Q\n?\n", "Q\nA\n".encode("utf-16-le"), b"Q2\n?\n", None),
        (".toml", b"a=1\n", b"b=2\na=1\n", b"a=1\nc=3\n", b"b=2\na=1\nc=3\n"),
        (".toml", b"a=1\n", b"b=2\na=1\n", b"a=1\nb=3\n", None),
        (".json", b"[\n1\n]", b"[\n0,\n1\n]", b"[\n]", None),
        (".json", b'{\n"a":1\n}', b'{\n"b":2,\n"a":1\n}', b'{\n"a":1\n,"b":3\n}', None),
        (".py", b"def f(x):\n  pass", b"def f(x):\n  return x", b"def f(y):\n  pass", None),
    ],
)
def test_a_side_file_is_merged_only_if_the_result_is_sound(suffix, base, student, course, expected):
    assert merge_side_file(suffix, base, student, course) == expected


def test_a_very_long_text_is_a_conflict():
    base = "x\n" * MAX_LINES
    assert merge_lines(base, "a\n" + base, base + "b") is None
