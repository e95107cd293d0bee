"""Lesson 23's data, its recorded vectors, and what it says about its results."""

import json

import numpy as np
import pytest
from lesson_text import prose, run_experiment

from ordersupport.course import vectors
from ordersupport.providers import embeddings
from ordersupport.shop.help_centre import HelpCentre
from ordersupport.shop.store import Store

pytestmark = pytest.mark.slow

NAME = "23_retrieval.ipynb"


@pytest.fixture(scope="module")
def lesson():
    """The lesson's names, with each text that it `embedded` and each run that it `tried`."""
    embedded, key_of = set(), vectors.key_of
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vectors, "key_of", lambda text: embedded.add(text) or key_of(text))
        *_, last = versions = run_experiment(NAME)
    last.embedded, last.tried = embedded, [each.my_run for each in versions]
    return last


def test_the_pages_contain_the_shops_articles_and_policies(lesson):
    texts = [article.text for article in HelpCentre.load().articles]
    for text in [*texts, *Store.load().policies.values()]:
        assert any(text in chunk for chunk in lesson.chunks), text


def test_each_fact_is_in_one_chunk_and_no_question_is_in_both_sets(lesson):
    cases = lesson.tuning + lesson.held_out
    assert (len(lesson.pages), len(lesson.tuning), len(lesson.held_out)) == (35, 40, 60)
    assert len({case["question"] for case in cases}) == len(cases)
    for case in cases:
        assert sum(case["fact"] in chunk for chunk in lesson.chunks) == 1, case


def test_the_file_has_only_the_vectors_that_the_lesson_uses(lesson):
    recorded = json.loads(lesson.embed.path.read_bytes())["vectors"]
    assert set(recorded) == set(map(vectors.key_of, lesson.embedded))


@pytest.mark.live
@pytest.mark.skipif(not embeddings.is_installed(), reason="the embedding model is not installed")
def test_each_recorded_vector_is_what_the_model_gives(lesson):
    texts = sorted(lesson.embedded)
    similarities = np.sum(lesson.embed(texts) * embeddings.Embedder()(texts), axis=1)
    assert similarities.min() > 0.9998  # the rest is the rounding to bytes


def test_the_examples_of_each_search(lesson):
    [only] = lesson.by_words(lesson.BOBBLES)
    assert only.startswith("Warranty") and "pilling" in lesson.by_meaning(lesson.BOBBLES)[4]
    assert lesson.similarity.argmax(axis=1).tolist() == [0, 1, 2]
    assert lesson.similarity[2, 2] - lesson.similarity[2, 3] < 0.02


def test_the_choice_comes_from_the_tuning_questions_and_the_result_from_the_others(lesson):
    tuned = {n: lesson.recall(each, lesson.tuning, 3).value for n, each in lesson.searches.items()}
    assert max(tuned, key=tuned.get) == "by meaning"
    found = {name: round(60 * values[2].value) for name, values in lesson.recalls.items()}
    assert found == {"by words": 44, "by meaning": 58, "both": 52}
    assert all(f"finds {count}" in prose(NAME) for count in found.values())
    assert lesson.apart.count(2) == 2 * lesson.together.count(2)


def test_the_agent_searches_again_once_and_never_finds_both_facts(lesson):
    runs = lesson.runs
    assert [len(run.calls) for run in runs] == [1, 1, 2, 1, 1, 1]
    assert lesson.by_agent == [1] * 6 and "US size 8" in runs[5].answer
    assert (sum(lesson.together[:6]), sum(lesson.apart[:6])) == (7, 10)
    assert runs[2].answer.startswith("You cannot")
    assert "L fits 103 to 110" in runs[4].results[0].content and "size M" in runs[4].answer


def test_the_experiment_invents_once_declines_once_and_misses_the_comb(lesson):
    loyalty, unknown_code, bobbles = lesson.tried
    assert not any("loyalty" in chunk or "E4" in chunk for chunk in lesson.chunks)
    assert loyalty.answer.startswith("Yes, we have a loyalty program")
    assert "not explicitly provided" in unknown_code.answer
    assert "comb" in bobbles.results[0].content.splitlines()[1] and "comb" not in bobbles.answer
