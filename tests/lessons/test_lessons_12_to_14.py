"""What the prose of lessons 12 to 14 says about their outputs, so that a new recording is read."""

import json
from functools import cache
from types import SimpleNamespace

import pytest
from lesson_text import cells, prose

from ordersupport import ModelError, ScriptedModel, StopReason, says


@cache
def ran(name):
    """The names that the lesson's own code defines."""
    names = {}
    for cell in cells(f"{name}.ipynb"):
        if cell.cell_type == "code":
            exec(cell.source, names)
    return SimpleNamespace(**names)


@pytest.fixture
def conversations():
    return ran("12_conversations")


@pytest.fixture
def streaming():
    return ran("13_streaming")


@pytest.fixture
def structured():
    return ran("14_structured_output")


def test_12_the_door_code_is_known_only_when_it_is_in_the_prompt(conversations):
    lesson = conversations
    alone = lesson.assistant.ask(lesson.QUESTION)
    assert all("7315" in run.answer for run in (lesson.fourth, lesson.next_day))
    assert not any("7315" in run.answer for run in (alone, lesson.trimmed, lesson.summary))
    assert lesson.trimmed.status == "completed"
    assert "7315" not in lesson.instructions_for("C-200")


def test_12_the_token_counts_in_the_prose_are_the_servers(conversations):
    lesson, text = conversations, prose("12_conversations.ipynb")
    first, fourth, trimmed = (
        run.replies[0].prompt_tokens for run in (lesson.first, lesson.fourth, lesson.trimmed)
    )
    assert f"already has {first} tokens" in text
    assert f"from {fourth} tokens to {trimmed}" in text
    runs = [*lesson.chat.values(), lesson.fourth]
    starts = [run.replies[0].prompt_tokens for run in runs]
    assert "start at {}, {}, {} and {} tokens".format(*starts) in text
    growth = [run.replies[1].prompt_tokens - run.replies[0].prompt_tokens for run in runs]
    assert f"add {min(growth)} to {max(growth)} tokens" in text
    for_each_question = (fourth - first) / 3
    assert round(for_each_question, -1) == 100
    assert round((4096 - first) / for_each_question, -1) == 40


def test_12_no_cut_between_exchanges_leaves_a_result_alone(conversations):
    lesson = conversations
    assert lesson.has_lone_result(lesson.last_messages(lesson.history, 7))
    for count in range(1, 6):
        assert not lesson.has_lone_result(lesson.last_exchanges(lesson.history, count))


def test_12_another_customer_cannot_continue_the_conversation(conversations):
    with pytest.raises(ValueError, match="C-100"):
        conversations.assistant.ask("Hello.", "C-200", after=conversations.third)


def test_12_the_form_forgets_the_order_after_two_other_questions(conversations):
    def ask_when(*between):
        run = None
        for question in ("Where is order 1042?", *between, "When will it arrive?"):
            run = conversations.forgetful.ask(question, after=run)
        return run.answer

    assert "1042" in ask_when()
    policies = ("What is your refund policy?", "What is your policy on returns?")
    assert "1042" not in ask_when("When will it arrive?", *policies)


def test_13_a_chunk_can_end_inside_a_character(streaming):
    chunks = [bytes([byte]) for byte in "data: é\r\n\r\n".encode()]
    assert list(streaming.lines_in(chunks)) == ["data: é", ""]


def test_13_every_shorter_stream_is_an_error(streaming):
    for count in range(len(streaming.lines)):
        with pytest.raises(ModelError):
            streaming.assemble(streaming.lines[:count])
    with pytest.raises(ModelError):
        streaming.assemble([*streaming.dropped, "data: [DONE]"])


def test_13_the_dropped_stream_loses_the_conditions_and_is_not_retried(streaming):
    assert streaming.text_of(streaming.dropped) == "Yes, you can return your jacket"
    assert "30 days" in streaming.text_of(streaming.lines)
    assert (streaming.broken.status, streaming.broken.answer) == ("error", None)
    assert not streaming.broken.spans_named("model.retry")


def test_13_two_calls_arrive_with_their_order_numbers_in_parts(streaming):
    pieces = streaming.pieces.values()
    assert [json.loads("".join(each))["orderId"] for each in pieces] == ["1042", "1043"]
    assert not any("104" in piece for each in pieces for piece in each)


def test_13_the_first_model_call_has_no_text_to_show(streaming):
    lookup, answer = streaming.run.replies
    assert lookup.calls and not lookup.text and answer.text == streaming.run.answer


def test_13_the_decision_gives_the_runs_own_wait(streaming):
    *_, lookup, answer = (each.stream.events for each in streaming.transport.recording.exchanges)
    first_word, whole = (lookup[-1].seconds + answer[at].seconds for at in (1, -1))
    assert f"about {first_word:.0f} of the run's {whole:.0f} seconds" in prose("13_streaming.ipynb")


def test_14_a_schema_turns_a_missing_number_into_an_invented_one(structured):
    lesson = structured
    replies = (lesson.kettle, lesson.invented, lesson.still_invented)
    numbers = [json.loads(reply.text)["order_id"] for reply in replies]
    assert numbers == ["not_provided", "1234", "1234"]
    assert lesson.kettle.prompt_tokens == lesson.still_invented.prompt_tokens
    assert lesson.typed.output.order_id.isdigit()


def test_14_closing_the_brackets_loses_the_gloves(structured):
    assert structured.cut.stop == StopReason.OUTPUT_LIMIT
    assert structured.read_request(structured.closed, structured.SCARF).items == ["blue scarf"]


def test_14_each_bad_reply_fails_a_different_check(structured):
    good, cut, no_number, invented = structured.verdicts.values()
    assert good.startswith("✓")
    assert "stop reason" in cut and "pattern" in no_number and "not in the email" in invented


def test_14_one_repair_is_allowed_and_no_more(structured):
    assert structured.repaired.order_id is None
    stubborn = ScriptedModel(*[says(structured.invented.text)] * 3)
    request, run = structured.extract(stubborn, structured.KETTLE)
    assert request is None
    assert sum(message.role == "assistant" for message in run.messages) == 2


def test_14_a_forced_call_fixes_one_question_and_breaks_another(structured):
    assert not structured.free.ask(structured.WHERE).results
    assert "October 27" in structured.forced.ask(structured.WHERE).answer
    assert structured.forced.ask("Can I return my jacket?").results[0].outcome == "not_found"
