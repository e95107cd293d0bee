from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Barrier, Timer

import pytest

from ordersupport import Assistant, Limits, ScriptedModel, Toolbox, ToolCall, asks, says
from ordersupport.guardrails.approval import ApprovalRequest
from ordersupport.shop.desk import OrderDesk
from ordersupport.shop.guard import guarded
from ordersupport.shop.store import Store

yes, no = ApprovalRequest.approve, ApprovalRequest.deny
REFUND = [("1043", Decimal("124.50"))]


def cancel(order="1043", **extra):
    return ToolCall("", "cancel_order", {"orderId": order, **extra})


def move(address, order="1043"):
    return ToolCall("", "change_address", {"orderId": order, "address": address})


def run_on(desk, *calls, customer="C-100", answer="Done.", **options):
    model = ScriptedModel(*map(asks, calls), says(answer))
    return desk.assistant(model, **options).ask("Please change my order.", customer)


def noted(run, attribute):
    return [span.attributes[attribute] for span in run.spans if attribute in span.attributes]


def untouched(desk):
    return desk.store == Store.load() and desk.refunds == []


def test_the_ordinary_assistant_cannot_change_anything():
    assistant = Assistant(ScriptedModel(asks(cancel()), asks(move("1 New Road")), says("Done.")))
    assert noted(assistant.ask("Cancel 1043"), "tool.outcome") == ["unknown_tool"] * 2
    assert assistant.store == Store.load()


def test_an_approved_cancel_is_checked_twice_and_traced():
    desk = OrderDesk(yes)
    run = run_on(desk, cancel())
    assert (desk.store.orders["1043"].status, desk.refunds) == ("CANCELLED", REFUND)
    (call,) = run.spans_named("tool.call")
    inside = [span.name for span in run.spans if span.parent_id == call.id]
    assert inside == ["change.check", "approval.wait", "change.check", "change.apply"]
    assert noted(run, "approval.outcome") == ["approved"]
    assert len(set(noted(run, "change.key"))) == 1


def test_the_person_sees_the_exact_call():
    seen = []
    desk = OrderDesk(lambda request: seen.append(request) or request.approve())
    run_on(desk, move('Flat "B", Ünter Weg 1'))
    assert seen[0].call == r'change_address(orderId="1043", address="Flat \"B\", Ünter Weg 1")'
    assert seen[0].user == "C-100"
    assert "12 Example Road" in seen[0].effect
    assert desk.store.orders["1043"].address == 'Flat "B", Ünter Weg 1'


@pytest.mark.parametrize(
    "approver, decision",
    [
        (None, "no_approver"),
        (no, "denied"),
        (lambda request: "yes", "timed_out"),
        (lambda request: 1 / 0, "approver_failed"),
        (lambda request: request.deny() and request.approve(), "denied"),
    ],
)
@pytest.mark.parametrize("call", [cancel(), move("1 New Road")])
def test_anything_but_a_yes_is_a_denial(approver, decision, call):
    desk = OrderDesk(approver, seconds=0.01 if decision == "timed_out" else 60)
    run = run_on(desk, call)
    assert noted(run, "approval.outcome") == [decision]
    assert (run.results[0].outcome, run.results[0].ran) == ("denied", False)
    assert untouched(desk)


def test_a_late_yes_does_nothing():
    seen = []
    desk = OrderDesk(seen.append, seconds=0.01)
    run_on(desk, cancel())
    assert seen[0].approve() is False
    assert seen[0].decision == "timed_out"
    assert untouched(desk)


def test_a_yes_after_the_time_is_late_even_if_nobody_was_watching_the_clock():
    request = ApprovalRequest(cancel(), "C-100", "Cancel it.", seconds=0)
    assert (request.approve(), request.decision) == (False, "timed_out")


def test_a_yes_may_come_from_another_thread():
    desk = OrderDesk(lambda request: Timer(0.02, request.approve).start())
    run_on(desk, cancel())
    assert desk.refunds == REFUND


def test_the_wait_ends_with_the_run():
    seen = []
    run_on(OrderDesk(seen.append, seconds=60), cancel(), limits=Limits(max_seconds=0.5))
    assert seen[0].seconds <= 0.5


