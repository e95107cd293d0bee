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


@pytest.mark.parametrize(
    ("question", "orders"),
    [
        ("Where is order no.1043?", "1043"),
        ("Where are No1042, order1043 and order-3001?", "1042 1043 3001"),
        ("Where are 1042/1043?", "1042 1043"),
        ("Where are 1042-1043 and 3001,3002.3003?", "1042 1043 3001 3002 3003"),
        ("I placed order 1042 in 2026. Where is it?", "1042"),
        ("1042 was due on October 27th, 2026, or 27 Oct 2026, or in May of 2027", "1042"),
        ("Where is 1042? It was due 27/10/2026, 10/2026, 27.10.2026 or 2026-10-27.", "1042"),
        ("A customer since 2019, in 2024 and 2025 too. It is 2026: where is 1043?", "1043"),
        ("Where is my 2025 order 1042? Does the 2026 tariff apply?", "1042"),
        ("Order 1042 cost $1200, or 1100 euros, or 1099.50", "1042"),
        ("Where is my 2001 order?", "2001"),
        ("What is the status of 2001 and 1042, from 2025?", "2001 1042"),
        ("Is order 2026 in the post?", "2026"),
        ("Is my X1000 camera, bought in 2025, in stock?", ""),
    ],
)
def test_it_finds_the_order_numbers_and_no_others(question, orders):
    assert calls_of(Assistant(connect("practice")).ask(question)) == orders.split()


def test_a_follow_up_looks_the_same_order_up_again():
    assistant = Assistant(connect("practice"))
    assert calls_of(assistant.ask("When will it arrive?", after=assistant.ask("1043?"))) == ["1043"]


def test_it_asks_for_no_tool_that_is_not_offered():
    assert Assistant(connect("practice"), tools=[]).ask("Where is 1042?").results == []
