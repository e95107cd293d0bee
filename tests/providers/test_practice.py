import pytest

from ordersupport import Assistant, connect


def calls_of(run):
    return [value for reply in run.replies for c in reply.calls for value in c.arguments.values()]


@pytest.mark.parametrize(
    ("question", "calls", "says"),
    [
        ("Where is my order 1042?", ["1042"], "2026-10-27"),
        ("#1043, 1042 and 1043.", ["1043", "1042"], "processing"),
        ("我的订单1042在哪里", ["1042"], "shipped"),
        ("Where is 2001?", ["2001"], "not found"),
        ("Can I RETURN a jacket bought on 2026-10-01 for $1200?", ["return"], "30 days"),
        ("Cancel 1043", ["1043"], "cannot change or cancel"),
        ("Where is my parcel?", [], "Which order"),
        ("Hello!", [], "not a language model"),
    ],
)
def test_rules(question, calls, says):
    run = Assistant(connect("practice")).ask(question)
    assert (run.status, calls_of(run)) == ("completed", calls)
    assert says in run.answer
    assert {reply.output_tokens for reply in run.replies} == {None}


def test_a_follow_up_looks_the_same_order_up_again():
    assistant = Assistant(connect("practice"))
    assert calls_of(assistant.ask("When will it arrive?", after=assistant.ask("1043?"))) == ["1043"]


def test_it_asks_for_no_tool_that_is_not_offered():
    assert Assistant(connect("practice"), tools=[]).ask("Where is 1042?").results == []
