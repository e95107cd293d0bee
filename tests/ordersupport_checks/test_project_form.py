"""The project's form. tests/browser/ clicks through the worked solution."""

import pytest

from ordersupport import Agent, ScriptedModel, Tool, completed, needs_approval, says
from ordersupport.course.project.instance import BadProject
from ordersupport.display import background
from ordersupport.display.forms import model_picker
from ordersupport.providers import builtin
from ordersupport_checks.project.form import project_widget

TAKE = {"toolCalls": [{"name": "take_leave", "arguments": {"day": "3 May"}}], "changes": 1}
CASES = [
    {"id": "hello", "user": "e-2", "input": "Hello!", "expect": {"toolCalls": []}},
    {"id": "leave", "user": "e-1", "input": "I want <3 May> off.", "expect": TAKE},
]


def make_data():
    return {"e-1": [], "e-2": []}


def make_agent(model, data, approver):
    def tools_for(user):
        def take_leave(day: str):
            """Take a day off."""
            data[user].append(day)
            return f"Days taken: {len(data[user])}."

        return [Tool(take_leave, gate=needs_approval(approver, "A day off."))]

    return Agent(model, tools_for)


@pytest.fixture
def form(monkeypatch):
    """As in a browser, where each click has its whole effect before it returns."""
    monkeypatch.setattr(background, "has_threads", lambda: False)
    return project_widget(make_data, make_agent, CASES).widget


def test_it_starts_on_an_action_and_shows_what_each_decision_did(form):
    assert (form.user, form.question.value) == ("e-1", "I want <3 May> off.")
    form.ask.click()
    form.cards.children[0].deny.click()
    assert "has not changed" in form.data.value and form.last_run.model.kind == "scripted"
    for form.sign_in.value, days in ("e-1", 1), ("e-2", 1), ("e-1", 2):
        form.ask.click()
        form.cards.children[0].approve.click()
        assert form.last_run.answer == f"Days taken: {days}."
    assert form.data.value.count("3 May") == 3


def test_a_question_that_no_case_asks_gets_no_answer(form):
    form.question.value = "Where is my order 1042?"
    form.ask.click()
    assert (form.last_run.answer, form.last_run.reason) == (None, "not_scripted")
    assert "I want &lt;3 May&gt; off." in form.panel.ending.value
    assert builtin.how_to_get() in form.last_run.message


def test_the_built_in_model_is_the_one_that_make_agent_was_given(monkeypatch):
    def with_a_helper(model, data, approver):
        helper = Agent(model)
        return Agent(model, loop=lambda *_: helper.ask("Help.") and completed("Done."))

    live = ScriptedModel(says("Helped."))
    live.close = lambda: None
    monkeypatch.setattr(builtin, "is_installed", lambda: True)
    monkeypatch.setattr(
        model_picker, "connect", lambda provider, *_, **__: {"local": live}[provider]
    )
    form = project_widget(make_data, with_a_helper, CASES).widget
    form.ask.click()
    assert form.job.done.wait(60) and live.requests[0][-1].text == "Help."


def test_a_project_of_the_wrong_shape_is_named():
    with pytest.raises(BadProject, match="Return an `Agent`"):
        project_widget(make_data, lambda *_: None, CASES)
