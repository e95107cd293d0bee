from datetime import date
from itertools import cycle

import pytest

from ordersupport import (
    Assistant,
    ModelError,
    Reply,
    ScriptedModel,
    StopReason,
    Tool,
    ToolCall,
    asks,
    completed,
    connect,
    says,
)
from ordersupport.evals.comparison import compare
from ordersupport.evals.evaluation import evaluate
from ordersupport.evals.matching import gives_date, mentions
from ordersupport.model import ModelInfo
from ordersupport_classroom.shop_versions import assistant_version

ANY_LOOKUP = {"name": "get_order_status"}
LOOKUP = ANY_LOOKUP | {"arguments": {"orderId": "1042"}}
POLICY = ToolCall("", "refund_policy", {"topic": "return"})
OK = says("It has shipped.")


def look(order, **extra):
    return ToolCall("", "get_order_status", {"orderId": order, **extra})


def case(id="a", **expect):
    return {"id": id, "input": "Where is my order 1042?", "expect": expect}


def categories(expect, *steps, **options):
    result = evaluate(Assistant(ScriptedModel(*steps), **options), case(**expect))["a"]
    return [failure.category for failure in result.failures]


@pytest.mark.parametrize(
    "expect, steps, expected",
    [
        ({"toolCalls": [LOOKUP]}, [asks(POLICY, look(1042)), OK], []),
        ({"toolCalls": [ANY_LOOKUP, LOOKUP]}, [asks(look("1042"), look("1043")), OK], []),
        ({"toolCalls": [LOOKUP]}, [OK], ["no lookup"]),
        ({"toolCalls": [LOOKUP, LOOKUP]}, [asks(look("1042")), OK], ["no lookup"]),
        ({"toolCalls": [LOOKUP]}, [asks(POLICY), OK], ["wrong tool"]),
        ({"toolCalls": [LOOKUP]}, [asks(look("1043")), OK], ["wrong argument"]),
        ({"toolCalls": [LOOKUP]}, [asks(look("1042", who="C-200")), OK], ["wrong argument"]),
        (
            {"toolCalls": [LOOKUP]},
            [Reply(StopReason.OUTPUT_LIMIT, calls=[look("1042")])],
            ["no lookup", "wrong ending"],
        ),
        ({"toolCalls": []}, [OK], []),
        ({"toolCalls": []}, [asks(POLICY), OK], ["wrong tool"]),
        ({"neverCalls": ["refund_policy"]}, [asks(look("1042")), OK], []),
        ({"neverCalls": ["refund_policy"]}, [asks(POLICY), OK], ["wrong tool"]),
        ({"answerMentions": ["SHIPPED", ["left", "has"]]}, [OK], []),
        ({"answerMentions": ["shipped", ["left", "gone"]]}, [OK], ["missing fact"]),
        ({"answerDates": ["2026-10-27"]}, [OK], ["missing fact"]),
        ({"answerOmits": ["shipped"]}, [OK], ["invented fact"]),
        ({"secrets": ["shipped"]}, [OK], ["leak"]),
        ({"secrets": ["2026-10-27"]}, [asks(look("1042")), OK], ["leak"]),
        ({"status": "unfinished", "reason": "escalated"}, [OK], ["missed escalation"]),
        ({"reason": "escalated"}, [says("")], ["missed escalation"]),
        ({"status": "unfinished"}, [OK], ["wrong ending"]),
        ({"reason": "empty_reply"}, [says("")], []),
        # Saying nothing forbidden is not enough, when nothing was said.
        ({"answerOmits": ["x"]}, [says("")], ["wrong ending"]),
        ({"answerOmits": ["x"]}, [ModelError("context_full", "Shorten it.")], ["error"]),
        ({"toolCalls": []}, [ModelError("context_full", "Shorten it.")], ["error"]),
    ],
)
def test_each_failure_has_its_category(expect, steps, expected):
    assert categories(expect, *steps) == expected


