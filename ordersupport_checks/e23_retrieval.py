"""Cutting a text into chunks, merging rankings, and measuring a search."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations, product
from numbers import Real
from typing import Any

from ordersupport.course import untidy
from ordersupport.course.comparison import CaseRandom, Flaws, Part
from ordersupport.course.exercise import Exercise, Written
from ordersupport.course.lines import RETURN
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport_checks._values import as_list, noting_error, require_type, wrong_return

Rankings = list[list[str]]
Cases = list[tuple[list[str], set[str]]]


def split_into_chunks(text: str, size: int, overlap: int, flaws: Flaws = ()) -> list[str]:
    if not 0 <= overlap < size:
        raise ValueError("The overlap must be at least 0, and less than the size.")
    words = text.split()
    end = len(words) if "chunk_with_nothing_new" in flaws else max(len(words) - overlap, 1)
    chunks = [words[start : start + size] for start in range(0, end, size - overlap)]
    shortest = size if "drops_short_chunk" in flaws else 1
    return [" ".join(chunk) for chunk in chunks if len(chunk) >= shortest]


def texts_to_split(rng: CaseRandom) -> Iterator[tuple[str, int, int]]:
    sentence = "Wash it by hand, and dry it flat on a clean towel."
    words = sentence.split()
    for count, size in product((1, 2, 3, 4, 5, 6, 7, 12, 0), (3, 1, 2, 5)):
        yield from ((" ".join(words[:count]), size, overlap) for overlap in range(size))
    for text in (*untidy.EMPTY_TEXTS, *untidy.TEXTS, "so so so so so so so"):
        yield from ((text, 1, 0), (text, 2, 1), (text, 3, 0), (text, 20, 5))
    for text, sizes in product(("a b c d", "a", ""), ((2, 2), (2, 3), (3, -1), (0, 0), (-1, -2))):
        yield text, *sizes


def compare_chunks(function: Any, case: tuple[str, int, int], notes: Transcript) -> None:
    notes.given("text is {!r}, size is {}, overlap is {}".format(*case))
    with noting_error(ValueError, notes):
        notes.value(require_type(as_list(function(*case)), list))


def fuse(rankings: Rankings, constant: int, flaws: Flaws = ()) -> list[str]:
    totals: dict[str, Fraction] = defaultdict(Fraction)
    for ranking in rankings:
        for rank, name in enumerate(ranking, start=1):
            score = Fraction(1, (60 if "constant_is_ignored" in flaws else constant) + rank)
            totals[name] = score if "last_score_only" in flaws else totals[name] + score
    names = totals if "ties_in_order_seen" in flaws else sorted(totals)
    return sorted(names, key=lambda name: -totals[name])


def rankings_to_fuse(rng: CaseRandom) -> Iterator[tuple[Rankings, int]]:
    few: list[Rankings] = [[["b", "c", "a"]], [["b", "c"], ["a", "c"]], [["b"], ["a"]], [], [[]]]
    few += [[[], ["b", "a"]], [["b", "a"], []], [["b", "a"], ["b", "a"], ["a", "c"]]]
    few += [[["a", "b", "c"], list(order)] for order in permutations("abc")]
    few += [[[name] for name in ("b", "B", "10", "9", "", " b", "大号")]]
    few += [[[*untidy.EMPTY_TEXTS, *untidy.TEXTS], [*untidy.TEXTS[::-1]]]]
    yield from product(few, (60, 0, 1))
    for count, constant, _ in product((2, 3, 5), (0, 1, 2, 60), range(4)):
        lengths = [rng.shape.randint(1, 7) for _ in range(count)]
        yield [rng.shape.sample("abcdefgh", length) for length in lengths], constant
    yield [[f"chunk {number}" for number in range(25)], ["chunk 24"]], 60
    # Each id has the ranks 1, 2 and 3, and floats add those up differently in different orders.
    for constant in (2, 5):
        yield [["a", "b", "c"], ["b", "c", "a"], ["c", "a", "b"]], constant


def compare_fused(function: Any, case: tuple[Rankings, int], notes: Transcript) -> None:
    notes.given("rankings is {}, constant is {}".format(*case))
    fused = notes.call(function, *case, must_be_new=True)
    if any(fused is ranking for ranking in notes.lent[0][1]):
        sentence = "It returned one of the rankings itself. It should return a new list."
        raise fault("returns_input", sentence, about=RETURN)
    notes.value(require_type(as_list(fused), list))


def recall_at_k(cases: Cases, k: int, flaws: Flaws = ()) -> float:
    counts = []
    for results, relevant in cases:
        found = [name for name in results[:k] if name in relevant]
        if relevant or "unanswerable_counts_as_zero" in flaws:
            hits = len(found if "found_twice" in flaws else set(found))
            counts.append((hits, k if "precision_for_recall" in flaws else len(relevant) or 1))
    if not counts:
        raise ValueError("No case has a relevant id.")
    if "pools_the_cases" in flaws:
        return sum(hits for hits, _ in counts) / sum(total for _, total in counts)
    return sum(hits / total for hits, total in counts) / len(counts)


def searches_to_measure(rng: CaseRandom) -> Iterator[tuple[Cases, int]]:
    ranked = ["c", "a", "d", "b"]
    plain: Cases = [(ranked, set(relevant)) for relevant in ("ab", "c", "b", "z", "acz", "abcd")]
    odd: Cases = [([], {"a"}), (["a", "a", "b"], {"a", "b"}), (["A", "a ", "ab", ""], {"a", ""})]
    empty: Cases = [(ranked, set()), ([], set())]
    groups = [[case] for case in plain + odd + empty]
    groups += [[], empty, plain[:2], plain, [plain[0], plain[0], plain[1]], plain + odd]
    groups += [[empty[0], plain[1]], [plain[0], empty[1], plain[1]], [plain[1], odd[0]]]
    yield from product(groups, (2, 1, 3, 4, 10))


def compare_recall(function: Any, case: tuple[Cases, int], notes: Transcript) -> None:
    cases, k = case
    notes.given(*(f"results {found}, relevant {sorted(relevant)}" for found, relevant in cases))
    notes.given(f"k is {k}")
    with noting_error(ValueError, notes):
        recall = notes.call(function, cases, k)
        if not isinstance(recall, Real):
            raise wrong_return(recall, "a number")
        notes.value(f"{float(recall):.9g}", key=[round(float(recall), 9)])


def _has_a_tie(notes: Transcript) -> bool:
    rankings, constant = notes.case
    totals = [
        sum(Fraction(1, constant + each.index(name) + 1) for each in rankings if name in each)
        for name in set().union(*rankings)
    ]
    return len(set(totals)) < len(totals)


def _lacks_relevant_ids(notes: Transcript) -> bool:
    cases = notes.case[0]
    return not (cases and all(relevant for _, relevant in cases))


SPLIT = FunctionTask(
    "split_into_chunks",
    split_into_chunks,
    texts_to_split,
    compare_chunks,
    flaws=["chunk_with_nothing_new", "drops_short_chunk"],
    essential=lambda notes: notes.case[1:] == (3, 0) and len(notes.case[0].split()) == 6,
)
FUSE = FunctionTask(
    "fuse",
    fuse,
    rankings_to_fuse,
    compare_fused,
    flaws=["last_score_only", "constant_is_ignored", "ties_in_order_seen"],
)
RECALL = FunctionTask(
    "recall_at_k",
    recall_at_k,
    searches_to_measure,
    compare_recall,
    flaws=["precision_for_recall", "pools_the_cases", "found_twice", "unanswerable_counts_as_zero"],
    essential=lambda notes: notes.rows[-1].key == [0.5],
)

EXERCISE = Exercise(
    "23_retrieval",
    "Retrieval",
    [
        *SPLIT.checks(
            Part("chunks", "Is right when the size and the overlap are valid"),
            Part(
                "bad_sizes",
                "Is right when they are not valid",
                lambda notes: notes.rows[-1].key is ValueError,
            ),
        ),
        *FUSE.checks(
            Part("totals", "Is right when all totals differ"),
            Part("ties", "Is right when two totals are equal", _has_a_tie),
        ),
        *RECALL.checks(
            Part("recall", "Is right when every case has relevant ids"),
            Part("none", "Is right when a case has none, or there is no case", _lacks_relevant_ids),
        ),
    ],
    [Written("doubting_a_recall", "Why doubt a perfect recall, and what would you measure?")],
)
