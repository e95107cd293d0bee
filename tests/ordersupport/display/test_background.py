"""The forms in a kernel, with threads and without."""

import asyncio
from contextvars import copy_context
from threading import Event, Thread
from time import sleep

import pytest
from form_helpers import PATIENCE, waiting_card

from ordersupport import Agent, ScriptedModel, Tool, ToolCall, asks, completed, needs_approval, says
from ordersupport.display import background, question_widget
from ordersupport.display.approving import approval_widget
from ordersupport.guardrails.approval import NOT_APPROVED
from ordersupport.model import current_listener

CANCEL = asks(ToolCall("", "cancel_order", {"orderId": "1043"})), says("Over.")


def test_a_loop_that_ignores_stop_is_left_behind(monkeypatch):
    monkeypatch.setattr(background, "STOP_SECONDS", 0.05)
    release = Event()
    form = question_widget(lambda *_: release.wait(PATIENCE) and completed("Late.")).widget
    form.ask.click()
    form.stop.click()
    assert form.job.done.wait(PATIENCE)
    release.set()
    assert "did not stop" in form.notice.value and not form.ask.disabled and not form.runs


@pytest.mark.parametrize("threads", [True, False])
def test_a_double_click_asks_once_even_if_the_answer_is_instant(monkeypatch, threads):
    monkeypatch.setattr(background, "has_threads", lambda: threads)
    monkeypatch.setattr(background, "DOUBLE_CLICK_SECONDS", PATIENCE)
    form = question_widget().widget
    for form.question.value in ("Where is 1042?", "Where is 1042?", "Where is 1043?"):
        form.ask.click()
        assert form.job.done.wait(PATIENCE)
    assert [run.question for run in form.runs] == ["Where is 1042?", "Where is 1043?"]


def test_with_no_threads_the_progress_still_shows(no_threads):
    seen = []

    def slow_answer(_):
        seen.extend([form.progress.doing.value, form.progress.timeline.value])
        sleep(background.REDRAW_SECONDS * 2)
        current_listener().hear("So far")
        seen.append(form.progress.words.value)
        return says("So far, so good.")

    script = ScriptedModel(asks(ToolCall("a", "refund_policy", {"topic": "return"})), slow_answer)
    form = question_widget(models={"script": lambda: script}).widget
    form.ask.click()
    assert "Turn 2: waiting" in seen[0] and "refund_policy" in seen[1] and "So far" in seen[2]
    assert form.last_run.answer == "So far, so good." and form.stop not in form.children[0].children


def test_with_no_threads_a_click_resumes_an_approval(no_threads):
    move = asks(ToolCall("", "change_address", {"orderId": "1043", "address": "1 New Road"}))
    model = ScriptedModel(move, *CANCEL, *CANCEL, *CANCEL)
    form = approval_widget(model, "Change it.").widget

    form.ask.click()
    form.cards.children[0].approve.click()
    assert "1 New Road" in form.data.value and not form.runs
    assert "Waiting for your decision" in form.progress.doing.value
    form.cards.children[0].deny.click()  # a late click on the first card
    form.cards.children[1].deny.click()
    assert [str(result.outcome) for result in form.runs[0].results] == ["ok", "denied"]

    form.ask.click()
    form.cards.children[0].approve.click()
    form.ask.click()  # a repeat, about which nobody is asked
    assert len(form.runs) == 3 and form.data.value.count("124.50") == 1 and len(model.requests) == 7
    assert "1 New Road" in form.data.value and "CANCELLED" in form.data.value


def test_with_no_threads_a_call_that_waits_is_not_drawn_as_an_error(no_threads):
    form = approval_widget(ScriptedModel(*CANCEL), "Cancel 1043.").widget
    form.ask.click()
    timeline = form.progress.timeline.value
    assert "change.check" in timeline and "error" not in timeline and "unfinished" not in timeline


def assert_shows_as_over(form, words):
    (card,) = form.cards.children
    assert words in card.words.value and card.buttons.layout.display == "none"
    assert not form.progress.doing.value and not form.ask.disabled


