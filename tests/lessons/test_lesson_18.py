"""What lesson 18 says about its recording."""

import pytest
from lesson_text import prose, run_experiment

NAME = "18_inside_a_call.ipynb"


@pytest.fixture(scope="module")
def lesson():
    *_, last = versions = run_experiment(NAME)
    last.tried = [each.first_tokens(each.question) for each in versions]
    return last


def test_the_recording_holds_only_what_the_lesson_asks(lesson):
    assert len(lesson.transport._recorded.used) == len(lesson.transport.recording.exchanges)


def test_the_call_marker_is_one_token_and_is_likely_with_no_order_number(lesson):
    assert lesson.steps[0]["token"] == lesson.CALL and lesson.jacket[lesson.CALL] > 0.95
    assert round(1 / (1 - lesson.at_temperature(lesson.jacket, 2)[lesson.CALL])) == 5


def test_the_servers_draws_agree_with_the_formula(lesson):
    for row in lesson.rows:
        calculated = lesson.at_temperature(lesson.hello, row["temperature"])["Hello"]
        assert row["'Hello', drawn"].low <= calculated <= row["'Hello', drawn"].high


def test_the_leaked_call_has_no_marker_and_an_invented_number(lesson):
    text = lesson.leaked.replies[-1].text
    assert lesson.leaked.reason == "leaked_call" and lesson.CALL not in text and "12345" in text


def test_the_order_changes_the_day_and_the_reason_for_the_courier(lesson):
    def both(name, part):
        return [lesson.thoughts[each][part] for each in (name, f"{name}, swapped")]

    assert both("day", "answer") == ["Deliver on Wednesday.", "Deliver on Tuesday."]
    assert all("typical delivery patterns" in each for each in both("day", "thinking"))
    assert all(each.startswith("Sendix") for each in both("courier", "answer"))
    assert all("a replacement" in each for each in both("lamp", "answer"))
    for first, thinking in zip(("Parcelo", "Sendix"), both("courier", "thinking"), strict=True):
        assert thinking.startswith(first) and "faster and more reliable" in thinking.split(".")[0]
    assert not any("order" in each["thinking"] for each in lesson.thoughts.values())
    tokens = [each["tokens"] for each in lesson.thoughts.values()]
    assert f"{min(tokens)} to {max(tokens)} tokens" in prose(NAME)


def test_the_experiment_has_the_probabilities_that_its_text_gives(lesson):
    best = [next(iter(chances.items())) for chances in lesson.tried]
    assert [token for token, _ in best] == [lesson.CALL, lesson.CALL, "Yes"]
    assert all(f"{probability:.1%}" in prose(NAME) for _, probability in best)