@pytest.mark.parametrize(
    "call, verdict",
    [
        (cancel("3001"), "not_authorized"),
        (move("1 New Road", "3001"), "not_authorized"),
        (cancel("9999"), "not_found"),
        (cancel("1042"), "wrong_state"),
        (move("1 New Road", "1042"), "wrong_state"),
        (move(""), "bad_address"),
        (move("   "), "bad_address"),
        (move("x" * 201), "bad_address"),
        (move("1 New \u202edaoR"), "bad_address"),
    ],
)
def test_nobody_is_asked_about_a_change_that_is_not_allowed(call, verdict):
    desk = OrderDesk(yes)
    run = run_on(desk, call)
    assert noted(run, "change.outcome") == [verdict]
    assert not run.spans_named("approval.wait")
    assert untouched(desk)


def test_somebody_elses_order_reads_like_a_missing_one():
    note = ToolCall("", "read_order_note", {"orderId": "3003"})
    run = run_on(OrderDesk(yes), cancel("9999"), cancel("3003"), note)
    assert len({result.content.replace("3003", "9999") for result in run.results}) == 1


@pytest.mark.parametrize(
    "field, value, verdict",
    [("status", "SHIPPED", "wrong_state"), ("customer_id", "C-200", "not_authorized")],
)
def test_what_changed_while_the_person_was_thinking_is_noticed(field, value, verdict):
    def slow_yes(request):
        setattr(desk.store.orders["1043"], field, value)
        request.approve()

    desk = OrderDesk(slow_yes)
    assert noted(run_on(desk, cancel()), "change.outcome") == ["allowed", verdict]
    assert desk.refunds == []


def test_a_repeat_gets_the_first_answer_and_asks_nobody():
    desk = OrderDesk(yes)
    first, later = run_on(desk, cancel(), cancel(" #1043")), run_on(desk, cancel(1043))
    assert len({result.content for result in first.results + later.results}) == 1
    assert noted(later, "change.outcome") == ["repeat"]
    assert noted(first, "approval.outcome") + noted(later, "approval.outcome") == ["approved"]
    assert desk.refunds == REFUND


def test_two_cancels_that_are_approved_together_refund_once():
    both_asked = Barrier(2)
    desk = OrderDesk(lambda request: (both_asked.wait(10), request.approve()))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(Toolbox(desk.tools("C-100")).run, [cancel(), cancel()]))
    assert [result.outcome for result in results] == ["ok", "ok"]
    assert desk.refunds == REFUND


def test_going_back_to_an_earlier_address_is_no_repeat():
    desk = OrderDesk(yes)
    run = run_on(desk, move("1 First Road"), move("2 Second Road"), move("1 First Road"))
    assert noted(run, "approval.outcome") == ["approved"] * 3
    assert desk.store.orders["1043"].address == "1 First Road"


def test_a_repeat_never_reports_a_status_that_has_passed():
    desk = OrderDesk(yes)
    run_on(desk, move("1 New Road"))
    desk.store.orders["1043"].status = "SHIPPED"
    assert "SHIPPED" in run_on(desk, move("1 New Road")).results[0].content


def test_a_denial_is_not_remembered_as_done():
    desk = OrderDesk(no)
    run_on(desk, cancel())
    desk.approver = yes
    run_on(desk, cancel())
    assert desk.refunds == REFUND


@pytest.mark.parametrize("extra", ["idempotencyKey", "approved", "customerId"])
def test_the_model_supplies_no_key_approval_or_identity(extra):
    desk = OrderDesk(yes)
    assert run_on(desk, cancel(**{extra: "x"})).results[0].outcome == "invalid_arguments"
    assert untouched(desk)


@pytest.mark.parametrize("approver, reason", [(yes, None), (no, "blocked")])
def test_the_guard_allows_only_a_cancellation_that_happened(approver, reason):
    answer = "Order 1043 has been cancelled."
    assert run_on(OrderDesk(approver), cancel(), answer=answer, loop=guarded()).reason == reason