@pytest.mark.parametrize("threads", [True, False])
def test_an_approval_expires_with_no_click(request, threads):
    if not threads:
        request.getfixturevalue("no_threads")

    async def in_the_kernel():
        form = approval_widget(ScriptedModel(*CANCEL), "Cancel 1043.", seconds=0.01).widget
        form.ask.click()
        async with asyncio.timeout(PATIENCE):
            while form.ask.disabled:
                await asyncio.sleep(0.005)
        return form

    form = asyncio.run(in_the_kernel())
    assert_shows_as_over(form, "Expired")
    (wait,) = form.runs[0].spans_named("approval.wait")
    assert wait.attributes["approval.outcome"] == "timed_out" and "CANCELLED" not in form.data.value


def test_a_card_does_not_outlive_a_loop_that_left_its_call_waiting():
    done = []

    def hasty_loop(model, toolbox, messages, limits):
        Thread(target=copy_context().run, args=[toolbox.run, ToolCall("a", "pay")]).start()
        waiting_card(form)
        return completed("Done.")

    def make_agent(model, approver):
        def pay() -> str:
            done.append("paid")
            return "Paid."

        return Agent(model, [Tool(pay, gate=needs_approval(approver))], loop=hasty_loop)

    form = question_widget(make_agent=make_agent, models={"s": ScriptedModel}, question="?").widget
    form.ask.click()
    assert form.job.done.wait(PATIENCE)
    assert_shows_as_over(form, "The run was stopped")
    form.cards.children[0].approve.click()
    assert form.cards.children[0].request.decision == "cancelled" and not done


def test_a_click_that_arrives_late_changes_nothing():
    form = approval_widget(ScriptedModel(*CANCEL), "Cancel 1043.", seconds=0.01).widget
    form.ask.click()
    assert form.job.done.wait(PATIENCE) and not form.ask.disabled
    form.cards.children[0].approve.click()
    assert form.cards.children[0].request.decision == "timed_out"
    assert form.runs[0].results[0].outcome == "denied" and "CANCELLED" not in form.data.value


def test_a_refused_question_is_shown_and_the_form_still_works():
    form = approval_widget(ScriptedModel(), " ").widget
    form.ask.click()
    assert form.job.done.wait(PATIENCE) and not form.ask.disabled
    assert "The question is empty" in form.notice.value


def test_with_no_threads_there_is_no_built_in_model_to_choose(no_threads):
    form = question_widget().widget
    assert "live: built-in" not in form.picker.choice.options
    assert "built-in" not in form.picker.answering.value


@pytest.mark.parametrize("threads", [True, False])
def test_an_own_agent_keeps_its_data_and_conversation_across_approvals(request, threads):
    if not threads:
        request.getfixturevalue("no_threads")

    def make_agent(model, approver):
        loans = []

        def borrow() -> str:
            """Borrow a book."""
            loans.append("Dune")
            return f"{len(loans)} on loan."

        return Agent(model, [Tool(borrow, gate=needs_approval(approver, "Lend Dune."))])

    def script():
        return ScriptedModel(asks(ToolCall("", "borrow")), lambda sent: says(sent[-1].text))

    form = question_widget(make_agent=make_agent, models={"script": script}, question="One").widget
    for decision in ("approve", "deny", "approve"):
        form.ask.click()
        card = waiting_card(form)
        assert "Lend Dune." in card.words.value and form.ask.disabled
        assert "to run this:" in card.words.value  # nobody is signed in
        getattr(card, decision).click()
        assert form.job.done.wait(PATIENCE)
    answers = [run.answer for run in form.runs]
    assert answers == ["1 on loan.", NOT_APPROVED.content, "2 on loan."]
    assert [each.role for each in form.last_run.messages].count("user") == 3


def test_stop_denies_a_call_that_is_waiting():
    form = approval_widget(ScriptedModel(*CANCEL), "Cancel 1043.").widget
    form.ask.click()
    card = waiting_card(form)
    form.stop.click()
    assert form.job.done.wait(PATIENCE)
    assert card.request.decision == "cancelled" and "CANCELLED" not in form.data.value
    assert_shows_as_over(form, "The run was stopped")
