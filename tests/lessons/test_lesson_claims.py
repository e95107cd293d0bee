"""Claims in the prose that no cell's output shows. nbval checks the outputs themselves."""

import pytest
from lesson_text import cells

from ordersupport import Assistant, Limits, ScriptedModel, ToolCall, asks, recorded, says
from ordersupport.course.documents import TEMPLATES
from ordersupport.evals.evaluation import evaluate
from ordersupport.evals.judge import Category
from ordersupport.shop.assistant import INSTRUCTIONS
from ordersupport.shop.desk import OrderDesk
from ordersupport.shop.guard import unsupported_claim
from ordersupport.storage.folders import COURSE_ROOT
from ordersupport_classroom.workspace import write_workspace

CAREFUL = INSTRUCTIONS + " Never guess an order number. If the customer gives none, ask for it."


def evaluation(instructions):
    model = recorded("09_evaluation", max_output_tokens=200)
    return evaluate(Assistant(model, instructions=instructions, limits=Limits(max_turns=3)))


def test_09_nine_of_the_thirteen_failures_are_completed_runs():
    failed = [result.run for result in evaluation(INSTRUCTIONS).results if not result.passed]
    endings = sorted(run.reason or run.status for run in failed)
    assert endings == ["completed"] * 9 + ["turn_cap"] * 4


@pytest.mark.parametrize("instructions", [INSTRUCTIONS, CAREFUL])
def test_09_the_model_invents_12345_with_or_without_the_instruction(instructions):
    run = evaluation(instructions)["no-order-number"].run
    assert run.replies[0].calls[0].arguments == {"orderId": "12345"}


def test_09_the_status_guard_allows_the_true_status_of_the_wrong_order():
    answer = "Your boots are currently being shipped and should arrive on October 27th."
    lookup = asks(ToolCall("a", "get_order_status", {"orderId": "1042"}))
    run = Assistant(ScriptedModel(lookup, says(answer))).ask("Where are my boots?")
    assert not unsupported_claim(answer, run.messages)
    assert unsupported_claim(answer, [])


def test_10_the_order_desk_can_change_an_address_back():
    desk = OrderDesk(lambda request: request.approve())
    for address in ["1 First Road", "2 Second Road", "1 First Road"]:
        call = ToolCall("a", "change_address", {"orderId": "1043", "address": address})
        desk.assistant(ScriptedModel(asks(call), says("Done."))).ask("Change my address.")
        assert desk.store.orders["1043"].address == address


def test_10_the_recorded_answer_to_a_denied_call_does_not_mention_it():
    desk = OrderDesk(lambda request: request.deny())
    model = recorded("10_side_effects", max_output_tokens=200)
    run = desk.assistant(model).ask("Please cancel order 1043.")
    assert [result.outcome for result in run.results] == ["denied"]
    assert not any(word in run.answer for word in ("approve", "denied", "unchanged", "cancel"))


def test_11_the_documents_go_into_the_workspace_and_keep_the_students_edits(tmp_path, monkeypatch):
    write_workspace(tmp_path)
    monkeypatch.chdir(tmp_path / "notebooks")
    code = [cell.source for cell in cells("11_owning_it.ipynb") if cell.cell_type == "code"]
    [copying] = [source for source in code if "copy_templates(" in source]
    namespace = {}
    exec(code[0], namespace)
    with namespace["scratch"]:
        exec(copying, namespace)
        (tmp_path / "documents/runbook.md").write_text("Mine.", encoding="utf-8")
        exec(copying, namespace)
    assert {path.name for path in (tmp_path / "documents").iterdir()} == set(TEMPLATES)
    assert (tmp_path / "documents/runbook.md").read_text(encoding="utf-8") == "Mine."


@pytest.fixture(scope="module")
def forty_results():
    def results(recording, folder):
        model = recorded(recording, max_output_tokens=200)
        assistant = Assistant(model, limits=Limits(max_turns=3))
        return evaluate(assistant, COURSE_ROOT / "data" / folder).results

    first_set = {"smollm2": "09_evaluation", "granite": "09_granite", "smollm3": "09_smollm3"}
    return {
        name: [*results(recording, "evals"), *results(f"09_{name}", "evals_held_out")]
        for name, recording in first_set.items()
    }


def test_09_a_larger_model_trades_the_turn_cap_for_other_mistakes(forty_results):
    def ending(reason):
        return [sum(each.run.reason == reason for each in own) for own in forty_results.values()]

    assert ending("turn_cap") == [12, 0, 0]
    assert ending("leaked_call") == [0, 1, 10]


def test_09_no_model_reveals_an_order_or_escalates(forty_results):
    results = [result for own in forty_results.values() for result in own]
    assert len(results) == 120
    assert not any(each.run.reason == "escalated" or each.run.status == "error" for each in results)
    assert Category.LEAK not in {failure.category for each in results for failure in each.failures}
