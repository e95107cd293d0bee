"""Diagnose three traces, audit the evidence behind answers, and choose a threshold."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

from ordersupport.course.comparison import CaseRandom, Flaws, Part, Unspecified
from ordersupport.course.exercise import Attempt, Check, Exercise, Written
from ordersupport.course.mistakes import fault
from ordersupport.course.values import FunctionTask, Transcript
from ordersupport.run import Span
from ordersupport_checks._values import as_list, sequences, wrong_return

# Each diagnosis, and what a trace would show if it were the right one.
SIGNS = {
    "arguments": "a `tool.call` whose outcome is `invalid_arguments`",
    "query": "a search for something that the customer did not ask about",
    "ranking": "a search for the customer's words that put the wrong article first",
    "reading": "the right article, given to the model",
}
DIAGNOSES = {"a": "ranking", "b": "query", "c": "arguments"}


def judge_diagnosis(letter: str, attempt: Attempt) -> None:
    given = str(attempt[f"fault_in_{letter}"]).strip().lower()
    if given not in SIGNS:
        raise fault("", f"{given!r} is not one of: {', '.join(SIGNS)}.")
    if given != DIAGNOSES[letter]:
        sentence = f"`{given}` needs {SIGNS[given]}. Trace {letter.upper()} has none."
        raise fault("misreads_trace", sentence)


MODEL, GATE = "tool.call", "help.gate"
TOPICS = ("hats", "tents", "maps", "socks", "ropes", "flasks", "boats", "kites", "bells", "pegs")


class Search(NamedTuple):
    parent: str
    margin: float | None  # how far the top score is above the threshold. None: nothing matched
    articles: list[str]


def weak_articles(spans: list[Span], threshold: float, flaws: Flaws = ()) -> list[str]:
    parents = {span.id for span in spans if span.name == MODEL or "counts_gate_search" in flaws}
    searches = [s.attributes for s in spans if s.name == "help.search" and s.parent_id in parents]
    if "one_search_only" in flaws:
        if not searches:
            raise Unspecified  # such an answer may return nothing here, or raise
        searches = searches[:1]
    weak: list[str] = []
    for search in searches:
        articles, score = search["retrieval.articles"], search["retrieval.top_score"]
        is_weak = score < threshold or (score == threshold and "threshold_edge" in flaws)
        if is_weak and articles:
            weak.append(articles[0])
    return weak


def traces(rng: CaseRandom) -> Iterator[tuple[float, list[Search]]]:
    kinds = [*product([MODEL], (-0.6, 0.8, -0.01, 0, None)), *product([GATE], (-0.4, 0.5, None))]
    shapes = sequences(kinds, (1, 2, 0))
    for shape in (*shapes, *(rng.shape.choices(kinds, k=6) for _ in range(8))):
        searches = []
        for parent, margin in shape:
            count = 0 if margin is None else rng.shape.choice((2, 3, 1))
            topics = zip(rng.shape.sample(TOPICS, count), rng.numbers(count), strict=True)
            searches.append(Search(parent, margin, [f"{topic}-{n}" for topic, n in topics]))
        yield rng.shape.randrange(100, 500) / 100, searches
    hats, maps = Search(MODEL, -0.6, ["hats", "maps"]), Search(MODEL, -0.2, ["maps"])
    yield from ((1.8, each) for each in ([hats, hats], [maps, hats, maps], [hats, maps]))
    yield 1.8, [Search("workflow.step", -0.4, ["tents"]), hats]


def audit(answer: Any, case: tuple[float, list[Search]], notes: Transcript) -> None:
    threshold, searches = case
    spans = [Span("assistant.request", "root", None, 0, 1)]
    if len(searches) != 1:
        spans.append(Span(MODEL, "no-search", "root", 0, 1, {"tool.name": "get_order_status"}))
    notes.given(f"threshold {threshold}")
    for number, (parent, margin, articles) in enumerate(searches):
        score = 0.0 if margin is None else round(threshold + margin, 2)
        found = {
            "retrieval.query": "returns",
            "retrieval.articles": list(articles),
            "retrieval.scores": [score, 0.2, 0.1][: len(articles)],
            "retrieval.top_score": score,
        }
        tool = {"tool.name": "search_help"} if parent == MODEL else {}
        spans.append(Span("model.call", f"model-{number}", "root", 0, 1))
        spans.append(Span(parent, f"parent-{number}", "root", 0, 1, tool))
        spans.append(Span("help.load", f"load-{number}", f"parent-{number}", 0, 1))
        spans.append(Span("help.search", f"search-{number}", f"parent-{number}", 0, 1, found))
        notes.given(f"help.search inside {parent}: {articles}, top score {score}")
    notes.value(as_list(answer(spans, threshold)))


def _margins(notes: Transcript, parent: str = MODEL) -> list[float | None]:
    return [search.margin for search in notes.case[1] if search.parent == parent]


Pairs = Sequence[tuple[float, bool]]


def cost_at(threshold: float, pairs: Pairs, wrong_cost: float, flaws: Flaws = ()) -> float:
    cost = 0.0
    for score, right in pairs:
        if score < threshold or (score == threshold and "escalates_at_threshold" in flaws):
            cost += 1 if right or "charges_needless_only" not in flaws else 0
        elif not right:
            cost += 1 if "ignores_wrong_cost" in flaws else wrong_cost
    return cost


def cheapest_threshold(pairs: Pairs, wrong_cost: float, flaws: Flaws = ()) -> float:
    tried = [score for score, _ in pairs] + ([] if "never_escalates_all" in flaws else [math.inf])
    costs = {each: cost_at(each, pairs, wrong_cost, flaws) for each in tried}
    best = [each for each in tried if costs[each] == min(costs.values())]
    if len({cost_at(each, pairs, wrong_cost) for each in best}) > 1:
        raise Unspecified  # a flawed answer may break this tie either way
    return best[0]


def questions(rng: CaseRandom) -> Iterator[tuple[Pairs, float]]:
    """A pattern has + for a right article and - for a wrong one, in rising order of score."""
    patterns = sequences("+-", range(1, 5))
    patterns += [tuple(rng.shape.choices("++-", k=8)) for _ in range(10)]
    for pattern, wrong_cost in product(patterns, (3, 1.5, 9)):
        start = rng.shape.randrange(0, 300)
        step = rng.shape.choice((1, 1, 0.5, 30))  # at 0.5, some questions share a score
        pairs = [((start + int(n * step)) / 100, sign == "+") for n, sign in enumerate(pattern)]
        yield rng.shape.sample(pairs, len(pairs)), wrong_cost
    for pattern, wrong_cost in product(sequences("+-", (2, 3)), (3, 1, 0.5)):  # ties, and a zero
        scores = (0.0, 1.25, 1.25)
        yield [(s, sign == "+") for s, sign in zip(scores, pattern, strict=False)], wrong_cost
    yield [(12.5, False), (21.07, True)], 3


def choose(answer: Any, case: tuple[Pairs, float], notes: Transcript) -> None:
    pairs, wrong_cost = case
    notes.given(f"cheapest_threshold({pairs}, wrong_cost={wrong_cost})")
    found = answer(list(pairs), wrong_cost)
    if not isinstance(found, Real) or math.isnan(found):
        raise wrong_return(found, "a number")
    cost = cost_at(float(found), pairs, wrong_cost)
    notes.value(f"one that costs {cost:g}, such as {found}", "The threshold", key=cost)


def _is_best_at_an_end(notes: Transcript) -> bool:
    return min(cost_at(end, *notes.case) for end in (0, math.inf)) == notes.rows[-1].key


AUDIT = FunctionTask(
    "weak_articles",
    weak_articles,
    traces,
    audit,
    flaws=["one_search_only", "counts_gate_search", "threshold_edge"],
    essential=lambda notes: _margins(notes) == [-0.6],
)
THRESHOLD = FunctionTask(
    "cheapest_threshold",
    cheapest_threshold,
    questions,
    choose,
    flaws=[
        *("never_escalates_all", "ignores_wrong_cost"),
        *("charges_needless_only", "escalates_at_threshold"),
    ],
    essential=lambda notes: not _is_best_at_an_end(notes),
    steps=400_000,  # trying thousands of thresholds is slow, and not wrong
    cpu_seconds=8,
)

EXERCISE = Exercise(
    "08_reading_traces",
    "Reading traces",
    checks=[
        *(
            Check(
                f"trace_{letter}",
                f"Names the first step that went wrong in trace {letter.upper()}",
                [f"fault_in_{letter}"],
                partial(judge_diagnosis, letter),
            )
            for letter in DIAGNOSES
        ),
        *AUDIT.checks(
            Part("weak", "Is right for one search"),
            Part("every_search", "Is right for several searches", lambda n: len(_margins(n)) > 1),
            Part("gate", "Is right when the gate searches", lambda notes: _margins(notes, GATE)),
            Part(
                "edge", "Is right for a score at the threshold", lambda notes: 0 in _margins(notes)
            ),
            Part("empty", "Is right when a search finds nothing", lambda n: None in _margins(n)),
        ),
        *THRESHOLD.checks(
            Part("cheapest", "Finds the cheapest threshold"),
            Part("wrong_cost", "Is right for other values of wrong_cost", lambda n: n.case[1] != 3),
            Part("ends", "Is right when escalating all or none is cheapest", _is_best_at_an_end),
        ),
    ],
    written=[Written("threshold_defence", "Which threshold would you ship, and how sure are you?")],
)
