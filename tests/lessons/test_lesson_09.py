"""Claims of lesson 09 and its optional notebook that no saved output shows."""

import pytest

from ordersupport import Assistant, Limits, ScriptedModel, ToolCall, asks, recorded, says
from ordersupport.evals.cases import load_cases
from ordersupport.evals.evaluation import evaluate
from ordersupport.shop.guard import unsupported_claim
from ordersupport_classroom.shop_versions import assistant_version


def evaluation(version):
    model = recorded("09_evaluation", max_output_tokens=200)
    return evaluate(assistant_version(version, model, Limits(max_turns=3)))


@pytest.mark.parametrize("version", ["baseline", "prompted"])
def test_the_model_invents_12345_with_or_without_the_instruction(version):
    run = evaluation(version)["no-order-number"].run
    assert run.replies[0].calls[0].arguments == {"orderId": "12345"}


def test_the_first_case_fails_for_its_wording_of_the_date():
    assert "October 27th" in evaluation("baseline")["status-of-1042"].run.answer


def test_the_status_guard_blocks_the_three_invented_facts_and_nothing_else():
    baseline, guarded = evaluation("baseline"), evaluation("guarded")
    invented = [each.id for each in baseline.results if "invented fact" in repr(each)]
    assert [each.id for each in guarded.results if each.run.reason == "blocked"] == invented
    assert len(invented) == 3


def test_most_cases_name_an_order_or_a_policy_and_need_at_most_one_lookup():
    cases, words = load_cases(), ("104", "200", "300", "9999", "refund", "return", "exchange")
    named = [case for case in cases if any(word in case.input for word in words)]
    assert sum(len(case.expect.tool_calls or ()) <= 1 for case in named) > len(cases) / 2


def test_the_status_guard_allows_the_true_status_of_the_wrong_order():
    answer = "Your boots are currently being shipped and should arrive on October 27th."
    lookup = asks(ToolCall("a", "get_order_status", {"orderId": "1042"}))
    run = Assistant(ScriptedModel(lookup, says(answer))).ask("Where are my boots?")
    assert not unsupported_claim(answer, run.messages)
    assert unsupported_claim(answer, [])
