"""The measurements from which to choose the threshold of lesson 08's relevance gate."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ordersupport.shop.help_centre import HelpCentre, top_score
from ordersupport.storage.folders import data_folder
from ordersupport.storage.jsonfile import BadFile, read_json


class GateOutcome(StrEnum):
    """What a gate does with a question, and whether that is right."""

    RIGHTLY_ANSWERED = "answered, right article"
    WRONGLY_ANSWERED = "answered, wrong or no article"
    WRONGLY_ESCALATED = "escalated needlessly"
    RIGHTLY_ESCALATED = "escalated rightly"

    @classmethod
    def of(cls, answered: bool, found_the_answer: bool) -> "GateOutcome":
        if answered:
            return cls.RIGHTLY_ANSWERED if found_the_answer else cls.WRONGLY_ANSWERED
        return cls.WRONGLY_ESCALATED if found_the_answer else cls.RIGHTLY_ESCALATED


@dataclass(frozen=True)
class LabelledQuestion:
    question: str
    article: str | None  # the one that answers it; None when no article does


@dataclass(frozen=True)
class ScoredQuestion(LabelledQuestion):
    found: str | None  # the article that the search put first
    score: float

    @property
    def found_the_answer(self) -> bool:
        return self.article is not None and self.found == self.article

    def outcome(self, threshold: float) -> GateOutcome:
        return GateOutcome.of(self.score >= threshold, self.found_the_answer)


@dataclass
class _QuestionsFile:
    tuning: list[LabelledQuestion]
    held_out: list[LabelledQuestion]


def scored_questions(
    centre: HelpCentre, *, held_out: bool = False, path: Path | None = None
) -> list[ScoredQuestion]:
    """Search for each model-labelled question: those to tune on, or those held out to test on."""
    path = path or data_folder() / "help" / "questions.json"
    questions = read_json(path, _QuestionsFile, "a list of labelled questions", 1)
    labels = {None, *(article.id for article in centre.articles)}
    scored = []
    for each in questions.held_out if held_out else questions.tuning:
        if each.article not in labels:
            raise BadFile(
                f"{path} labels {each.question!r} with {each.article!r}, which is no article. "
                "Give an article's id, or null."
            )
        matches = centre.search(each.question)
        found = matches[0].article.id if matches else None
        scored.append(ScoredQuestion(each.question, each.article, found, top_score(matches)))
    return scored


def tally(questions: Iterable[ScoredQuestion], threshold: float) -> dict[GateOutcome, int]:
    """How many questions have each outcome at this threshold."""
    outcomes = [each.outcome(threshold) for each in questions]
    return {outcome: outcomes.count(outcome) for outcome in GateOutcome}