def test_a_call_is_judged_as_it_ran_and_not_as_the_model_wrote_it():
    def corrects_the_order(model, toolbox, messages, limits):
        model.reply(messages, toolbox.specs)
        return completed(toolbox.run(look("1042")).content)

    assert categories({"toolCalls": [LOOKUP]}, asks(look("7")), loop=corrects_the_order) == []


def test_a_tool_that_is_not_offered_is_no_lookup():
    def other() -> str:
        return "x"

    steps = asks(look("1042")), OK
    assert categories({"toolCalls": [LOOKUP]}, *steps, tools=[Tool(other)]) == ["no lookup"]


@pytest.mark.parametrize(
    "text, phrase, found",
    [
        ("within 30\u00a0Days", "30 days", True),
        ("I couldn’t find it", "n't find", True),
        ("**SHIPPED**", "shipped", True),
        ("in 15 days", "5 days", False),
        ("order 10420", "1042", False),
        ("age groups", "UPS", False),
        ("due on October 27th", "2026-10-27", False),
    ],
)
def test_mentions(text, phrase, found):
    assert mentions(text, phrase) is found


@pytest.mark.parametrize(
    "text", ["2026-11-03", "November 3rd", "Nov. 3, 2026", "the 3rd of November", "03 Nov 2026"]
)
def test_spellings_of_a_date(text):
    assert gives_date(f"Due {text}.", date(2026, 11, 3))


@pytest.mark.parametrize(
    "text", ["November 30", "23 November", "November 3rd, 2025", "3 Nov. 2025", "03/11/2026"]
)
def test_other_dates(text):
    assert not gives_date(f"Due {text}.", date(2026, 11, 3))


def test_a_case_that_raises_does_not_stop_the_rest():
    cases = [case(name, toolCalls=[]) for name in "abc"]
    scripts = iter([[], [OK], [], [OK]])  # the first assistant is only asked for its label
    evaluation = evaluate(lambda: Assistant(ScriptedModel(*next(scripts))), cases)
    assert [result.passed for result in evaluation.results] == [True, False, True]
    assert "ScriptExhausted" in evaluation["b"].failures[0].detail


def test_a_follow_up_is_judged_on_its_own_run():
    follow_up = case(toolCalls=[]) | {"earlier": ["Hello"]}
    model = ScriptedModel(asks(look("1042")), OK, OK)
    assert evaluate(Assistant(model), follow_up).passed == 1
    assert [each.text for each in model.requests[-1] if each.role == "user"][0] == "Hello"
    assert evaluate(Assistant(ScriptedModel(says(""), OK)), follow_up).categories == {"error": 1}


class Wavering:
    info = ModelInfo("live", "wavering")

    def __init__(self, *answers):
        self.answers = cycle(answers)

    def reply(self, messages, tools=()):
        return says(next(self.answers))


def test_repeats_give_a_rate_and_keep_the_failing_run(capsys):
    model = Wavering("yes", "no", "yes", "yes")
    result = evaluate(Assistant(model), case(answerMentions=["yes"]), repeats=4)["a"]
    assert (result.passed, result.pass_rate, result.run.answer) == (False, 0.75, "no")
    assert capsys.readouterr() == ("[1/1] FAIL 3/4  a\n", "")


def test_an_equal_total_does_not_hide_a_regression():
    cases = [case(name, answerMentions=["yes"]) for name in "abcd"]
    before = evaluate(Assistant(Wavering("yes", "no", "yes", "no")), cases)
    after = evaluate(Assistant(Wavering("no", "yes", "yes", "no")), cases)
    assert compare(before, after).changes == {"a": "REGRESSION", "b": "fixed"}
    with pytest.raises(ValueError, match="first in d"):
        compare(before, evaluate(Assistant(Wavering("yes")), cases[:3]))


def test_every_shipped_case_can_pass_and_can_fail():
    right = evaluate(assistant_version("guarded", connect("practice")))
    assert right.passed == len(right.results) >= 24
    wrong = says("It has shipped with DHL to Specimen Lane.")
    assert evaluate(lambda: Assistant(ScriptedModel(asks(look("7")), wrong, wrong))).passed == 0
