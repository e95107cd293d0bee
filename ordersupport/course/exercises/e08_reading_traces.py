"""Exercise 08: diagnose three traces, audit the evidence behind answers, choose a threshold."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from random import Random

from ordersupport.course.exercise import Attempt, Check, Exercise, Failed, Mistake, Written
from ordersupport.course.result import Step
from ordersupport.run import Span

# Task 1. Each diagnosis, and what a trace would show if it were the right one.
SIGNS = {
    "arguments": "a `tool.call` whose outcome is `invalid_arguments`",
    "query": "a search for something that the customer did not ask about",
    "ranking": "a search for the customer's words that put the wrong article first",
    "reading": "the right article, given to the model",
}
DIAGNOSES = {"A": "ranking", "B": "query", "C": "arguments"}
MISREADS_TRACE = Mistake(
    "misreads_trace",
    "Blames the wrong step of a trace",
    [
        "Read from the top, and stop at the first span that you would not have written yourself.",
        "Did a search run at all? If so, for what? If that was fair, what came first?",
    ],
)


def diagnosed(letter: str, attempt: Attempt) -> None:
    given = str(attempt[f"fault_in_{letter.lower()}"]).strip().lower()
    if given not in SIGNS:
        raise Failed(MISREADS_TRACE, f"{given!r} is not one of: {', '.join(SIGNS)}.")
    if given != DIAGNOSES[letter]:
        raise Failed(MISREADS_TRACE, f"`{given}` needs {SIGNS[given]}. Trace {letter} has none.")


# Task 2.
ONE_SEARCH_ONLY = Mistake(
    "one_search_only",
    "Does not judge every search that the model made",
    ["How many `help.search` spans can one run have?", "Go through all the spans, in order."],
)
COUNTS_GATE_SEARCH = Mistake(
    "counts_gate_search",
    "Takes the gate's search for one of the model's",
    [
        "The gate searches too, but shows the model nothing. What is its search inside?",
        "Collect the ids of the `tool.call` spans, and compare each search's `parent_id`.",
    ],
)
WRONG_EDGE = Mistake(
    "threshold_edge",
    "Treats a score at the threshold as below it",
    ["The gate passes a score that equals the threshold.", "Weak is `score < threshold`."],
)
EMPTY_SEARCH = Mistake(
    "empty_search",
    "Takes an article from a search that found none",
    ["What is in `retrieval.articles` when nothing matched?", "Skip a search with no articles."],
)
NOT_THE_TOP_ARTICLE = Mistake(
    "not_the_top_article",
    "Does not return the id of the article that was given",
    ["The span lists up to three articles, and the model is given only the first."],
)
TOPICS = ("hats", "tents", "maps", "socks", "ropes", "flasks", "boats", "kites", "bells", "pegs")

# Who searched, and how far its top score lies above the threshold. None: nothing matched.
Search = tuple[str, float | None]


def audited(searches: list[Search], mistake: Mistake, attempt: Attempt) -> None:
    threshold = attempt.random.randrange(150, 400) / 100
    spans = [Span("assistant.request", "root", None, 0, 1)]
    weak, runners_up, given = [], [], [Step("given", f"threshold {threshold}")]
    for number, (parent, margin) in enumerate(searches):
        score = 0.0 if margin is None else round(threshold + margin, 2)
        articles = [] if margin is None else attempt.random.sample(TOPICS, 2)
        articles = [f"{topic}-{number}" for topic in articles]
        found = {
            "retrieval.query": attempt.random.choice(TOPICS),
            "retrieval.articles": articles,
            "retrieval.scores": [score, 0.1][: len(articles)],
            "retrieval.top_score": score,
        }
        tool = {"tool.name": "search_help"} if parent == "tool.call" else {}
        spans.append(Span(parent, f"parent-{number}", "root", 0, 1, tool))
        spans.append(Span("help.search", f"search-{number}", f"parent-{number}", 0, 1, found))
        given.append(Step("given", f"help.search inside {parent}: {articles}, top score {score}"))
        runners_up += articles[1:]
        if parent == "tool.call" and score < threshold:
            weak += articles[:1]
    attempt.expected, attempt.observed = [*given, Step("value", repr(weak))], given
    try:
        returned = attempt["weak_articles"](spans, threshold)
    except IndexError as error:
        if mistake is not EMPTY_SEARCH:
            raise
        raise Failed(mistake, "It raised IndexError on a search with no articles.") from error
    attempt.observed.append(Step("value", repr(returned)))
    if not isinstance(returned, list | tuple) or list(returned) != weak:
        if any(article in repr(returned) for article in runners_up):
            mistake = NOT_THE_TOP_ARTICLE  # that fails every check, whatever the check is about
        raise Failed(mistake, f"It returned {returned!r}, and the weak evidence was {weak}.")


MODEL, GATE = "tool.call", "help.gate"
AUDITS: dict[str, tuple[str, list[Search], Mistake]] = {
    "weak": ("Names the article of a weak search", [(MODEL, -0.6)], NOT_THE_TOP_ARTICLE),
    "every_search": (
        "Judges each of several searches",
        [(MODEL, 0.8), (MODEL, -0.3), (MODEL, -0.9), (MODEL, 0.4)],
        ONE_SEARCH_ONLY,
    ),
    "gate": ("Leaves out the gate's search", [(GATE, -0.2), (MODEL, -0.7)], COUNTS_GATE_SEARCH),
    "edge": ("Accepts a score at the threshold", [(MODEL, -0.01), (MODEL, 0)], WRONG_EDGE),
    "empty": ("Skips a search that found nothing", [(MODEL, -0.5), (MODEL, None)], EMPTY_SEARCH),
}


# Task 3.
NOT_THE_CHEAPEST = Mistake(
    "not_the_cheapest",
    "Returns a threshold that another one beats",
    [
        "Write the cost of one threshold first. Every escalation costs 1, needless or not.",
        "The cost changes only at a question's score, so try each of those, and take `min`.",
    ],
)
IGNORES_WRONG_COST = Mistake(
    "ignores_wrong_cost",
    "Chooses the same threshold whatever a wrong answer costs",
    ["Where does your function use `wrong_cost`?"],
)
MISSES_AN_END = Mistake(
    "misses_an_end",
    "Never escalates everything, or never answers everything",
    ["Which threshold escalates even the best-scoring question?", "Try infinity as well."],
)


@dataclass(frozen=True)
class Choice:
    """Questions in rising order of score, as + for the right article and - for any other."""

    pattern: str
    wrong_cost: int

    def pairs(self, start: int, random: Random) -> list[tuple[float, bool]]:
        """The scores are close together, so that a coarse grid steps over them."""
        pairs = [((start + step) / 100, sign == "+") for step, sign in enumerate(self.pattern)]
        return random.sample(pairs, len(pairs))


def cost_at(threshold: float, pairs: list[tuple[float, bool]], wrong_cost: int) -> int:
    return sum(1 if score < threshold else wrong_cost * (not right) for score, right in pairs)


def chosen(choices: list[Choice], mistake: Mistake, attempt: Attempt) -> None:
    start = attempt.random.randrange(20, 900)  # shared, so that no constant can suit every choice
    for choice in choices:
        pairs = choice.pairs(start, attempt.random)
        cost = partial(cost_at, pairs=pairs, wrong_cost=choice.wrong_cost)
        best = min([*(score for score, _ in pairs), math.inf], key=cost)
        given = Step("given", f"cheapest_threshold({pairs}, wrong_cost={choice.wrong_cost})")
        attempt.expected = [given, Step("value", f"{best}, which costs {cost(best)}")]
        attempt.observed = [given]
        returned = attempt["cheapest_threshold"](list(pairs), choice.wrong_cost)
        if not isinstance(returned, Real) or math.isnan(returned):
            raise Failed(NOT_THE_CHEAPEST, f"It returned {returned!r}. Return one number.")
        threshold = float(returned)
        attempt.observed.append(Step("value", f"{threshold}, which costs {cost(threshold)}"))
        if cost(threshold) > cost(best):
            sentence = f"{threshold} costs {cost(threshold)}, and {best} costs only {cost(best)}."
            raise Failed(mistake, sentence)


CHOICES: dict[str, tuple[str, list[Choice], Mistake]] = {
    "cheapest": (
        "Finds the cheapest threshold",
        # The last is missed by a function that charges only for needless escalations.
        [Choice("---++++++-+++", 3), Choice("-+--+++++", 4), Choice("-+++++--++++", 3)],
        NOT_THE_CHEAPEST,
    ),
    "wrong_cost": (
        "Moves with the cost of a wrong answer",
        [Choice("--+++-++", 2), Choice("--+++-++", 5)],
        IGNORES_WRONG_COST,
    ),
    "ends": (
        "Can escalate everything, or nothing",
        [Choice("+-+-", 9), Choice("+++-++", 2)],
        MISSES_AN_END,
    ),
}


EXERCISE = Exercise(
    "08_reading_traces",
    "Reading traces",
    checks=[
        *(
            Check(
                f"trace_{letter.lower()}",
                f"Names the first fault in trace {letter}",
                [f"fault_in_{letter.lower()}"],
                partial(diagnosed, letter),
            )
            for letter in DIAGNOSES
        ),
        *(
            Check(name, title, ["weak_articles"], partial(audited, searches, mistake))
            for name, (title, searches, mistake) in AUDITS.items()
        ),
        *(
            Check(name, title, ["cheapest_threshold"], partial(chosen, choices, mistake))
            for name, (title, choices, mistake) in CHOICES.items()
        ),
    ],
    written=[Written("threshold_defence", "Which threshold would you ship, and how sure are you?")],
)
