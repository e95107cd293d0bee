"""A file in another encoding keeps its mark. If the encoding is a guess, the instructor is told."""

import json

import pytest
from grading_helpers import TIDY, cells, lab_files, listed, marked

from ordersupport_classroom.intake.downloads import sort_download

SENTENCE = "A naïve loop would ask the café twice."


@pytest.mark.parametrize(
    ("encoding", "is_a_guess"), [("utf-8-sig", False), ("utf-16", False), ("cp1252", True)]
)
def test_a_side_file(encoding, is_a_guess):
    files = lab_files() | {"lab/decision.md": SENTENCE.encode(encoding)}
    (mark,) = marked(files, private=()).exercises
    assert (mark.score, mark.written["decision.md"]) == (13, SENTENCE)
    assert ["decision.md is not UTF-8" in each for each in mark.review] == (
        [True] if is_a_guess else []
    )


def test_a_notebook():
    content = json.loads(cells(TIDY, f"why_tidy = {SENTENCE!r}"))
    marking = marked({"a.ipynb": json.dumps(content, ensure_ascii=False).encode("cp1252")})
    (mark,) = marking.exercises
    assert (mark.score, mark.written["why_tidy"], marking.review) == (1, SENTENCE, [])
    assert "a.ipynb is not UTF-8" in mark.review[0]


def marked_with_module(source):
    notebook = cells("from mine import tidy_number", "check('order_numbers')")
    return marked({"a.ipynb": notebook, "mine.py": source.encode("cp1252")}).exercises[0]


def test_a_module_that_names_its_encoding_is_no_guess():
    mark = marked_with_module(f"# coding: cp1252\nNOTE = {SENTENCE!r}\n{TIDY}")
    assert (mark.score, mark.review) == (1, [])


def test_a_module_that_python_cannot_decode_has_no_mark():
    mark = marked_with_module(f"NOTE = {SENTENCE!r}\n{TIDY}")
    assert mark.score is None and "mine.py is not UTF-8" in mark.review[0]


def test_a_blackboard_receipt():
    start = "Turn cap_jd_attempt_2026-10-03-15-44-00"
    files = {f"{start}.txt": "Name: José Díaz (jd)\n".encode("cp1252"), f"{start}_a.ipynb": b""}
    (submission,) = sort_download(listed(files), []).submissions
    assert submission.name == "José Díaz" and "is not UTF-8" in submission.notes[0]
