"""Wrong answers get the hint that is true of them, and other right designs get full marks."""

import pytest
from notebook_answers import mistakes_in, not_passed, results_after

NAME = "23_retrieval"
FOUND = "len(relevant & set(results[:k]))"
MEAN = "sum(recalls) / len(recalls)"

WRONG = [
    ("split_into_chunks", "chunk_with_nothing_new", "break", "pass"),
    ("split_into_chunks", "drops_short_chunk", "len(words), size", "len(words) - size + 1, size"),
    ("split_into_chunks", "differs", "text.split()", 'text.split(" ")'),
    ("fuse", "last_score_only", "totals.get(name, 0) + ", ""),
    ("fuse", "constant_is_ignored", "constant + rank", "60 + rank"),
    ("fuse", "ties_in_order_seen", "(-totals[name], name)", "-totals[name]"),
    ("fuse", "differs", "Fraction(1, constant + rank)", "1 / (constant + rank)"),
    ("recall_at_k", "precision_for_recall", "/ len(relevant)", "/ k"),
    ("recall_at_k", "found_twice", FOUND, "sum(each in relevant for each in results[:k])"),
    ("recall_at_k", "differs", MEAN, f"round({MEAN}, 4)"),
]

RIGHT = {
    "split_into_chunks": """
def split_into_chunks(text, size, overlap):
    if overlap not in range(size):
        raise ValueError
    words = text.split()
    if len(words) <= size:
        return [" ".join(words)] if words else []
    rest = " ".join(words[size - overlap:])
    return [" ".join(words[:size])] + split_into_chunks(rest, size, overlap)
""",
    "fuse": """
def fuse(rankings, constant):
    def total(name):
        return sum(Fraction(1, constant + r.index(name) + 1) for r in rankings if name in r)
    return sorted(sorted({name for r in rankings for name in r}), key=total, reverse=True)
""",
    "recall_at_k": """
import statistics
def recall_at_k(cases, k):
    shares = [Fraction(sum(x in got[:k] for x in want), len(want)) for got, want in cases if want]
    return statistics.mean(shares)
""",
}


@pytest.mark.parametrize(("answer", "mistake", "old", "new"), WRONG)
def test_a_wrong_answer_is_given_its_own_mistake(answer, mistake, old, new):
    assert set(mistakes_in(results_after(NAME, answer, old, new))) == {mistake}


@pytest.mark.parametrize("answer", RIGHT)
def test_another_right_design_passes(answer):
    assert not_passed(results_after(NAME, answer, source=RIGHT[answer])) == {}
