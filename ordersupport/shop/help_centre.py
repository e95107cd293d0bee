"""The help centre: short articles, ranked for a query by BM25, with the scores kept in a span."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import bm25s
from pydantic import Field
from Stemmer import Stemmer

from ordersupport.messages import Outcome
from ordersupport.storage.folders import data_folder
from ordersupport.storage.jsonfile import BadFile, read_json
from ordersupport.tools import Tool, ToolAnswer
from ordersupport.tracing import span

HELP_INSTRUCTIONS = "You answer questions about an online shop from its help centre. Be brief."
SCORES_IN_SPAN = 3

Query = Annotated[str, Field(description="What to search for")]


@dataclass(frozen=True)
class Article:
    id: str
    title: str
    text: str

    def as_json(self) -> str:
        """The article as a model reads it. The score stays behind, in the trace."""
        return json.dumps(asdict(self), ensure_ascii=False)


@dataclass(frozen=True)
class Match:
    article: Article
    score: float

    def __repr__(self) -> str:
        return f"{self.article.id} {self.score:.2f}"


@dataclass
class _ArticlesFile:
    articles: Annotated[list[Article], Field(min_length=1)]


class HelpCentre:
    def __init__(self, articles: list[Article]) -> None:
        self.articles = articles
        self._index = bm25s.BM25(dtype="float64")
        words = [words_of(f"{each.title} {each.text}") for each in articles]
        self._index.index(words, show_progress=False)

    @classmethod
    def load(cls, path: Path | None = None) -> "HelpCentre":
        path = path or data_folder() / "help" / "articles.json"
        articles = read_json(path, _ArticlesFile, "a list of help articles", 1).articles
        seen: dict[str, Article] = {}
        for article in articles:
            if seen.setdefault(article.id, article) is not article:
                raise BadFile(f"{path} has the id {article.id} twice. Rename one.")
        return cls(articles)

    def search(self, query: str) -> list[Match]:
        """Every article that shares a word with the query, best first."""
        with span("help.search", {"retrieval.query": query}) as opened:
            matches = self._ranked(words_of(query))
            best = matches[:SCORES_IN_SPAN]
            opened.attributes |= {
                "retrieval.articles": [each.article.id for each in best],
                "retrieval.scores": [each.score for each in best],
                "retrieval.top_score": top_score(matches),
                "retrieval.summary": ", ".join(map(str, best)) or "no match",
            }
        return matches

    def _ranked(self, words: list[str]) -> list[Match]:
        if not words:
            return []
        # Rounded, with ties settled by id: the last digit of a logarithm and the order of equal
        # scores vary between machines, and the winner goes into a request that must replay.
        scores = (round(float(score), 2) for score in self._index.get_scores(words))
        matches = [each for each in map(Match, self.articles, scores) if each.score > 0]
        return sorted(matches, key=lambda each: (-each.score, each.article.id))


def words_of(text: str) -> list[str]:
    """The words that count in a search: no "the" or "my", and "returning" cut to "return"."""
    # A new stemmer each time, because tools run in threads and a stemmer cannot be shared.
    [words] = bm25s.tokenize(
        text, stopwords="en_plus", stemmer=Stemmer("english"), return_ids=False, show_progress=False
    )
    return list(words)


def top_score(matches: list[Match]) -> float:
    return matches[0].score if matches else 0.0


def search_tool(centre: HelpCentre) -> Tool:
    def search_help(query: Query) -> str | ToolAnswer:
        """Search the shop's help centre and return the best article."""
        if matches := centre.search(query):
            return matches[0].article.as_json()
        return ToolAnswer("No help article was found.", Outcome.NOT_FOUND)

    return Tool(search_help)
