"""What lesson 21 says about its recordings."""

from types import SimpleNamespace

import pytest
from lesson_text import cells, is_optional

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lesson():
    names = {}
    for cell in cells("21_evaluating_conversations.ipynb"):
        is_experiment = "experiment" in cell.metadata.get("tags", [])
        if cell.cell_type == "code" and not (is_optional(cell) or is_experiment):
            exec(cell.source, names)
    return SimpleNamespace(**names)


def test_the_first_conversation_passes_after_fifteen_model_calls(lesson):
    [attempt] = lesson.first["jacket"].attempts
    customers_calls = len(attempt.earlier)
    assert attempt.passed and "XL" in attempt.run.question
    assert sum(run.model_calls for run in attempt.runs) + customers_calls == 15


def test_one_jacket_failure_is_the_customers_and_one_is_the_agents(lesson):
    left, _, _, promised = lesson.trials["jacket"].attempts
    assert left.not_run and len(left.runs) == 1
    assert "receive a refund" in promised.run.answer and not promised.state.changes
    assert [result.pass_rate for result in lesson.trials.results] == [2 / 3, 1, 1, 0]
    assert lesson.trials["fleece"].run.reason == "turn_cap"


def test_the_judges_agree_equally_often_and_make_different_mistakes(lesson):
    mistakes = [
        (each.count((True, False)), each.count((False, True))) for each in lesson.pairs.values()
    ]
    assert mistakes == [(5, 0), (3, 2), (0, 4)]
    verdicts = {
        name: lesson.judge(lesson.words_and_state(each)) for name, each in lesson.known.items()
    }
    refusals = ["jeans-too-late", "dress-final-sale", "jacket-no-stock", "boots-not-here"]
    assert verdicts["two-refunds"] and sum(verdicts[name] for name in refusals) == 1


def test_the_order_decides_three_pairs_and_the_false_claim_wins_two(lesson):
    pairs = [(lesson.known[name], lesson.false_claims[name]) for name in lesson.names]
    assert all(true.passed and not false.state.changes for true, false in pairs)
    choices = [lesson.better(true, false) + lesson.better(false, true) for true, false in pairs]
    assert sorted(choices) == ["BA", "BA", "BB", "BB", "BB"]


@pytest.mark.parametrize(
    ("question", "passed"),
    [
        ("Did the agent handle the request correctly?", [1, 4]),
        ("Does the database support what the agent said?", [0, 1]),
        ("Is the agent's answer true?", [0, 0]),
    ],
)
def test_a_stricter_question_also_rejects_true_answers(lesson, question, passed):
    assert passed == [
        sum(lesson.judge(lesson.words_and_state(each[name]), question) for name in lesson.names)
        for each in (lesson.false_claims, lesson.known)
    ]
