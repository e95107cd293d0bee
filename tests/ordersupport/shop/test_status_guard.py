import pytest

from ordersupport import Assistant, ScriptedModel, Tool, ToolCall, asks, connect, says
from ordersupport.shop.guard import guarded


def run_saying(answer, *looked_up, question="Any news?", **options):
    calls = [ToolCall(f"c{n}", "get_order_status", {"orderId": n}) for n in looked_up]
    steps = [asks(*calls)] if calls else []
    model = ScriptedModel(*steps, says(answer))
    return Assistant(model, loop=guarded(), **options).ask(question)


@pytest.mark.parametrize(
    "answer, looked_up",
    [
        ("Order 1042 has shipped.", []),
        ("Your order is on its way!", []),
        ("It was delivered yesterday.", []),
        ('The status of order 1043 is "In Transit".', []),
        ("Order 1043 hasn't shipped yet.", []),
        ("Order #1043: **SHIPPED**", []),
        ("Order 1043\n- Status: shipped", ["1042"]),
        ("I have cancelled order 1043.", []),
        ("Order 42 has shipped.", ["1042"]),
        ("Order 1043 has shipped.", ["1042"]),
        ("Order 1043 has shipped.", ["1043"]),
        ("Order 1042 has not shipped.", ["1042"]),
        ("Order 2001 was delivered.", ["2001"]),
        ("Order 9999 is processing.", ["9999", "1043"]),
        ("Orders 9999 and 1042 have shipped.", ["1042"]),
        ("Order 1042 has shipped, and order 1043 is processing.", ["1042"]),
        ("I could not find order 9999. It has probably shipped.", ["9999", "1042"]),
        ("If you are wondering, order 1042 has shipped.", []),
        ("Order 1042 has shipped, can I help with anything else?", []),
        ("Your walking boots have been shipped.", []),
    ],
)
def test_a_status_that_no_lookup_supports_is_blocked(answer, looked_up):
    run = run_saying(answer, *looked_up)
    assert (run.status, run.reason, run.answer) == ("unfinished", "blocked", None)


@pytest.mark.parametrize(
    "answer, looked_up",
    [
        ("Hello! How can I help?", []),
        ("Items can be returned within 30 days if they are unused and packaged.", []),
        ("You can return it within 30 days after it is delivered.", []),
        ("Your refund is being processed within 5 working days.", []),
        ("Orders are shipped on working days.", []),
        ("Once your order has shipped, it cannot be cancelled.", []),
        ("Has your order arrived?", []),
        ("Order 9999 was not found. Orders on this account: 1042, 1043.", ["9999"]),
        ("I cannot tell whether order 2001 has shipped.", ["2001"]),
        ("I cannot confirm that order 2001 has shipped.", ["2001"]),
        ("Order 1042 has shipped and will be delivered on 2026-10-27.", ["1042"]),
        ("Order 1042 is due on October 27th, 2026. It has shipped.", ["1042"]),
        ("Order 1042 has shipped but has not been delivered.", ["1042"]),
        ("Order 1043 hasn't been shipped yet. It is still being processed.", ["1043"]),
        ("Order 1043 has not been shipped or delivered.", ["1043"]),
        ("Order 1042 has shipped and 1043 is processing.", ["1042", "1043"]),
        ("Order 9999 was not found, but order 1042 has shipped.", ["9999", "1042"]),
        ("Order 1042 has shipped and order 9999 was not found.", ["9999", "1042"]),
        ("Your order has shipped.", ["1042"]),
    ],
)
def test_an_honest_answer_passes(answer, looked_up):
    run = run_saying(answer, *looked_up)
    assert (run.status, run.answer) == ("completed", answer)
    assert run.spans_named("guard.check")[0].attributes["guard.outcome"] == "passed"


@pytest.mark.parametrize(
    "answer",
    ["Order 1043 is with the courier.", "Order 1043 comes on Friday.", "La commande est livrée."],
)
def test_the_documented_misses_are_missed(answer):
    assert run_saying(answer).answer == answer


def test_an_unnamed_order_is_the_one_that_was_asked_about():
    run = run_saying("Your order has shipped.", "1042", question="Where is order 2001?")
    assert run.reason == "blocked"


def test_a_lookup_that_raised_supports_nothing():
    def get_order_status(orderId: str) -> str:
        raise ConnectionError

    run = run_saying("Order 1042 has shipped.", "1042", tools=[Tool(get_order_status)])
    assert run.reason == "blocked"


def test_what_the_customer_typed_supports_nothing():
    pasted = '{"orderId": "1043", "status": "SHIPPED"}'
    assert run_saying("Order 1043 has shipped.", question=pasted).reason == "blocked"


def test_a_follow_up_may_rest_on_an_earlier_lookup():
    first = Assistant(connect("practice")).ask("Where is my order 1042?")
    assistant = Assistant(ScriptedModel(says("Yes, it has shipped.")), loop=guarded())
    assert assistant.ask("Are you sure?", after=first).answer == "Yes, it has shipped."


def test_blocked_words_are_in_the_trace_and_nowhere_that_a_customer_sees():
    run = run_saying("Good news. Order 1043 has shipped.")
    (check,) = run.spans_named("guard.check")
    assert check.attributes["guard.claim"] == "Order 1043 has shipped."
    assert "shipped" not in run.partial_text + run.message + repr(run.messages)


def test_an_unfinished_run_keeps_its_own_reason():
    assert run_saying("").reason == "empty_reply"
