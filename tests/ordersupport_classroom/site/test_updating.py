"""What an update makes of a browser's stored files. The merge itself has its own tests."""

import json

import pytest

from ordersupport_classroom.file_sets import sha256
from ordersupport_classroom.site.updating import KEY, Stored, update_stored

NOTES, BOOK = "exercises/lab/notes.md", "exercises/lab.ipynb"
TEXT = b"# Notes\n\nFirst question\nYour answer\n\nSecond question\n\nThird question\n"
ANSWERED = TEXT.replace(b"Your answer", b"My answer")


def notebook(*sources, **metadata):
    cells = [
        {"cell_type": "markdown", "id": f"c{number}", "metadata": {}, "source": source}
        for number, source in enumerate(sources)
    ]
    content = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(content).encode()


def answered(*other_names):
    return Stored(ANSWERED, TEXT, frozenset([NOTES, *other_names]))


def test_only_files_with_work_are_stored_and_own_files_are_left_alone():
    corrected = TEXT.replace(b"Third", b"Last")
    stored = {NOTES: answered(), "exercises/mine.ipynb": Stored(b"not even JSON")}
    update = update_stored(stored, {NOTES: corrected, "data/new.txt": b"new"})
    (name, file), *others = update.files.items()
    assert (name, others, update.removed) == (NOTES, [], [])
    assert file.content == ANSWERED.replace(b"Third", b"Last")
    assert (file.original, file.backup) == (corrected, ANSWERED)
    assert update.news == {NOTES: "Merged with your work."}


@pytest.mark.parametrize("file", [answered(), Stored(ANSWERED)], ids=["conflict", "own file"])
def test_a_file_that_cannot_be_merged_keeps_both_versions(file):
    corrected = TEXT.replace(b"Your answer", b"Write here")
    update = update_stored({NOTES: file}, {NOTES: corrected})
    assert (update.files[NOTES].content, update.files[NOTES].original) == (ANSWERED, corrected)
    assert (update.files[f"{NOTES}.new"].content, update.files[f"{NOTES}.new"].original) == (
        corrected,
        None,
    )
    assert "notes.md.new" in update.news[NOTES]


@pytest.mark.parametrize(("beside", "written"), [(TEXT, ".new"), (ANSWERED, "-2.new")])
def test_the_courses_version_beside_a_file_is_renewed_unless_it_was_edited(beside, written):
    corrected = TEXT.replace(b"Your answer", b"Write here")
    update = update_stored({NOTES: answered(), f"{NOTES}.new": Stored(beside)}, {NOTES: corrected})
    found = {name: each.content for name, each in update.files.items()}
    assert found == {NOTES: ANSWERED, NOTES + written: corrected}


def test_work_follows_a_rename_but_never_moves_to_a_file_that_was_always_there():
    other = "exercises/project/notes.md"
    renamed = update_stored({NOTES: answered()}, {other: TEXT})
    assert (renamed.removed, renamed.files[other].content) == ([NOTES], ANSWERED)
    assert f"It was {NOTES}" in renamed.news[other]
    withdrawn = update_stored({NOTES: answered(other)}, {other: TEXT})
    assert (withdrawn.removed, list(withdrawn.files)) == ([NOTES], [f"withdrawn/{NOTES}"])


def test_a_withdrawn_file_comes_back_with_its_work():
    ((name, file),) = update_stored({NOTES: answered()}, {"data/a.txt": b"a"}).files.items()
    stored = {name: Stored(file.content, file.original, frozenset(["data/a.txt"]))}
    update = update_stored(stored, {"data/a.txt": b"a", NOTES: TEXT})
    assert (update.removed, update.files[NOTES].content) == ([name], ANSWERED)


def test_a_damaged_notebook_is_left_as_it_is():
    update = update_stored({BOOK: Stored(b"{", notebook("Task"))}, {BOOK: notebook("New task")})
    assert (update.files, update.removed) == ({}, [])
    assert "rename" in update.news[BOOK]


def test_an_instructors_own_notebook_from_the_first_release_is_known_by_its_edition():
    edition = {KEY: {"version": 1, "edition": sha256(b"Task\0Answer")[:16]}}
    stored, course = Stored(notebook("Task", "Mine", **edition)), notebook("Task", "Answer")
    update = update_stored({BOOK: stored}, {BOOK: course})
    assert (list(update.files), update.news) == ([BOOK], {})
    assert json.loads(update.files[BOOK].content) == json.loads(notebook("Task", "Mine"))
    assert update.files[BOOK].original == course
