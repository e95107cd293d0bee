"""Claims in the prose that no cell's output shows. nbval checks the outputs themselves."""

from lesson_text import cells

from ordersupport import ScriptedModel, ToolCall, asks, recorded, says
from ordersupport.course.documents import TEMPLATES
from ordersupport.shop.desk import OrderDesk
from ordersupport_classroom.syllabus import make_workspace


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
    make_workspace(tmp_path)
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
