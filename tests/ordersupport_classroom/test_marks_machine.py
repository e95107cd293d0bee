"""A few terms of the state machine, and proof that it notices faults."""

from dataclasses import replace

import pytest
from hypothesis import Phase
from marks_machine import run

from ordersupport_classroom.marks import decisions, exports, graded_class, hand_ins, merge

pytestmark = [
    pytest.mark.slow,
    # A test runner has threads, and the child process uses none of them.
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
SEARCH_ONLY = {"phases": [Phase.generate], "report_multiple_bugs": False}


def test_no_sequence_loses_anything_or_changes_a_mark_in_silence():
    run(1, examples=6, steps=25, **SEARCH_ONLY)


def a_mailed_file_replaces_another(monkeypatch):
    monkeypatch.setattr(hand_ins, "_is_one_person", lambda *facts: True)


def a_mark_stays_with_a_new_answer(monkeypatch):
    monkeypatch.setattr(decisions, "_answer", lambda *facts: "the same")


def an_old_sheet_is_taken_for_the_latest(monkeypatch):
    def merge_row(record, id_, row, version):
        return merge.merge_row(record, id_, replace(row, revision=f"r999999{version}"), version)

    monkeypatch.setattr(graded_class, "merge_row", merge_row)


def changes_are_not_listed(monkeypatch):
    compare = exports.compare
    monkeypatch.setattr(exports, "compare", lambda *facts: ([], compare(*facts)[1]))


@pytest.mark.parametrize(
    "plant",
    [
        a_mailed_file_replaces_another,
        a_mark_stays_with_a_new_answer,
        an_old_sheet_is_taken_for_the_latest,
        changes_are_not_listed,
    ],
)
def test_the_machine_finds_a_planted_fault(plant, monkeypatch):
    plant(monkeypatch)
    monkeypatch.delattr("os.fork", raising=False)  # these need no kill, and kills are slow
    with pytest.raises(AssertionError):
        run(1, examples=100, steps=25, **SEARCH_ONLY)
