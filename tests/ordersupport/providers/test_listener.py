from time import monotonic

import pytest

from ordersupport import Message, ModelError, ScriptedModel, ToolCall, asks, connect, says
from ordersupport.model import Listener, current_listener

HELLO = [Message("user", "Hello!")]


class OneMethodModel:
    def reply(self, messages, tools=()):
        return says("All at once.")


def test_a_script_streams_word_by_word():
    pieces = []
    reply = Listener(pieces.append).ask(ScriptedModel(says(" It has\n shipped. ")), HELLO, ())
    assert pieces == [" It", " has", "\n shipped.", " "]
    assert reply == says(" It has\n shipped. ")


def test_the_practice_model_streams():
    pieces = []
    reply = Listener(pieces.append).ask(connect("practice"), HELLO, ())
    assert len(pieces) > 10 and "".join(pieces) == reply.text


def test_a_model_that_cannot_stream_gives_one_piece_and_no_first_token():
    heard = []
    Listener(heard.append, lambda: heard.append("first")).ask(OneMethodModel(), HELLO, ())
    assert heard == ["All at once."]


@pytest.mark.parametrize(
    ("reply", "text"), [(says("a b"), ["a", " b"]), (asks(ToolCall("1", "find")), [])]
)
def test_the_first_token_is_reported_once_with_or_without_text(reply, text):
    heard = []
    Listener(heard.append, lambda: heard.append("first")).ask(ScriptedModel(reply), HELLO, ())
    assert heard == ["first", *text]


def test_cancelling_stops_a_stream_at_the_next_piece():
    pieces = []
    listener = Listener(pieces.append, is_cancelled=lambda: len(pieces) == 2)
    with pytest.raises(ModelError) as raised:
        listener.ask(ScriptedModel(says("one two three")), HELLO, ())
    assert (raised.value.reason, pieces) == ("cancelled", ["one", " two"])
    assert current_listener() is not listener


def test_no_call_starts_after_the_deadline():
    model = ScriptedModel(says("Too late."))
    with pytest.raises(ModelError) as raised:
        Listener(deadline=monotonic()).ask(model, HELLO, ())
    assert (raised.value.reason, model.requests) == ("deadline", [])
